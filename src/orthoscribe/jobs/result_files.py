"""Finding the files that `segment` and `roads` wrote."""

from pathlib import Path

from orthoscribe.geo.mask_reading import MASK_SUFFIXES
from orthoscribe.geo.vector_reading import VECTOR_SUFFIXES, is_folder

_JOINT = ("merged.gpkg", "zones.gpkg")


def result_files(result: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """The masks and the vector files of a result, by stem."""
    if not is_folder(result):
        return ({result.stem: result}, {}) if result.suffix.lower() in MASK_SUFFIXES else ({}, {result.stem: result})
    files = [path for path in sorted(result.iterdir()) if path.name[0] != "."]
    files = [path for path in files if not path.stem.endswith(("-probability", "-flagged")) and path.name not in _JOINT]
    masks, vectors = (
        {p.stem: p for p in files if p.suffix.lower() in kind} for kind in (MASK_SUFFIXES, VECTOR_SUFFIXES)
    )
    return masks, vectors
