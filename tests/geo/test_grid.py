import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orthoscribe.errors import ImageError
from orthoscribe.geo.frame import Frame
from orthoscribe.geo.grid import Grid
from orthoscribe.trace.stroke import on_lattice

CURVED = tuple((x, y, 10 + 1e-5 * x + 1e-9 * y * y, 60 - 1e-5 * y) for x in (0, 400, 1000) for y in (0, 600, 1000))


@pytest.mark.parametrize(
    ("crs", "line", "metres"),
    [
        ("EPSG:4326", [(10, 60), (10.01, 60)], 558.0),
        ("EPSG:3857", [(0, 8_399_738), (1000, 8_399_738)], 501.26),
        ("EPSG:2249", [(750_000, 2_950_000), (751_000, 2_950_000)], 304.81),
        ("EPSG:27572", [(600_000, 2_200_000), (601_000, 2_200_000)], 1000.12),  # its angles are in grads
        ('LOCAL_CS["site",UNIT["foot",0.3048]]', [(0, 0), (0, 1000)], 304.8),
    ],
)
def test_lengths_are_true_metres(crs, line, metres):
    assert Grid(1, 1, (1, 0, 5, 0, -1, 5), crs).length(line) == pytest.approx(metres, abs=0.05)


@pytest.mark.parametrize(
    "grid",
    [
        Grid(1000, 1000, (0.03, 0.02, 500_000.1, 0.02, -0.03, 6_650_000.7), "EPSG:32632"),
        Grid(1000, 1000, (3e-7, 0, 170.1, 0, -3e-7, 60.3), "EPSG:4326"),
        Grid(1000, 1000, crs="EPSG:4326", control_points=CURVED),
    ],
)
@given(x=st.floats(0, 1000), y=st.floats(0, 1000))
def test_a_vertex_comes_back_from_the_map_bit_for_bit(grid, x, y):
    frame, vertex = Frame(grid), on_lattice([x, y])
    np.testing.assert_array_equal(on_lattice(frame.from_map(frame.to_map(vertex))), vertex)


def test_the_frame_is_square_on_the_ground():
    frame = Frame(Grid(100, 100, (1e-5, 0, 10, 0, -1e-5, 60), "EPSG:4326"))
    across, down = (frame.grid.length(frame.to_map([[0, 0], end])) for end in ([50, 0], [0, 50]))
    assert across == pytest.approx(down, rel=1e-3)


def test_an_extent_that_is_not_on_the_earth_is_explained():
    with pytest.raises(ImageError, match="right coordinate system"):
        Frame(Grid(10, 10, (1, 0, 500_000, 0, -1, 6_650_000), "EPSG:4326"))
