import io
import json
import zipfile
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
from orchards import orchard

import orthoscribe
from orthoscribe.errors import ModelError

NEW = orchard(9)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "trees.model")
    return tmp_path / "trees.model"


def altered(path, name, change):
    with zipfile.ZipFile(path) as archive:
        entries = {entry: archive.read(entry) for entry in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for entry, data in entries.items():
            archive.writestr(entry, change(data) if entry == name else data)
    return path


def with_true_checksum(path):
    """As docs/model-format.md describes it, which anyone can follow."""
    with zipfile.ZipFile(path) as archive:
        header = json.loads(archive.read("model.json"))
        arrays = sorted((entry.filename, entry.CRC) for entry in archive.infolist() if entry.filename != "model.json")
    del header["checksum"]
    header["checksum"] = sha256(json.dumps([header, arrays]).encode()).hexdigest()
    return altered(path, "model.json", lambda _: json.dumps(header))


def test_a_loaded_model_predicts_and_saves_as_the_taught_one(model, saved, plots, tmp_path):
    loaded = orthoscribe.load_model(saved)
    assert (loaded.predict(NEW.rgb) == model.predict(NEW.rgb)).all()
    loaded.save(tmp_path / "again.model")
    assert (tmp_path / "again.model").read_bytes() == saved.read_bytes()
    facts = loaded.describe()
    assert (facts["bands"], facts["value_range"]) == (["red", "green", "blue"], [0, 255])
    assert facts["metres_per_pixel"] == pytest.approx(0.25, abs=1e-3)
    with zipfile.ZipFile(saved) as archive:
        assert plots[0].parent.name not in archive.read("model.json").decode()


def test_a_pickle_is_never_loaded(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    np.save(data := io.BytesIO(), np.array([Trap()]), allow_pickle=True)
    with pytest.raises(ModelError, match="changed after it was saved"):
        orthoscribe.load_model(altered(saved, "0.npy", lambda _: data.getvalue()))
    with pytest.raises(ModelError, match=r"damaged.*allow_pickle"):
        orthoscribe.load_model(with_true_checksum(saved))
    assert not (tmp_path / "sprung").exists()


def test_a_newer_damaged_or_vast_model_is_refused_by_name(saved, tmp_path):
    whole = saved.read_bytes()
    for data in (b"", whole[:5000], whole[:3000] + bytes(50) + whole[3050:]):
        (tmp_path / "bad.model").write_bytes(data)
        with pytest.raises(ModelError, match=r"bad\.model is not a model, or is damaged"):
            orthoscribe.load_model(tmp_path / "bad.model")
    with pytest.raises(ModelError, match=r"format 3.*Upgrade"):
        orthoscribe.load_model(
            altered(saved, "model.json", lambda data: json.dumps({**json.loads(data), "version": 3}))
        )
    with pytest.raises(ModelError, match="unpacks to"):
        orthoscribe.load_model(altered(saved, "0.npy", lambda _: bytes(2**28)))


def test_the_same_seed_and_inputs_give_the_same_model(model, plots):
    again = orthoscribe.teach(*plots, effort="low")
    np.testing.assert_array_equal(*(each.predict(NEW.rgb, probability=True) for each in (model, again)))
