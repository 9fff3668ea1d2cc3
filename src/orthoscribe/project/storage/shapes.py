"""Shapes that a project keeps, on the map: labels, the crowns that a model found, and answered points."""

from dataclasses import dataclass
from typing import Literal, TypedDict

import shapely

from orthoscribe.feature_store import FeatureStore

LabelKind = Literal["target", "background", "object", "plot"]
Answer = Literal["target", "background", "gain", "loss", "unsure"]


@dataclass(frozen=True, eq=False)
class Area:
    """A label, a crown or an answered point, in map coordinates. Two are equal only if they are the same object."""

    shape: shapely.Geometry
    kind: LabelKind | Answer | Literal["crown"]
    confidence: float | None = None  # of a crown
    class_value: int = 1  # of a crown, or of a label whose kind is "target" or "object": its class's value in a mask


Areas = FeatureStore[Area]


class ChangedAreas(TypedDict, total=False):
    """The labels and the crowns after an action. What is left out stays as it is."""

    labels: Areas
    crowns: Areas
