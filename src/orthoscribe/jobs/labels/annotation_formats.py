"""The files of labelling tools: labelme and COCO JSON, Pascal VOC XML, and DeepForest's CSV."""

import base64
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.rasterizing import polygonize
from orthoscribe.jobs.csv_columns import csv_columns
from orthoscribe.jobs.labels.class_names import as_text

ANNOTATION_SUFFIXES = {".json", ".xml", ".csv"}
_CSV_SHAPES = ("geometry", "polygon", "wkt")


class AnnotatedShape(NamedTuple):
    """One thing that was drawn on an image."""

    label: str
    kind: Literal["outline", "box", "point or line"]
    shape: shapely.Geometry | None = None  # of an outline, in pixels with y down
    category: str = ""  # the id of its label, where the format has those


@dataclass(frozen=True)
class Annotation:
    """What a file says of one image."""

    file: Path
    image: str  # its name or path, as the tool wrote it; empty if it did not
    size: tuple[int, int] | None  # its width and height, if they are stated
    decode: Callable[[], Iterable[AnnotatedShape]]  # put off, since a file may be of many more images than are wanted
    alone: bool = True  # whether the file is of this image only

    def shapes(self) -> list[AnnotatedShape]:
        """Return all that was drawn on the image."""
        with _as_label_errors(self.file):
            return list(self.decode())


def read_annotations(path: Path) -> list[Annotation] | None:
    """Return one annotation for each image that a file names, or None if no labelling tool wrote the file."""
    suffix = path.suffix.lower()
    if suffix not in ANNOTATION_SUFFIXES or not path.is_file():
        return None
    with _as_label_errors(path):
        if suffix == ".csv":
            return _deepforest(path)
        content = path.read_bytes()
        if suffix == ".xml":
            return _voc(path, ElementTree.fromstring(content)) if b"<annotation" in content else None
        if not any(key in content for key in (b'"shapes"', b'"images"', b'"annotations"')):
            return None
        document = json.loads(content)
        if not isinstance(document, dict) or "features" in document:
            return None
        if "shapes" in document:
            return _labelme(path, document)
        return _coco(path, document) if {"images", "annotations"} <= document.keys() else None


@contextmanager
def _as_label_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise LabelError(f"{path} is damaged: an entry lacks its {error}. Export it again.") from error
    except OSError as error:
        raise LabelError(f"{path} could not be read: {error.strerror}") from error
    except (ValueError, TypeError, AttributeError, LookupError, ElementTree.ParseError, shapely.GEOSException) as error:
        raise LabelError(f"{path} is damaged: {error}. Export it again.") from error


def _size(width: Any, height: Any) -> tuple[int, int] | None:
    size = int(float(width or 0)), int(float(height or 0))
    return size if min(size) > 0 else None


def _polygon(coordinates: Any) -> shapely.Polygon:
    """Return the polygon of x, y pairs, flat or nested. It is empty if they are too few to enclose anything."""
    points = np.array(coordinates, float).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError("a coordinate is not a number")
    return shapely.Polygon(points if len(points) >= 3 else None)


def _outline_of(mask: np.ndarray, left: float, top: float) -> shapely.Geometry:
    return shapely.transform(shapely.MultiPolygon(list(polygonize(mask))), lambda xy: xy + np.array([left, top]))


def _are_boxes(shapes: np.ndarray) -> bool:
    """Converters write boxes as polygons. Nobody outlines every object as an upright rectangle."""
    return bool(len(shapes) and shapely.equals(shapes, shapely.envelope(shapes)).all())


def _labelme(path: Path, document: dict[str, Any]) -> list[Annotation]:
    size = _size(document.get("imageWidth"), document.get("imageHeight"))
    return [
        Annotation(path, str(document.get("imagePath") or ""), size, partial(map, _labelme_shape, document["shapes"]))
    ]


def _labelme_shape(entry: dict[str, Any]) -> AnnotatedShape:
    label, points = as_text(entry.get("label")), entry["points"]
    match entry.get("shape_type") or "polygon":
        case "polygon":
            return AnnotatedShape(label, "outline", _polygon(points))
        case "circle":
            centre, rim = shapely.points(np.array(points, float))
            return AnnotatedShape(label, "outline", centre.buffer(centre.distance(rim)))
        case "mask":
            picture = np.frombuffer(base64.b64decode(entry["mask"]), np.uint8)
            mask = cv2.imdecode(picture, cv2.IMREAD_GRAYSCALE) if len(picture) else None
            if mask is None:
                raise ValueError("a mask is not a picture")
            left, top = np.array(points, float).min(axis=0).astype(int)
            return AnnotatedShape(label, "outline", _outline_of(mask > 0, left, top))
        case "rectangle" | "oriented_rectangle" | "rotation":
            return AnnotatedShape(label, "box")
    return AnnotatedShape(label, "point or line")


