"""`segment --shape square`."""

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from orchards import METRES, orchard, place, read_objects
from rasterio.control import GroundControlPoint
from scenery import write_image
from shapely.affinity import rotate

import orthoscribe
from orthoscribe.errors import UsageError
from orthoscribe.jobs.run import workers
from orthoscribe.jobs.segment import squaring
from orthoscribe.scenes.canvas import Canvas
from orthoscribe.scenes.land_cover import outlines
from orthoscribe.segment import segmentation
from orthoscribe.segment.objects import outlines as outlining

HOUSE = rotate(shapely.box(30, 40, 110, 85) | shapely.box(30, 40, 65, 125), 24)
TANK = shapely.Point(200, 70).buffer(32)
FARM = rotate(shapely.box(80, 160, 200, 270) - shapely.box(115, 195, 165, 235), -13)


def farmyard(shapes):
    canvas = Canvas(320, 0)
    canvas.rgb[:] = np.array([104, 126, 72]) * (1 + 0.05 * canvas.noise(3, 40)[..., None])
    holes = [shapely.Polygon(ring) for shape in shapes for ring in shape.interiors]
    roofs = canvas.mask(outlines(shapes)) - canvas.mask(outlines(holes) if holes else [])
    canvas.paint(roofs, (158, 84, 62), 0.04 * canvas.noise(2))
    return canvas.photograph(), (roofs > 0.5).astype(np.uint8)


def turns(polygon):
    sides = np.diff(shapely.get_coordinates(polygon.exterior), axis=0) @ [1, 1j]
    return np.abs(np.angle(sides / np.roll(sides, 1), deg=True))


def test_a_taught_model_gives_the_true_plans(cli, tmp_path):
    for name, shapes in (("taught", [rotate(each, 90, (160, 160)) for each in (HOUSE, TANK, FARM)]), ("new", None)):
        rgb, roofs = farmyard(shapes or [HOUSE, TANK, FARM])
        write_image(tmp_path / f"{name}.tif", rgb, transform=place())
        write_image(tmp_path / f"{name}-roofs.tif", roofs[None], transform=place())
    orthoscribe.teach("taught.tif", "taught-roofs.tif", effort="low").save("roofs.model")
    assert cli("segment", "roofs.model", "new.tif", "-o", "found.tif", "--shape", "square")[0] == 0
    found, fields = read_objects("found.gpkg")
    assert fields["area_m2"] == pytest.approx(shapely.area(found), rel=0.002)
    found = shapely.transform(found, lambda points: np.column_stack(~place() @ tuple(points.T)))
    house, tank, farm = (max(found, key=lambda each: (each & plan).area) for plan in (HOUSE, TANK, FARM))
    assert shapely.hausdorff_distance([house, tank, farm], [HOUSE, TANK, FARM]).max() * METRES < 0.5
    assert turns(house) == pytest.approx([90] * 6, abs=0.01)
    assert turns(farm) == pytest.approx([90] * 4, abs=0.01)
    assert len(farm.interiors) == 1
    assert turns(tank).max() < 15


def test_workers_tasks_and_tiles_change_nothing(model, tmp_path, monkeypatch):
    monkeypatch.setattr(segmentation, "usual_side", lambda step: 40 * step)
    rgb = orchard(9).rgb
    whole = write_image(tmp_path / "whole.tif", rgb, transform=place())
    (tmp_path / "tiles").mkdir()
    for left, right in ((0, 101), (101, 256)):
        write_image(tmp_path / f"tiles/{left}.tif", rgb[..., left:right], transform=place(left=left))
    model.segment(whole, tmp_path / "one.tif", shape="square", workers=1)
    monkeypatch.setattr(squaring, "_TASK_SIDE", 20)
    model.segment(tmp_path / "tiles", tmp_path / "many", shape="square", workers=2)
    one, many = (read_objects(tmp_path / name)[0] for name in ("one.gpkg", "many/merged.gpkg"))
    assert set(one) == set(many)
    assert shapely.is_valid(one).all()
    assert shapely.coverage_is_valid(one)


def test_processes_give_what_one_worker_does(model, tmp_path, monkeypatch):
    monkeypatch.setattr(squaring, "_TASK_SIDE", 20)
    monkeypatch.setattr(workers, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(outlining, "_LARGE", 0)  # so that there are many parts in one cell
    image = write_image(tmp_path / "plot.tif", orchard(9).rgb, transform=place())
    for count in (1, 2):
        model.segment(image, tmp_path / f"{count}.tif", shape="square", workers=count)
    assert set(read_objects(tmp_path / "1.gpkg")[0]) == set(read_objects(tmp_path / "2.gpkg")[0])


def test_buildings_are_square_unless_smooth_is_asked_for(real_data, tmp_path):
    image, model = real_data / "buildings-sweden/train/images/006.tif", orthoscribe.load_model("buildings")
    model.segment(image, tmp_path / "usual.tif", objects=True, effort="low")
    model.segment(image, tmp_path / "smooth.tif", shape="smooth", effort="low")
    usual, smooth = (read_objects(tmp_path / name)[0] for name in ("usual.gpkg", "smooth.gpkg"))
    assert len(usual) == len(smooth)
    assert shapely.get_num_coordinates(usual).max() < 20 < np.median(shapely.get_num_coordinates(smooth))
    with rasterio.open(image) as tile:
        assert shapely.covers(shapely.box(*tile.bounds), usual).all()


@pytest.mark.parametrize(
    "placing",
    [
        {"transform": place() @ Affine.rotation(30)},
        {"transform": None, "crs": None},
        {"transform": None, "gcps": [GroundControlPoint(y, x, *place() @ (x, y)) for x in (0, 256) for y in (0, 256)]},
    ],
)
def test_any_georeferencing_will_do(model, tmp_path, placing):
    image = write_image(tmp_path / "placed.tif", orchard(9).rgb, **placing)
    for shape in ("smooth", "square"):
        model.segment(image, tmp_path / f"{shape}.tif", shape=shape)
    smooth, square = (read_objects(tmp_path / f"{shape}.gpkg")[0] for shape in ("smooth", "square"))
    assert len(square) == len(smooth)
    assert shapely.coverage_is_valid(square)
    assert (shapely.union_all(square) ^ shapely.union_all(smooth)).area < 0.3 * shapely.area(smooth).sum()


def test_ground_with_no_objects_gives_an_empty_layer(model, tmp_path):
    image = write_image(tmp_path / "lawn.tif", farmyard([shapely.box(0, 0, 1, 1)])[0][:, 9:99], transform=place())
    assert model.segment(image, tmp_path / "none.tif", shape="square").objects == 0
    assert "area_m2" in read_objects(tmp_path / "none.gpkg")[1]


def test_an_unknown_shape_is_refused_before_any_work(photo, tmp_path):
    with pytest.raises(UsageError, match="smooth"):
        orthoscribe.load_model("trees").segment(photo, tmp_path / "out.tif", shape="round")
    assert not list(tmp_path.glob("out*"))
