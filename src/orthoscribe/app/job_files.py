"""The files that a background job and its worker hand to each other, in the job's temporary folder."""

from pathlib import Path

import numpy as np
import shapely

from orthoscribe.project.storage.shapes import Area

LABELS = "labels.tif"
LINES = "lines.wkb"  # to teach a road model from, as one collection
MODEL = "model"
REPORT = "report.html"
MASK = "mask.tif"  # of one image
MASKS = "masks.zip"  # of a folder's images
FIGURES = "figures.json"  # as the project keeps them
_CROWNS = "crowns.npz"


def write_crowns(folder: Path, polygons: np.ndarray, confidences: np.ndarray, class_values: np.ndarray) -> None:
    """Save (N,) polygons exactly as they are, with their confidences and their classes' values. N may be 0."""
    wkb = shapely.GeometryCollection(list(polygons)).wkb
    np.savez(folder / _CROWNS, wkb=np.frombuffer(wkb, np.uint8), confidences=confidences, class_values=class_values)


def read_crowns(folder: Path) -> list[Area]:
    """Return the crowns that `write_crowns` saved, in their order."""
    with np.load(folder / _CROWNS) as saved:
        polygons = shapely.get_parts(shapely.from_wkb(saved["wkb"].tobytes()))
        rows = zip(polygons, saved["confidences"].tolist(), saved["class_values"].tolist(), strict=True)
    return [Area(polygon, "crown", confidence, value) for polygon, confidence, value in rows]
