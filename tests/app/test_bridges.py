"""Bridges through edits, judged by their marks and by the export."""

from collections import Counter

import numpy as np
import pytest
from road_helpers import findings, points, write_layer
from scenery import in_pixels, read_lines

HALVES = [[(150, 200), (200, 200)], [(200, 200), (250, 200)], [(200, 120), (200, 200)], [(200, 200), (200, 280)]]


def diamonds(client):
    return sorted({tuple(np.round(mark, 1).tolist()) for line in client.lines().values() for mark in line["bridges"]})


def junctions(client, folder):
    """The exported vertices at which more than two ways meet."""
    arms = Counter()
    for line in read_lines(client.save("export/gpkg", folder / f"{client.state()['revision']}.gpkg"))[0]:
        vertices = list(map(tuple, in_pixels(line).round(2).tolist()))
        arms.update(vertices[1:] + vertices[:-1])
    return [vertex for vertex, count in arms.items() if count > 2]


@pytest.fixture
def bridged(client):
    lines = client.draw((100, 200), (300, 200)), client.draw((200, 100), (200, 300))
    client.act("bridge", point=[200, 200], reach=4)
    return lines


@pytest.mark.parametrize("split_at", [200, 203, 204.5])
@pytest.mark.parametrize("reach", [0, 1])
def test_a_bridge_passes_to_the_next_part_of_a_split_road(client, bridged, tmp_path, split_at, reach):
    over, under = bridged
    client.act("split", line=under, point=[200, split_at])
    client.act("move-vertex", line=over, dragged=[200, 200], point=[200, 204.5], reach=reach)
    assert (diamonds(client), junctions(client, tmp_path), findings(client, among="faults")) == ([(200, 204.5)], [], [])


def test_both_roads_can_be_split_at_a_bridge_and_joined_again(client, bridged, tmp_path):
    parts = {line: client.act("split", line=line, point=[200, 200])["lines"][-1]["number"] for line in bridged}
    assert (diamonds(client), junctions(client, tmp_path)) == ([(200, 200)], [])
    for line, other in parts.items():
        client.act("join", line=line, other=other)
    assert (diamonds(client), junctions(client, tmp_path), len(client.lines())) == ([(200, 200)], [], 2)


def test_a_mark_follows_its_crossing_and_goes_with_it(client, bridged):
    client.act("move-vertex", line=bridged[1], dragged=[200, 300], point=[280, 300], reach=4)
    assert diamonds(client) == [(240, 200)]
    client.act("move-vertex", line=bridged[1], dragged=[280, 300], point=[280, 150], reach=4)
    assert diamonds(client) == []


def test_a_layer_that_is_split_at_the_crossing_keeps_its_features(client, tmp_path):
    client.act("load-layer", path=str(write_layer(tmp_path / "in.gpkg", HALVES, crs="EPSG:32632", fields={})))
    client.act("bridge", point=[201, 201], reach=4)
    assert (diamonds(client), junctions(client, tmp_path), findings(client, among="faults")) == ([(200, 200)], [], [])
    assert (points(client, 1)[-1], points(client, 3)[-1]) == (points(client, 2)[0], points(client, 4)[0])
    client.act("move-vertex", line=2, dragged=points(client, 2)[0], point=[190, 210], reach=2)
    assert (len(diamonds(client)), junctions(client, tmp_path), findings(client, among="faults")) == (1, [], [])
    client.act("undo")
    client.act("bridge", point=[200, 200], reach=4)
    assert (diamonds(client), junctions(client, tmp_path), len(client.lines())) == ([], [(200, 200)], 4)


def test_a_line_can_bridge_itself(client, tmp_path):
    loop = client.draw((100, 200), (300, 200), (300, 100), (200, 100), (200, 300))
    assert junctions(client, tmp_path) == [(200, 200)]
    client.act("bridge", point=[200, 200], reach=4)
    client.act("move-vertex", line=loop, dragged=[200, 300], point=[220, 300], reach=4)
    assert (diamonds(client), junctions(client, tmp_path)) == ([(210, 200)], [])
    client.act("join", line=loop, other=client.act("split", line=loop, point=[300, 150])["lines"][-1]["number"])
    assert (diamonds(client), junctions(client, tmp_path)) == ([(210, 200)], [])
    client.act("bridge", point=[210, 200], reach=4)
    assert (diamonds(client), junctions(client, tmp_path)) == ([], [(210, 200)])


def test_a_t_junction_is_no_crossing(client):
    client.draw((100, 200), (300, 200))
    client.draw((200, 100), (200, 200))
    assert "No two roads cross" in client.refusal("bridge", point=[200, 200], reach=4)


def test_a_mark_goes_when_either_road_is_deleted_or_cut_back(client, bridged):
    client.act("delete", line=bridged[0])
    assert diamonds(client) == []
    client.act("undo")
    client.act("continue", line=bridged[1], point=[200, 300])
    assert diamonds(client) == [(200, 200)]
    client.act("click", point=[200, 150], reach=4)
    assert diamonds(client) == []
