"""Loading a model of either kind."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from orthoscribe.jobs.model_archive import is_road_model
from orthoscribe.jobs.roads.model import RoadModel
from orthoscribe.jobs.segment import model as areas
from orthoscribe.jobs.segment.ready_made import is_ready_made
from orthoscribe.segment import Operator


def load_model(path: str | PathLike[str], *, operators: Sequence[Operator] = ()) -> areas.Model | RoadModel:
    """Return the ready-made model "trees", "buildings" or "landcover", or read a model file, running no code from it.

    A file that was taught from lines gives a `RoadModel`. `operators` are any of your own that a model of areas was
    taught with. A file that is damaged or too new raises `ModelError`.
    """
    if not is_ready_made(path) and is_road_model(Path(path)):
        return RoadModel.read(Path(path))
    return areas.load_model(path, operators=operators)
