import numpy as np
import pytest
import shapely
from orchards import orchard, place
from scenery import write_image

from orthoscribe import Outliner


def iou(first, second):
    return (first & second).area / (first | second).area


@pytest.fixture
def plot(tmp_path):
    crowns = orchard(1).outlines(place())
    with Outliner(write_image(tmp_path / "plot.tif", orchard(1).rgb, transform=place())) as outliner:
        yield outliner, crowns[shapely.contains(shapely.box(*place() @ (0, 0), *place() @ (256, 256)), crowns)]


def middle(shape):
    return shape.centroid.coords[0]


def test_a_click_outlines_a_crown(plot):
    outliner, crowns = plot
    assert np.median([iou(outliner.start(middle(crown)).polygon, crown) for crown in crowns[:8]]) > 0.7
