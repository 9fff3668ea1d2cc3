"""Polygons in a project: making them, editing them, and what a run does to them."""

from contextlib import suppress

import numpy as np
import pytest
import shapely
import shapely.affinity
from orchards import place, read_objects
from scenery import write_image
from serving import served

from orthoscribe.errors import UsageError
from orthoscribe.legend import Legend
from orthoscribe.project.areas import class_changes, crowns, results
from orthoscribe.project.areas.classes import labels_in_use, legend_file
from orthoscribe.project.areas.corrected import has_corrections
from orthoscribe.project.areas.outdating import record_outdating
from orthoscribe.project.areas.polygons import drawing
from orthoscribe.project.areas.polygons.borders import unfinished_border
from orthoscribe.project.areas.polygons.layer import Layer
from orthoscribe.project.areas.polygons.vertices import VertexEdits
from orthoscribe.project.project import Project
from orthoscribe.project.storage.shapes import Area

VIEW = [[0, 0], [400, 400]]
ROOFS = [shapely.affinity.rotate(shapely.box(x, y, x + 44, y + 28), 20) for x in (30, 130, 230, 330) for y in (40, 130)]
POND = shapely.Point(110, 290).buffer(60)
SEA = shapely.Point(420, 420).buffer(150)


def box(*bounds):
    return shapely.get_coordinates(shapely.box(*bounds))[:-1].tolist()


def iou(first, second):
    return (first & second).area / (first | second).area


@pytest.fixture
def hamlet(tmp_path):
    random, (rows, cols) = np.random.default_rng(0), np.indices((400, 400)) + 0.5
    rgb = random.normal((96, 128, 70), 4, (400, 400, 3))
    for shapes, colour in ((ROOFS, (185, 95, 75)), ([POND, SEA], (35, 60, 95))):
        inside = shapely.contains_xy(shapely.union_all(shapes), cols, rows)
        rgb[inside] = random.normal(colour, 3, (inside.sum(), 3))
    return write_image(tmp_path / "hamlet.tif", rgb.transpose(2, 0, 1).astype(np.uint8), transform=place())


@pytest.fixture
def client(hamlet):
    with served(Project(hamlet)) as client:
        yield client


def polygons(client):
    found = client.ask("crowns", corners=VIEW)
    shapes = [
        shapely.union_all([shapely.Polygon(outline, holes) for outline, *holes in each]) for each in found["crowns"]
    ]
    return dict(zip(found["numbers"], shapes, strict=True))


def exported(client, tmp_path, suffix="gpkg"):
    return read_objects(client.save(f"export-crowns/{suffix}", tmp_path / f"polygons.{suffix}"))


def test_a_click_takes_what_the_hover_showed_and_later_clicks_correct_it(client):
    middle = list(ROOFS[0].centroid.coords[0])
    (shown,) = client.ask("hover-object", gesture="take", points=[middle])["outlines"]
    assert client.state()["revision"] == 0
    client.act("pick-object", gesture="take", points=[middle])
    (taken,) = polygons(client).values()
    assert iou(taken, shapely.Polygon(shown[0][0])) > 0.999
    assert iou(taken, ROOFS[0]) > 0.8

    client.act("pick-object", gesture="box", points=[[20, 20], [middle[0] + 5, 90]])
    (narrowed,) = polygons(client).values()
    assert narrowed.bounds[2] <= middle[0] + 5.01
    client.act("undo")
    beyond = list(ROOFS[1].centroid.coords[0])
    client.act("pick-object", gesture="add", points=[beyond])
    assert shapely.union_all(list(polygons(client).values())).covers(shapely.MultiPoint([middle, beyond]))
    client.act("pick-object", gesture="remove", points=[np.add(beyond, 1).tolist()])
    client.act("draw-polygon", points=box(300, 200, 320, 220))
    assert "Click an object first" in client.refusal("pick-object", gesture="remove", points=[middle])


