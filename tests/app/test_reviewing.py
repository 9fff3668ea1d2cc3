"""The review and the edits around it never alter work behind the user's back."""

import numpy as np
import pyarrow as pa
import pytest
import shapely
from browsing import opened
from playwright.sync_api import expect
from road_helpers import exported, findings, points, write_layer
from scenery import at
from serving import served

from orthoscribe.project.project import Project
from orthoscribe.trace.stroke import Mark, Stroke

GHOST = [(450, 560), (450, 500), (450, 440)]


def load(client, folder, lines, **fields):
    fields = {name: pa.array(values, pa.string()) for name, values in fields.items()}
    client.act("load-layer", path=str(write_layer(folder / "in.gpkg", lines, crs="EPSG:32632", fields=fields)))


def of_kind(client, *kinds):
    return [each for each in findings(client) if each["kind"] in kinds]


def lane(scene, shift):
    """The scene's lane, with its middle shifted sideways."""
    length = shapely.LineString(scene.roads[1].axis).length
    return [at(scene.roads[1], d) + np.array([shift * (100 <= d <= 220), 0]) for d in np.arange(0, length, 20)]


def test_a_dismissed_stretch_stays_dismissed_through_edits_and_reopening(photo, tmp_path):
    with served(Project(photo)) as client:
        load(client, tmp_path, [GHOST, [(440, 564), (460, 564)]])
        (stretch,) = (each for each in of_kind(client, "not seen") if each["line"] == 1)
        client.act("dismiss", place=stretch["place"])
        client.act("mend", place=of_kind(client, "near miss")[0]["place"])
    with served(Project(photo)) as client:
        for action, details in [
            ("reverse", {}),
            ("move-vertex", {"dragged": [450, 440], "point": [456, 425]}),
            ("split", {"point": [450, 500]}),
        ]:
            client.act(action, line=1, **details)
            assert [each for each in of_kind(client, "not seen", "moved") if each["line"] != 2] == [], action


def test_a_dismissed_crossing_stays_dismissed_when_it_shifts_and_hides_no_other(client, tmp_path):
    load(client, tmp_path, [[(100, 100), (300, 100)], [(200, 50), (200, 150)], [(185, 50), (185, 150)]])
    other, crossing = of_kind(client, "crossing")
    client.act("dismiss", place=crossing["place"])
    client.act("move-vertex", line=2, dragged=[200, 150], point=[220, 150])
    client.act("split", line=1, point=[150, 100])
    assert [each["point"] for each in of_kind(client, "crossing")] == [other["point"]]


def test_moved_shows_where_the_line_will_go(client, scene, tmp_path):
    load(client, tmp_path, [lane(scene, 14)])
    (moved,) = of_kind(client, "moved")
    destination = client.ask("review", after=moved["place"], again=True)["destination"]
    client.act("mend", place=moved["place"])
    assert shapely.distance(shapely.points(destination), shapely.LineString(points(client, 1))).max() < 0.05


def test_a_line_is_not_moved_onto_a_road_that_has_one(client, scene, tmp_path):
    load(client, tmp_path, [lane(scene, 14)[5:12]])
    assert len(of_kind(client, "moved")) == 1
    client.draw(*lane(scene, 0))
    assert (of_kind(client, "moved"), len(of_kind(client, "not seen"))) == ([], 1)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("name", "end"), [("Main Street", 300), ("Main Street", 200), (None, 300), (None, 200)])
def test_mending_a_duplicate_keeps_the_name_and_the_fields(client, tmp_path, order, name, end):
    lines = [[(100, 100), (300, 100)], [(100, 101), (end, 101)]]
    load(client, tmp_path, lines[::order], name=[None, name][::order], ref=[None, "US 5"][::order])
    client.act("mend", place=of_kind(client, "duplicate")[0]["place"])
    (kept,) = (row for row in exported(client, tmp_path, "gpkg")[0].to_pylist() if row["change"] != "deleted")
    (line,) = client.lines().values()
    assert (kept["name"], kept["ref"], shapely.LineString(line["points"]).length) == (name, "US 5", 200)


