"""Editing lines, through the API."""

import zipfile
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely
from road_helpers import findings, points, unnoded
from scenery import at, offsets, read_lines
from serving import served

from orthoscribe.project.project import Project


@pytest.fixture
def tee(client):
    return client.draw((100, 100), (300, 100)), client.draw((200, 100), (200, 200))


def test_a_junction_moves_with_all_its_lines_unless_snapping_is_suspended(client, tee):
    main, side = tee
    client.act("move-vertex", line=side, dragged=[200, 100], point=[210, 80], reach=4)
    assert (points(client, main)[1], points(client, side)[0]) == ([210, 80], [210, 80])
    client.act("move-vertex", line=side, dragged=[210, 80], point=[210, 120])
    assert (points(client, main)[1], points(client, side)[0]) == ([210, 80], [210, 120])


def test_a_drag_adds_a_vertex_snaps_and_nodes_what_it_crosses(client, tee):
    main, side = tee
    other = client.draw((250, 60), (350, 60))
    client.act("move-vertex", line=side, dragged=[200, 150], point=[280, 62], reach=4)
    assert [280, 60] in points(client, side)
    assert [280, 60] in points(client, other)
    assert (len(points(client, main)), unnoded(client)) == (4, [])


def test_a_vertex_is_removed_unless_it_holds_a_junction_or_the_line(client, tee):
    bent = client.draw((10, 10), (50, 30), (90, 10))
    client.act("remove-vertex", line=bent, point=[51, 31], reach=4)
    assert points(client, bent) == [[10, 10], [90, 10]]
    assert "junction" in client.refusal("remove-vertex", line=tee[0], point=[200, 100], reach=4)
    assert "one point" in client.refusal("remove-vertex", line=bent, point=[10, 10], reach=4)
    assert "no line" in client.refusal("reverse", line=99)


@pytest.mark.parametrize("turned", [(), (0,), (1,), (0, 1)])
def test_joining_undoes_splitting_whichever_way_the_parts_run(client, tee, turned):
    client.act("describe", line=tee[0], name="High Street", kind="primary")
    whole = client.lines()[tee[0]]
    parts = [line["number"] for line in client.act("split", line=tee[0], point=[202, 101], reach=4)["lines"]]
    assert [points(client, part) for part in parts] == [whole["points"][:2], whole["points"][1:]]
    assert client.lines()[parts[1]]["name"] == "High Street"
    for index in turned:
        client.act("reverse", line=parts[index])
    client.act("join", line=parts[0], other=parts[1])
    assert (points(client, tee[0]), len(client.lines())) == (whole["points"][:: -1 if 0 in turned else 1], 2)


def test_a_line_continued_from_its_start_keeps_its_direction(client, tmp_path):
    line = client.draw((100, 100), (200, 100))
    client.act("continue", line=line, point=[90, 100])
    client.act("click", point=[50, 120], straight=True)
    (unfinished,), *_ = read_lines(client.save("export/gpkg", tmp_path / "roads.gpkg"))
    client.act("finish")
    assert points(client, line) == [[50, 120], [100, 100], [200, 100]]
    assert unfinished[0, 0] < unfinished[-1, 0]


def test_a_bridge_stays_unnoded_through_edits_and_reopening(photo):
    with served(Project(photo)) as client:
        over, under = client.draw((100, 100), (300, 100)), client.draw((200, 50), (200, 150))
        client.act("bridge", point=[201, 102], reach=4)
        assert unnoded(client) == [[200, 100]]
    with served(Project(photo)) as client:
        client.act("move-vertex", line=under, dragged=[200, 150], point=[260, 150], reach=4)
        client.draw((210, 50), (210, 150))
        assert unnoded(client) == [[230, 100]]
        assert all(each["kind"] != "crossing" for each in findings(client))
        client.act("bridge", point=[230, 100], reach=4)
        assert (unnoded(client), client.lines()[over]["bridges"]) == ([], [])


def test_retracing_follows_the_road_and_takes_side_roads_along(client, scene):
    road = scene.roads[1]
    astray = at(road, 130) + np.array([30, 0])
    line = client.draw(at(road, 30), at(road, 60), astray, at(road, 200), at(road, 230))
    side = client.draw(astray, astray + np.array([80, 0]))
    client.act("retrace", line=line, via=[at(road, distance).tolist() for distance in (200, 130, 60)])
    assert offsets(points(client, line), road.axis).max() < 2.5
    assert points(client, line)[0] == pytest.approx(at(road, 30), abs=0.01)
    assert points(client, side)[0] in points(client, line)


