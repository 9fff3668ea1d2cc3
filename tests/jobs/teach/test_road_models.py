import json
import shutil

import numpy as np
import pytest
import shapely
from affine import Affine
from scenery import PIXEL, TRANSFORM, UTM, in_pixels, offsets, on_map, read_lines, write_image, write_lines
from tracks import track_scene

import orthoscribe
from orthoscribe.errors import LabelError, ModelError, OutputError, UsageError
from orthoscribe.geo.vector.writing import write_shapes
from orthoscribe.jobs.model_archive import ROAD_FORMAT, archive_bytes
from orthoscribe.jobs.teach.roads import teaching
from orthoscribe.jobs.teach.roads.layer import are_lines
from orthoscribe.pretrained.roads import shipped_weights


@pytest.fixture
def lessons(monkeypatch):
    """The photos that the network would be tuned on. The tuning itself is skipped."""
    photos = []
    monkeypatch.setattr(teaching, "tuned_weights", lambda given, *_: photos.extend(given) or shipped_weights())
    return photos


@pytest.fixture
def layer_of(tmp_path):
    def write(lines, name="layer.gpkg"):
        write_lines(tmp_path / name, [on_map(line) for line in lines], {}, UTM)
        return tmp_path / name

    return write


def share_near(lines, others):
    points = shapely.points(shapely.get_coordinates(shapely.segmentize(lines, 1)))
    return shapely.dwithin(shapely.union_all(others), points, 5).mean() if len(points) else 0


def found(path):
    return [shapely.LineString(in_pixels(line)) for line in read_lines(path)[0]]


def test_a_model_finds_on_another_image_what_the_shipped_network_misses(road_model, tmp_path, cli):
    image, _, tracks = track_scene(tmp_path, seed=4)
    assert cli("roads", image, "-o", "plain.gpkg")[0] == 0
    assert cli("roads", image, "-o", "taught.gpkg", "--model", road_model, "--workers", 1)[0] == 0
    assert share_near(tracks, found(tmp_path / "plain.gpkg")) < 0.3
    assert share_near(tracks, found(tmp_path / "taught.gpkg")) > 0.8
    assert share_near(found(tmp_path / "taught.gpkg"), tracks) > 0.9


def test_the_tracer_runs_along_what_its_model_knows(road_model, tmp_path):
    image, _, (track, *_) = track_scene(tmp_path, seed=4)
    with orthoscribe.Tracer(image, model=orthoscribe.load_model(road_model)) as tracer:
        line = tracer.start(on_map(track.interpolate(10).coords[0]))
        line.extend(on_map(track.interpolate(50).coords[0]))
        assert line.length > 0.8 * track.length * PIXEL
        assert offsets(in_pixels(line.points), track.coords).mean() < 2.5


def test_the_command_teaches_the_same_model_again_and_info_describes_it(road_model, cli, tmp_path):
    folder = road_model.parent
    code, out, _ = cli("teach", folder / "tracks.tif", folder / "tracks.gpkg", "-o", "again.model", "--effort", "low")
    assert code == 0
    assert "km of roads" in out
    assert [path.name for path in tmp_path.iterdir()] == ["again.model"]
    assert (tmp_path / "again.model").read_bytes() == road_model.read_bytes()
    facts = json.loads(cli("info", "again.model", "--json")[1])
    assert facts["finds"] == "roads"
    assert facts["seen_before"] < 0.4 < 0.8 < facts["seen_after"]


def test_a_layer_that_lies_off_is_taught_where_the_roads_are(photo, scene, layer_of, lessons):
    axes = [road.axis for road in scene.roads]
    summary = orthoscribe.teach(photo, layer_of([np.add(axis, (7, -5)) for axis in axes])).summary
    assert summary["offset_m"] == pytest.approx(np.hypot(7, 5) * PIXEL, abs=1.5)
    assert "m off the roads" in summary["notes"][0]
    for lesson in lessons:
        x, y = lesson.segments[:, 0].astype(int).T
        rows, cols = lesson.weight.shape
        inside = (x >= 0) & (y >= 0) & (x < cols) & (y < rows)
        red, green, _ = lesson.rgb[y[inside], x[inside]].astype(int).T
        assert np.mean(green - red < 12) > 0.85  # grey asphalt, and not the fields beside it


def test_a_right_layer_is_left_as_it_is(photo, scene, layer_of, lessons):
    summary = orthoscribe.teach(photo, layer_of([road.axis for road in scene.roads])).summary
    assert summary["offset_m"] < 1.1
    assert summary["completeness"] > 0.95
    assert summary["notes"] == []
    length = sum(shapely.LineString(road.axis).intersection(shapely.box(0, 0, 640, 640)).length for road in scene.roads)
    assert summary["length_km"] == pytest.approx(length * PIXEL / 1000, rel=0.08)


def test_lines_stay_put_where_the_network_sees_no_road(tmp_path, layer_of, lessons):
    image, _, (track, *_) = track_scene(tmp_path, seed=4)
    assert orthoscribe.teach(image, layer_of([track.coords])).summary["offset_m"] == 0


def weights_at(lessons, scene, pixels):
    """The greatest weight that any lesson gives to each of these pixels of the scene."""
    weights = np.zeros(scene.rgb.shape[1:])
    for lesson in lessons:
        rows, cols = lesson.weight.shape
        top, left = (0 if side == lessons_side(lessons) else 640 - side for side in (rows, cols))
        np.maximum(weights[top : top + rows, left : left + cols], lesson.weight, out=weights[top:, left:][:rows, :cols])
    return weights[tuple(np.clip(pixels, 0, 639).astype(int).T[::-1])]


