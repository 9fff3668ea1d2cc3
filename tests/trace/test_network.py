"""From drawn evidence, whose truth is known, to a finished network. Everything is in cells."""

from itertools import pairwise, product

import numpy as np
import pytest
import shapely
from scipy import ndimage
from scipy.spatial import cKDTree

from orthoscribe.trace.guided.evidence import EvidenceWindow
from orthoscribe.trace.guided.prior import DIRECTIONS, PriorView
from orthoscribe.trace.network import assembly, graph
from orthoscribe.trace.network.blocks.block import block_roads
from orthoscribe.trace.network.settings import NetworkSettings

SIDE, VIEW, SETTINGS = 200, PriorView(0.5), NetworkSettings()  # in which a cell is a pixel


def evidence(roads, levels=None):
    """A ridge along each road, which wobbles as the network's do."""
    random = np.random.default_rng(0)
    wobble = ndimage.gaussian_filter(random.normal(size=(SIDE, SIDE, 2)), (3, 3, 0))
    cells = np.dstack(np.mgrid[:SIDE, :SIDE][::-1]) + 0.2 * wobble / wobble.std()
    values = np.full((SIDE, SIDE, 1 + DIRECTIONS), 1e-3, np.float32)
    for road, level in zip(roads, levels or [0.8] * len(roads), strict=True):
        points = shapely.get_coordinates(shapely.LineString(road).segmentize(0.3))
        gaps, nearest = cKDTree(points).query(cells, distance_upper_bound=6)
        headings = np.arctan2(*np.gradient(points, axis=0).T[::-1]).take(nearest, mode="clip")
        turns = headings[..., None] - np.arange(DIRECTIONS) * np.pi / DIRECTIONS
        shares = np.dstack([np.ones_like(gaps), np.cos(turns) ** 8])
        values = np.maximum(values, level * np.exp(-0.5 * (gaps[..., None] / 1.4) ** 2) * shares).astype(np.float32)
    return EvidenceWindow(values, np.zeros(2, int))


def network(roads, levels=None):
    window = evidence(roads, levels)
    block = block_roads(lambda _: window, (0, 0), SIDE, SETTINGS)
    found = assembly.assemble_network([block], np.array([[0, 0], [SIDE, SIDE]]), VIEW, SETTINGS)
    return shapely.transform(found, VIEW.to_cells)


def degrees(roads):
    return sorted(np.bincount(graph.nodes(roads).ravel()).tolist())


def through(x, y, angle):
    step = 300 * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    return np.array([x, y]) + np.array([-step, step])


@pytest.mark.parametrize("angles", [(0, 90), (17, 107), (30, 85), (45, 135)])
def test_two_straight_streets_cross_at_one_node_and_reach_the_edges_with_no_other_vertex(angles):
    roads = network([through(100.3, 99.6, angle) for angle in angles])
    assert degrees(roads) == [1, 1, 1, 1, 4]
    assert shapely.get_num_coordinates(roads).tolist() == [2] * 4
    ends, loose = graph.ends(roads), graph.loose_ends(roads)
    assert np.abs(ends[~loose] - (100.3, 99.6)).max() < 0.5
    assert np.abs(ends[loose] - 99.5).max(axis=1) == pytest.approx(100)


def test_a_street_has_no_kink_at_its_side_streets_which_stay_apart():
    roads = network([[(-9, 100), (209, 100)], [(90, 100), (90, 20)], [(99, 100), (99, 180)]])
    assert degrees(roads) == [1, 1, 1, 1, 3, 3]
    main = shapely.get_coordinates(roads[np.ptp(graph.ends(roads)[..., 1], axis=1) < 1])
    assert np.abs(np.polyval(np.polyfit(*main.T, 1), main[:, 0]) - main[:, 1]).max() < 0.02


def test_a_bend_stays_a_smooth_bend():
    angles = np.linspace(0, np.pi, 200)
    (road,) = network([np.column_stack([100 + 60 * np.cos(angles), 60 + 60 * np.sin(angles)])])
    points = shapely.get_coordinates(road)
    turns = np.degrees(np.diff(np.unwrap(np.arctan2(*np.diff(points, axis=0).T))))
    assert 12 < len(points) < 35
    assert np.abs(turns).max() < 18
    assert np.abs(np.hypot(*(shapely.get_coordinates(road.segmentize(1)) - (100, 60)).T) - 60).max() < 1


def test_a_dead_end_near_other_roads_stays_a_dead_end():
    roads = network([[(-9, 30), (209, 30)], [(60, 30), (60, 55)], [(75, 30), (75, 209)]])
    assert degrees(roads) == [1, 1, 1, 1, 3, 3]


def test_a_street_goes_on_under_a_bridge_but_not_to_one_that_is_out_of_line():
    assert len(network([[(-9, 100), (80, 100)], [(112, 100), (209, 100)]])) == 1
    assert len(network([[(-9, 100), (80, 100)], [(108, 118), (209, 118)]])) == 2


def test_no_road_runs_along_the_edge():
    roads = network([[(0, 20), (0, 180)], [(0, 60), (209, 60)], [(0, 140), (209, 140)]])
    assert degrees(roads) == [1, 1, 1, 1]


def test_a_doubtful_line_with_no_bend_and_no_side_road_is_a_railway_unless_all_roads_are_as_doubtful():
    lines = [[(-9, 20), (209, 20)], [(-9, 50), (209, 50)], through(100, 130, 10)]
    assert len(network(lines, [0.8, 0.8, 0.45])) == 2
    assert len(network(lines, [0.45] * 3)) == 3


def test_what_is_held_does_not_grow_with_the_rows_of_regions(monkeypatch):
    side, held, prune = 400, [], assembly.prune_network
    monkeypatch.setattr(assembly, "REGION", side)
    monkeypatch.setattr(assembly, "prune_network", lambda roads, *rest: held.append(len(roads)) or prune(roads, *rest))
    stops = [-0.5, *range(25, side, 50), side - 0.5]
    across = np.array([[(a, y, 0.8), (b, y, 0.8)] for y in stops[1:-1] for a, b in pairwise(stops)])
    grid = np.concatenate([across, across[..., [1, 0, 2]]])
    most = []
    for rows in (3, 9):
        corners = assembly.in_region_order(product(range(0, 3 * side, side), range(0, rows * side, side)))
        blocks = (shapely.linestrings(grid + np.array([*corner, 0])) for corner in corners)
        bounds = np.array([[0, 0], [3 * side, rows * side]])
        roads = np.concatenate(
            [part.roads for part in assembly.stream_network(corners, blocks, bounds, VIEW, SETTINGS)]
        )
        assert degrees(roads) == [1] * 16 * (3 + rows) + [4] * 64 * 3 * rows
        most.append(max(held))
    assert most[0] == most[1]
