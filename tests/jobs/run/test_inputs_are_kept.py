import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pyogrio
import pytest
import rasterio.shutil
import shapely
from orchards import read_band
from scenery import TRANSFORM, UTM, on_map, write_image, write_lines

import orthoscribe
from orthoscribe.errors import OutputError
from orthoscribe.project.project import Project
from orthoscribe.project.roads.revising import load_layer

LINE = on_map([[10, 10], [200, 50]])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def refused(cli, tmp_path):
    def check(*command):
        before = contents(tmp_path)
        status, _, said = cli(*command, "--overwrite")
        assert (status, "input" in said and "would replace it" in said) == (2, True), said
        assert contents(tmp_path) == before

    return check


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "trees.model")
    return tmp_path / "trees.model"


def copied(source, path, driver):
    rasterio.shutil.copy(source, path, driver=driver)
    return path


def vrt_of(source, path):
    bands = "".join(
        f'<VRTRasterBand dataType="Byte" band="{band}"><SimpleSource><SourceFilename relativeToVRT="1">{source}'
        f"</SourceFilename><SourceBand>{band}</SourceBand></SimpleSource></VRTRasterBand>"
        for band in (1, 2, 3)
    )
    place = f"<SRS>{UTM}</SRS><GeoTransform>{', '.join(map(str, TRANSFORM.to_gdal()))}</GeoTransform>"
    path.write_text(f'<VRTDataset rasterXSize="640" rasterYSize="640">{place}{bands}</VRTDataset>')
    return path


def test_a_member_of_a_vrt_is_kept_at_any_depth(photo, saved, tmp_path, refused):
    inner = vrt_of(photo.name, tmp_path / "inner.vrt")
    for image in (inner, vrt_of(inner.name, tmp_path / "outer.vrt")):
        refused("segment", saved, image, "-o", photo)


def test_a_tile_of_an_index_and_the_index_are_kept(photo, saved, tmp_path, refused):
    index, footprint = tmp_path / "tiles.gti.gpkg", shapely.box(*on_map([[0, 640], [640, 0]]).ravel())
    pyogrio.raw.write(
        index, np.array([footprint.wkb], object), [np.array([str(photo)], object)], ["location"],
        geometry_type="Polygon", crs=UTM,
    )  # fmt: skip
    described = tmp_path / "tiles.gti"
    described.write_text(f"<GDALTileIndexDataset><IndexDataset>{index}</IndexDataset></GDALTileIndexDataset>")
    refused("segment", saved, index, "-o", photo)
    refused("segment", saved, described, "-o", photo)
    refused("roads", described, "-o", index)


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_known_by_any_name(photo, saved, tmp_path, refused, link):
    try:
        getattr(tmp_path / "other.tif", link)(photo)
    except OSError:
        pytest.skip("links cannot be made here")
    refused("segment", saved, photo, "-o", "other.tif")
    refused("segment", saved, "other.tif", "-o", photo)


def test_the_model_is_kept(photo, saved, tmp_path, refused):
    refused("segment", saved.rename(tmp_path / "model.tif"), photo, "-o", "model.tif")


def test_teaching_keeps_the_files_of_its_folders_and_a_shapefiles_parts(plots, tmp_path, refused):
    images, labels = (shutil.copytree(folder, tmp_path / folder.name) for folder in plots)
    write_lines(tmp_path / "area.shp", [LINE], {}, UTM)
    for output in (min(images.iterdir()), min(labels.iterdir()), "area.dbf"):
        refused("teach", images, labels, "--area", "area.shp", "-o", output)


def test_a_geopackage_that_holds_the_image_is_kept(photo, tmp_path, refused):
    image = copied(photo, tmp_path / "photo.gpkg", "GPKG")
    image = image.rename(tmp_path / "town.gpkg")
    wrapped = vrt_of(f"GPKG:{image}:photo", tmp_path / "town.vrt")
    for source in (image, wrapped):
        refused("roads", source, "-o", image)
    refused("sample", image, "-o", image)
    with Project(image):
        refused("export", "town.orthoscribe", "-o", image)
    with orthoscribe.Tracer(image) as tracer, pytest.raises(OutputError, match="is an input"):
        tracer.export(image, overwrite=True)


def test_a_sidecar_that_a_shapefile_would_replace_is_kept(tmp_path, refused):
    mask = write_image(tmp_path / "mask.asc", np.tri(64, dtype=np.uint8)[None], driver="AAIGrid")
    assert mask.with_suffix(".prj").exists()
    refused("sample", mask, "-o", "mask.shp")