def _coco(path: Path, document: dict[str, Any]) -> list[Annotation]:
    labels = {as_text(each["id"]): as_text(each.get("name")) for each in document.get("categories") or []}
    entries: dict[str, list[dict[str, Any]]] = {str(image["id"]): [] for image in document["images"]}
    if len(entries) < len(document["images"]):
        raise ValueError("two images have the same id")
    for entry in document["annotations"]:
        entries.get(str(entry["image_id"]), []).append(entry)
    all_boxes = all(map(_is_coco_box, document["annotations"]))

    def decode(image: str) -> Iterator[AnnotatedShape]:
        for entry in entries[image]:
            category = as_text(entry.get("category_id"))
            label = labels.get(category, "")
            segmentation = entry.get("segmentation")
            if all_boxes or not segmentation or not any(segmentation):
                yield AnnotatedShape(label, "box")
            elif isinstance(segmentation, dict):
                yield AnnotatedShape(label, "outline", _run_length_outline(segmentation), category)
            else:
                outline = shapely.union_all(shapely.make_valid(_coco_rings(segmentation)))
                yield AnnotatedShape(label, "outline", outline, category)

    return [
        Annotation(
            path,
            str(each["file_name"]),
            _size(each.get("width"), each.get("height")),
            partial(decode, str(each["id"])),
            alone=len(entries) == 1,
        )
        for each in document["images"]
    ]


def _coco_rings(stored: list[Any]) -> np.ndarray:
    rings = stored if isinstance(stored[0], list) else [stored]
    return np.array([_polygon(ring) for ring in rings], object)


def _is_coco_box(entry: dict[str, Any]) -> bool:
    stored = entry.get("segmentation")
    return not stored or (isinstance(stored, list) and _are_boxes(_coco_rings(stored)))


def _run_length_outline(stored: dict[str, Any]) -> shapely.Geometry:
    """The runs go down the columns, and begin with background. Only the columns of the object are unpacked."""
    height, width = map(int, stored["size"])
    counts = stored["counts"]
    runs = np.array(_unpacked_runs(counts) if isinstance(counts, str) else counts, np.int64)
    if runs.sum() != height * width or (runs < 0).any():
        raise ValueError("the runs of a mask do not add up to its size")
    if len(runs) < 2:
        return shapely.Polygon()
    left, runs[0] = divmod(runs[0], height)
    runs = runs[: len(runs) // 2 * 2]
    pixels = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    return _outline_of(np.pad(pixels, (0, -len(pixels) % height)).reshape(-1, height).T, left, 0)


def _unpacked_runs(text: str) -> list[int]:
    """Each character holds five bits of a signed number, and a sixth that says whether more follow.

    From the fourth on, a number is the difference from the run two before.
    """
    runs: list[int] = []
    number = shift = 0
    for character in text:
        bits = ord(character) - ord("0")
        number |= (bits & 0b11111) << shift
        shift += 5
        if not bits & 0b100000:
            if bits & 0b10000:
                number -= 1 << shift
            runs.append(number + runs[-2] if len(runs) > 2 else number)
            number = shift = 0
    return runs


def _voc(path: Path, root: ElementTree.Element) -> list[Annotation] | None:
    if root.tag != "annotation":
        return None
    size = _size(*((root.findtext(f"size/{side}") or "").strip() for side in ("width", "height")))
    objects = [each for each in root.findall("object") if (each.findtext("deleted") or "").strip() != "1"]
    return [Annotation(path, (root.findtext("filename") or "").strip(), size, partial(map, _voc_object, objects))]


def _voc_object(element: ElementTree.Element) -> AnnotatedShape:
    """Tools write a polygon as x1, y1, x2 and so on, or as points that each have an x and a y."""
    label = (element.findtext("name") or "").strip()
    rings = []
    for polygon in element.findall(".//polygon"):
        xs, ys = ([each.text for each in polygon.iter() if each.tag.rstrip("0123456789") == axis] for axis in "xy")
        rings.append(_polygon(list(zip(xs, ys, strict=True))))
    if not rings:
        return AnnotatedShape(label, "box")
    return AnnotatedShape(label, "outline", shapely.union_all(shapely.make_valid(rings)))


def _deepforest(path: Path) -> list[Annotation] | None:
    columns = csv_columns(path, ("image_path", *_CSV_SHAPES))
    column = next((name for name in _CSV_SHAPES if name in columns), None)
    if "image_path" not in columns or not (column or {"xmin", "x"} & columns.keys()):
        return None
    blank = [""] * len(columns["image_path"])
    texts = columns[column] if column else blank
    shapes = shapely.from_wkt([text or None for text in texts])
    if not np.isfinite(shapely.get_coordinates(shapes)).all():
        raise ValueError("a coordinate is not a number")
    all_boxes = _are_boxes(shapes[~shapely.is_missing(shapes)])
    by_image: dict[str, list[AnnotatedShape]] = defaultdict(list)
    for row, (image, label) in enumerate(zip(columns["image_path"], columns.get("label", blank), strict=True)):
        found = by_image[image]
        shape = shapes[row]
        corners = [columns.get(name, blank)[row] for name in ("xmin", "ymin", "xmax", "ymax")]
        if shapely.get_dimensions(shape) == 2 and not all_boxes:
            found.append(AnnotatedShape(label, "outline", shape))
        elif set(corners) <= {"0", "0.0"}:
            continue  # DeepForest's way to say that an image has no trees
        elif any(corners) or shapely.get_dimensions(shape) == 2:
            found.append(AnnotatedShape(label, "box"))
        elif shape is not None or columns.get("x", blank)[row]:
            found.append(AnnotatedShape(label, "point or line"))
    if "" in by_image and len(by_image) > 1:
        raise ValueError("a row has no image_path")
    return [Annotation(path, image, None, each.copy, alone=len(by_image) == 1) for image, each in by_image.items()]
