"""Turns aerial images into map data, and learns how from its user."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from orthoscribe.errors import OrthoscribeError

if TYPE_CHECKING:
    from orthoscribe.jobs.road_network import roads
    from orthoscribe.jobs.tracer import Line, Tracer

__all__ = ["Line", "OrthoscribeError", "Tracer", "roads"]
__version__ = "0.1.0"

# Loaded on first use: GDAL, OpenCV and Numba take over a second to import.
_HOMES = {
    "Line": "orthoscribe.jobs.tracer",
    "Tracer": "orthoscribe.jobs.tracer",
    "roads": "orthoscribe.jobs.road_network",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'orthoscribe' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
