"""The routes that trace and propose."""

import numpy as np
import pytest
from scenery import at, offsets, write_image
from serving import served

from orthoscribe.project.project import Project
from orthoscribe.scenes import Road, countryside


def test_hover_says_what_a_click_would_do_and_changes_nothing(client, scene):
    start, ahead = (at(scene.roads[0], distance).tolist() for distance in (150, 230))
    assert client.ask("hover", point=start)["kind"] == "start"
    before = client.act("click", point=start, straight=True)
    hover = client.ask("hover", point=ahead)
    assert (hover["kind"], hover["revision"], client.state()["revision"]) == ("extend", *[before["revision"]] * 2)
    (line,) = client.act("click", point=ahead)["lines"]
    assert line["points"][: len(hover["added"])] == hover["added"]
    cut = client.ask("hover", point=at(scene.roads[0], 190).tolist(), reach=3)
    assert (cut["kind"], cut["dropped"][-1]) == ("cut", line["points"][-1])
    client.act("finish")
    resumed = client.ask("hover", point=start, reach=3)
    assert (resumed["kind"], resumed["line"]) == ("resume", line["number"])


def test_proposals_are_those_in_view_and_become_as_many_lines(client):
    offer = client.ask("proposals", corners=[[0, 0], [640, 640]])
    roads = [road["points"] for road in offer["roads"]]
    assert (offer["too_wide"], any(road["side_road"] for road in offer["roads"])) == (False, False)
    assert 0 < len(client.ask("proposals", corners=[[200, 200], [400, 400]])["roads"]) < len(roads)
    client.act("reject", road=roads[0])
    assert client.act("accept", roads=roads)["count"] == len(roads) - 1
    assert client.ask("proposals", corners=[[0, 0], [640, 640]])["roads"] == []


@pytest.mark.parametrize("collar", [0, 30])
def test_a_first_click_on_any_edge_runs_into_the_image(tmp_path, collar):
    axes = [[(0, 140), (200, 180), (400, 150)], [(120, 0), (160, 200), (240, 400)]]
    rgb = countryside(400, 1, roads=(roads := [Road(Road.through(axis)) for axis in axes])).rgb
    padded = np.pad(rgb, [(0, 0), (collar, collar), (collar, collar)])
    with served(Project(write_image(tmp_path / "a.tif", padded, nodata=0))) as client:
        for road, axis in zip(roads, axes, strict=True):
            for end in (axis[0], axis[-1]):
                (line,) = client.act("click", point=np.add(end, collar).tolist())["lines"]
                assert np.linalg.norm(np.subtract(line["points"][-1], line["points"][0])) > 100
                assert offsets(np.subtract(line["points"], collar), road.axis).mean() < 2
                client.act("undo")
