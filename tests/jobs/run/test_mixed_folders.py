"""Folders with stray files, subfolders and earlier results."""

import shutil

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from orchards import orchard, place, read_band, read_objects, write_polygons
from rasterio.vrt import WarpedVRT
from scenery import UTM, read_lines, write_image

import orthoscribe
from orthoscribe.errors import LabelError, OutputError, PartlyDoneError
from orthoscribe.geo.raster.mosaics.mosaic import height_files, image_files, open_image, tile_files

PLOT, LARGE = orchard(9), orchard(7, 640)
HEIGHTS = np.hypot(*np.ogrid[:640, :640]).astype("float32")[None] / 50
GREY = LARGE.rgb[1:2]


def write(path, bands, transform, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_image(path, bands, transform=transform, **options)


def write_tiles(folder, bands=LARGE.rgb):
    """Four that overlap, and together show 160 m by 160 m."""
    return [
        write(folder / f"t{left}-{top}.tif", bands[:, top : top + 380, left : left + 380], place(0, left, top))
        for left in (0, 260)
        for top in (0, 260)
    ]


def write_vrt(path, sources, transform):
    """`sources` has, for each band, the name, band, left and top of each of its files."""
    bands = "".join(
        f'<VRTRasterBand dataType="Byte" band="{number}">'
        + "".join(
            f'<SimpleSource><SourceFilename relativeToVRT="1">{name}</SourceFilename><SourceBand>{band}</SourceBand>'
            f'<SrcRect xOff="0" yOff="0" xSize="380" ySize="380"/>'
            f'<DstRect xOff="{left}" yOff="{top}" xSize="380" ySize="380"/></SimpleSource>'
            for name, band, left, top in files
        )
        + "</VRTRasterBand>"
        for number, files in enumerate(sources, 1)
    )
    place = f"<SRS>{UTM}</SRS><GeoTransform>{','.join(map(str, transform.to_gdal()))}</GeoTransform>"
    path.write_text(f'<VRTDataset rasterXSize="640" rasterYSize="640">{place}{bands}</VRTDataset>')
    return path


def write_vrt_of_tiles(folder):
    corners = [(left, top) for left in (0, 260) for top in (0, 260)]
    sources = [[(f"t{left}-{top}.tif", band, left, top) for left, top in corners] for band in (1, 2, 3)]
    return write_vrt(folder / "all.vrt", sources, place())


STRAYS = {
    "heights": lambda folder: write(folder / "dem.tif", HEIGHTS, place()),
    "heights nearby": lambda folder: write(folder / "heights" / "dem.tif", HEIGHTS, place(left=640)),
    "hillshade": lambda folder: write(folder / "shade.tif", 255 - GREY, place()),
    "mask": lambda folder: write(folder / "labels" / "a.tif", LARGE.mask[None].astype("uint8"), place()),
    "coloured mask": lambda folder: write(folder / "a.tif", np.uint8([[[0]], [[200]], [[0]]]) * LARGE.mask, place()),
    "overview": lambda folder: write(folder / "a.tif", LARGE.rgb[:, ::2, ::2], place() @ Affine.scale(2)),
    "preview": lambda folder: write(folder / "a.png", LARGE.rgb[:, ::4, ::4], None, crs=None, driver="PNG"),
    "vrt": write_vrt_of_tiles,
}


@pytest.fixture(scope="module")
def clean(model, tmp_path_factory):
    write_tiles(folder := tmp_path_factory.mktemp("clean"))
    return model.segment(folder, tmp_path_factory.mktemp("masks"), objects=True)


@pytest.mark.parametrize("kind", STRAYS)
def test_a_stray_file_is_named_and_changes_nothing(model, clean, tmp_path, kind):
    tiles, stray = write_tiles(tmp_path / "tiles"), STRAYS[kind](tmp_path / "tiles")
    done = model.segment(tmp_path / "tiles", tmp_path / "out", objects=True)
    assert (done.target_area, done.imaged_area, done.objects) == (clean.target_area, clean.imaged_area, clean.objects)
    assert len(read_objects(tmp_path / "out" / "merged.gpkg")[0]) == clean.objects
    assert [str(stray) in note for note in done.notes] == [True]
    with open_image(tmp_path / "tiles") as mosaic:
        assert mosaic.files == tiles


def test_another_picture_of_the_ground_counts_once_and_has_its_own_mask(model, clean, tmp_path):
    write_tiles(tmp_path / "tiles")
    write(tmp_path / "tiles" / "1999.tif", orchard(8, 640).rgb, place())
    done = model.segment(tmp_path / "tiles", tmp_path / "out", objects=True)
    assert (done.target_area, done.imaged_area, done.objects) == (clean.target_area, clean.imaged_area, clean.objects)
    assert "1999.tif" in done.notes[0]
    assert read_band(tmp_path / "out" / "1999.tif").any()


def test_a_file_that_fails_does_not_part_the_tiles_under_it(model, clean, tmp_path):
    write_tiles(tmp_path / "tiles")
    write(tmp_path / "tiles" / "a.tif", np.tile(255 - GREY, (1, 1, 3)), place())
    with pytest.raises(PartlyDoneError, match=r"a\.tif") as partly:
        model.segment(tmp_path / "tiles", tmp_path / "out", objects=True)
    assert (partly.value.result.imaged_area, partly.value.result.objects) == (clean.imaged_area, clean.objects)


def test_what_only_looks_like_a_stray_is_kept(tmp_path):
    wide = write(tmp_path / "insets" / "wide.tif", LARGE.rgb, place() @ Affine.scale(2))
    fine = [write(wide.with_name(f"{left}.tif"), PLOT.rgb, place(left=left)) for left in (0, 256)]
    beside = write(wide.with_name("grey.tif"), GREY, place(left=1280))
    assert set(tile_files(wide.parent)) == {wide, *fine, beside}
    for band in range(3):
        write(tmp_path / "bands" / f"{band}.tif", LARGE.rgb[band : band + 1, :380, :380], place())
    stack = write_vrt(tmp_path / "bands" / "rgb.vrt", [[(f"{band}.tif", 1, 0, 0)] for band in range(3)], place())
    assert tile_files(stack.parent) == [stack]


def test_named_bands_decide_whether_two_files_show_one_picture(model, tmp_path):
    for seed in (0, 1):
        noise = np.kron(np.random.default_rng(seed).integers(0, 255, (1, 16, 16), "uint8"), np.ones((16, 16), "uint8"))
        write(tmp_path / "tiles" / f"{seed}.tif", np.vstack([noise, PLOT.rgb]), place(), photometric="minisblack")
    assert model.segment(tmp_path / "tiles", tmp_path / "out", bands=["other", "red", "green", "blue"]).notes == []


def test_subfolders_are_read_and_equal_names_kept_apart(model, tmp_path):
    survey = tmp_path / "survey"
    for number, name in enumerate(["top.tif", "north/1.tif", "south/1.tif", "south/east/2.tif"]):
        write(survey / name, PLOT.rgb, place(top=256 * number))
    write(survey / ".trash" / "3.tif", PLOT.rgb, place(5))
    for overwrite in (False, True):  # the second run finds the first one's output within its input
        done = model.segment(survey, survey / "out", probability=True, overwrite=overwrite)
        assert (done.imaged_area, done.notes) == (pytest.approx(4 * 64**2, rel=0.002), [])
    assert [path.name for path in done.files[::2]] == ["top.tif", "north-1.tif", "south-1.tif", "2.tif"]
    assert len(image_files(survey)) == 4


def test_a_folder_opens_as_one_image_with_the_subfolders_that_can_join_it(tmp_path):
    tiles = [write(tmp_path / name, PLOT.rgb, place(top=256 * k)) for k, name in enumerate(["a.tif", "south/b.tif"])]
    write(tmp_path / "elsewhere" / "c.tif", PLOT.rgb, place(), crs="EPSG:32633")
    with open_image(tmp_path) as mosaic:
        assert mosaic.files == tiles


def test_heights_and_masks_in_subfolders_are_read_without_their_strays(tmp_path):
    heights = write_tiles(tmp_path / "heights" / "north", HEIGHTS)
    heights.append(write(tmp_path / "heights" / "south" / "bare.tif", 0 * GREY, place(top=640)))
    for kind in ("hillshade", "mask", "overview"):
        STRAYS[kind](tmp_path / "heights")
    assert height_files(tmp_path / "heights") == heights

    for number, name in enumerate(["north/1.tif", "south/1.tif"]):
        write(tmp_path / "masks" / name, LARGE.mask[None].astype("uint8"), place(top=640 * number))
    for kind in ("heights", "overview"):
        STRAYS[kind](tmp_path / "masks")
    orthoscribe.sample(tmp_path / "masks", tmp_path / "points.gpkg", points=100)
    assert np.ptp(shapely.get_y(read_objects(tmp_path / "points.gpkg")[0])) > 280


@pytest.fixture
def two_tiles(tmp_path):
    return [write(tmp_path / "tiles" / f"{name}.tif", PLOT.rgb, place(seed)) for seed, name in enumerate("ab")]


def test_an_earlier_result_is_set_aside_and_the_users_files_stay(model, two_tiles, tmp_path):
    tiles, out = tmp_path / "tiles", tmp_path / "out"
    wards = write_polygons(tmp_path / "wards.gpkg", [shapely.box(500_000, 6_649_900, 502_000, 6_650_000)])
    first = model.segment(tiles, out, objects=True, probability=True, zones=wards)
    model.segment(two_tiles[0], out / "own.tif", objects=True)
    shutil.copy(out / "merged.gpkg", out / "copy.gpkg")
    shutil.copy(out / "b.tif", out / "copy.tif")
    two_tiles[1].unlink()
    assert "orthoscribe.earlier" in model.segment(tiles, out, overwrite=True).notes[0]
    own = {"own.tif", "own.tif.aux.xml", "own.gpkg", "copy.gpkg", "copy.tif"}
    assert {path.name for path in out.iterdir()} == {"a.tif", "a.tif.aux.xml", "orthoscribe.earlier", *own}
    earlier = {path.name for path in first.files[1:]}
    sidecars = {f"{name}.aux.xml" for name in earlier if name.endswith(".tif")}
    assert {path.name for path in out.glob("orthoscribe.earlier/1/*")} == earlier | sidecars

    with pytest.raises(LabelError, match=r"copy\.tif is not one of"):
        orthoscribe.sample(out, tmp_path / "points.gpkg", points=50)
    for name in own:
        (out / name).unlink()
    orthoscribe.sample(out, tmp_path / "points.gpkg", points=50)
    assert shapely.get_x(read_objects(tmp_path / "points.gpkg")[0]).max() < 500_064


def test_a_result_is_not_mixed_with_another_unasked(model, two_tiles, tmp_path):
    model.segment(tmp_path / "tiles", tmp_path / "out")
    write(tmp_path / "others" / "c.tif", PLOT.rgb, place(2))
    with pytest.raises(OutputError, match="earlier result"):
        model.segment(tmp_path / "others", tmp_path / "out")


def test_a_mask_that_was_edited_still_counts(model, two_tiles, tmp_path):
    model.segment(tmp_path / "tiles", tmp_path / "out")
    write(tmp_path / "out" / "b.tif", PLOT.mask[None].astype("uint8"), place(1))
    orthoscribe.sample(tmp_path / "out", tmp_path / "points.gpkg", points=50)
    assert np.ptp(shapely.get_x(read_objects(tmp_path / "points.gpkg")[0])) > 900


def test_a_zip_of_masks_is_taken_as_their_folder(model, two_tiles, tmp_path):
    model.segment(tmp_path / "tiles", out := tmp_path / "out")
    zipped = shutil.make_archive(tmp_path / "masks", "zip", out)
    truth = write(tmp_path / "truth.tif", PLOT.mask[None].astype("uint8"), place())
    assert orthoscribe.score(zipped, truth) == orthoscribe.score(out, truth)
    for name, masks in (("zip.gpkg", zipped), ("folder.gpkg", out)):
        orthoscribe.sample(masks, tmp_path / name, later=masks, points=50)
    assert list(read_objects(tmp_path / "zip.gpkg")[0]) == list(read_objects(tmp_path / "folder.gpkg")[0])
    (tmp_path / "torn.zip").write_bytes((tmp_path / "masks.zip").read_bytes()[:500])
    with pytest.raises(LabelError, match=r"torn\.zip"):
        orthoscribe.sample(tmp_path / "torn.zip", tmp_path / "none.gpkg")


def test_roads_in_two_coordinate_systems_count_once(scene, photo, tmp_path):
    (tiles := tmp_path / "tiles").mkdir()
    write_image(tiles / "a.tif", scene.rgb[..., :450])
    with rasterio.open(photo) as source, WarpedVRT(source, crs="EPSG:32633", resampling=2, add_alpha=True) as other:
        write(tiles / "b.tif", other.read(), other.transform, tags="red green blue alpha", crs=other.crs)
    whole, both = orthoscribe.roads(photo, tmp_path / "whole.gpkg"), orthoscribe.roads(tiles, tmp_path / "out")
    assert both.length == pytest.approx(whole.length, rel=0.06)
    assert read_lines(tmp_path / "out" / "merged.gpkg")[1]["length_m"].sum() == pytest.approx(both.length, rel=0.001)
    assert read_lines(tmp_path / "out" / "b.gpkg")[1]["length_m"].sum() == pytest.approx(whole.length, rel=0.06)

    (tiles / "b.tif").unlink()
    shutil.move(tmp_path / "whole.gpkg", tmp_path / "out")
    orthoscribe.roads(tiles, tmp_path / "out", overwrite=True)
    assert sorted(path.stem for path in (tmp_path / "out").glob("*.gpkg")) == ["a", "merged", "whole"]


def test_roads_never_replace_their_image(scene, tmp_path):
    image = write_image(tmp_path / "photo.gpkg", scene.rgb, driver="GPKG")
    with pytest.raises(OutputError, match="is an input"):
        orthoscribe.roads(image, image, overwrite=True)
