"""The user's files that a project rests on, which no export may replace."""

from contextlib import suppress
from pathlib import Path
from typing import get_args

from orthoscribe.errors import MissingImageError
from orthoscribe.jobs.run.outputs import images_of
from orthoscribe.project import linked_rasters
from orthoscribe.project.roads.revising import layer_facts
from orthoscribe.project.storage.image_link import ImageLink
from orthoscribe.project.storage.journal import Journal
from orthoscribe.project.wards import ward_facts


def sources_of(journal: Journal, output: Path) -> list[Path]:
    """Return the project's own file and those of its image, heights, later image, wards and layer that can be found.

    A project that knows only the name of its layer's file takes any file of that name beside `output` for it.
    """
    files = journal.state.files
    sources = [journal.path]
    names = map(linked_rasters.file_of, get_args(linked_rasters.LinkedRaster))
    links = [journal.link, *(ImageLink.from_json(files[name].decode()) for name in names if name in files)]
    for link in links:
        with suppress(MissingImageError):
            sources += images_of(link.find(journal.path))
    for facts in filter(None, (layer_facts(journal.state), ward_facts(journal.state))):
        with suppress(MissingImageError):
            saved = facts.get("link")
            sources.append(ImageLink.from_json(saved).find(journal.path) if saved else output.parent / facts["file"])
    return sources
