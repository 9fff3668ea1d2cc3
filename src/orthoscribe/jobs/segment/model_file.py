"""A model of areas on disk. docs/model-format.md describes it."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any

from orthoscribe.errors import ModelError
from orthoscribe.files import drafted
from orthoscribe.geo.raster.views.signature import Signature
from orthoscribe.jobs.model_archive import AREA_FORMAT, archive_bytes, archive_content
from orthoscribe.legend import TARGET, Legend, MapClass
from orthoscribe.segment.network import Network
from orthoscribe.segment.objects.splitter import Splitter
from orthoscribe.segment.operator import Library, Operator
from orthoscribe.segment.policies.novelty import NoveltyDetector
from orthoscribe.segment.policies.policy import Choice, Chooser, KernelFeatures, Policy
from orthoscribe.segment.recipe import Recipe

FORMAT_VERSION = 2
_ONE_CLASS = {"classes": TARGET.classes, "background": True}


def _content(recipe: Recipe, signature: Signature, summary: dict[str, Any]) -> dict[str, Any]:
    return {
        "format": AREA_FORMAT,
        "version": FORMAT_VERSION,
        "imagery": asdict(signature),
        "summary": summary,
        "step": recipe.library.step,
        "operators": list(recipe.library),
        "tones": recipe.tones,
        "networks": [[steps, [each.layers for each in networks]] for steps, networks in recipe.networks.items()],
        "policies": {key: [policy.name, list(policy.choices.items())] for key, policy in recipe.policies.items()},
        "effort": recipe.effort,
        "classes": recipe.legend.classes,
        "background": recipe.legend.background,
        "shifts": recipe.shifts,
        "splitters": list(recipe.splitters.items()),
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
    return archive_bytes(_content(recipe, signature, summary))


def read_model(
    path: Path, operators: Sequence[Operator], file_bytes: bytes | None = None
) -> tuple[Recipe, Signature, dict[str, Any]]:
    """Return a model's recipe, signature and summary, or raise `ModelError` if it is damaged or too new.

    `operators` must include all that it uses. If `file_bytes` is given, `path` only names the model in messages.
    """
    with archive_content(path, AREA_FORMAT, FORMAT_VERSION, file_bytes) as content:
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


def _recipe(content: dict[str, Any], operators: list[Operator]) -> Recipe:
    if content["step"] not in (1, 2, 4, 8, 16):
        raise ValueError(f"its step is {content['step']}")
    if content["version"] == 1:
        content = content | _ONE_CLASS | {"shifts": [content["shift"]], "splitters": [(1, content["splitter"])]}
    return Recipe(
        Library(operators, content["step"]),
        content["tones"],
        {tuple(steps): list(map(Network, networks)) for steps, networks in content["networks"]},
        {
            key: Policy(name, {tuple(steps): _choice(*choice) for steps, choice in choices})
            for key, (name, choices) in content["policies"].items()
        },
        content["effort"],
        tuple(content["shifts"]),
        {
            number: Splitter(Network(*joiner), Network(*judge), *levels)
            for number, (joiner, judge, *levels) in content["splitters"]
        },
        NoveltyDetector(*content["familiarity"]),
        Legend(tuple(MapClass(*each) for each in content["classes"]), content["background"]),
    )


def _choice(options: list[list[str]], chooser: Any) -> Choice:
    if chooser:
        results, features, weights = chooser
        chooser = Chooser(list(map(tuple, results)), KernelFeatures(*features), weights)
    return Choice(list(map(tuple, options)), chooser)
