import errno
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely
from scenery import TRANSFORM, UTM, on_map, write_lines

import orthoscribe
from orthoscribe.errors import OutputError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.writing import write_geotiff
from orthoscribe.geo.vector.formats import EXCHANGE_FORMATS, FORMATS
from orthoscribe.geo.vector.lines.writing import write_network
from orthoscribe.geo.vector.writing import FeatureBatch
from orthoscribe.jobs.segment import model as model_module
from orthoscribe.jobs.teach import teaching


@contextmanager
def room_for(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_whole_or_refused(write, path, whole):
    """However much is lacking of the largest file in the folder `whole`, the earlier file stays as it is."""
    before, needed = contents(path.parent), max(map(len, contents(whole).values()))
    for size in (0, 150, needed // 2, needed * 9 // 10, needed - 2):
        with pytest.raises(OutputError, match="could not be written"), room_for(size):
            write(path)
        assert contents(path.parent) == before


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("suffix", "text"), [*((suffix, "a") for suffix in FORMATS), (".shp", "a" * 200)])
def test_a_vector_file_is_never_cut_short(tmp_path, suffix, text):
    lines = on_map(np.random.default_rng(0).uniform(0, 600, (900, 2))).reshape(-1, 3, 2)

    def write(path):
        write_lines(path, lines, {"name": np.array([text] * len(lines), object)}, UTM, overwrite=True)

    write(tmp_path / "whole" / f"roads{suffix}")
    write_lines(path := tmp_path / "out" / f"roads{suffix}", lines[:1], {}, UTM)
    assert_whole_or_refused(write, path, tmp_path / "whole")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("suffix", [".gpkg", *EXCHANGE_FORMATS])
def test_a_network_is_never_cut_short(tmp_path, suffix):
    lines = shapely.linestrings(on_map(np.random.default_rng(0).uniform(0, 600, (900, 2))).reshape(-1, 3, 2))

    def write(path, count=None):
        write_network(path, [FeatureBatch(shapely.to_wkb(lines[:count]), {})], UTM, overwrite=True)

    write(tmp_path / "whole" / f"roads{suffix}")
    write(path := tmp_path / "out" / f"roads{suffix}", 1)
    assert_whole_or_refused(write, path, tmp_path / "whole")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_geopackage_with_other_layers_stays_as_it_is(tmp_path):
    lines = on_map(np.random.default_rng(0).uniform(0, 600, (3000, 2))).reshape(-1, 3, 2)
    (path := tmp_path / "out" / "town.gpkg").parent.mkdir()
    shapes = shapely.to_wkb(shapely.linestrings(lines[:5]))
    pyogrio.raw.write(path, shapes, [], [], geometry_type="LineString", crs=UTM, layer="rivers")

    def write(path):
        write_lines(path, lines, {}, UTM, overwrite=True)

    write(shutil.copytree(path.parent, tmp_path / "whole") / path.name)
    assert_whole_or_refused(write, path, tmp_path / "whole")


def test_a_geotiff_is_never_cut_short(tmp_path):
    bands, grid = np.random.default_rng(0).integers(0, 2, (1, 600, 600), np.uint8), Grid(600, 600, TRANSFORM[:6], UTM)
    write_geotiff(tmp_path / "whole" / "mask.tif", bands, grid)
    write_geotiff(path := tmp_path / "out" / "mask.tif", bands * 0, grid)
    assert_whole_or_refused(lambda path: write_geotiff(path, bands, grid), path, tmp_path / "whole")


def test_teaching_does_not_begin_if_its_model_cannot_be_written(plots, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(teaching, "teach", lambda *_, **__: pytest.fail("It began to teach."))
    with room_for(0):
        status, _, said = cli("teach", *plots, "-o", "out/trees.model")
    assert (status, "could not be written" in said, list(tmp_path.iterdir())) == (2, True, [])


def test_a_model_is_saved_elsewhere_if_the_disk_fills_while_it_is_taught(model, plots, tmp_path, cli, monkeypatch):
    def write_model(path, *parts, write=model_module.write_model):
        if path.parent.name == "out":
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, *parts)

    monkeypatch.setattr(teaching, "teach", lambda *_, **__: model)
    monkeypatch.setattr(model_module, "write_model", write_model)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    status, printed, said = cli("teach", *plots, "-o", "out/trees.model")
    assert (status, printed, "No space" in said, (tmp_path / "out").exists()) == (2, "", True, False)
    spare = Path(re.search(r"it is in (.*)\. Move", said)[1])
    assert orthoscribe.load_model(spare).summary["iou"] == model.summary["iou"]
