"""A road model: the road network with weights that were tuned to a layer. docs/model-format.md describes its file."""

from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from orthoscribe.errors import ModelError
from orthoscribe.files import check_free, drafted
from orthoscribe.jobs.model_archive import ROAD_FORMAT, archive_bytes, archive_content
from orthoscribe.pretrained.roads import RoadNetwork, road_maps, shipped_weights, tuned_network

FORMAT_VERSION = 1


class RoadModel:
    """A road model, as `teach` and `load_model` return it. `roads` and `Tracer` take it as their `model`.

    `summary` says what it was taught on. `file` is where it was loaded from, if anywhere.
    """

    def __init__(self, weights: Sequence[np.ndarray], summary: dict[str, Any], file: Path | None = None) -> None:
        self.weights = list(weights)
        self.summary = summary
        self.file = file

    @classmethod
    def read(cls, path: Path, file_bytes: bytes | None = None) -> Self:
        """Read a model file, running no code from it. One that is damaged, too new or of areas raises `ModelError`.

        If `file_bytes` is given, `path` only names the model in messages.
        """
        with archive_content(path, ROAD_FORMAT, FORMAT_VERSION, file_bytes) as content:
            weights = content["weights"]
            if [(each.shape, each.dtype) for each in weights] != [(own.shape, own.dtype) for own in shipped_weights()]:
                raise ValueError("its weights are not those of the road network")
            if not all(np.isfinite(each).all() for each in weights):
                raise ValueError("some of its weights are not numbers")
            return cls(weights, dict(content["summary"]), path.absolute() if file_bytes is None else None)

    def to_bytes(self) -> bytes:
        """Return the content of the model's file. The same model always gives the same bytes."""
        content = {"format": ROAD_FORMAT, "version": FORMAT_VERSION, "summary": self.summary, "weights": self.weights}
        return archive_bytes(content)

    def save(self, path: str | PathLike[str], *, overwrite: bool = True) -> None:
        """Write the model to one file, whole or not at all."""
        check_free(Path(path), overwrite=overwrite)
        with drafted(Path(path)) as draft:
            draft.write_bytes(self.to_bytes())

    def describe(self) -> dict[str, Any]:
        """Return what the model was taught on, as values that JSON can hold."""
        return {"finds": "roads", "format_version": FORMAT_VERSION, **self.summary}

    @cached_property
    def network(self) -> RoadNetwork:
        """The tuned network, ready to run."""
        return tuned_network(self.weights)

    @property
    def fingerprint(self) -> str:
        """A hash that is the same for models that compute the same."""
        return sha256(b"".join(each.tobytes() for each in self.weights)).hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return RoadModel, (self.weights, self.summary)


RoadModelSource = str | PathLike[str] | RoadModel | None


def road_model_of(source: RoadModelSource) -> RoadModel | None:
    """Return the road model that a user gave, as a file or as an object. Anything else raises `ModelError`."""
    if isinstance(source, str | PathLike):
        return RoadModel.read(Path(source))
    if source is not None and not isinstance(source, RoadModel):
        raise ModelError("That model cannot find roads. Give a road model, which is taught from lines, or its file.")
    return source


def network_of(model: RoadModel | None) -> RoadNetwork:
    """Return the model's network or, without a model, the one that ships."""
    return model.network if model else road_maps
