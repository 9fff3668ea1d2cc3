"""Making zones, and reading the files of a report."""

import csv
import re

import numpy as np
import shapely
from orchards import METRES, place

PIXEL = (METRES / 0.9996) ** 2  # square metres on the ground


def boxes(*corners):
    return shapely.transform(shapely.box(*np.transpose(corners)), lambda xy: np.column_stack(place() @ tuple(xy.T)))


def rows_of(folder):
    with (folder / "zones.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def page_of(folder):
    return re.sub(r"\s+", " ", re.sub('"data:[^"]*"', "", (folder / "zones.html").read_text("utf-8")))
