"""From the network's coarse cells to a polygon that lies on the image's edges."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np
import shapely
from skimage.measure import find_contours

from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.outline.clicking.edges import snapped
from orthoscribe.outline.clicking.guessing import SURE, Guess
from orthoscribe.outline.clicking.prompt import Prompt
from orthoscribe.outline.clicking.views import look
from orthoscribe.pretrained.clicks import CELLS

_LEAST_ZOOM, _MOST_ZOOM = 2, 8  # fine pixels to a cell
_COLOUR_REACH = 7  # cells a side, in which the colours on the two sides of the border are compared
_COLOUR_WEIGHT = 2.0  # the most that colour adds to a logit
_NOISE = 30.0  # a variance, in grey levels
_SIMPLIFIED = 0.3  # fine pixels
_SNAPPED_ABOVE = 1.5  # the size of a fine pixel, in the image's
_SURE_HOLE = -3.0  # a logit
_LEAST_HOLE = 0.02  # of the object's area


def polygon_of(plane: Plane, found: Guess, prompt: Prompt, neighbours: Sequence[shapely.Geometry]) -> shapely.Geometry:
    """Return the answer as a valid polygon, within the image's data and the prompt's box, and clear of `neighbours`.

    It is a multipolygon only if there are clicks on pieces that lie apart. It is empty if nothing was found.
    """
    shape = _contour(plane, found, prompt) & shapely.box(0, 0, *plane.size)
    if prompt.box:
        shape &= shapely.box(*prompt.box)
    inside = shapely.multipoints(prompt.places(inside=True))
    touched = np.array(neighbours, object)[shapely.intersects(neighbours, shape)] if len(neighbours) else []
    # A click on an accepted outline asks for another one there.
    for neighbour in (each for each in touched if not each.intersects(inside)):
        shape -= shapely.make_valid(neighbour, method="structure")
    parts = [part for part in shapely.get_parts(shape) if part.area > 0]
    clicked = [part for part in parts if part.dwithin(inside, found.view.cell / 2)]
    if len(clicked) > 1:
        return shapely.MultiPolygon(clicked)
    return max(clicked or parts, key=shapely.area, default=shapely.Polygon())


def _contour(plane: Plane, found: Guess, prompt: Prompt) -> shapely.Geometry:
    view = found.view
    left, top, width, height = cv2.boundingRect((found.logits > 0).view(np.uint8))
    if not width:
        return shapely.Polygon()
    right, bottom = min(left + width + 3, CELLS), min(top + height + 3, CELLS)
    left, top = max(left - 3, 0), max(top - 3, 0)
    zoom = int(np.clip(round(view.cell), _LEAST_ZOOM, _MOST_ZOOM))
    pixel, corner = view.cell / zoom, zoom * np.array([view.left + left, view.top + top])
    coarse = found.logits[top:bottom, left:right]
    logits = cv2.resize(coarse, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    (x, y), (rows, cols) = corner.tolist(), logits.shape
    rgb, valid = plane.read(x, y, cols, rows, pixel, natural=True)
    # Colour would lead a roof or a crown into its shadow.
    if look(plane, view).openness[found.logits > 0].mean() > 0.5:
        logits = logits + _COLOUR_WEIGHT * _colour_evidence(rgb, coarse, zoom)
    _obey(logits, prompt, corner, pixel)
    _fill_holes(logits, prompt.places(inside=False) / pixel - corner)
    logits = np.where(valid, logits, -np.maximum(np.abs(logits), 1))
    contours = find_contours(np.pad(logits, 1, constant_values=-SURE), 1e-6)
    rings = [(contour[:, ::-1] - 0.5 + corner) * pixel for contour in contours if len(contour) > 3]
    if rings and pixel > _SNAPPED_ABOVE:
        lines = snapped(plane, rings, pixel)
    else:
        lines = [shapely.LineString(ring).simplify(_SIMPLIFIED * pixel) for ring in rings]
    # A place is inside if an odd number of rings surround it.
    areas = (shapely.Polygon(line.coords) for line in lines if len(line.coords) > 3)
    valid_areas = (shapely.make_valid(area, method="structure", keep_collapsed=False) for area in areas)
    return reduce(shapely.symmetric_difference, valid_areas, shapely.Polygon())


def _colour_evidence(rgb: np.ndarray, logits: np.ndarray, zoom: int) -> np.ndarray:
    """From -1 to 1 for each fine pixel: whether it has the colour of the object nearby, or of what is beside that."""
    fine = cv2.GaussianBlur(rgb, (0, 0), zoom / 5).astype(np.float32)
    size, ones = logits.shape[::-1], np.ones(3, np.float32)
    colours, squares = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (fine, fine**2 @ ones))
    moments = np.dstack([colours, squares, np.ones_like(squares)])
    means, spread, known = [], np.full_like(squares, _NOISE), np.ones_like(squares)
    for side in (logits > 1, logits < -1):
        sums = cv2.blur(moments * side[..., None], (_COLOUR_REACH,) * 2)
        mean = sums[..., :4] / (sums[..., 4:] + 1e-6)
        means.append(mean[..., :3])
        spread = spread + np.maximum(mean[..., 3] - mean[..., :3] ** 2 @ ones, 0) / 2
        known = known * np.minimum(10 * sums[..., 4], 1)
    # Fisher's discriminant of the two sides, which is weak where they differ by less than they vary.
    direction = (means[0] - means[1]) * (known / spread)[..., None]
    offset = -(direction * (means[0] + means[1]) / 2) @ ones
    weights = cv2.resize(np.dstack([direction, offset]), None, fx=zoom, fy=zoom)
    return np.asarray(np.tanh(((weights[..., :3] * fine) @ ones + weights[..., 3]) / 2))


def _obey(logits: np.ndarray, prompt: Prompt, corner: np.ndarray, pixel: float) -> None:
    """Colour may not take a click across the border again."""
    for click in prompt.clicks:
        col, row = np.floor(np.divide(click[:2], pixel) - corner).astype(int).tolist()
        near = logits[max(row - 1, 0) : max(row + 2, 0), max(col - 1, 0) : max(col + 2, 0)]
        near[:] = np.maximum(near, 0.5) if click.inside else np.minimum(near, -0.5)


def _fill_holes(logits: np.ndarray, outside: np.ndarray) -> None:
    """A small or doubtful hole is part of the object, unless one of the (N, 2) clicks `outside` it says otherwise."""
    background = np.pad(logits <= 0, 1, constant_values=True)
    _, holes = cv2.connectedComponents(background.view(np.uint8))
    areas = np.bincount(holes.ravel())
    is_sure = np.bincount(holes[1:-1, 1:-1][logits < _SURE_HOLE], minlength=len(areas)) > 0
    small = (areas < _LEAST_HOLE * areas[0]) | ~is_sure
    small[0] = False  # the object itself
    cols, rows = np.clip(outside + 1, 0, np.subtract(holes.shape[::-1], 1)).astype(int).T
    small[[holes[0, 0], *holes[rows, cols]]] = False
    logits[small[holes[1:-1, 1:-1]]] = 1