def test_more_like_the_outlined_ones_are_proposed_and_accepted_once(client):
    for roof in ROOFS[:2]:
        client.act("pick-object", gesture="take", points=[roof.centroid.coords[0]])
    outlines = client.ask("similar-objects", corners=VIEW)["outlines"]
    client.act("accept-objects", outlines=outlines)
    found = polygons(client).values()
    assert len(found) == len(ROOFS)
    assert all(max(iou(each, roof) for each in found) > 0.75 for roof in ROOFS)
    assert "already" in client.refusal("accept-objects", outlines=outlines)

    client.act("square", corners=VIEW)
    assert np.median(shapely.get_num_coordinates(list(polygons(client).values()))) == 5


def test_a_shore_closes_into_a_polygon_and_is_no_road(client, hamlet):
    for angle in (0, 1.2, 2.4, 3.6, 4.8):
        border = client.act("click-border", point=[110 + 60 * np.cos(angle), 290 + 60 * np.sin(angle)], reach=2)[
            "border"
        ]
        if border["points"][0] == border["points"][-1] and len(border["points"]) > 3:
            break
    with Project(hamlet) as reopened:
        np.testing.assert_allclose(unfinished_border(reopened.journal.state).points, border["points"], atol=0.01)
    closed = client.act("close-border")
    assert (closed["border"], closed["count"], closed["own_polygons"]) == (None, 0, 1)
    assert iou(*polygons(client).values(), POND) > 0.95
    assert client.act("undo")["border"] == border
    assert client.act("give-up-border")["border"] is None


@pytest.mark.parametrize(("side", "outer"), [(None, False), ([312, 312], False), ([200, 200], True)])
def test_a_border_from_edge_to_edge_closes_along_the_image_on_the_side_that_is_meant(client, side, outer):
    for point in ([400, 271.3], [314, 314], [271.3, 400]):
        client.act("click-border", point=point, straight=True)
    client.act("close-border", side=side and {"point": side, "reach": 3})
    corner = shapely.Polygon([[400, 271.3], [314, 314], [271.3, 400], [400, 400]])
    assert iou(*polygons(client).values(), shapely.box(0, 0, 400, 400) - corner if outer else corner) > 0.999


def test_neighbours_share_a_border_exactly_however_they_are_made(client, tmp_path):
    client.act("draw-polygon", points=[[100, 100], [160, 110], [171, 150], [155, 200], [100, 200]])
    for point in ([161, 113], [230, 110], [230, 190], [158, 191]):
        client.act("click-border", point=point, straight=True, reach=4)
    client.act("close-border")
    client.act("draw-polygon", points=box(40, 120, 99.2, 180))  # short of the first
    client.act("draw-polygon", points=box(110, 190, 140, 240))  # over it
    shapes, _ = exported(client, tmp_path)
    assert len(shapes) == 4
    assert shapely.coverage_is_valid(shapes)
    whole = shapely.union_all(shapes)
    assert (whole.geom_type, len(whole.interiors)) == ("Polygon", 0)
    assert whole.area == pytest.approx(shapely.area(shapes).sum(), rel=1e-7)


def test_a_shared_vertex_moves_in_both_polygons_and_a_bad_edit_is_refused(client, tmp_path):
    client.act("draw-polygon", points=box(100, 100, 150, 150))
    client.act("draw-polygon", points=box(150, 100, 200, 150))
    left, right = polygons(client)
    assert client.ask("probe-polygon", point=[120, 120], reach=3)["line"] == left
    assert client.ask("probe-polygon", point=[149, 101], reach=3, line=right)["point"] == [150, 100]
    client.act("move-corner", line=left, dragged=[150, 125], point=[170, 125], reach=3)
    assert [each.area for each in polygons(client).values()] == pytest.approx([3000, 2000])
    assert shapely.coverage_is_valid(exported(client, tmp_path)[0])
    assert "cross itself" in client.refusal("move-corner", line=left, dragged=[100, 100], point=[120, 190], reach=3)
    client.act("remove-corner", line=right, point=[171, 125], reach=3)
    assert [each.area for each in polygons(client).values()] == pytest.approx([2500, 2500])
    client.act("move-corner", line=left, dragged=[150, 100], point=[140, 100], reach=0)
    assert [each.area for each in polygons(client).values()] == pytest.approx([2250, 2500])
    assert "no polygon 99" in client.refusal("remove-corner", line=99, point=[0, 0])


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "fgb"])
def test_holes_names_and_classes_are_kept_through_splitting_merging_and_export(client, tmp_path, suffix, cli):
    for name in ("pond", "shed"):
        client.act("add-class", name=name)
    client.act("draw-polygon", points=box(100, 100, 200, 160))
    (number,) = polygons(client)
    client.act("describe-polygon", polygon=number, name="=Sjö <b>", class_value=2)
    client.act("cut-hole", points=box(110, 110, 130, 130))
    assert client.act("edit-crowns", kind="split", points=[[150, 90], [150, 170]])["crowns"] == 2
    client.act("edit-crowns", kind="merge", points=[[140, 140], [160, 140]])
    (shape,), fields = exported(client, tmp_path, suffix)
    assert (len(shape.interiors), fields["name"][0], fields["class"][0]) == (1, "=Sjö <b>", "shed")
    assert fields["area_m2"][0] == pytest.approx((6000 - 400) / 16, rel=0.002)
    assert "1 polygon" in cli("export", "hamlet.orthoscribe", "--polygons", "-o", f"cli.{suffix}")[1]
    assert read_objects(f"cli.{suffix}")[0][0].equals(shape)


