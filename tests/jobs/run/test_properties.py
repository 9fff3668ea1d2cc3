"""Seeded properties of windows, the journal, and damaged files."""

import json
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from orchards import orchard, place
from scenery import TRANSFORM, UTM, write_image

import orthoscribe
from orthoscribe.errors import ModelError, ProjectError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.project.gestures import Pointer
from orthoscribe.project.project import Project
from orthoscribe.project.roads.revising import export_roads
from orthoscribe.project.storage import database
from orthoscribe.project.storage.image_link import ImageLink
from orthoscribe.project.storage.journal import Journal
from orthoscribe.project.storage.shapes import Area
from orthoscribe.project.summary import describe_project
from orthoscribe.trace.stroke import Mark, Stroke

sides, places = st.integers(1, 700), st.integers(-300, 700)
harms = st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.binary(min_size=1, max_size=8)), max_size=3)


@given(st.floats(-180, 180), st.floats(0.05, 30), st.floats(0.3, 3), st.booleans(), places, places, st.integers(0, 4))
def test_a_window_of_any_grid_lies_where_its_pixels_do(angle, size, squeeze, south_up, left, top, level):
    transform = (
        Affine.translation(5e5, 6e6) @ Affine.rotation(angle) @ Affine.scale(size, size * squeeze * (2 * south_up - 1))
    )
    grid, step = Grid(900, 700, transform[:6], UTM), 2**level
    window = grid.window(left, top, 40, 30, step)
    np.testing.assert_allclose(grid.to_pixels(window.to_map([3, 4])), step * np.array([left + 3, top + 4]), atol=1e-6)
    np.testing.assert_allclose(
        window.affine_to(grid, 0, 0, 40, 30), step * np.array([[1, 0, left], [0, 1, top]]), atol=1e-6
    )
    assert grid.pixel_area([0, 0]) == pytest.approx(size**2 * squeeze / 0.9996**2, rel=1e-4)


@pytest.fixture(scope="module")
def tiled(tmp_path_factory):
    folder, rgb = tmp_path_factory.mktemp("tiles"), orchard(7, 640).rgb
    for left, top in ((0, 0), (301, 0), (0, 290), (301, 290)):
        write_image(
            folder / f"{left}-{top}.tif", rgb[:, top : top + 350, left : left + 339], transform=place(0, left, top)
        )
    with open_image(folder) as mosaic:
        yield mosaic


@given(places, places, sides, sides, st.booleans())
def test_any_window_of_a_mosaic_is_that_of_the_picture(tiled, left, top, width, height, keeps_tiles):
    tiled.keeps_tiles = keeps_tiles
    whole = np.pad(np.dstack([*orchard(7, 640).rgb, np.full((640, 640), 255)]), [(300, 800), (300, 800), (0, 0)])
    np.testing.assert_array_equal(
        tiled.read(left, top, width, height).rgba, whole[top + 300 :, left + 300 :][:height, :width]
    )


def content_of(state):
    lines = {number: line.points.tolist() for number, line in state.sketch.lines.items()}
    return lines, {number: label.shape.wkb for number, label in state.labels.items()}, dict(state.files)


class History(RuleBasedStateMachine):
    """The journal, against a plain list of all that it has held."""

    def __init__(self):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.path = Path(self.folder.name, "work.orthoscribe")
        database.create(self.path, ImageLink("a.tif", "a.tif", None, Grid(640, 640, TRANSFORM[:6], UTM)).to_json())
        self.journal = Journal(self.path)
        self.past, self.position = [content_of(self.journal.state)], 0

    def record(self, *sketch, **changes):
        self.journal.record("edit", *sketch, **changes)
        self.position += 1
        self.past[self.position :] = [content_of(self.journal.state)]

    @rule(number=st.integers(1, 3), x=st.none() | st.integers(1, 600))
    def draw_or_delete(self, number, x):
        line = x and Stroke(np.array([[0.0, 0], [x, 9]]), np.full(2, Mark.CLICK, np.uint8), 8.0, finished=True)
        self.record(self.journal.state.sketch.with_lines({number: line}))

    @rule(number=st.integers(1, 3), x=st.none() | st.integers(1, 600))
    def label_or_erase(self, number, x):
        self.record(labels=self.journal.state.labels.changed({number: x and Area(shapely.box(0, 0, x, 9), "target")}))

    @rule(name=st.sampled_from("ab"), content=st.none() | st.binary(max_size=4))
    def store(self, name, content):
        self.record(files={name: content})

    @rule(times=st.integers(1, 4))
    def undo(self, times):
        for _ in range(times):
            self.journal.undo()
        self.position = max(self.position - times, 0)

    @rule()
    def redo(self):
        self.journal.redo()
        self.position = min(self.position + 1, len(self.past) - 1)

    @rule()
    def reopen(self):
        self.journal.close()
        self.journal = Journal(self.path)

    @invariant()
    def holds_what_it_held_then(self):
        assert content_of(self.journal.state) == self.past[self.position]

    def teardown(self):
        self.journal.close()
        self.folder.cleanup()


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=20, stateful_step_count=25)


