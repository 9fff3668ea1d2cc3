import json
import subprocess
import sys

import numpy as np
import pytest
from scenery import read_lines

from orthoscribe.project.gestures import Pointer
from orthoscribe.project.project import Project


@pytest.fixture
def project(photo):
    with Project(photo) as project:
        for point in [(10, 10), (60, 11), (110, 10)]:
            project.click(Pointer(np.array(point, float), 0, straight=True))
    return project.path


def test_export_needs_no_image_and_simplifies_in_metres(cli, project, photo):
    photo.unlink()
    for tolerance, vertices in [(0.6, 3), (0.8, 2)]:
        status, out, _ = cli("export", project, "-o", "roads.fgb", "--tolerance", tolerance, "--overwrite", "--json")
        assert (status, json.loads(out)["lines"]) == (0, 1)
        assert len(read_lines("roads.fgb")[0][0]) == vertices


def test_roads_reports_what_it_wrote(cli, photo):
    status, out, _ = cli("roads", photo, "-o", "roads.geojson", "--json")
    assert (status, json.loads(out)["roads"]) == (0, len(read_lines("roads.geojson")[0]))


def test_info_describes_an_image_and_a_project(cli, project, photo):
    image = json.loads(cli("info", photo, "--json")[1])
    assert (image["size"], image["bands"]) == ([640, 640], ["red", "green", "blue"])
    assert image["pixel_size"] == pytest.approx([0.7, 0.7], abs=1e-3)
    assert "EPSG:32632" in cli("info", photo)[1]
    facts = json.loads(cli("info", project, "--json")[1])
    assert (facts["lines"], facts["unfinished_lines"], facts["clicks"], facts["format_version"]) == (1, 1, 3, 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("open missing.tif", "missing.tif does not exist"),
        ("open photo.tif --method magic", "no method 'magic'"),
        ("open photo.tif --project photo.tif", "not an orthoscribe project"),
        ("info photo.tif --bands red", "has 3 bands"),
        ("roads photo.tif -o roads.gpkg --pixel-size 0", "0.005 m or more"),
        ("roads photo.tif -o .", "format of . is not known"),
        ("roads . -o roads.gpkg", "its output is a folder"),
        ("roads photo.tif -o roads.gpkg --existing old.shp", "old.shp does not exist"),
        ("export photo.tif -o roads.gpkg", "not an orthoscribe project"),
        ("export photo.orthoscribe -o roads.dwg", ".gpkg, .geojson"),
        ("export photo.orthoscribe -o photo.tif/roads.gpkg", "could not be written"),
        ("export photo.orthoscribe -o roads.gpkg --tolerance nan", "tolerance"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(cli, project, arguments, cause):
    status, out, err = cli(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_the_package_and_its_help_load_nothing_heavy():
    check = "import sys, orthoscribe.cli.main; print({'numpy', 'rasterio', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


@pytest.mark.parametrize("experiment", ["streams", "tracking", "features", "leveraging"])
def test_reproduce_names_its_extra_when_matplotlib_is_missing(cli, monkeypatch, tmp_path, experiment):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, out, err = cli("reproduce", experiment, "--quick")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert 'pip install ".[reproduce]"' in err
    assert not (tmp_path / "reproduced").exists()
    assert cli("reproduce", experiment, "--help")[0] == 0
