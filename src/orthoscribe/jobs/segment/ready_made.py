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


def ready_made_name(recipe: Recipe, signature: Signature) -> str:
    """Return which ready-made model these are the parts of, or of a saved copy of. It is empty for any other."""
    names = (name for name in NAMES if signature.any_resolution and f"{name}, {recipe.effort}" in recipe.library)
    return next(names, "")


def ready_made(name: str) -> tuple[Recipe, Signature, dict[str, Any]]:
    """Return the parts of a ready-made model, as `read_model` gives those of a file."""
    signature = replace(_IMAGERY, optional_heights=name == "trees")
    return ready_made_recipe(name), signature, {"ready_made": name, "effort": "normal", "notes": []}
