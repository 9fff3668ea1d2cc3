"""Pairing images with what is named after them, where several folders may use the same names."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Generic, TypeVar

from orthoscribe.errors import LabelError
from orthoscribe.geo.locations import Location

Item = TypeVar("Item")


class NamePairing(Generic[Item]):
    """Items that are each kept under a path, and looked up by the stems of `images`, in any case."""

    def __init__(self, items: Iterable[tuple[PurePath, Item]], images: Iterable[Location]) -> None:
        self._items: dict[str, list[tuple[PurePath, Item]]] = defaultdict(list)
        for path, item in items:
            names = [*path.parent.parts, path.stem]
            for start in range(len(names)):  # `segment` calls the mask of north/1.tif north-1.tif
                self._items["-".join(names[start:]).casefold()].append((path, item))
        self._images: dict[str, list[Path]] = defaultdict(list)
        for image in images:
            if isinstance(image, Path):
                self._images[image.stem.casefold()].append(image.absolute())

    def of(self, image: Location) -> list[Item]:
        """Return the items with this image's stem whose paths are most like its own, and no more like another's."""
        found = self._items.get(image.stem.casefold(), [])
        if not isinstance(image, Path):
            return [item for _, item in found]
        image = image.absolute()
        rivals = [other for other in self._images.get(image.stem.casefold(), []) if other.parent != image.parent]
        found = [
            each for each in found if all(_likeness(each[0], image) >= _likeness(each[0], rival) for rival in rivals)
        ]
        best = max((_likeness(path, image) for path, _ in found), default=None)
        found = [(path, item) for path, item in found if _likeness(path, image) == best]
        if tied := [other for other in rivals for path, _ in found if _likeness(path, other) == best]:
            raise LabelError(
                f"The labels called {image.stem} could be those of {image} or of {tied[0]}. Rename one image, or keep "
                "the labels in subfolders with the same names as the images'."
            )
        return [item for _, item in found]


def _likeness(path: PurePath, image: Path) -> int:
    """Return how many names the two paths share, of folders or of the file."""
    return len({part.casefold() for part in path.parts} & {part.casefold() for part in image.parts})