def test_a_join_never_doubles_a_line_back(client):
    main, side = client.draw((150, 200), (250, 200)), client.draw((200, 120), (200, 200))
    assert "double" in client.refusal("join", line=main, other=side)
    onward = client.draw((280, 200), (350, 200))
    client.act("move-vertex", line=onward, dragged=[280, 200], point=[244, 201])
    client.act("join", line=main, other=onward)
    assert (np.diff(np.array(points(client, main))[:, 0]) > 0).all()


def test_a_name_and_a_class_are_set_apart(client):
    line = client.draw((100, 100), (300, 100))
    client.act("describe", line=line, kind="primary")
    (described,) = client.act("describe", line=line, name="High Street")["lines"]
    assert (described["name"], described["kind"]) == ("High Street", "primary")


def test_a_vertex_placed_by_hand_is_a_click_even_when_reversed(client, tmp_path):
    load(client, tmp_path, [GHOST])
    client.act("move-vertex", line=1, dragged=[450, 530], point=[450.2, 530])
    client.act("move-vertex", line=1, dragged=[450, 500], point=[450.2, 500])
    assert client.lines()[1]["marks"][1:3] == [Mark.CLICK] * 2
    tracked = Stroke(np.arange(8.0).reshape(4, 2), np.array([Mark.CLICK, Mark.CLICK, Mark.RUN, Mark.RUN], np.uint8))
    assert tracked.reversed().marks[2] == Mark.CLICK


def test_a_probe_finds_the_selected_line_first_and_takes_hold_of_its_junction(client):
    main, side = client.draw((100, 100), (300, 100)), client.draw((200, 100), (200, 200))
    for point, selected, line, held in [
        ([150, 102], None, main, [150, 100]),
        ([202, 101], None, main, [200, 100]),
        ([202, 101], side, side, [200, 100]),
        ([150, 102], 99, main, [150, 100]),
        ([400, 400], side, None, [400, 400]),
    ]:
        found = client.ask("probe", point=point, reach=4, line=selected)
        assert (found["line"], found["point"], found["paths"]) == (line, held, [])


def test_a_probe_shows_what_a_drag_or_a_retracing_will_do_and_does_neither(client):
    main, side = client.draw((100, 100), (300, 100)), client.draw((200, 100), (200, 200))
    before, drag = client.state(), {"line": side, "dragged": [200, 100], "point": [210, 80], "reach": 4}
    paths = client.ask("probe", **drag)["paths"]
    (path,) = client.ask("probe", line=main, via=[[120, 102]], point=[180, 98], reach=4)["paths"]
    assert (path[0], path[-1], client.state()) == ([120, 100], [180, 100], before)
    client.act("move-vertex", **drag)
    assert paths == [points(client, main), points(client, side)]


def test_the_page_disarms_join_comes_back_to_an_undone_mend_and_saves_only_what_was_typed(browser, photo):
    with opened(browser, "open", photo) as app:
        client = app.client
        main, _ = client.draw((100, 100), (200, 100)), client.draw((200, 100), (300, 100))
        side = client.draw((305, 120), (305, 200))
        for x in (150, 250):
            client.act("move-vertex", line=client.draw((x, 200), (x, 150)), dragged=[x, 150], point=[x, 103])
        app.look_at((200, 150), 0.5)
        app.press("j")
        for point in [(120, 100), (280, 100), (305, 180)]:
            app.click(point)
        assert (len(client.lines()), side in client.lines()) == (4, True)

        app.click((120, 100))
        app.press("i")
        client.act("describe", line=main, kind="primary")
        app.page.mouse.move(*app.screen((130, 130)))
        expect(app.page.locator("#line-class")).to_have_value("primary")
        app.page.keyboard.type("High Street")
        app.press("Enter")
        assert (client.lines()[main]["name"], client.lines()[main]["kind"]) == ("High Street", "primary")

        for key in ("n", "a", "Control+z", "n", "a"):
            app.press(key)
        assert [each["point"] for each in findings(client)] == [[250, 103]]
