"""Numbered shapes as a value, which is as quick to change or search when it holds thousands as when it holds few."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

import shapely

_MAX_RECENT_CHANGES = 256


class Shaped(Protocol):
    """Anything that has a Shapely geometry."""

    @property
    def shape(self) -> Any: ...


Item = TypeVar("Item", bound=Shaped)


class _Indexed(Generic[Item]):
    def __init__(self, items: Mapping[int, Item | None]) -> None:
        self.items = items
        self._chosen: dict[Callable[[Item], bool], list[int]] = {}

    def where(self, test: Callable[[Item], bool]) -> list[int]:
        if test not in self._chosen:
            self._chosen[test] = [number for number, item in self.items.items() if item is not None and test(item)]
        return self._chosen[test]

    def near(self, shape: shapely.Geometry, distance: float) -> list[int]:
        numbers, tree = self._index
        return [numbers[index] for index in tree.query(shape, "dwithin", distance).tolist()]

    @cached_property
    def highest_number(self) -> int:
        return max(self.items, default=0)

    @cached_property
    def _index(self) -> tuple[list[int], shapely.STRtree]:
        return list(self.items), shapely.STRtree([item and item.shape for item in self.items.values()])


class FeatureStore(Mapping[int, Item]):
    """An immutable mapping from numbers to features, with a spatial index. It iterates in the order of the numbers.

    A changed store shares the unchanged features and their index with the one that it came from, and holds only the
    recent changes by itself.
    """

    def __init__(self, items: Mapping[int, Item | None] | None = None) -> None:
        self._base = _Indexed({number: item for number, item in (items or {}).items() if item is not None})
        self._recent = _Indexed[Item]({})
        self._count = len(self._base.items)

    def changed(self, changes: Mapping[int, Item | None]) -> "FeatureStore[Item]":
        """Return a store with these features added or replaced. A value of None removes that number's feature."""
        recent = {**self._recent.items, **changes}
        if len(recent) > _MAX_RECENT_CHANGES:
            return FeatureStore({**self._base.items, **recent})
        store = FeatureStore[Item]()
        store._base, store._recent = self._base, _Indexed(recent)
        replaced = sum(number in self for number in changes)
        written = sum(item is not None for item in changes.values())
        store._count = self._count - replaced + written
        return store

    def changes_since(self, before: "FeatureStore[Item]") -> dict[int, Item | None]:
        """Return what `before.changed` would need to give this store. Features are compared by identity."""
        numbers = self._recent.items.keys() | before._recent.items.keys()
        if self._base is not before._base:
            numbers |= self._base.items.keys() | before._base.items.keys()
        return {n: item for n in sorted(numbers) if (item := self._get(n)) is not before._get(n)}

    def near(self, shape: shapely.Geometry, distance: float = 0) -> dict[int, Item]:
        """Return the features within `distance` of a shape, in the order of their numbers."""
        unchanged = [number for number in self._base.near(shape, distance) if number not in self._recent.items]
        return {number: self[number] for number in sorted(unchanged + self._recent.near(shape, distance))}

    def where(self, test: Callable[[Item], bool]) -> dict[int, Item]:
        """Return the features that pass a test, in order. Its answers are remembered, so give the same function."""
        unchanged = [number for number in self._base.where(test) if number not in self._recent.items]
        return {number: self[number] for number in sorted(unchanged + self._recent.where(test))}

    @property
    def next_number(self) -> int:
        """A number above that of every feature."""
        return max(self._base.highest_number, self._recent.highest_number) + 1

    def _get(self, number: int) -> Item | None:
        return self._recent.items.get(number, self._base.items.get(number))

    def __getitem__(self, number: int) -> Item:
        if (item := self._get(number)) is None:
            raise KeyError(number)
        return item

    def __iter__(self) -> Iterator[int]:
        return (n for n in sorted(self._base.items.keys() | self._recent.items.keys()) if self._get(n) is not None)

    def __len__(self) -> int:
        return self._count
