"""The manual's links, and its examples, each page's in order, on generated files with the names that they use."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
import typer.main
from orchards import orchard, place, write_polygons
from scenery import write_image
from serving import Client, running

import orthoscribe
from orthoscribe.cli.main import commands
from orthoscribe.geo.raster.mosaics.mosaic import grid_of
from orthoscribe.jobs.assess.samples.sample_points import SamplePoints
from orthoscribe.jobs.roads.demo import prepare_demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_source_file_that_is_named_exists(page):
    # A path that begins in capitals stands for a folder of the user's.
    for path in re.findall(r"(?<![\w/])[a-z][\w/]*/\w+\.(?:py|ts|onnx)\b", page.read_text("utf-8")):
        assert any((folder / path).exists() for folder in (ROOT, ROOT / "src" / "orthoscribe")), path


def test_every_option_is_in_the_manual():
    manual = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    for command in typer.main.get_command(commands).commands.values():
        for option in command.params:
            assert option.param_type_name == "argument" or any(name in manual for name in option.opts), option.opts


@pytest.fixture(scope="module")
def files(model, plots, tmp_path_factory):
    folder, plot = tmp_path_factory.mktemp("manual"), orchard(9)
    prepare_demo(folder).image.rename(folder / "photo.tif")
    orthoscribe.roads(folder / "photo.tif", folder / "mapped-roads.gpkg", workers=1)
    shutil.copytree(plots[0], folder / "plots", ignore=shutil.ignore_patterns("[34].tif"))
    write_polygons(folder / "crowns.gpkg", np.concatenate([orchard(k).outlines(place(k)) for k in range(3)]))
    model.save(folder / "canopy.model")
    (folder / "survey").mkdir()
    for left in (0, 128):
        write_image(folder / "survey" / f"{left}.tif", plot.rgb[..., left : left + 128], transform=place(1, left))
    for name, each in (("survey", plot), ("2018", plot), ("2024", orchard(8))):
        write_image(folder / f"{name}.tif", each.rgb, transform=place(1))
        write_image(folder / f"{name}-mask.tif", each.mask[None].astype("uint8"), transform=place(1))
    write_polygons(folder / "checked.gpkg", plot.outlines(place(1)))
    write_polygons(folder / "wards.gpkg", [shapely.Point(place(1) @ (x, 128)).buffer(16) for x in (60, 190)])
    heights = np.zeros((1, 256, 8256), np.float32)
    for k in range(3):
        heights[0, :, 4000 * k : 4000 * k + 256] = 12 * orchard(k).mask
    write_image(folder / "chm.tif", heights, transform=place(0))
    shutil.copy(folder / "2018-mask.tif", folder / "checked-mask.tif")
    orthoscribe.sample(folder / "checked-mask.tif", points := folder / "checked-points.gpkg", points=50)
    drawn = SamplePoints.read(points, [grid_of(folder / "survey.tif")])
    drawn.with_answers({row: row % 2 for row in range(50)}).write(points, overwrite=True)
    return folder


def run_line(line, cli):
    words = shlex.split(line, comments=True)
    if words[:1] != ["orthoscribe"]:
        return  # installing, and other programs
    if "--scheduler" in words:  # it names other machines; tests/large has a cluster
        words = words[: words.index("--scheduler")]
    if words[1:2] in ([], ["open"], ["demo"]):
        with running(*words[1:]) as (_, url), Client(url) as client:
            assert client.get("").status_code == 200
            for _ in range(60 * ("--points" in words)):
                client.act("answer", answer="target")
        return
    if words[1] == "teach":
        Path(words[words.index("-o") + 1]).unlink(missing_ok=True)
    status, _, said = cli(*words[1:])
    assert status == 0, said


# The figures' commands take real imagery, and hours.
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.stem not in ("benchmarks", "road-prior", "installing")],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, files, plots, tmp_path, cli):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    if page.stem == "painting":  # what the app would have exported
        shutil.copy(plots[0] / "0.tif", "photo.tif")
        shutil.copy(plots[1] / "0.tif", "photo-labels.tif")
    xs = np.random.default_rng(0).normal(size=(200, 2))
    names = {"stream": xs, "xs": xs, "ys": xs[:, 0] > 0, "ask_the_user": lambda x: bool(x[0] > 0), "use": bool}
    for language, text in examples(page):
        if language == "sh":
            for line in text.splitlines():
                run_line(line, cli)
        elif "address" in text:
            with running("open", "photo.tif") as (_, url):
                exec(text, names := names | {"address": url})
            assert names["layer"].startswith(b"SQLite")
        else:
            exec(text, names)
