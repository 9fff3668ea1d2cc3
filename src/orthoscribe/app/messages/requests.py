"""What clients send. Points are in the image's own pixels: x right, y down."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from orthoscribe.project.storage.shapes import Answer
from orthoscribe.windows import Box

Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
Pixel = tuple[Coordinate, Coordinate]
Path = Annotated[list[Pixel], Field(min_length=1, max_length=100_000)]
Road = Annotated[list[Pixel], Field(min_length=2, max_length=100_000)]
Ring = Annotated[list[Pixel], Field(min_length=4, max_length=100_000)]
Text = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]
FilePath = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$", description="On the server.")]
ClassValue = Annotated[int, Field(ge=0, le=254, description="The class's value in a mask.")]
ClassName = Annotated[str, Field(max_length=100, pattern=r"^[^\x00-\x1f]*$")]
Hidden = Annotated[list[ClassValue], Field(max_length=255, description="The values of the classes that are hidden.")]
Place = tuple[Annotated[int, Field(ge=0, le=2**31)], Coordinate, Coordinate, int]


class Action(BaseModel):
    revision: int = Field(description="Of the state that the user was looking at. Another is refused with 409.")


class Pointer(BaseModel):
    point: Pixel
    reach: float = Field(0, ge=0, le=1e9, description="How near counts as on a line, and snaps to it.")
    straight: bool = False


class Click(Action, Pointer):
    pass


class Finish(Action):
    at_click: bool = Field(False, description="Take back the run of the last click first.")


class Delete(Action):
    line: int | None = None
    pointer: Pointer | None = None
    or_active: bool = Field(True, description="Where no line is named or under the pointer, the unfinished one.")


class View(BaseModel):
    corners: tuple[Pixel, Pixel] = Field(description="Top left, then bottom right.")

    @property
    def box(self) -> Box:
        """The whole pixels that it touches."""
        low, high = np.sort(self.corners, axis=0)
        return Box(*np.concatenate([np.floor(low), np.ceil(high)]).astype(int).tolist())


class Accept(Action):
    roads: list[Road] = Field(max_length=20_000)


class Reject(Action):
    road: Road


class Probe(Pointer):
    line: int | None = Field(None, description="The selected line.")
    dragged: Pixel | None = Field(None, description="The place on it that is being dragged to the point.")
    via: list[Pixel] = Field([], max_length=1000, description="The clicks so far, while it is being retraced.")


class OnLine(Action):
    line: int


class AtLine(OnLine, Pointer):
    pass


class Move(AtLine):
    dragged: Pixel


class Join(OnLine):
    other: int


class Retrace(OnLine):
    via: list[Pixel] = Field(min_length=2, max_length=1000, description="The first and last are on the line.")


class Describe(OnLine):
    """What is left out stays as it is."""

    name: Text | None = None
    kind: Text | None = Field(None, description="Its class.")


class LoadFile(Action):
    path: FilePath
    layer: Text | None = None


class ReadyMade(Action):
    name: Literal["trees", "buildings", "landcover"]


class ReviewStep(BaseModel):
    after: Place | None = Field(None, description="The `place` of the last answer.")
    backwards: bool = False
    among: Literal["all", "differences", "faults"] = "all"
    again: bool = Field(False, description="Whether the problem at `after` itself may be the answer.")


class Verdict(Action):
    place: Place


class AddClass(Action):
    name: ClassName


class OnClass(Action):
    value: ClassValue


class ChangeClass(OnClass):
    """What is left out stays as it is."""

    name: ClassName | None = None
    colour: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")] | None = None
    things: bool | None = Field(None, description="Whether it is split into objects.")


class Background(Action):
    allowed: bool


class Brush(Action):
    kind: Literal["target", "background", "erase"]
    points: Path
    radius: float = Field(ge=0.25, le=1e5)
    class_value: ClassValue | None = Field(None, description="For the kind `target`; by default, the first class.")


class Outline(Action):
    kind: Literal["object", "plot"]
    points: Path
    class_value: ClassValue | None = Field(None, description="For an object; by default, the first class.")


class OverlayView(View):
    resolution: float = Field(1, ge=1e-3, le=1e6, description="The image's pixels to one of the screen's.")
    layer: Literal["mask", "uncertainty"] = "mask"
    hidden: Hidden = Field([])


class Visited(BaseModel):
    visited: list[Pixel] = Field([], max_length=200)


class CrownEdit(Action):
    kind: Literal["delete", "split", "merge"]
    points: Path
    hidden: Hidden = Field([])


class CrownView(View):
    hidden: Hidden = Field([])


class OfClass(BaseModel):
    class_value: ClassValue | None = Field(None, description="By default, the first class.")


class DrawPolygon(Action, OfClass):
    points: Path


class CutHole(Action):
    points: Path
    hidden: Hidden = Field([])


class OnPolygon(Action):
    polygon: int


class DescribePolygon(OnPolygon):
    """What is left out stays as it is."""

    name: Text | None = None
    class_value: ClassValue | None = None


class Square(Action, View):
    polygon: int | None = None


class PolygonProbe(Pointer):
    line: int | None = Field(None, description="The selected polygon.")
    dragged: Pixel | None = Field(None, description="The place on its border that is being dragged to the point.")
    hidden: Hidden = Field([])


class PickGesture(OfClass):
    gesture: Literal["take", "add", "remove", "box"]
    points: list[Pixel] = Field(min_length=1, max_length=2, description="A click, or the corners of a box.")


class Pick(Action, PickGesture):
    pass


class Similar(View, OfClass):
    pass


class AcceptObjects(Action, OfClass):
    outlines: list[list[Annotated[list[Ring], Field(min_length=1)]]] = Field(max_length=5000)


class BorderClick(Click, OfClass):
    pass


class CloseBorder(Finish, OfClass):
    side: Pointer | None = Field(
        None, description="Clear of the line, on the side that is meant, where the line parts two."
    )


class StartJob(BaseModel):
    kind: Literal["teach", "run", "later", "roads"]
    effort: Literal["low", "normal", "high"] = "normal"
    min_height: float | None = Field(None, ge=0, le=100, description="For a run, in metres; by default, the project's.")


class LeastHeight(Action):
    metres: float | None = Field(ge=0, le=100)


class Answered(Action):
    answer: Answer
    class_value: int | None = Field(None, description="With several classes, that of the one which `target` means.")


class DrawSample(Action):
    precision: float = Field(3, ge=0.5, le=25, description="Half the width of the 95% interval, in percentage points.")
    change: bool = Field(False, description="Whether it is of the change to the later year.")


class Report(BaseModel):
    change: bool = Field(False, description="Whether it compares the later year with this one.")
    all_files: bool = False
    title: Text | None = None
    date: Text | None = Field(None, description="Of the imagery, in any words.")
    later_date: Text | None = None


class SampledMap(BaseModel):
    path: FilePath | None = Field(None, description="A mask or a folder of them. Without it, the last run is meant.")


class Open(BaseModel):
    path: FilePath = Field(description="An image, a folder, a project, or the address of an image or a service.")
    image: FilePath | None = Field(None, description="Where the project's image has moved to, or its address.")
    area: FilePath | None = Field(None, description="For a service: a file of polygons around the ground to open.")
    area_layer: Annotated[str, Field(max_length=1000)] | None = Field(None, description="Of that file.")
    folder: FilePath | None = Field(None, description="Where to keep an image's project, if not beside it.")


class Hint(BaseModel):
    tool: Annotated[str, Field(pattern=r"^[a-z]{1,20}$")]
