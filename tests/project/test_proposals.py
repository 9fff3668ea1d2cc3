import numpy as np
import shapely
from scenery import at, offsets, read_lines

from orthoscribe.jobs.export import export_lines
from orthoscribe.project.project import Pointer, Project
from orthoscribe.trace import polyline

WHOLE = np.array([[0, 0], [640, 640]])


def offered(project):
    return project.proposer(project.sketch, WHOLE)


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
