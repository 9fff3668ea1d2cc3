"""Giving a project a model of either kind."""

from contextlib import closing
from pathlib import Path

from orthoscribe.geo.raster.heights import Heights
from orthoscribe.jobs.model_archive import is_road_model
from orthoscribe.jobs.segment.ready_made import is_ready_made
from orthoscribe.project import linked_rasters
from orthoscribe.project.areas import models, results
from orthoscribe.project.project import Project
from orthoscribe.project.roads import models as road_models


def load_any_model(project: Project, path: Path) -> None:
    """Load a road model, a model of areas, or a ready-made one by its name.

    Nothing happens if the project has loaded it already, so that opening it again keeps what was taught since.
    """
    journal = project.journal
    if not is_ready_made(path) and is_road_model(path):
        road_models.load_model(journal, path)
        return
    content, name = models.read_model_file(path)
    if content == journal.state.files.get(models.LOADED):
        return
    from orthoscribe.project.areas.live_preview import LivePreview  # scikit-learn is slow to import

    heights = linked_rasters.path_of(journal, journal.state, "heights")
    with closing(LivePreview(project.open_image, project.image.grid, Heights(heights) if heights else None)) as live:
        live.preview(content)  # one that cannot work on this image is refused now
    results.load_model(journal, content, name)
