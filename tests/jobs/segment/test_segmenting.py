from dataclasses import replace

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from orchards import METRES, iou, orchard, place, read_band, read_objects, write_polygons
from rasterio.control import GroundControlPoint
from scenery import write_image

import orthoscribe
from orthoscribe.errors import ImageError, ModelError, OutputError, UsageError
from orthoscribe.jobs.run import workers
from orthoscribe.segment import segmentation
from orthoscribe.segment.policies.policy import Policy

NEW = orchard(9)


@pytest.fixture
def masked(model, tmp_path):
    def segment(bands, **options):
        image = write_image(tmp_path / "image.tif", bands, **{"transform": place(), **options})
        done = model.segment(image, tmp_path / "mask.tif", overwrite=True, objects=True)
        return read_band(tmp_path / "mask.tif"), done

    return segment


@pytest.fixture
def small_cells(monkeypatch):
    monkeypatch.setattr(segmentation, "usual_side", lambda step: 40 * step)


def test_a_new_plot_gets_its_mask_cover_and_crowns(model, tmp_path):
    image = write_image(tmp_path / "new.tif", NEW.rgb, transform=place())
    done = model.segment(image, tmp_path / "mask.tif", objects=True, probability=True)
    with rasterio.open(tmp_path / "mask.tif") as mask:
        assert (mask.transform, mask.nodata, mask.compression.name, mask.crs.to_epsg()) == (
            place(),
            255,
            "deflate",
            32632,
        )
        found = mask.read(1)
    assert iou(found == 1, NEW.mask) == pytest.approx(model.summary["iou"], abs=0.04)
    assert model.summary["iou"] > 0.85
    assert (found == model.predict(NEW.rgb)).all()
    assert (done.cover, done.notes) == (pytest.approx(found.mean()), [])
    assert done.target_area == pytest.approx(NEW.mask.sum() * METRES**2, rel=0.05)
    assert iou(read_band(tmp_path / "mask-probability.tif") > 0.5, NEW.mask) > 0.8
    crowns, fields = read_objects(tmp_path / "mask.gpkg")
    assert done.objects == len(crowns) == pytest.approx(len(NEW.crowns), rel=0.1)
    assert cv2.connectedComponents(found)[0] < 0.8 * len(crowns)  # so touching crowns were split
    assert shapely.is_valid(crowns).all()
    assert shapely.union_all(crowns).area == pytest.approx(shapely.area(crowns).sum(), rel=0.005)
    assert fields["area_m2"] == pytest.approx(shapely.area(crowns) / 0.9996**2, abs=0.02)
    assert np.median(fields["diameter_m"]) == pytest.approx(2 * 14 * METRES, rel=0.1)
    assert 0.7 < np.median(fields["confidence"]) <= 1


