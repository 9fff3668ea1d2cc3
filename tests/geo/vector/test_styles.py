import sqlite3
from contextlib import closing

import numpy as np
import pyogrio
import pytest
from scenery import UTM, write_lines

from orthoscribe.geo.vector import geopackage
from orthoscribe.geo.vector.reading import kind_in, layer_named

LINE = np.array([[500_000.0, 6_650_000], [500_100, 6_650_050]])


def sql(path, query):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(query).fetchall()


def styles(path):
    return sql(path, "SELECT f_table_name, styleName, useAsDefault FROM layer_styles ORDER BY id")


@pytest.fixture
def roads(tmp_path):
    write_lines(tmp_path / "roads.gpkg", [LINE], {}, UTM)
    return tmp_path / "roads.gpkg"


def test_a_styled_geopackage_has_one_layer_and_nothing_of_the_users(roads):
    assert styles(roads) == [("roads", "orthoscribe", 1)]
    assert (layer_named(roads, "line", None, "--layer"), kind_in(roads)) == ("roads", "line")
    assert not geopackage.holds_more_than(roads, "roads")


@pytest.mark.parametrize("name", ["mine", "orthoscribe"])
def test_the_users_default_style_stays_the_default_however_often_we_overwrite(roads, name):
    sql(roads, f"UPDATE layer_styles SET styleName = '{name}', styleQML = '<qgis/>'")
    for _ in range(2):
        write_lines(roads, [LINE], {}, UTM, overwrite=True)
    assert styles(roads) == [("roads", name, 1), ("roads", "orthoscribe", 0)]


def test_the_table_of_styles_hides_none_of_the_users_tables(roads):
    sql(roads, "DROP TABLE layer_styles")
    sql(roads, "DELETE FROM gpkg_contents WHERE table_name = 'layer_styles'")
    sql(roads, "CREATE TABLE notes (text TEXT)")
    write_lines(roads, [LINE], {}, UTM, overwrite=True)
    assert set(pyogrio.list_layers(roads)[:, 0]) == {"roads", "notes", "layer_styles"}


def test_a_jobs_style_comes_along_into_a_geopackage_that_holds_more(model, plots, roads):
    model.segment(min(plots[0].iterdir()), roads.with_name("town.tif"), objects=True)
    own = geopackage.style_of(roads.with_name("town.gpkg"), "town")
    town = roads.replace(roads.with_name("town.gpkg"))
    model.segment(min(plots[0].iterdir()), town.with_suffix(".tif"), objects=True, overwrite=True)
    assert styles(town) == [("roads", "orthoscribe", 1), ("town", "orthoscribe", 1)]
    assert geopackage.style_of(town, "town") == own
