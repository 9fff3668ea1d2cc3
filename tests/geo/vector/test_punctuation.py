import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pyogrio
import pyproj
import pytest
import shapely
from scenery import TRANSFORM, UTM, on_map, write_image, write_lines

import orthoscribe
from orthoscribe.errors import OutputError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.vector.formats import FORMATS
from orthoscribe.geo.vector.paths import for_reading
from orthoscribe.geo.vector.reading import read_features
from orthoscribe.project.project import Project

GRID = Grid(640, 640, TRANSFORM[:6], UTM)
LINE = on_map([[10, 10], [200, 50]])
NAMES = ["!a!b", "#a;b", "%41&b+", "[a]{b", "'a'(b)", "-a", ".a.b", "~a", "$,=@", "sqlite_a", "gpkg a", "a.zip"]
if os.name != "nt":
    NAMES += ["zip:a!b", "file:a?b=c", "s3:a", '"a"*<|>\\b', "a?", "a\tb"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("suffix", FORMATS)
def test_any_name_is_written_to_and_read_from(tmp_path, monkeypatch, name, suffix):
    monkeypatch.chdir(tmp_path)
    path = Path(name, name + suffix)
    write_lines(path, [LINE], {}, UTM)
    write_lines(path, [LINE, LINE], {}, UTM, overwrite=True)
    assert {each.parent for each in tmp_path.rglob("*") if each.is_file()} == {tmp_path / name}
    assert {each.stem for each in path.parent.iterdir()} == {name}
    assert len([name for name, kind in pyogrio.list_layers(for_reading(path)) if kind]) == 1
    assert len(read_features(path, [GRID], "line").shapes) == 2


@pytest.mark.parametrize("name", NAMES)
def test_a_zipped_shapefile_may_have_any_name(tmp_path, name):
    write_lines(tmp_path / "parts" / "a!;b" / "c!d.shp", [LINE], {}, UTM)
    (tmp_path / name).mkdir()
    archive = Path(shutil.make_archive(tmp_path / name / name, "zip", tmp_path / "parts"))
    assert len(read_features(archive, [GRID], "line").shapes) == 1


def test_the_file_that_follows_an_exclamation_mark_is_left_alone(photo, tmp_path, cli):
    (tmp_path / "roads.geojson").write_text("mine")
    assert cli("roads", photo, "-o", "new!roads.geojson")[0] == 0
    assert (tmp_path / "roads.geojson").read_text() == "mine"
    assert len(read_features(tmp_path / "new!roads.geojson", [], "line").shapes)


@pytest.mark.parametrize("name", ["!a;#%41&[b]{'"] + (["file:a?b!c"] if os.name != "nt" else []))
def test_images_masks_models_and_projects_may_have_any_name(model, plots, tmp_path, cli, name):
    (tmp_path / name).mkdir()
    image, saved, mask = (Path(name, name + ending) for ending in (".tif", ".model", " mask.tif"))
    shutil.copy(min(plots[0].iterdir()), image)
    model.save(saved)
    assert cli("segment", saved, image, "-o", mask, "--objects")[0] == 0
    assert cli("score", mask, mask.with_suffix(".gpkg"))[0] == 0
    with Project(image):
        assert cli("export", image.with_suffix(".orthoscribe"), "-o", image.with_suffix(".shp"))[0] == 0
    assert [each.name for each in tmp_path.iterdir()] == [name]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_an_output_whose_name_is_no_text_is_refused(model, photo, tmp_path):
    with pytest.raises(OutputError, match="UTF-8"):
        model.segment(photo, tmp_path / os.fsdecode(b"caf\xe9") / "mask.tif")


@pytest.mark.parametrize(("crs", "place"), [("EPSG:27700", (-1.5, 53.8)), ("EPSG:31467", (9.9, 51.5))])
def test_geojson_comes_back_onto_its_own_pixels_from_another_datum(tmp_path, crs, place):
    x, y = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(*place)
    grid = Grid(64, 64, (0.1, 0, round(x), 0, -0.1, round(y)), crs)
    values = np.tri(64, dtype=np.uint8)[None]
    mask = write_image(tmp_path / "mask.tif", values, crs=crs, transform=type(TRANSFORM)(*grid.transform))
    own, back = (
        read_features(orthoscribe.sample(mask, tmp_path / name, points=20).file, [], "point").on_map_of(grid)
        for name in ("points.gpkg", "points.geojson")
    )
    assert shapely.distance(own, back).max() < 0.005