def test_an_export_keeps_the_loaded_layer_but_replaces_an_earlier_export(photo, tmp_path, cli, refused):
    write_lines(layer := tmp_path / "given" / "roads.gpkg", [LINE], {}, UTM)
    with Project(photo) as project:
        load_layer(project.journal, layer)
    refused("export", project.path, "-o", layer)
    for _ in range(2):
        assert cli("export", project.path, "-o", "out/roads.gpkg", "--overwrite")[0] == 0


def test_a_sample_may_be_drawn_again_into_the_folder_of_masks(tmp_path):
    write_image(tmp_path / "mask.tif", np.tri(64, dtype=np.uint8)[None])
    for count in (20, 30):
        assert orthoscribe.sample(tmp_path, tmp_path / "points.gpkg", points=count, overwrite=True).points == count


@pytest.fixture
def town(photo, tmp_path):
    """A GeoPackage with a raster, a layer, a table, a style, and an earlier layer of the file's own name."""
    path = copied(photo, tmp_path / "aerial.gpkg", "GPKG").rename(tmp_path / "town.gpkg")
    for layer in ("rivers", "Town"):
        shapes = np.array([shapely.LineString(LINE).wkb], object)
        pyogrio.raw.write(path, shapes, [], [], geometry_type="LineString", crs="EPSG:3857", layer=layer)
    with closing(sqlite3.connect(path)) as connection:
        for table in ("notes", "layer_styles"):
            connection.executescript(f"CREATE TABLE {table} (text TEXT); INSERT INTO {table} VALUES ('mine')")
    return path


def others_in(path):
    with closing(sqlite3.connect(path)) as connection:
        tables = ("aerial", "rivers", "notes", "layer_styles")
        return [connection.execute(f"SELECT * FROM {table}").fetchall() for table in tables]


@pytest.mark.parametrize("command", ["sample", "roads", "segment"])
def test_overwriting_a_geopackage_replaces_our_layer_only(town, photo, plots, saved, tmp_path, cli, command):
    before, suffix = others_in(town), ".tif" if command == "segment" else ".gpkg"
    arguments = {
        "sample": [write_image(tmp_path / "mask.tif", np.tri(64, dtype=np.uint8)[None])],
        "roads": [photo],
        "segment": [saved, min(plots[0].iterdir()), "--objects"],
    }[command]
    assert cli(command, *arguments, "-o", town.with_suffix(suffix))[0] == 2
    for output in (town, town, tmp_path / "alone.gpkg"):
        assert cli(command, *arguments, "-o", output.with_suffix(suffix), "--overwrite")[0] == 0
    assert others_in(town) == before
    nodes = {"town_nodes"} if command == "roads" else set()
    assert {"rivers", "town", *nodes} == {name for name, kind in pyogrio.list_layers(town) if kind}
    assert pyogrio.read_arrow(town, layer="town")[1].equals(pyogrio.read_arrow(tmp_path / "alone.gpkg", layer=0)[1])
    assert pyogrio.read_info(town, layer="town")["crs"] == UTM


def test_a_folders_layer_that_the_user_added_to_is_replaced_like_the_others(model, plots, tmp_path):
    first, second = sorted(model.segment(plots[0], tmp_path / "out", objects=True).files)[:4:2]
    with closing(sqlite3.connect(first)) as connection:
        connection.executescript("CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('mine')")
    model.segment(plots[0], tmp_path / "out", objects=True, overwrite=True)
    with closing(sqlite3.connect(first)) as connection:
        assert connection.execute("SELECT * FROM notes").fetchall() == [("mine",)]
    merged, plain = (pyogrio.read_info(path, layer=path.stem) for path in (first, second))
    assert merged["layer_metadata"] == plain["layer_metadata"]


def test_a_geopackage_of_only_a_raster_keeps_it_or_is_refused_if_it_has_our_name(photo, tmp_path):
    path = copied(photo, tmp_path / "aerial.gpkg", "GPKG")
    pixels = read_band(path)
    with pytest.raises(OutputError, match="raster or a table named 'aerial'"):
        write_lines(path, [LINE], {}, UTM, overwrite=True)
    write_lines(path := path.rename(tmp_path / "town.gpkg"), [LINE], {}, UTM, overwrite=True)
    np.testing.assert_array_equal(read_band(path), pixels)


def test_a_geopackage_that_is_being_edited_is_refused_until_it_is_closed(town):
    with closing(sqlite3.connect(town)) as editor:
        editor.executescript("PRAGMA journal_mode = WAL; INSERT INTO notes VALUES ('new')")
        with pytest.raises(OutputError, match="another program"):
            write_lines(town, [LINE], {}, UTM, overwrite=True)
    write_lines(town, [LINE], {}, UTM, overwrite=True)
    assert others_in(town)[2] == [("mine",), ("new",)]
