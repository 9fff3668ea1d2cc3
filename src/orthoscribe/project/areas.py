"""Polygons that a project keeps, on the map: what the user has labelled, and the crowns that a model found."""

from dataclasses import dataclass
from typing import Literal

import shapely

from orthoscribe.shelf import Shelf

LabelKind = Literal["target", "background", "object", "plot"]


@dataclass(frozen=True, eq=False)
class Area:
    shape: shapely.Geometry
    kind: LabelKind | Literal["crown"]
    confidence: float | None = None  # of a crown


Areas = Shelf[Area]
