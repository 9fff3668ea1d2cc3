import json
import re
import shutil
from pathlib import Path

import numpy as np
import rasterio
from orchards import orchard, place, write_plots
from scenery import write_image

import orthoscribe


def test_teach_segment_score_and_info(cli, tmp_path):
    images, labels = write_plots(tmp_path, range(4))
    for folder in (images, labels):
        (folder / "0.tif").rename(folder / "R&D 'ö'.tif")
    write_image(images / "usual.tif", orchard(8).rgb, transform=place(8))
    write_image(images / "odd.tif", orchard(9).rgb[::-1], transform=place(9))
    status, out, progress = cli("teach", images, labels, "-o", "trees.model", "--effort", "low", "--depth", 4)
    assert (status, "Cross-validated IoU 0." in out, "Fitting classifiers" in progress) == (0, True, True)
    report = Path("trees-report.html").read_text("utf-8")
    assert "R&amp;D &#39;ö&#39;.tif" in report
    assert report.index("odd.tif: it is unlike") < report.index("usual.tif")
    assert {source[:11] for source in re.findall(r'(?:src|href)="([^"]*)', report)} == {"data:image/"}
    assert all(name in report for name in ("random", "best fixed sequence", "least commitment", "threshold"))
    assert cli("teach", images, labels, "-o", "trees.model")[0] == 2

    status, out, _ = cli("segment", "trees.model", images, "-o", "out", "--objects", "--probability", "--json")
    assert (status, len(json.loads(out)["files"]), json.loads(out)["unlike"]) == (0, 19, [str(images / "odd.tif")])
    assert re.match(
        r"Cover \d+\.\d%: [\d,]+ of 4,\d+ m²\n", cli("segment", "trees.model", images / "1.tif", "-o", "one.tif")[1]
    )
    status, out, notes = cli("score", "out", labels)
    assert (status, "mean IoU 0." in out, "Objects (4 files)" in out, "odd, usual" in notes) == (0, True, True, True)
    assert "red, green, blue" in cli("info", "trees.model")[1]


def test_three_real_tiles_teach_canopy(real_data, tmp_path):
    train, test = real_data / "canopy" / "train", real_data / "canopy" / "test"
    for path in sorted((train / "images").iterdir())[:3]:
        shutil.copy(path, tmp_path)
    model = orthoscribe.teach(tmp_path, train / "labels", effort="low", depth=4)
    model.segment(test / "images", tmp_path / "out")
    assert orthoscribe.score(tmp_path / "out", test / "labels")["masks"]["mean_iou"] > 0.555  # the forest's, on all 19


def test_every_real_raster_is_segmented_on_its_own_grid_or_refused_for_a_reason(real_data, model, tmp_path):
    done = 0
    for path in sorted((real_data / "rasters").glob("*.tif")):
        try:
            model.segment(path, tmp_path / "mask.tif", pixel_size=0.25, overwrite=True)
        except orthoscribe.OrthoscribeError as error:
            assert "lacks red" in str(error)
            continue
        with rasterio.open(path) as image, rasterio.open(tmp_path / "mask.tif") as mask:
            assert (mask.shape, mask.transform) == (image.shape, image.transform)
            assert set(np.unique(mask.read())) <= {0, 1, 255}
        done += 1
    assert done > 10


def test_teach_takes_classes_and_keeps_their_file(cli, tmp_path):
    plot = orchard(0, 128)
    write_image(tmp_path / "image.tif", plot.rgb, transform=place())
    write_image(tmp_path / "mask.tif", 1 + plot.mask[None].astype("uint8"), transform=place())
    Path("classes.json").write_text('{"1": "grass", "2": "tree"}')
    teach = ("teach", "image.tif", "mask.tif", "--effort", "low", "--depth", 4)
    status, _, error = cli(*teach, "-o", "a.model")
    assert (status, "--classes" in error, "--one-target" in error) == (2, True, True)
    assert "is an input" in cli(*teach, "--classes", "classes.json", "-o", "classes.json", "--overwrite")[2]
    assert cli(*teach, "--classes", "classes.json", "-o", "a.model")[0] == 0
    assert orthoscribe.load_model("a.model").legend.names == ["grass", "tree"]
