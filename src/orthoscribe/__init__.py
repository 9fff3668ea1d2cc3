"""Turns aerial images into map data, and learns how from its user."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from orthoscribe.errors import OrthoscribeError

if TYPE_CHECKING:
    from orthoscribe.jobs.model import Model, load_model
    from orthoscribe.jobs.road_network import roads
    from orthoscribe.jobs.sampling import sample
    from orthoscribe.jobs.scoring import score
    from orthoscribe.jobs.teaching import teach
    from orthoscribe.jobs.tracer import Line, Tracer

__all__ = ["Line", "Model", "OrthoscribeError", "Tracer", "load_model", "roads", "sample", "score", "teach"]
__version__ = "0.3.0"

# Loaded on first use: GDAL, OpenCV and Numba take over a second to import.
_HOMES = {
    "Line": "orthoscribe.jobs.tracer",
    "Tracer": "orthoscribe.jobs.tracer",
    "roads": "orthoscribe.jobs.road_network",
    "teach": "orthoscribe.jobs.teaching",
    "Model": "orthoscribe.jobs.model",
    "load_model": "orthoscribe.jobs.model",
    "sample": "orthoscribe.jobs.sampling",
    "score": "orthoscribe.jobs.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'orthoscribe' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
