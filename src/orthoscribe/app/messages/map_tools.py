"""What the map tools take and give. Places are in the image's map coordinates, with x or longitude first."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from orthoscribe.app.messages.requests import Coordinate, FilePath, Text

MapPoint = tuple[Coordinate, Coordinate]
HexWkb = Annotated[str, Field(description="Well-known binary, in hexadecimal.")]


class MapOpen(BaseModel):
    image: str = Field(min_length=1, max_length=16_384, pattern=r"^[^\x00]*$", description="A path or an address.")
    tool: Literal["trace", "outline"]
    model: FilePath | None = Field(None, description="For `trace`: a road model on the server.")
    bands: list[Text] | None = Field(None, max_length=512)


class MapGesture(BaseModel):
    point: MapPoint
    reach: float = Field(0, ge=0, le=1e9, description="For `trace`: how near counts as on a line, in map units.")
    straight: bool = Field(False, description="For `trace`: a plain segment, with no tracking.")
    inside: bool = Field(True, description="For `outline`: whether the point belongs to the object.")
    dragged_from: MapPoint | None = Field(None, description="For `outline`: a box's corner, opposite the point.")
    square: bool = Field(False, description="For `outline`: with straight walls.")


class MapLayer(BaseModel):
    box: tuple[Coordinate, Coordinate, Coordinate, Coordinate] = Field(description="Left, bottom, right, top.")
    shapes: list[HexWkb] = Field(max_length=20_000)


class MapSession(TypedDict):
    """`wkt` is the image's coordinate system, if it names one. `bounds` are its left, bottom, right and top."""

    session: int
    wkt: str | None
    georeferenced: bool
    bounds: tuple[float, ...]


class MapShape(TypedDict):
    """`clicks` counts those of the unfinished shape, so it is 0 if there is none."""

    shape: HexWkb
    clicks: int
