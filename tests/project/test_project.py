import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from affine import Affine
from scenery import PIXEL, TRANSFORM, at, write_image

from orthoscribe.errors import ImageError, MissingImageError, OutOfDateError, ProjectError
from orthoscribe.project.gestures import Pointer
from orthoscribe.project.project import Project
from orthoscribe.project.storage.journal import Journal
from orthoscribe.trace.edit.editor import Editor


def click(project, point, straight=False):
    project.click(Pointer(np.array(point, float), 4, straight))


def draw(project, *points):
    for point in points:
        click(project, point, straight=True)


def snapshot(project):
    sketch = project.sketch
    lines = {
        n: (s.points.tolist(), s.marks.tolist(), s.width, s.stop_reason, s.finished) for n, s in sketch.lines.items()
    }
    return lines, [(s.support_vectors.tolist(), s.coefficients.tolist()) for s in sketch.sessions]


def work(project, scene):
    """Every kind of action. Returns the state before the first and after each."""
    main, lane, street, _ = scene.roads
    actions = [
        *(lambda d=d: click(project, at(main, d)) for d in (20, 70)),
        project.finish,
        *(lambda d=d: click(project, at(street, d)) for d in (170, 110)),
        project.finish,
        lambda: project.delete(1),
        *(lambda d=d: click(project, at(lane, d)) for d in (20, 80, 120)),
    ]
    states = [snapshot(project)]
    for action in actions:
        action()
        states.append(snapshot(project))
    return states


def test_reopening_restores_lines_learning_and_history_without_tracing(photo, scene, monkeypatch):
    with Project(photo) as project:
        states = work(project, scene)
        project.journal.undo()
    assert states[-1][1]
    for name in ("start", "extend", "finish"):
        monkeypatch.delattr(Editor, name)
    with Project(photo.with_suffix(".orthoscribe")) as project:
        assert project.active is not None
        project.journal.redo()
        for state in states[::-1]:
            assert snapshot(project) == state
            project.journal.undo()
        for state in states:
            assert snapshot(project) == state
            project.journal.redo()


def test_tracing_goes_on_after_reopening_as_if_it_had_not_stopped(photo, scene, tmp_path):
    results = []
    for name in ("kept open", "reopened"):
        project = Project(photo, tmp_path / name)
        work(project, scene)
        if name == "reopened":
            project.close()
            project = Project(tmp_path / name)
        with project:
            click(project, at(scene.roads[1], 330))
            results.append(snapshot(project))
    assert results[0] == results[1]


def test_a_new_action_replaces_what_was_undone(photo):
    with Project(photo) as project:
        draw(project, (10, 10), (50, 10), (90, 10))
        project.journal.undo()
        draw(project, (50, 60))
        project.journal.redo()
    with Project(photo) as project:
        assert project.sketch.lines[1].points.tolist() == [[10, 10], [50, 10], [50, 60]]
        assert project.journal.state.clicks == 3


def test_a_click_cuts_closes_or_resumes_by_where_it_lands(photo):
    with Project(photo) as project:
        draw(project, (100, 100), (200, 100), (200, 200), (100, 200))
        assert project.intent(Pointer(np.array([101.0, 102]), 4)).point.tolist() == [100, 100]
        click(project, (202, 150))
        assert project.sketch.lines[1].points[-1].tolist() == [200, 150]
        project.finish()
        assert project.intent(Pointer(np.array([150.0, 102]), 4))[0] == "start"
        click(project, (101, 99))
        draw(project, (-50, 20))
        assert project.sketch.lines[1].points.tolist() == [[200, 150], [200, 100], [100, 100], [0, 20]]


def test_a_double_click_ends_the_line_at_the_click(photo, scene):
    with Project(photo) as project:
        draw(project, at(scene.roads[1], 20))
        project.finish(at_click=True)
        click(project, at(scene.roads[1], 80))
        assert project.sketch.lines[1].length > 100
        project.finish(at_click=True)
        assert project.active is None
        np.testing.assert_allclose(project.sketch.lines[1].points[-1], at(scene.roads[1], 80), atol=0.01)


def test_a_full_disk_refuses_the_action_and_loses_nothing(photo):
    with Project(photo) as project:
        draw(project, (10, 10), (300, 10))
        before = snapshot(project)
        connection = project.journal._database._connection
        connection.execute("PRAGMA max_page_count = 1")
        with pytest.raises(ProjectError, match=r"not done.*full"):
            draw(project, (300, 300))
        assert snapshot(project) == before
        connection.execute("PRAGMA max_page_count = 100000")
        draw(project, (300, 300))
    with Project(photo) as project:
        assert len(project.sketch.lines[1].points) == 3


