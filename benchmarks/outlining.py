"""Measure what accepted outlines teach the outliner: the clicks that they save, and the objects that they find.

    python benchmarks/outlining.py REFEREE FOLDER [FOLDER ...]

The user is that of the referee's score_outlines.py, but has a seed for each object, so that runs
can be compared object by object. Without georeferencing, an object needs 40 pixels to count.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
import rasterio.features
import shapely
from affine import Affine

from orthoscribe import Outliner

_EACH_IMAGE, _EXAMPLES, _SEARCHED_IMAGES = 8, 3, 8


class Scene(NamedTuple):
    path: Path
    transform: Affine
    objects: list[shapely.Geometry]  # on the map, in a random order
    ignored: list[shapely.Geometry]  # those that are too small, or that the image's edge cuts


def scenes(folder: Path) -> Iterator[Scene]:
    from score_masks import images, reference
    from score_outlines import _pixel_area

    for path in images(folder):
        with rasterio.open(path) as image:
            truth, least = reference(folder, image).astype("i4"), 4 / _pixel_area(image) if image.crs else 40
            transform = image.transform
        shapes: dict[float, shapely.Geometry] = defaultdict(shapely.Polygon)
        for part, number in rasterio.features.shapes(truth, truth > 0, transform=transform):
            shapes[number] |= shapely.geometry.shape(part)
        cut = np.r_[truth[0], truth[-1], truth[:, 0], truth[:, -1]]
        numbers = np.setdiff1d(np.flatnonzero(np.bincount(truth.ravel()) >= least), [0, *cut])
        objects = [shapes.pop(number) for number in np.random.default_rng(0).permutation(numbers)]
        yield Scene(path, transform, objects, list(shapes.values()))


def clicks_for(outliner: Outliner, scene: Scene, order: int) -> int:
    """Outline one object, and accept it if it becomes good."""
    from score_outlines import GOOD, MOST, _deep_inside

    random, wanted, outline = np.random.default_rng(order), scene.objects[order], None
    for count in range(MOST):
        shapes = [wanted] if outline is None or outline.polygon.is_empty else [wanted, outline.polygon]
        corners = np.array(~scene.transform @ tuple(shapely.get_coordinates(shapes).T))
        low = np.floor(corners.min(axis=1))
        size, transform = np.ceil(corners.max(axis=1) - low).astype(int), scene.transform @ Affine.translation(*low)
        truth, *rest = (rasterio.features.rasterize([each], size[::-1], transform=transform) > 0 for each in shapes)
        drawn = rest[0] if rest else np.zeros_like(truth)
        if (truth & drawn).sum() >= GOOD * (truth | drawn).sum():
            outline.accept()
            return count
        is_missing = (truth & ~drawn).sum() >= (drawn & ~truth).sum()
        row, col = _deep_inside(truth & ~drawn if is_missing else drawn & ~truth, random)
        point = transform @ (col + 0.5, row + 0.5)
        if outline is None:
            outline = outliner.start(point)
        else:
            (outline.add if is_missing else outline.remove)(point)
    return MOST


def later_clicks(scene: Scene, *, learning: bool) -> list[int]:
    """The clicks for each object but the first. Without learning, outlines still stop at accepted neighbours."""
    with Outliner(scene.path) as outliner:
        if not learning:
            outliner._finder.lesson = lambda accepted: None
        return [clicks_for(outliner, scene, order) for order in range(min(len(scene.objects), _EACH_IMAGE))][1:]


def search(scene: Scene) -> tuple[int, int, int]:
    """How many objects are found at an IoU of 0.5 after a few examples, how many are proposed, and how many remain."""

    def matches(polygon: shapely.Geometry, shapes: list[shapely.Geometry]) -> bool:
        return any((polygon & each).area > 0.5 * (polygon | each).area for each in shapes if each.intersects(polygon))

    with Outliner(scene.path) as outliner:
        for order in range(_EXAMPLES):
            clicks_for(outliner, scene, order)
        proposals = [each.polygon for each in outliner.find_similar()] if outliner.outlines else []
    counted = [each for each in proposals if not matches(each, scene.ignored + scene.objects[:_EXAMPLES])]
    remaining = scene.objects[_EXAMPLES:]
    return sum(matches(each, remaining) for each in counted), len(counted), len(remaining)


if __name__ == "__main__":
    referee, *folders = sys.argv[1:]
    sys.path.insert(0, referee)
    for folder in folders:
        every = [scene for scene in scenes(Path(folder)) if len(scene.objects) > 1]
        without, learnt = (np.concatenate([later_clicks(each, learning=on) for each in every]) for on in (False, True))
        saved = without - learnt
        searched = [each for each in every if len(each.objects) > _EXAMPLES][:_SEARCHED_IMAGES]
        found, proposed, remaining = np.sum([search(each) for each in searched], axis=0)
        print(
            f"{folder}: {len(saved)} later objects take {without.mean():.2f} clicks without learning and "
            f"{learnt.mean():.2f} with it (saved {saved.mean():.2f} ± {saved.std() / len(saved) ** 0.5:.2f}). "
            f"More like {_EXAMPLES}: recall {found / remaining:.2f}, precision {found / proposed:.2f}",
            flush=True,
        )
