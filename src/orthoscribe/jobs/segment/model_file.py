"""A model on disk: a zip of one JSON file and `.npy` arrays. docs/model-format.md describes it."""

import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from orthoscribe.errors import ModelError
from orthoscribe.files import drafted
from orthoscribe.geo.raster.views.signature import Signature
from orthoscribe.segment.network import Network
from orthoscribe.segment.novelty import NoveltyDetector
from orthoscribe.segment.objects.splitter import Splitter
from orthoscribe.segment.operator import Library, Operator
from orthoscribe.segment.policy import Choice, Chooser, KernelFeatures, Policy
from orthoscribe.segment.recipe import Recipe

SUFFIX = ".model"
FORMAT_VERSION = 2
_FORMAT = "orthoscribe model"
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


def _content(recipe: Recipe, signature: Signature, summary: dict[str, Any]) -> dict[str, Any]:
    return {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "imagery": asdict(signature),
        "summary": summary,
        "step": recipe.library.step,
        "operators": list(recipe.library),
        "tones": recipe.tones,
        "networks": [[steps, [each.layers for each in networks]] for steps, networks in recipe.networks.items()],
        "policies": {key: [policy.name, list(policy.choices.items())] for key, policy in recipe.policies.items()},
        "effort": recipe.effort,
        "shift": recipe.shift,
        "splitter": recipe.splitter,
        "familiarity": recipe.novelty_detector,
    }


def fingerprint(recipe: Recipe, signature: Signature) -> str:
    """Return a hash that is the same for models that compute the same."""
    text = json.dumps(_content(recipe, signature, {}), default=lambda array: sha256(array.tobytes()).hexdigest())
    return sha256(text.encode()).hexdigest()


def write_model(path: Path, recipe: Recipe, signature: Signature, summary: dict[str, Any]) -> None:
    """Write a model whole or not at all."""
    with drafted(path) as draft:
        draft.write_bytes(model_bytes(recipe, signature, summary))


def model_bytes(recipe: Recipe, signature: Signature, summary: dict[str, Any]) -> bytes:
    """Return the content of a model's file. The same model always gives the same bytes."""
    content, file = _content(recipe, signature, summary), io.BytesIO()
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


def _checksum(header: dict[str, Any], archive: zipfile.ZipFile) -> str:
    """The zip's own checks would pass a file that was unpacked, edited and packed again."""
    arrays = sorted((entry.filename, entry.CRC) for entry in archive.infolist() if entry.filename != _INDEX)
    return sha256(json.dumps([header, arrays]).encode()).hexdigest()


def read_model(
    path: Path, operators: Sequence[Operator], file_bytes: bytes | None = None
) -> tuple[Recipe, Signature, dict[str, Any]]:
    """Return a model's recipe, signature and summary, or raise `ModelError` if it is damaged or too new.

    `operators` must include all that it uses. If `file_bytes` is given, `path` only names the model in messages.
    """
    try:
        with zipfile.ZipFile(path if file_bytes is None else io.BytesIO(file_bytes)) as archive:
            if (size := sum(entry.file_size for entry in archive.infolist())) > _MOST_BYTES:
                raise ModelError(f"{path} unpacks to {size // 2**20} MB, and a model may have {_MOST_BYTES // 2**20}.")
            index = archive.read(_INDEX)
            header = json.loads(index)
            if header["format"] != _FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            if header["version"] > FORMAT_VERSION:
                raise ModelError(
                    f"{path} is a model of format {header['version']}, and this release reads up to {FORMAT_VERSION}. "
                    "Upgrade orthoscribe."
                )
            if header.pop("checksum") != _checksum(header, archive):
                raise ValueError("it was changed after it was saved")
            arrays = {
                name: np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in set(archive.namelist()) - {_INDEX}
            }
        content = json.loads(index, object_hook=lambda part: arrays[part["array"]] if "array" in part else part)
        known = {each.key: each for each in operators}
        if unknown := [key for key in content["operators"] if key not in known]:
            raise ModelError(
                f"{path} uses the operator '{unknown[0]}', which is not part of orthoscribe. Load it in Python, with "
                "load_model(path, operators=...) and the operators that it was taught with."
            )
        imagery: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in content["imagery"].items()
        }
        return _recipe(content, [known[key] for key in content["operators"]]), Signature(**imagery), content["summary"]
    except OSError as error:
        raise ModelError(f"{path} could not be read: {error.strerror}") from error
    except _DAMAGE as error:
        raise ModelError(
            f"{path} is not a model, or is damaged ({error}). Copy it again, or teach a new one."
        ) from error


def _recipe(content: dict[str, Any], operators: list[Operator]) -> Recipe:
    if content["step"] not in (1, 2, 4, 8, 16):
        raise ValueError(f"its step is {content['step']}")
    joiner, judge, *levels = content["splitter"]
    return Recipe(
        Library(operators, content["step"]),
        content["tones"],
        {tuple(steps): list(map(Network, networks)) for steps, networks in content["networks"]},
        {
            key: Policy(name, {tuple(steps): _choice(*choice) for steps, choice in choices})
            for key, (name, choices) in content["policies"].items()
        },
        content["effort"],
        content["shift"],
        Splitter(Network(*joiner), Network(*judge), *levels),
        NoveltyDetector(*content["familiarity"]),
    )


def _choice(options: list[list[str]], chooser: Any) -> Choice:
    if chooser:
        results, features, weights = chooser
        chooser = Chooser(list(map(tuple, results)), KernelFeatures(*features), weights)
    return Choice(list(map(tuple, options)), chooser)
