"""What the server answers. Points are in the image's own pixels: x right, y down."""

from typing import Any, Literal, NotRequired

import orjson
from fastapi.responses import Response
from typing_extensions import TypedDict  # Pydantic cannot read typing's before Python 3.12

from orthoscribe.project.storage.shapes import LabelKind
from orthoscribe.trace.edit.faults import FindingKind
from orthoscribe.trace.stroke import StopReason

Pixel = tuple[float, float]
Polygons = list[list[list[Pixel]]]  # as in GeoJSON: for each part, its outline and then its holes


def answer(content: Any) -> Any:
    """Return a JSON response of the content, arrays too. It is not validated, which is slow for many lines."""
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


class Problem(TypedDict):
    message: str
    kind: str


class ImageFacts(TypedDict):
    name: str
    project: str
    folder: str
    width: int
    height: int
    tile: int
    coarsest: int
    unit: Literal["m", "px", "map units"]
    pixel_width: float
    crs: str | None
    wkt: str | None
    to_map: tuple[float, float, float, float, float, float]
    bands: list[str]
    shown: list[int]
    tolerance: float
    notes: list[str]
    first_click: Pixel | None


class Line(TypedDict):
    number: int
    points: list[Pixel]
    marks: list[int]
    finished: bool
    name: str
    kind: str
    loaded: bool
    bridges: list[Pixel]


class Border(TypedDict):
    """The line that is being traced into a polygon."""

    points: list[Pixel]
    marks: list[int]
    stop_reason: StopReason | None


class Label(TypedDict):
    number: int
    kind: LabelKind
    class_value: int | None
    polygons: Polygons


class ClassFacts(TypedDict):
    """`area`, in the square of the image's unit, and `share` are those of the last run as corrected, or null."""

    value: int
    name: str
    colour: str
    things: bool
    area: float | None
    share: float | None


class LayerFacts(TypedDict):
    file: str
    suffix: str
    features: int


class WardFacts(TypedDict):
    file: str
    layer: str | None
    count: int


class Wards(TypedDict):
    names: list[str]
    outlines: list[Polygons]


class ModelFacts(TypedDict):
    name: str
    iou: float | None
    fits_classes: bool


class Choice(TypedDict):
    value: int
    name: str
    colour: str


class Sample(TypedDict):
    """`point` is the next to answer. `elsewhere` counts those without an answer that lie off this image.

    `differing` counts those whose answer in the loaded file is not the project's, which is the one that counts.
    `classes` is empty for a single target, and `background` says whether a point may be of no class.
    """

    point: Pixel | None
    answered: int
    total: int
    elsewhere: int
    of_change: bool
    differing: int
    classes: list[Choice]
    background: bool


class Estimate(TypedDict):
    """Shares from 0 to 1. `low` and `high` are the ends of the 95% interval."""

    estimate: float
    standard_error: float
    low: float
    high: float


class CoverEstimate(Estimate):
    mapped: float


class Statement(TypedDict):
    """As `orthoscribe score` gives it for a sample. The matrix counts points, with the map's classes in its rows."""

    points: int
    area: float
    unit: str
    classes: list[str]
    class_cover: dict[str, CoverEstimate]
    error_matrix: list[list[int]]
    overall_accuracy: Estimate
    users_accuracy: dict[str, Estimate | None]
    producers_accuracy: dict[str, Estimate | None]
    notes: list[str]


class Update(TypedDict):
    """The state. Unless it is `whole`, it has only the lines and labels that the action changed.

    `to_undo` and `to_redo` are those actions in words. `earlier_crowns` were kept for their corrections when the model
    or the least height changed. `later_key` tells later images apart, and is null if the file has moved. `background`
    says whether ground may be of no class.
    """

    revision: int
    whole: bool
    lines: list[Line]
    removed: list[int]
    active: int | None
    stop_reason: StopReason | None
    can_undo: bool
    can_redo: bool
    to_undo: str | None
    to_redo: str | None
    clicks: int
    count: int
    length: float
    layer: LayerFacts | None
    road_model: str | None
    labels: list[Label]
    removed_labels: list[int]
    classes: list[ClassFacts]
    background: bool
    model: ModelFacts | None
    downloads: list[Literal["model", "report", "mask", "masks", "labels", "road-model"]]
    crowns: int
    own_polygons: int
    border: Border | None
    earlier_crowns: bool
    heights: str | None
    least_height: float | None
    later: str | None
    later_key: str | None
    later_mapped: bool
    wards: WardFacts | None
    sample: Sample | None
    lesson_changed: bool
    crowns_changed: bool


class Hover(TypedDict):
    revision: int
    kind: Literal["start", "resume", "extend", "cut"]
    point: Pixel
    added: list[Pixel]
    dropped: list[Pixel]
    line: int | None


class Probed(TypedDict):
    """`line` is the one under the pointer, and `point` where the pointer takes hold of it or lands."""

    revision: int
    line: int | None
    point: Pixel
    paths: list[list[Pixel]]


class Proposal(TypedDict):
    points: list[Pixel]
    confidence: float
    side_road: bool


class Offer(TypedDict):
    revision: int
    too_wide: bool
    roads: list[Proposal]


class Finding(TypedDict):
    kind: FindingKind
    point: Pixel
    points: list[Pixel]
    line: int | None


class Reviewed(TypedDict):
    """With a `place` but no finding, the search has got that far: ask again. With neither, it is at an end.

    `destination` is where mending will put a stretch that has moved.
    """

    finding: Finding | None
    place: tuple[int, float, float, int] | None
    done: float
    destination: NotRequired[list[Pixel]]


class Overlay(TypedDict):
    status: Literal["strokes", "model", "corrected model", "untaught", "too wide", "outside"]
    corners: tuple[Pixel, Pixel] | None
    png: str | None


class NextPlace(TypedDict):
    point: Pixel


class Crowns(TypedDict):
    too_many: bool
    crowns: list[Polygons]
    numbers: list[int]
    class_values: list[int]
    names: list[str]
    own: list[bool]


class Outlines(TypedDict):
    revision: int
    outlines: list[Polygons]


class Job(TypedDict):
    kind: Literal["teach", "run", "later", "roads"] | None
    status: Literal["idle", "working", "done", "failed"]
    stage: str
    done: float
    notes: list[str]


class Entry(TypedDict):
    name: str
    path: str
    kind: Literal["folder", "file", "project"]


class Listing(TypedDict):
    folder: str
    parent: str | None
    entries: list[Entry]
    file: str | None


class Layers(TypedDict):
    layers: list[str]


class Home(TypedDict):
    has_project: bool
    recent: list[Entry]
    hints_seen: list[str]


class Opened(TypedDict):
    project: int
