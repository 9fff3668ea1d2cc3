"""Turns aerial images into map data, and learns how from its user."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from orthoscribe.errors import OrthoscribeError

if TYPE_CHECKING:
    from orthoscribe.jobs.assess.samples.sampling import sample
    from orthoscribe.jobs.assess.scoring import score
    from orthoscribe.jobs.change.change import change
    from orthoscribe.jobs.edge_tracer import EdgeTracer
    from orthoscribe.jobs.models import load_model
    from orthoscribe.jobs.outliner import Outline, Outliner
    from orthoscribe.jobs.report.cover import cover
    from orthoscribe.jobs.roads.model import RoadModel
    from orthoscribe.jobs.roads.network import roads
    from orthoscribe.jobs.roads.tracer import Line, Tracer
    from orthoscribe.jobs.segment.model import Model
    from orthoscribe.jobs.teach.teaching import teach

__all__ = [
    "EdgeTracer",
    "Line",
    "Model",
    "OrthoscribeError",
    "Outline",
    "Outliner",
    "RoadModel",
    "Tracer",
    "change",
    "cover",
    "load_model",
    "roads",
    "sample",
    "score",
    "teach",
]
__version__ = "0.3.0"

# Loaded on first use: GDAL, OpenCV and Numba take over a second to import.
_HOMES = {
    "EdgeTracer": "orthoscribe.jobs.edge_tracer",
    "Outline": "orthoscribe.jobs.outliner",
    "Outliner": "orthoscribe.jobs.outliner",
    "Line": "orthoscribe.jobs.roads.tracer",
    "Tracer": "orthoscribe.jobs.roads.tracer",
    "roads": "orthoscribe.jobs.roads.network",
    "teach": "orthoscribe.jobs.teach.teaching",
    "Model": "orthoscribe.jobs.segment.model",
    "RoadModel": "orthoscribe.jobs.roads.model",
    "load_model": "orthoscribe.jobs.models",
    "cover": "orthoscribe.jobs.report.cover",
    "change": "orthoscribe.jobs.change.change",
    "sample": "orthoscribe.jobs.assess.samples.sampling",
    "score": "orthoscribe.jobs.assess.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'orthoscribe' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
