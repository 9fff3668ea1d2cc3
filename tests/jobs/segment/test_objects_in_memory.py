"""A job hands back the objects that it would have written, and writes no layer."""

import pyogrio
import pytest
import shapely
from orchards import orchard, place
from scenery import write_image

from orthoscribe.errors import PartlyDoneError
from orthoscribe.jobs.segment.options import SegmentOptions
from orthoscribe.jobs.segment.segmenting import SegmentJob

RGB = orchard(9).rgb


def run(model, source, output):
    return SegmentJob(model.recipe, model.signature, source, output, SegmentOptions()).run_with_objects(lambda _: None)


def assert_same(found, layer):
    _, _, shapes, (confidences,) = pyogrio.raw.read(layer, layer=0, columns=["confidence"])
    assert found.summary.objects == len(shapes) > 5
    assert shapely.equals_exact(found.polygons, shapely.from_wkb(shapes), 0).all()
    assert found.confidences.tolist() == confidences.tolist()
    assert {path.suffix for path in found.summary.files} == {".tif"}


@pytest.fixture
def tiles(tmp_path):
    (folder := tmp_path / "tiles").mkdir()
    for left in (0, 128):
        write_image(folder / f"{left}.tif", RGB[..., left : left + 128], transform=place(left=left))
    return folder


def test_a_folder_gives_the_whole_objects_of_its_merged_layer(model, tiles, tmp_path):
    model.segment(tiles, tmp_path / "written", objects=True)
    assert_same(run(model, tiles, tmp_path / "out"), tmp_path / "written" / "merged.gpkg")
    assert not list((tmp_path / "out").rglob("*.gpkg"))


@pytest.mark.parametrize("in_folder", [False, True])
def test_an_image_needs_no_coordinate_system(model, tmp_path, in_folder):
    (folder := tmp_path / "images").mkdir()
    image = write_image(folder / "plot.tif", RGB, transform=None, crs=None)
    model.segment(image, tmp_path / "written.tif", objects=True)
    found = run(model, folder, tmp_path / "out") if in_folder else run(model, image, tmp_path / "out.tif")
    assert_same(found, tmp_path / "written.gpkg")


def test_the_objects_come_with_the_error_when_a_file_fails(model, tiles, tmp_path):
    model.segment(tiles, tmp_path / "written", objects=True)
    (tiles / "broken.tif").write_bytes(b"no image")
    with pytest.raises(PartlyDoneError) as raised:
        run(model, tiles, tmp_path / "out")
    assert_same(raised.value.result, tmp_path / "written" / "merged.gpkg")