def harmed(content, harms, kept):
    content = bytearray(content)
    for share, noise in harms:
        at = int(share * len(content))
        content[at : at + len(noise)] = noise
    return bytes(content[: round(kept * len(content))])


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("saved") / "sound.model")
    return path


@given(harms, st.just(1) | st.floats(0, 1))
def test_a_damaged_model_is_refused_by_name_or_is_unharmed(model, saved, harms, kept):
    (path := saved.with_name("damaged.model")).write_bytes(harmed(saved.read_bytes(), harms, kept))
    try:
        loaded = orthoscribe.load_model(path)
    except ModelError as error:
        assert "damaged.model" in str(error)
    else:
        np.testing.assert_array_equal(loaded.predict(orchard(9).rgb), model.predict(orchard(9).rgb))


@given(
    st.lists(st.integers(0, 50), min_size=1, max_size=6),
    st.sampled_from([None, -1, 1e99, "", [], {}, {"array": "0.npy"}]),
)
def test_a_model_with_any_part_replaced_is_refused_or_unchanged(saved, way, value):
    path = saved.with_name("edited.model")
    with zipfile.ZipFile(saved) as sound, zipfile.ZipFile(path, "w") as edited:
        part = content = json.loads(sound.read("model.json"))
        for turn in way:
            if isinstance(part, list | dict) and part:
                holder, key = part, (list(part) if isinstance(part, dict) else range(len(part)))[turn % len(part)]
                part = holder[key]
        holder[key] = value
        for name in sound.namelist():
            edited.writestr(name, json.dumps(content) if name == "model.json" else sound.read(name))
    try:
        loaded = orthoscribe.load_model(path)
    except ModelError as error:
        assert "edited.model" in str(error)
    else:
        assert set(np.unique(loaded.predict(orchard(9).rgb[:, :64, :64]))) <= {0, 1}
        assert loaded.describe()["bands"]


@pytest.fixture(scope="module")
def project(scene, tmp_path_factory):
    with Project(write_image(tmp_path_factory.mktemp("project") / "photo.tif", scene.rgb)) as project:
        for road in scene.roads:
            for point in road.axis[[5, 40]]:
                project.click(Pointer(point, 4))
            project.finish()
        project.journal.record(
            "target", labels=project.journal.state.labels.changed({1: Area(shapely.box(0, 0, 9, 9), "target")})
        )
    return project.path


@settings(max_examples=300)
@given(st.integers(0, 2**32))
def test_a_damaged_project_opens_or_is_refused_by_name_and_left_alone(project, seed):
    random, sound = np.random.default_rng(seed), project.read_bytes()
    used = np.flatnonzero(np.frombuffer(sound, np.uint8))  # much of it is empty
    harms = [(at / len(sound), random.bytes(random.integers(1, 9))) for at in random.choice(used, 2)]
    content = harmed(sound, harms, random.choice([1, 1, 1, random.random()]))
    (path := project.with_name("damaged.orthoscribe")).write_bytes(content)
    try:
        describe_project(path)
        with Journal(path) as journal:
            export_roads(journal.state, journal.frame, path.with_suffix(".gpkg"), overwrite=True)
            assert path.read_bytes() == content
            for _ in range(journal.state.position):
                content = path.read_bytes()
                journal.undo()
    except ProjectError as error:
        assert "damaged.orthoscribe" in str(error)
        assert path.read_bytes() == content