def lessons_side(lessons):
    return max(side for lesson in lessons for side in lesson.weight.shape)


def test_neither_a_missing_road_nor_unmapped_ground_is_taught_as_background(photo, scene, layer_of, lessons):
    main, *others = (shapely.LineString(road.axis) for road in scene.roads)
    summary = orthoscribe.teach(photo, layer_of([main.coords])).summary
    assert summary["completeness"] < 0.8
    assert "seem to be missing" in summary["notes"][0]
    missing = shapely.union_all(others).difference(main.buffer(20)).intersection(main.buffer(90)).segmentize(1)
    assert np.median(weights_at(lessons, scene, shapely.get_coordinates(missing))) < 0.2
    pixels = np.random.default_rng(0).uniform(0, 640, (2000, 2))
    away, weights = shapely.distance(main, shapely.points(pixels)), weights_at(lessons, scene, pixels)
    assert np.median(weights[(away > 20) & (away < 90)]) > 0.9
    assert not weights[away > 130].any()


def test_an_area_says_which_ground_is_mapped(photo, scene, layer_of, lessons, tmp_path):
    west = np.array([shapely.transform(shapely.box(0, 0, 300, 640), on_map)])
    write_shapes(tmp_path / "west.gpkg", west, "Polygon", {}, UTM)
    orthoscribe.teach(photo, layer_of([road.axis for road in scene.roads]), area=tmp_path / "west.gpkg")
    pixels = np.random.default_rng(0).uniform(0, 640, (2000, 2))
    weights = weights_at(lessons, scene, pixels)
    assert (weights[pixels[:, 0] < 295] > 0).mean() > 0.95
    assert not weights[pixels[:, 0] > 305].any()


@pytest.mark.parametrize("by_stem", [False, True], ids=["one layer", "a file for each tile"])
def test_adjoining_tiles_teach_as_their_mosaic_does(photo, scene, layer_of, lessons, tmp_path, by_stem):
    axes = [road.axis for road in scene.roads]
    whole = orthoscribe.teach(photo, layer := layer_of(axes)).summary
    for name in ("tiles", "lines"):
        (tmp_path / name).mkdir()
    for left in (0, 320):
        tile = scene.rgb[..., left : left + 320]
        write_image(tmp_path / "tiles" / f"{left}.tif", tile, transform=TRANSFORM @ Affine.translation(left, 0))
        own = shapely.get_parts(shapely.clip_by_rect(shapely.MultiLineString(axes), left, -50, left + 320, 700))
        layer_of([line.coords for line in own], f"lines/{left}.gpkg")
    tiled = orthoscribe.teach(tmp_path / "tiles", tmp_path / "lines" if by_stem else layer).summary
    assert tiled["length_km"] == pytest.approx(whole["length_km"], rel=0.03)
    assert [each.rgb.shape for each in lessons[:4]] == [each.rgb.shape for each in lessons[4:]]


def test_polygons_and_masks_are_not_taken_for_lines(plots, layer_of, scene, tmp_path):
    lines = layer_of([scene.roads[0].axis])
    mixed = np.array([shapely.box(0, 0, 1, 1), shapely.LineString([(0, 0), (1, 1)])])
    write_shapes(tmp_path / "mixed.gpkg", mixed, "Unknown", {}, UTM)
    assert are_lines(lines, None)
    assert are_lines([lines], None)
    assert not any(are_lines(each, None) for each in (plots[1], tmp_path / "mixed.gpkg", tmp_path / "no", np.eye(3)))


def test_too_little_line_and_options_for_areas_are_refused(photo, scene, layer_of):
    short = layer_of([[(100, 100), (150, 100)]])
    with pytest.raises(LabelError, match="at least 200 m"):
        orthoscribe.teach(photo, short)
    with pytest.raises(UsageError, match="no heights"):
        orthoscribe.teach(photo, short, height=photo)
    with pytest.raises(UsageError, match="no classes"):
        orthoscribe.teach(photo, short, class_field="kind")


def test_a_model_of_the_wrong_kind_is_named_as_such(road_model, photo, cli, tmp_path):
    orthoscribe.load_model("trees").save(tmp_path / "trees.model")
    assert "is a road model" in cli("segment", road_model, photo, "-o", "mask.tif")[2]
    assert "is a model of areas" in cli("roads", photo, "-o", "roads.gpkg", "--model", "trees.model")[2]
    with pytest.raises(ModelError, match="cannot find roads"):
        orthoscribe.Tracer(photo, model=orthoscribe.load_model("trees"))
    with pytest.raises(UsageError, match="Only the default method"):
        orthoscribe.Tracer(photo, "paper", model=road_model)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade orthoscribe"),
        ({"weights": shipped_weights()[:-2]}, "not those of the road network"),
        ({"weights": [each * np.float16("nan") for each in shipped_weights()]}, "not numbers"),
        ({"weights": 3}, "damaged"),
    ],
)
def test_an_unfit_file_is_refused(tmp_path, change, message):
    content = {"format": ROAD_FORMAT, "version": 1, "summary": {}, "weights": shipped_weights()}
    (tmp_path / "unfit.model").write_bytes(archive_bytes(content | change))
    with pytest.raises(ModelError, match=message):
        orthoscribe.load_model(tmp_path / "unfit.model")


def test_no_output_replaces_the_model(road_model, photo, tmp_path):
    model = shutil.copy(road_model, tmp_path / "model.gpkg")
    with pytest.raises(OutputError):
        orthoscribe.roads(photo, model, model=model, overwrite=True)
    with orthoscribe.Tracer(photo, model=model) as tracer, pytest.raises(OutputError):
        tracer.export(model, overwrite=True)
    assert model.read_bytes() == road_model.read_bytes()