def test_names_arrive_as_the_same_text(client, tee, tmp_path):
    client.act("describe", line=tee[1], name='=Ж <b>"x"</b>', kind="track")
    _, fields, _ = read_lines(client.save("export/gpkg", tmp_path / "roads.gpkg"))
    assert (fields["name"].tolist(), fields["class"].tolist()) == ([None, '=Ж <b>"x"</b>'], [None, "track"])


def test_the_review_steps_both_ways_and_a_dismissal_lasts(client):
    client.draw((100, 100), (300, 100))
    for x in (150, 250):
        client.act("move-vertex", line=client.draw((x, 200), (x, 150)), dragged=[x, 150], point=[x, 103])
    first, second = findings(client)
    assert (first["kind"], findings(client, backwards=True)) == ("near miss", [second, first])
    client.act("dismiss", place=first["place"])
    client.act("mend", place=second["place"])
    assert (findings(client), [250, 100] in points(client, 1)) == ([], True)
    assert "changed" in client.refusal("mend", place=second["place"])


def test_seeded_edits_keep_every_junction_noded_and_all_undo(client):
    random, states = np.random.default_rng(0), []
    for _ in range(4):
        client.draw(*random.uniform(50, 400, (3, 2)))
    for action in random.choice(["move-vertex", "move-vertex", "split", "join", "reverse", "remove-vertex"], 40):
        before = client.state()
        line, other = random.choice(before["lines"], 2)
        vertex = line["points"][random.integers(len(line["points"]))]
        point = np.add(vertex, random.normal(0, 40, 2) * (action != "remove-vertex")).tolist()
        message = {"line": line["number"], "other": other["number"], "dragged": vertex, "point": point, "reach": 3}
        answer = client.post(f"api/{action}", json={"revision": before["revision"], **message})
        assert (answer.status_code in (200, 400), unnoded(client)) == (True, []), (action, message)
        states += [before["lines"]] * answer.is_success
    assert len(states) > 20
    for lines in reversed(states):
        client.act("undo")
        assert client.state()["lines"] == lines


def test_a_bridge_keeps_the_shape_of_bent_lines_and_outlasts_a_split_at_it(client):
    over, under = client.draw((100, 100), (200, 150), (300, 100)), client.draw((200, 50), (200, 150), (230, 250))
    before = shapely.LineString(points(client, over))
    client.act("bridge", point=[200, 150], reach=4)
    assert shapely.LineString(points(client, over)).hausdorff_distance(before) < 0.3
    client.act("split", line=over, point=[200, 150])
    client.act("move-vertex", line=under, dragged=[200, 50], point=[203, 50], reach=4)
    others = [point for number, line in client.lines().items() if number != under for point in line["points"]]
    assert (findings(client), [point for point in points(client, under) if point in others]) == ([], [])


def test_a_ring_stays_a_ring_when_its_start_is_edited(client):
    ring = client.draw((100, 100), (300, 100), (300, 300), (100, 300), (100, 100))
    client.act("retrace", line=ring, via=[[100, 130], [130, 100]])
    shape = shapely.LineString(points(client, ring))
    assert (shape.is_closed, shape.length > 700) == (True, True)
    client.act("remove-vertex", line=ring, point=points(client, ring)[0], reach=1)
    assert shapely.LineString(points(client, ring)).is_closed


def test_a_network_has_a_node_at_each_junction_and_none_at_a_bridge(client, tmp_path, cli):
    main = client.draw((100, 100), (400, 100))
    for x in (200, 300):
        client.draw((x, 50), (x, 150))
    client.act("bridge", point=[300, 100], reach=3)
    client.act("describe", line=main, name="High Street")
    path = client.save("export-network/gpkg", tmp_path / "network.gpkg")
    edges, nodes = (pyogrio.read_arrow(path, layer=name)[1].to_pydict() for name in ("network", "network_nodes"))
    assert edges["name"] == ["High Street"] * 2 + [None] * 3
    assert sorted(nodes["degree"]) == [1] * 6 + [4]
    assert edges["to"][0] == edges["from"][1] == nodes["id"][nodes["degree"].index(4)]
    with zipfile.ZipFile(client.save("export-network/geojson", tmp_path / "both.zip")) as both:
        assert sorted(both.namelist()) == ["network-nodes.geojson", "network.geojson"]
    project = Path((image := client.get("api/image").json())["folder"], image["project"])
    assert "5 lines" in cli("export", project, "--network", "-o", tmp_path / "roads.fgb")[1]
    assert pyogrio.read_info(tmp_path / "roads-nodes.fgb")["features"] == 7