ENCODINGS = {
    "12 bits": (np.rint(NEW.rgb * (4095 / 255)).astype("uint16"), {}),
    "16 bits": (NEW.rgb.astype("uint16") * 257, {}),
    "bytes in 16 bits": (NEW.rgb.astype("uint16"), {}),
    "0 to 1": (NEW.rgb / np.float32(255), {}),
    "0 to 255": (NEW.rgb.astype("float32"), {}),
    "BGR": (NEW.rgb[::-1], {"tags": "blue green red"}),
    "with infrared": (NEW.rgb[[0, 1, 2, 1]], {}),
    "with alpha": (np.vstack([NEW.rgb, np.full((1, 256, 256), 255, "uint8")]), {}),
    "in feet": (NEW.rgb, {"crs": "EPSG:2263", "transform": Affine(0.8202, 0, 1e6, 0, -0.8202, 2e5)}),
    "Web Mercator": (NEW.rgb, {"crs": "EPSG:3857", "transform": Affine(0.499, 0, 1e6, 0, -0.499, 8_399_738)}),
    "tilted a little": (NEW.rgb, {"transform": place() @ Affine.rotation(4)}),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_gives_the_same_mask_and_ground_area(model, masked, tmp_path, name):
    (mask, done), plain = masked(ENCODINGS[name][0], **ENCODINGS[name][1]), model.predict(NEW.rgb)
    assert (mask == plain).all()
    assert done.target_area == pytest.approx(plain.sum() * METRES**2, rel=0.01)
    assert read_objects(tmp_path / "mask.gpkg")[1]["area_m2"].sum() == pytest.approx(done.target_area, rel=0.03)


def test_control_points_and_no_georeferencing_carry_over(masked, tmp_path):
    points = [GroundControlPoint(row, col, *(place() @ (col, row))) for row, col in ((0, 0), (0, 256), (256, 0))]
    masked(NEW.rgb, transform=None, gcps=points)
    with rasterio.open(tmp_path / "mask.tif") as mask:
        assert [point.x for point in mask.gcps[0]] == [point.x for point in points]
    assert shapely.total_bounds(read_objects(tmp_path / "mask.gpkg")[0])[0] == pytest.approx(500_000, abs=3)
    _, done = masked(NEW.rgb, transform=None, crs=None)
    assert (done.unit, "--pixel-size" in done.notes[0]) == ("px", True)
    assert "area_px" in read_objects(tmp_path / "mask.gpkg")[1]


@pytest.mark.parametrize(("cols", "rows"), [(512, 512), (96, 96), (256, 301)])
def test_another_resolution_is_resampled(masked, cols, rows):
    blend = cv2.INTER_AREA if cols < 256 else cv2.INTER_CUBIC
    bands = np.stack([cv2.resize(band, (cols, rows), interpolation=blend) for band in NEW.rgb])
    mask, done = masked(bands, transform=place() @ Affine.scale(256 / cols, 256 / rows))
    assert iou(cv2.resize(mask, (256, 256), interpolation=cv2.INTER_NEAREST_EXACT) == 1, NEW.mask) > 0.78
    assert done.imaged_area == pytest.approx((256 * METRES) ** 2, rel=0.01)


def test_what_the_model_cannot_work_on_is_refused_by_name(masked, model):
    with pytest.raises(ModelError, match="lacks red, green, blue"):
        masked(NEW.rgb[:1])
    with pytest.raises(ModelError, match="40 times as large"):
        masked(NEW.rgb, transform=place() @ Affine.scale(40))
    with pytest.raises(UsageError, match="moveaxis"):
        model.predict(NEW.rgb.transpose(1, 2, 0))
    needs_infrared = orthoscribe.Model(model.recipe, replace(model.signature, extras=("nir",), ranges=(0, 255) * 2), {})
    with pytest.raises(ModelError, match=r"band 4 \(infrared\)"):
        needs_infrared.predict(NEW.rgb)


def test_nodata_is_neither_found_nor_counted(masked, model, tmp_path):
    collar = np.add.outer(np.arange(256), np.arange(256)) < 200
    mask, done = masked(np.where(collar, 0, NEW.rgb), nodata=0)
    assert ((mask == 255) == collar).all()
    assert iou(mask == 1, NEW.mask & ~collar) > 0.85
    assert done.cover == pytest.approx(NEW.mask[~collar].mean(), rel=0.05)
    assert read_objects(tmp_path / "mask.gpkg")[1]["area_m2"].sum() == pytest.approx(done.target_area, rel=0.04)
    assert (model.predict(np.ma.array(NEW.rgb, mask=[collar] * 3)) == mask).all()
    mask, done = masked(0 * NEW.rgb, nodata=0)
    assert ((mask == 255).all(), done.cover, done.objects) == (True, 0, 0)


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (77, 53)])
def test_any_size_works(masked, shape):
    assert masked(NEW.rgb[:, : shape[0], : shape[1]])[0].shape == shape


def test_unlike_imagery_is_reported(masked):
    done = masked(255 - NEW.rgb)[1]
    assert (len(done.unlike), "unlike" in done.notes[0]) == (1, True)


def test_cells_leave_no_trace_in_masks_or_crowns(masked, tmp_path, request, monkeypatch):
    large = orchard(7, 640)
    whole, first = masked(large.rgb)
    request.getfixturevalue("small_cells")
    parts, second = masked(large.rgb)
    assert iou(whole == 1, parts == 1) > 0.98
    assert second.objects == pytest.approx(first.objects, rel=0.02)
    monkeypatch.setattr(workers.loky, "cpu_count", lambda: 1)
    assert (masked(large.rgb)[0] == parts).all()


