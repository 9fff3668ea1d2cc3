"""The models that come with the package, and need no labels."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from orthoscribe.geo.raster.views.signature import Signature
from orthoscribe.segment.ready_made import METRES, NAMES, ready_made_recipe
from orthoscribe.segment.recipe import Recipe

# Grey or colour, in bytes. Imagery of another depth is scaled to be about as light as these geometric means.
_IMAGERY = Signature("both", (), "uint8", (0.0, 255.0), (85.0, 125.0), METRES, heights=False, any_resolution=True)


def is_ready_made(name: str | PathLike[str]) -> bool:
    """Tell whether this names a ready-made model. A file of that very name comes first, but a folder does not."""
    return str(name) in NAMES and not Path(name).is_file()


def finds_buildings(recipe: Recipe, signature: Signature) -> bool:
    """Tell whether these are the parts of the ready-made model "buildings", or of a saved copy of it."""
    return signature.any_resolution and f"buildings, {recipe.effort}" in recipe.library


def ready_made(name: str) -> tuple[Recipe, Signature, dict[str, Any]]:
    """Return the parts of a ready-made model, as `read_model` gives those of a file."""
    signature = replace(_IMAGERY, optional_heights=name == "trees")
    return ready_made_recipe(name), signature, {"ready_made": name, "effort": "normal", "notes": []}
