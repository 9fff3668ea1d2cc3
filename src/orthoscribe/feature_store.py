"""Numbered shapes as a value, which is as quick to change or search when it holds thousands as when it holds few."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

import shapely

_MOST_RECENT = 256


class Shaped(Protocol):
    @property
    def shape(self) -> Any: ...


Item = TypeVar("Item", bound=Shaped)


class _Indexed(Generic[Item]):
    def __init__(self, items: Mapping[int, Item | None]) -> None:
        self.items = items

    def near(self, shape: shapely.Geometry, distance: float) -> list[int]:
        numbers, tree = self._index
        return [numbers[index] for index in tree.query(shape, "dwithin", distance).tolist()]

    @cached_property
    def top(self) -> int:
        return max(self.items, default=0)

    @cached_property
    def _index(self) -> tuple[list[int], shapely.STRtree]:
        return list(self.items), shapely.STRtree([item and item.shape for item in self.items.values()])


class FeatureStore(Mapping[int, Item]):
    """Shelves that descend from one another share their settled items, and those items' index."""

    def __init__(self, items: Mapping[int, Item | None] | None = None) -> None:
        self._settled = _Indexed({number: item for number, item in (items or {}).items() if item is not None})
        self._recent, self._count = _Indexed[Item]({}), len(self._settled.items)

    def changed(self, changes: Mapping[int, Item | None]) -> "FeatureStore[Item]":
        """None removes an item."""
        recent = {**self._recent.items, **changes}
        if len(recent) > _MOST_RECENT:
            return FeatureStore({**self._settled.items, **recent})
        store = FeatureStore[Item]()
        store._settled, store._recent = self._settled, _Indexed(recent)
        store._count = self._count + sum((item is not None) - (number in self) for number, item in changes.items())
        return store

    def changes_since(self, before: "FeatureStore[Item]") -> dict[int, Item | None]:
        """What `changed` would need to turn that into this."""
        numbers = self._recent.items.keys() | before._recent.items.keys()
        if self._settled is not before._settled:
            numbers |= self._settled.items.keys() | before._settled.items.keys()
        return {n: item for n in sorted(numbers) if (item := self._get(n)) is not before._get(n)}

    def near(self, shape: shapely.Geometry, distance: float = 0) -> dict[int, Item]:
        """In the order of their numbers."""
        settled = [number for number in self._settled.near(shape, distance) if number not in self._recent.items]
        return {number: self[number] for number in sorted(settled + self._recent.near(shape, distance))}

    @property
    def next_number(self) -> int:
        return max(self._settled.top, self._recent.top) + 1

    def _get(self, number: int) -> Item | None:
        return self._recent.items.get(number, self._settled.items.get(number))

    def __getitem__(self, number: int) -> Item:
        if (item := self._get(number)) is None:
            raise KeyError(number)
        return item

    def __iter__(self) -> Iterator[int]:
        return (n for n in sorted(self._settled.items.keys() | self._recent.items.keys()) if self._get(n) is not None)

    def __len__(self) -> int:
        return self._count