def test_two_processes_never_overwrite_each_other(photo):
    with Project(photo) as first, Project(photo) as second:
        draw(first, (10, 10), (50, 10))
        with pytest.raises(OutOfDateError):
            draw(second, (300, 300))
        second.journal.refresh()
        assert snapshot(second) == snapshot(first)


def test_a_project_follows_its_image_or_asks_where_it_went(scene, tmp_path):
    (tmp_path / "old" / "images").mkdir(parents=True)
    image = write_image(tmp_path / "old" / "images" / "снимок 1?#.tif", scene.rgb)
    with Project(image, tmp_path / "old" / "работа #1?.orthoscribe") as project:
        draw(project, (10, 10), (50, 10))
        before = snapshot(project)
    path = shutil.move(tmp_path / "old", tmp_path / "new") / project.path.name
    with Project(path) as project:
        assert snapshot(project) == before
    moved = shutil.move(project.image.path, tmp_path / "elsewhere.tif")
    with pytest.raises(MissingImageError, match="--project"):
        Project(path)
    Project(moved, path).close()
    with Project(path) as project:
        assert snapshot(project) == before


def test_lines_keep_their_ground_on_another_image_of_it_and_refuse_other_ground(photo, scene, tmp_path):
    with Project(photo) as project:
        draw(project, (100, 100), (200, 100))
        scale = project.editor.follower.belief(project.sketch).view.scale
    coarse = write_image(
        tmp_path / "coarse.tif",
        scene.rgb[:, ::2, ::2],
        transform=Affine(2 * PIXEL, 0, TRANSFORM.c, 0, -2 * PIXEL, TRANSFORM.f),
    )
    with Project(coarse, project.path) as project:
        assert project.sketch.lines[1].points.tolist() == [[50, 50], [100, 50]]
        assert project.editor.follower.belief(project.sketch).view.scale == pytest.approx(scale / 2)
    far = write_image(tmp_path / "far.tif", scene.rgb, transform=Affine(PIXEL, 0, 400_000, 0, -PIXEL, TRANSFORM.f))
    with pytest.raises(ProjectError, match="other ground"):
        Project(far, project.path)


def edit(statement):
    def apply(path):
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(statement)

    return apply


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (edit("PRAGMA user_version = 99"), "format version 99.*Upgrade"),
        (edit("UPDATE lines SET points = x'00'"), "damaged"),
        (edit("DELETE FROM project"), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (lambda path: path.write_text("my notes"), "not an orthoscribe project"),
    ],
)
def test_a_project_that_cannot_be_read_is_named_and_left_alone(photo, harm, cause):
    with Project(photo) as project:
        draw(project, (10, 10), (50, 10))
    harm(project.path)
    before = project.path.read_bytes()
    for opener, source in [(Project, photo), (Journal, project.path)]:
        with pytest.raises(ProjectError, match=f"photo.orthoscribe.*{cause}"):
            opener(source)
    assert project.path.read_bytes() == before


def test_a_bad_image_leaves_no_project(tmp_path):
    (tmp_path / "bad.tif").write_text("no image")
    with pytest.raises(ImageError):
        Project(tmp_path / "bad.tif")
    assert [path.name for path in tmp_path.iterdir()] == ["bad.tif"]


def test_a_project_of_format_1_is_read_as_it_is_and_upgraded_by_its_next_action(photo):
    released = Path(__file__).parents[1] / "released" / "project-1.sqlite"
    path = Path(shutil.copy(released, photo.with_suffix(".orthoscribe")))
    before = path.read_bytes()
    with Journal(path) as journal:
        assert journal.state.sketch.lines[1].points.tolist() == [[10, 10], [50, 10], [110, 10]]
    assert path.read_bytes() == before
    with Project(photo) as project:
        project.journal.redo()
        whole = snapshot(project)
        assert (len(project.sketch.lines[project.active].points), len(project.sketch.rejected)) == (3, 1)
        project.journal.record("describe", project.sketch.with_lines({1: project.sketch.lines[1].tagged(name="A")}))
    with Project(photo) as project:
        assert (project.journal.version, project.sketch.lines[1].tags.name, snapshot(project)) == (3, "A", whole)
        while project.journal.state.position:
            project.journal.undo()
        assert not project.sketch.lines
