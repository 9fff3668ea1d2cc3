"""Undo says what it did, and answers to a sample are neither lost nor given blind."""

import numpy as np
import pytest
from browsing import opened
from orchards import orchard, place, read_objects
from playwright.sync_api import expect
from scenery import write_image
from serving import served

import orthoscribe
from orthoscribe.project.project import Project
from orthoscribe.project.storage.action_words import words_for

PLOT, LATER = orchard(9), orchard(8)


@pytest.fixture
def photo(tmp_path):
    return write_image(tmp_path / "trees.tif", PLOT.rgb, transform=place())


def sample_of(folder, name, plot=PLOT, later=None, **options):
    masks = [
        write_image(folder / f"{name}-{year}.tif", each.mask[None].astype("uint8"), transform=place())
        for year, each in enumerate(filter(None, (plot, later)))
    ]
    orthoscribe.sample(masks[0], folder / f"{name}.gpkg", later=masks[1] if later else None, points=20, **options)
    return str(folder / f"{name}.gpkg")


def exported(client, path):
    return np.nan_to_num(read_objects(client.save("export-points/gpkg", path))[1]["reference"], nan=9).tolist()


def test_the_state_has_words_for_what_undo_and_redo_would_do(photo):
    with served(Project(photo)) as client:
        assert (client.state()["to_undo"], client.state()["to_redo"]) == (None, None)
        client.draw((10, 10), (90, 10))
        assert client.act("brush", kind="target", points=[[50, 50]], radius=5)["to_undo"] == "painting the target"
        client.act("undo")
    with served(Project(photo)) as client:
        assert (client.state()["to_undo"], client.state()["to_redo"]) == ("finishing a line", "painting the target")
    assert words_for("smooth") == 'the action "smooth"'


def test_taking_back_an_answer_costs_neither_later_work_nor_redo(photo, tmp_path):
    with served(Project(photo)) as client:
        first = client.act("load-points", path=sample_of(tmp_path, "points"))["sample"]
        second = client.act("answer", answer="target")["sample"]
        client.act("answer", answer="background")
        client.act("brush", kind="target", points=[[50, 50]], radius=5)
        client.draw((10, 10), (90, 10))
        whole = client.state()
        for _ in range(3):
            client.act("undo")
        assert [client.act("take-back-answer")["sample"] for _ in range(2)] == [second, first]
        assert "no answer" in client.refusal("take-back-answer")
        assert (client.state()["labels"], client.state()["to_redo"]) == (whole["labels"], "starting a line")
    with served(Project(photo)) as client:
        assert [client.act("redo")["can_redo"] for _ in range(3)] == [True, True, False]
        assert (client.state()["lines"], client.state()["sample"]) == (whole["lines"], first)
        for _ in range(5):
            client.act("undo")
        assert client.state()["sample"] == whole["sample"]


def test_an_earlier_export_overwrites_no_answer(client, tmp_path):
    client.act("load-points", path=sample_of(tmp_path, "points"))
    client.act("answer", answer="target")
    exported(client, tmp_path / "earlier.gpkg")
    client.act("undo")
    client.act("answer", answer="background")
    assert client.act("load-points", path=str(tmp_path / "earlier.gpkg"))["sample"]["differing"] == 1
    assert exported(client, tmp_path / "now.gpkg")[:2] == [0, 9]
    client.act("take-back-answer")
    assert exported(client, tmp_path / "none.gpkg")[:2] == [9, 9]


def test_only_answers_given_here_to_this_sample_are_taken_back(client, photo, tmp_path):
    client.act("load-points", path=sample_of(tmp_path, "points"))
    client.act("answer", answer="target")
    exported(client, tmp_path / "answered.gpkg")
    client.act("load-points", path=sample_of(tmp_path, "others", seed=1))
    assert "no answer" in client.refusal("take-back-answer")
    with served(Project(photo, tmp_path / "second.orthoscribe")) as other:
        other.act("load-points", path=str(tmp_path / "answered.gpkg"))
        assert "no answer" in other.refusal("take-back-answer")


def test_change_cannot_be_answered_without_the_later_image(client, tmp_path):
    client.act("load-points", path=sample_of(tmp_path, "change", later=LATER))
    assert "later image" in client.refusal("answer", answer="gain")
    later = write_image(tmp_path / "later.tif", LATER.rgb, transform=place())
    client.act("load-later", path=str(later))
    assert client.act("answer", answer="gain")["sample"]["answered"] == 1
    later.rename(tmp_path / "moved.tif")
    assert "has moved" in client.refusal("answer", answer="gain")
    assert client.state()["later_key"] is None


def test_the_page_takes_only_answers_to_points_that_were_seen(browser, photo, tmp_path):
    with opened(browser, "open", photo, "--points", sample_of(tmp_path, "change", later=LATER)) as app:
        expect(app.page.locator("[data-answer=gain]")).to_be_disabled()
        pictures = []
        for level in (40, 220):
            (folder := tmp_path / str(level)).mkdir()
            app.press("i")
            app.choose(write_image(folder / "later.tif", LATER.rgb // 8 + level, transform=place()))
            app.page.wait_for_load_state("networkidle")
            app.settle()
            pictures.append(app.page.locator("#later-map").screenshot())
        assert pictures[0] != pictures[1]

        app.page.hover("[data-answer=target]")
        for count in (1, 2):  # a double click that is slower than the server
            app.page.mouse.down(click_count=count)
            app.page.mouse.up(click_count=count)
            app.settle()
        assert app.state()["sample"]["answered"] == 1

        app.press("2")
        app.click(app.state()["sample"]["point"])
        app.press("3")
        app.press("Backspace", "Backspace")
        assert (app.state()["sample"]["answered"], len(app.state()["labels"])) == (0, 1)
        for keys, said in (("Control+z", "Undid taking back an answer."), ("Control+y", "Redid taking back")):
            app.press(keys)
            expect(app.page.locator("#notices")).to_contain_text(said)


def test_points_that_all_lie_on_nodata_leave_the_page_working(browser, tmp_path):
    strip = write_image(tmp_path / "strip.tif", PLOT.rgb * (np.arange(256) < 1), transform=place(), nodata=0)
    with opened(browser, "open", strip, "--points", sample_of(tmp_path, "points")) as app:
        app.press("3")
        expect(app.page.locator("#status")).to_contain_text("None of these points")
        expect(app.page.locator("#notices .problem")).to_have_count(0)
