"""Shapes that a project keeps, on the map: labels, polygons, and answered points."""

from dataclasses import dataclass
from typing import Literal, TypedDict

import shapely

from orthoscribe.feature_store import FeatureStore

LabelKind = Literal["target", "background", "object", "plot"]
Answer = Literal["target", "background", "gain", "loss", "unsure"]
# A polygon is a "crown" as a run found it, "corrected" once the user has changed that, or the user's own "object".
# What a run found and no longer stands so is a "crown" if it only gave way, and otherwise "corrected" or "deleted".
PolygonKind = Literal["crown", "corrected", "object", "deleted", "deleted earlier"]


@dataclass(frozen=True, eq=False)
class Area:
    """A label, a polygon or an answered point, in map coordinates. Two are equal only if they are the same object."""

    shape: shapely.Geometry
    kind: LabelKind | Answer | PolygonKind
    confidence: float | None = None  # of a crown
    class_value: int = 1  # of a crown, or of a label whose kind is "target" or "object": its class's value in a mask
    name: str = ""  # of a polygon


Areas = FeatureStore[Area]


def is_own(polygon: Area) -> bool:
    """Tell whether the user made or corrected a polygon, so that it outlasts a run."""
    return polygon.kind != "crown"


class ChangedAreas(TypedDict, total=False):
    """The labels and the polygons after an action. What is left out stays as it is."""

    labels: Areas
    crowns: Areas
    replaced: Areas