class Run:
    """A project in which runs find what the test says. Boxes are in pixels."""

    def __init__(self, project):
        self.journal, self.grid = project.journal, project.image.grid

    def finds(self, *shapes, classes=None):
        found = [shapely.transform(each, self.grid.to_map) for each in shapes]
        crowns = [
            Area(shape, "crown", 0.9, value) for shape, value in zip(found, classes or [1] * len(found), strict=True)
        ]
        results.take_run(self.journal, self.journal.state, None, {}, crowns)

    def draws(self, *bounds, class_value=None):
        drawing.draw(self.journal, np.array(box(*bounds)), class_value)

    def deletes(self, x, y):
        layer = Layer(self.journal)
        layer.remove(layer.polygons.near(shapely.Point(self.grid.to_map([x, y]))), "deleted")
        layer.record("delete crowns")

    @property
    def areas(self):
        return sorted((each.kind, round(16 * each.shape.area)) for each in self.journal.state.crowns.values())


def test_what_the_user_made_corrected_or_deleted_outlasts_a_run(hamlet):
    found = [shapely.box(x, 10, x + 20, 30) for x in (10, 50, 90, 130)]
    with Project(hamlet) as project:
        run = Run(project)
        run.finds(*found)
        run.draws(5, 5, 35, 35)  # in place of the first
        run.draws(65, 10, 80, 30)  # over a quarter of the second
        run.deletes(100, 20)
        drawing.cut_out(project.journal, np.array(box(135, 15, 140, 20)))
        expected = [("corrected", 375), ("crown", 300), ("object", 300), ("object", 900)]
        assert run.areas == expected
        run.finds(shapely.box(200, 200, 210, 210))
        run.finds(*found)
        assert run.areas == expected
        assert [label.kind for label in labels_in_use(project.journal.state)] == ["object", "object"]
        run.deletes(75, 20)
        assert ("crown", 400) in run.areas
    with Project(hamlet) as project:
        project.journal.undo()
        assert Run(project).areas == expected


def test_a_map_in_which_all_ground_has_a_class_gets_no_gaps(hamlet):
    ground, tree, other = shapely.box(0, 0, 400, 400), shapely.box(50, 50, 90, 90), shapely.box(200, 50, 240, 90)
    with Project(hamlet) as project:
        project.journal.record("add class", files=legend_file(Legend.of({1: "tree", 2: "grass"}, background=False)))
        run = Run(project)
        run.finds(tree, other, ground - tree - other, classes=[1, 1, 2])
        run.deletes(220, 70)
        assert run.areas == [("crown", 1600), ("crown", 158_400)]
        run.draws(55, 45, 95, 85, class_value=1)
        assert run.areas == [("crown", 158_400), ("object", 1600)]
        run.deletes(70, 70)
        assert run.areas == [("crown", 1600), ("crown", 158_400)]


