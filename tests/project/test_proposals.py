import numpy as np
import pytest
import shapely
from scenery import at, offsets, read_lines, write_image

from orthoscribe.jobs.roads.demo import prepare_demo
from orthoscribe.jobs.roads.export import export_lines
from orthoscribe.project.gestures import Pointer
from orthoscribe.project.project import Project
from orthoscribe.scenes import Road, countryside
from orthoscribe.trace import polyline

WHOLE = np.array([[0, 0], [640, 640]])


def offered(project):
    return project.proposer(project.sketch, WHOLE)


def test_a_lesson_on_dark_asphalt_does_not_hide_the_light_roads(tmp_path):
    with Project(prepare_demo(tmp_path).image) as project:
        for point in ((6, 779), (1210, 420)):
            project.click(Pointer(np.array(point, float), 12))
        project.finish()
        proposals = project.proposer(project.sketch, np.array([[0, 0], [1280, 1280]]))
    assert sum(each.side_road and each.confidence > 0.7 for each in proposals) == 4


def test_side_roads_are_offered_off_a_line_and_exported_only_once_accepted(photo, scene, tmp_path):
    def exported():
        export_lines(project.sketch, project.plane.frame, tmp_path / "roads.gpkg", overwrite=True)
        return read_lines(tmp_path / "roads.gpkg")[0]

    main = scene.roads[0]
    with Project(photo) as project:
        assert not any(road.side_road for road in offered(project))
        for distance in np.linspace(0, polyline.length(main.axis), 30):
            project.click(Pointer(at(main, distance), 0, straight=True))
        project.finish()
        roads = offered(project)
        assert sum(road.side_road for road in roads) == 4
        assert all(offsets(road.points, main.axis).max() > 20 for road in roads)
        assert len(exported()) == 1

        side_road = next(road.points.round(2) for road in roads if road.side_road)
        project.accept([side_road])
        project.accept([side_road])
        first, second = exported()
        assert len({*map(tuple, first)} & {*map(tuple, second)}) == 1
        assert len(offered(project)) == len(roads) - 1


def test_accepting_all_is_one_action_and_gives_a_connected_network(photo):
    with Project(photo) as project:
        project.accept([road.points.round(2) for road in offered(project)])
        lines = [line.shape for line in project.sketch.lines.values()]
        assert shapely.union_all(shapely.buffer(lines, 1e-6)).geom_type == "Polygon"
        assert all(line.width for line in project.sketch.lines.values())
        assert offered(project) == []
        project.journal.undo()
        assert not project.sketch.lines


def test_a_rejection_outlasts_reopening_until_it_is_undone(photo):
    with Project(photo) as project:
        roads = offered(project)
        project.reject(roads[0].points)
    with Project(photo) as project:
        assert len(offered(project)) == len(roads) - 1
        project.journal.undo()
        assert len(offered(project)) == len(roads)


def ends(road):
    return {tuple(end) for end in road.points[[0, -1]].round(2).tolist()}


def test_a_rejected_road_stays_out_and_no_proposal_joins_another_when_their_neighbour_is_accepted(photo):
    with Project(photo) as project:
        roads = offered(project)
        junctions = [end for road in roads for end in ends(road) if sum(end in ends(each) for each in roads) == 3]
        for junction in sorted(set(junctions))[:3]:
            for turn in range(3):
                rejected, accepted, _ = np.roll([k for k, road in enumerate(roads) if junction in ends(road)], turn)
                project.reject(roads[rejected].points.round(2))
                project.accept([roads[accepted].points.round(2)])
                left = offered(project)
                expected = [road.confidence for k, road in enumerate(roads) if k not in (rejected, accepted)]
                np.testing.assert_allclose(sorted(road.confidence for road in left), sorted(expected), atol=0.03)
                project.accept([road.points.round(2) for road in [*left, roads[rejected]]])
                lines = [line.shape for line in project.sketch.lines.values()]
                assert len(lines) == len(roads) - 1
                middle = shapely.LineString(roads[rejected].points).interpolate(0.5, normalized=True)
                assert shapely.distance(lines, middle).min() > 5
                while project.journal.state.position:
                    project.journal.undo()
        assert junctions


def test_a_rejected_stretch_is_cut_out_of_a_longer_proposal(photo):
    with Project(photo) as project:
        longest = max((road.points for road in offered(project)), key=polyline.length)
        project.reject(stretch := polyline.resample(longest, 5, 40, 100))
        gaps = [shapely.LineString(road.points).distance(shapely.Point(stretch[6])) for road in offered(project)]
        assert np.sort(gaps)[:2] == pytest.approx([30, 30], abs=3)


def test_junctions_a_few_metres_apart_become_one(tmp_path):
    axes = [
        [(0, 200), (200, 200), (400, 200)],
        [(195, 0), (195, 100), (195, 200)],
        [(203, 200), (203, 300), (203, 400)],
    ]
    scene = countryside(400, 1, roads=[Road(Road.through(axis)) for axis in axes])
    with Project(write_image(tmp_path / "staggered.tif", scene.rgb)) as project:
        lengths = [polyline.length(road.points) for road in offered(project)]
        assert (len(lengths), min(lengths) > 150) == (4, True)