def test_there_is_no_seam_where_the_policy_changes_its_choice(model, small_cells, monkeypatch):
    ramp = np.broadcast_to(np.linspace(0, 255, 640, dtype=np.uint8)[:, None], (3, 640, 640)).copy()
    recipe = model.recipe
    library = type(recipe.library)(orthoscribe.segment.OPERATORS, recipe.library.step)
    taken = []

    def fickle(self, run):
        taken.append(("brightness", "threshold 0.3" if len(taken) % 2 else "threshold 0.6"))
        return taken[-1]

    monkeypatch.setattr(Policy, "__call__", fickle)
    monkeypatch.setattr(workers.loky, "cpu_count", lambda: 1)
    mask = orthoscribe.Model(
        replace(recipe, library=library, policies={"low": recipe.policies["low"]}), model.signature, {}
    ).predict(ramp)
    edge = mask.argmax(axis=0)
    assert np.ptp(edge) > 100
    assert np.abs(np.diff(edge)).max() < 10


def test_an_object_larger_than_a_cell_is_one_polygon(model, small_cells, tmp_path):
    recipe = model.recipe
    library = type(recipe.library)(orthoscribe.segment.OPERATORS, recipe.library.step)
    fixed = {"low": Policy.fixed("", ("brightness", "threshold 0.5"))}
    joining = replace(
        recipe, library=library, policies=fixed, splitters={1: recipe.splitters[1]._replace(join_above=-1)}
    )
    ring = cv2.circle(np.zeros((640, 640), np.uint8), (320, 320), 240, 200, 60)
    image = write_image(tmp_path / "ring.tif", np.stack([ring] * 3), transform=place())
    orthoscribe.Model(joining, model.signature, {}).segment(image, tmp_path / "mask.tif", objects=True)
    (polygon,), _ = read_objects(tmp_path / "mask.gpkg")
    assert (polygon.is_valid, len(polygon.interiors)) == (True, 1)
    assert polygon.area == pytest.approx(np.count_nonzero(ring) * METRES**2, rel=0.03)


def test_overlapping_tiles_count_once_and_their_crowns_are_whole(masked, model, tmp_path):
    large = orchard(7, 640)
    whole, alone = masked(large.rgb)
    (tmp_path / "tiles").mkdir()
    for name, left, right in (("west", 0, 400), ("öst ", 300, 640)):
        write_image(tmp_path / "tiles" / f"{name}.TIF", large.rgb[..., left:right], transform=place(left=left))
    done = model.segment(tmp_path / "tiles", tmp_path / "out", objects=True)
    assert iou(read_band(tmp_path / "out" / "öst .tif") == 1, whole[:, 300:] == 1) > 0.97
    assert (done.target_area, done.imaged_area) == pytest.approx((alone.target_area, alone.imaged_area), rel=0.02)
    assert (
        len(read_objects(tmp_path / "out" / "merged.gpkg")[0]) == done.objects == pytest.approx(alone.objects, rel=0.02)
    )
    figures = orthoscribe.score(tmp_path / "out", write_polygons(tmp_path / "truth.gpkg", large.outlines(place())))
    assert (figures["objects"]["result"], figures["objects"]["reference"]) == (done.objects, len(large.crowns))
    once = orthoscribe.score(tmp_path / "mask.tif", tmp_path / "truth.gpkg")["masks"]
    assert figures["masks"]["iou"] == pytest.approx(once["iou"], abs=0.003)
    assert shapely.total_bounds(read_objects(tmp_path / "out" / "west.gpkg")[0])[2] <= 500_000 + 400 * METRES


def test_nothing_is_replaced_unasked_and_nothing_half_written_is_left(model, plots, tmp_path):
    image = write_image(tmp_path / "new.tif", orchard(7, 640).rgb, transform=place())
    (tmp_path / "mask.gpkg").write_text("a day's work")
    with pytest.raises(OutputError, match="exists already"):
        model.segment(image, tmp_path / "mask.tif", objects=True)
    with pytest.raises(OutputError, match="is an input"):
        model.segment(plots[0], plots[0], overwrite=True)
    image.write_bytes(image.read_bytes()[:500_000])
    with pytest.raises(ImageError, match="truncated"):
        model.segment(image, tmp_path / "mask.tif")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mask.gpkg", "new.tif"]


def test_two_years_of_the_same_ground_each_get_their_own_result(model, tmp_path):
    (tmp_path / "years").mkdir()
    for year, seed in ((2018, 9), (2024, 8)):
        write_image(tmp_path / "years" / f"{year}.tif", orchard(seed).rgb, transform=place())
    assert "same ground" in model.segment(tmp_path / "years", tmp_path / "out").notes[0]
    assert iou(read_band(tmp_path / "out" / "2024.tif") == 1, orchard(8).mask) > 0.85