@pytest.mark.parametrize(("background", "seed"), [(True, 1), (False, 4)])
def test_no_run_of_edits_leaves_an_overlap_a_gap_or_an_invalid_polygon(hamlet, background, seed):
    random, ground = np.random.default_rng(seed), shapely.box(0, 0, 400, 400)
    trees = [shapely.Point(x, y).buffer(14, quad_segs=3) for x in range(20, 200, 30) for y in range(20, 200, 30)]
    grass = [] if background else [ground - shapely.union_all(trees)]
    with Project(hamlet) as project:
        journal, run = project.journal, Run(project)
        journal.record("add class", files=legend_file(Legend.of({1: "tree", 2: "grass"}, background=background)))
        done = set()
        for step in range(150):
            if step % 50 == 0:
                run.finds(*trees, *grass, classes=[1] * len(trees) + [2] * len(grass))
            points = random.uniform(0, 170, 2) + random.uniform(0, 45, (4, 2))
            number = VertexEdits(journal).preview(points[0], 5, None, None, ()).line
            edit, *arguments = [
                (drawing.draw, journal, points, int(random.integers(1, 3))),
                (drawing.cut_out, journal, points),
                (crowns.correct, journal, random.choice(["delete", "split", "merge"]), list(map(tuple, points))),
                (VertexEdits(journal).move, number or 0, points[0], points[0] + random.normal(0, 3, 2), 2),
            ][step % 4]
            with suppress(UsageError):
                edit(*arguments)
                done.add(journal.state.kind)
            shapes = [each.shape for each in journal.state.crowns.values()]
            whole = shapely.union_all(shapes, grid_size=2**-16).area
            assert shapely.is_valid(shapes).all(), step
            assert shapely.area(shapes).sum() == pytest.approx(whole, abs=0.05), step
            assert background or whole == pytest.approx(100 * 100, abs=0.05), step
    assert len(done) == 6


def test_a_run_does_not_fill_what_was_cut_away_from_a_crown(hamlet):
    found = shapely.box(10, 10, 50, 30)
    with Project(hamlet) as project:
        run = Run(project)
        run.finds(found)
        drawing.cut_out(project.journal, np.array(box(20, 0, 60, 40)))
        for _ in range(2):
            record_outdating(project.journal, "teach", {})
            run.finds(found)
            assert run.areas == [("corrected", 200)]


def test_removing_a_class_brings_back_what_gave_way_to_it(hamlet):
    with Project(hamlet) as project:
        project.journal.record("add class", files=legend_file(Legend.of({1: "tree", 2: "shed"}, background=True)))
        run = Run(project)
        run.finds(shapely.box(10, 10, 30, 30))
        run.draws(25, 10, 60, 30, class_value=2)
        class_changes.remove_class(project.journal, 2)
        assert run.areas == [("crown", 400)]


def test_what_format_2_deleted_is_a_correction_and_does_not_come_back(hamlet):
    found = [shapely.box(x, 10, x + 20, 30) for x in (10, 50)]
    with Project(hamlet) as project:
        Run(project).finds(*found)
        project.journal.record("delete", crowns=project.journal.state.crowns.changed({1: None}))
    with Project(hamlet) as project:
        run = Run(project)
        assert has_corrections(project.journal.state)
        project.journal.undo()
        assert not has_corrections(project.journal.state)
        project.journal.redo()
        for _ in range(2):
            run.finds(*found)
            assert run.areas == [("crown", 400)]


@pytest.mark.parametrize("edit", ["describe", "merge"])
def test_an_edit_of_a_patch_in_pieces_keeps_and_changes_them_all(hamlet, edit):
    legend = Legend.of({1: "tree", 2: "grass", 3: "sand"}, background=True)
    with Project(hamlet) as project:
        journal, run = project.journal, Run(project)
        journal.record("add class", files=legend_file(legend))
        run.finds(shapely.box(10, 10, 110, 30), shapely.box(110, 10, 130, 30), classes=[2, 2])
        run.draws(70, 0, 80, 40, class_value=1)  # which parts the first
        if edit == "describe":
            drawing.describe(journal, 1, "beach", 3)
            expected = [(1, "", 400), (2, "", 400), (3, "beach", 600), (3, "beach", 1200)]
        else:
            crowns.correct(journal, "merge", [(100, 20), (120, 20)])
            expected = [(1, "", 400), (2, "", 1000), (2, "", 1200)]
        found = [(each.class_value, each.name, round(16 * each.shape.area)) for each in journal.state.crowns.values()]
        assert sorted(found) == expected
