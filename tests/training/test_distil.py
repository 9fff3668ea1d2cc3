"""The training command, run for a few steps on a tiny generated corpus, and the network file that it made."""

import importlib
import importlib.resources
import importlib.util
import io
import json
import zipfile
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
from conftest import require

from orthoscribe.pretrained.backpropagation import ForwardPass

SHIPPED = importlib.resources.files("orthoscribe.pretrained") / "cover.onnx"


def drawn_tile(seed):
    """A roof, a tree and a road on a noisy lawn, with the bits of their classes."""
    rgb = np.full((160, 192, 3), (110, 140, 80), np.uint8)
    classes = np.full(rgb.shape[:2], 0b001100, np.uint8)
    for image, roof, tree, road in ((rgb, (170, 80, 60), (30, 70, 30), (150, 150, 150)), (classes, 1, 2, 16)):
        cv2.rectangle(image, (20, 20), (70, 60), roof, -1)
        cv2.circle(image, (140, 40), 14, tree, -1)
        cv2.line(image, (0, 110), (192, 130), road, 12)
    return rgb + np.random.default_rng(seed).integers(0, 30, rgb.shape, np.uint8), classes


def npy(values):
    file = io.BytesIO()
    np.save(file, np.array(values, np.float32))
    return file.getvalue()


def outputs(path, rgb):
    return onnxruntime.InferenceSession(str(path)).run(None, {"rgb": rgb[None]})


@pytest.fixture(scope="module")
def distil():
    for package in ("torch", "transformers", "onnx"):
        require(importlib.util.find_spec(package), f"training needs {package}, which is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "training")
        yield importlib.import_module("distil")


@pytest.fixture(scope="module")
def folder(distil, tmp_path_factory):
    """Holds a corpus, and a tiny DINOv2 with random weights."""
    from transformers import Dinov2Config, Dinov2Model

    folder = tmp_path_factory.mktemp("distil")
    config = Dinov2Config(hidden_size=384, num_hidden_layers=4, num_attention_heads=1, mlp_ratio=1)
    Dinov2Model(config).save_pretrained(folder / "dino")
    with zipfile.ZipFile(folder / "drawn.zip", "w") as archive:
        archive.writestr("set.json", json.dumps({"metres": 0.4, "roads": 1, "cover": 1, "outlines": True}))
        for seed in range(2):
            rgb, classes = drawn_tile(seed)
            archive.writestr(f"{seed}.jpg", cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes())
            archive.writestr(f"{seed}.png", cv2.imencode(".png", classes)[1].tobytes())
            archive.writestr(f"{seed}.roads.npy", npy([[[0, 110], [192, 130]]]))
            archive.writestr(f"{seed}.trees.npy", npy([[140, 40]]))
    return folder


@pytest.fixture(scope="module")
def train(distil, folder):
    def train(stage, name, *options):
        import torch

        common = ["--dino", folder / "dino", "--steps", 2, "--batch", 1, "--device", "cpu"]
        if stage != "teacher":
            common += ["--teacher", folder / "teacher.pt"]
        distil.main([str(word) for word in (stage, folder, "-o", folder / name, *common, *options)])
        return {key: weights.float().numpy() for key, weights in torch.load(folder / name).items()}

    return train


@pytest.fixture(scope="module")
def trained(train):
    return {stage: train(stage, f"{stage}.pt") for stage in ("teacher", "cover", "roads")}


def export(distil, folder, task, storage):
    path = folder / f"{task}-{storage}.onnx"
    options = ["--weights", folder / f"{task}.pt", "--task", task, "--storage", storage, "--crops", 3]
    distil.main([str(word) for word in ("export", folder, "-o", path, *options)])
    return path


def test_every_stage_learns_finite_weights(trained):
    for weights in trained.values():
        assert all(np.isfinite(values).all() for values in weights.values())
        assert weights["up4.narrow.1.bias"].all()  # It starts at zero.


def test_a_seed_gives_the_same_weights_again(train, trained):
    np.testing.assert_equal(train("roads", "again.pt"), trained["roads"])


def test_training_goes_on_from_given_weights(train, trained, folder):
    before = trained["cover"]["up4.mix.0.weight"]
    after = train("cover", "further.pt", "--weights", folder / "cover.pt", "--seed", 1)["up4.mix.0.weight"]
    assert 0 < np.abs(after - before).max() < 0.1 * np.abs(before).max()


@pytest.mark.parametrize(
    ("task", "storage", "tolerance"), [("cover", "float32", 1e-4), ("cover", "int8", 0.05), ("roads", "float16", 0.01)]
)
def test_an_export_gives_what_pytorch_gives(distil, folder, trained, task, storage, tolerance):
    import torch

    student = distil.Student(task).eval()
    distil.load_weights(student, folder / f"{task}.pt")
    rgb, _ = drawn_tile(5)
    with torch.no_grad():
        logits, quarter, eighth = student.decode(torch.from_numpy(rgb).permute(2, 0, 1)[None].float())
    likelihoods = logits.sigmoid()
    if task == "cover":
        likelihoods[:, :6] = logits[:, :6].softmax(1)

    wanted = (likelihoods, quarter, eighth) if task == "roads" else (likelihoods, quarter)
    for found, expected in zip(outputs(export(distil, folder, task, storage), rgb), wanted, strict=True):
        expected = expected.permute(0, 2, 3, 1).numpy()
        assert found.shape == expected.shape
        assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)


def test_a_folder_without_a_corpus_is_named(distil, tmp_path, capsys):
    with pytest.raises(SystemExit):
        distil.main(["teacher", str(tmp_path), "-o", str(tmp_path / "teacher.pt")])
    assert f"{tmp_path} holds no zip" in capsys.readouterr().err


def test_the_shipped_weights_cannot_saturate_without_vnni(distil):
    import onnx

    graph = onnx.load_from_string(SHIPPED.read_bytes()).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    filters = [constants[node.input[3]].astype(int) for node in graph.node if node.op_type == "QLinearConv"]
    assert 2 * 255 * max(np.abs(weights).max() for weights in filters) < 2**15


@pytest.mark.parametrize(("rows", "cols"), [(16, 16), (48, 176)])
def test_the_shipped_network_gives_likelihoods_and_features(rows, cols):
    likelihoods, quarter = outputs(SHIPPED, drawn_tile(0)[0][:rows, :cols].copy())
    assert likelihoods.shape == (1, rows // 2, cols // 2, 8)
    assert quarter.shape == (1, rows // 4, cols // 4, 48)
    assert likelihoods.dtype == quarter.dtype == np.float32
    np.testing.assert_allclose(likelihoods[..., :6].sum(axis=-1), 1, atol=1e-5)


def test_a_tunable_export_has_the_weights_that_fine_tuning_takes(distil, folder, trained):
    rgb, _ = drawn_tile(5)
    with np.load(export(distil, folder, "roads", "tunable").with_suffix(".npz")) as saved:
        logits = ForwardPass([each.astype(np.float32) for each in saved.values()], rgb[None]).logits
    expected = outputs(export(distil, folder, "roads", "float32"), rgb)[0]
    np.testing.assert_allclose(1 / (1 + np.exp(-logits)), expected, rtol=0.02)
