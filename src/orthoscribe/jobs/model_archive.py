"""What every model file is: a zip of one JSON file and `.npy` arrays. docs/model-format.md describes it."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from orthoscribe.errors import ModelError

SUFFIX = ".model"
AREA_FORMAT = "orthoscribe model"
ROAD_FORMAT = "orthoscribe road model"
_OF_THE_WRONG_KIND = {
    AREA_FORMAT: "is a model of areas, and cannot find roads. Use it with `segment`, or teach a road model from lines.",
    ROAD_FORMAT: "is a road model, and cannot map areas. Use it with `roads --model`, or teach a model from polygons.",
}
_INDEX = "model.json"
_MOST_BYTES = 256 * 2**20  # unpacked; real ones have 1 to 10 MB
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    MemoryError,
)


def is_model(path: Path) -> bool:
    """Tell whether the file is meant as a model, whether it is sound or not."""
    return path.suffix.lower() == SUFFIX or (path.is_file() and zipfile.is_zipfile(path))


def is_road_model(path: Path, file_bytes: bytes | None = None) -> bool:
    """Tell whether a model is one of roads, or raise `ModelError` if the file is no model at all."""
    with _opened(path, file_bytes) as archive:
        return bool(json.loads(archive.read(_INDEX))["format"] == ROAD_FORMAT)


def archive_bytes(content: dict[str, Any]) -> bytes:
    """Return the file that holds this content: JSON values and arrays, among them its `format` and `version`.

    The same content always gives the same bytes.
    """
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:

        def store_array(array: np.ndarray) -> dict[str, str]:
            name = f"{len(archive.namelist())}.npy"
            data = io.BytesIO()
            np.save(data, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(name), data.getvalue(), zipfile.ZIP_DEFLATED)
            return {"array": name}

        header = json.loads(json.dumps(content, default=store_array))
        header["checksum"] = _checksum(header, archive)
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps(header), zipfile.ZIP_DEFLATED)
    return file.getvalue()


@contextmanager
def archive_content(path: Path, kind: str, newest: int, file_bytes: bytes | None = None) -> Iterator[dict[str, Any]]:
    """Give the content of a model file whose format is `kind`, and whose version is at most `newest`.

    Any other file raises `ModelError`, and so does content that the block stumbles on. If `file_bytes` is given,
    `path` only names the model in messages.
    """
    with _opened(path, file_bytes) as archive:
        index = archive.read(_INDEX)
        header = json.loads(index)
        if header["format"] not in _OF_THE_WRONG_KIND:
            raise ValueError(f"its format is {header['format']!r}")
        if header["format"] != kind:
            raise ModelError(f"{path} {_OF_THE_WRONG_KIND[header['format']]}")
        if header["version"] > newest:
            raise ModelError(
                f"{path} is a model of format {header['version']}, and this release reads up to {newest}. "
                "Upgrade orthoscribe."
            )
        if header.pop("checksum") != _checksum(header, archive):
            raise ValueError("it was changed after it was saved")
        arrays = {
            name: np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
            for name in set(archive.namelist()) - {_INDEX}
        }
        yield json.loads(index, object_hook=lambda part: arrays[part["array"]] if "array" in part else part)


@contextmanager
def _opened(path: Path, file_bytes: bytes | None) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path if file_bytes is None else io.BytesIO(file_bytes)) as archive:
            if (size := sum(entry.file_size for entry in archive.infolist())) > _MOST_BYTES:
                raise ModelError(f"{path} unpacks to {size // 2**20} MB, and a model may have {_MOST_BYTES // 2**20}.")
            yield archive
    except OSError as error:
        raise ModelError(f"{path} could not be read: {error.strerror}") from error
    except _DAMAGE as error:
        raise ModelError(
            f"{path} is not a model, or is damaged ({error}). Copy it again, or teach a new one."
        ) from error


def _checksum(header: dict[str, Any], archive: zipfile.ZipFile) -> str:
    """The zip's own checks would pass a file that was unpacked, edited and packed again."""
    arrays = sorted((entry.filename, entry.CRC) for entry in archive.infolist() if entry.filename != _INDEX)
    return sha256(json.dumps([header, arrays]).encode()).hexdigest()
