from typing import NamedTuple

import shapely
from hypothesis import given
from hypothesis import strategies as st

from orthoscribe import feature_store
from orthoscribe.feature_store import FeatureStore


class Item(NamedTuple):
    shape: shapely.Point


ITEMS = st.integers(0, 9).map(lambda x: Item(shapely.Point(x, 0)))


@given(st.lists(st.dictionaries(st.integers(1, 12), st.none() | ITEMS, max_size=4), max_size=12))
def test_a_store_is_a_dict_that_can_be_searched_and_compared(steps):
    most, feature_store._MAX_RECENT_CHANGES = feature_store._MAX_RECENT_CHANGES, 5
    shelves, plain = [FeatureStore()], {}
    for changes in steps:
        plain = {number: item for number, item in {**plain, **changes}.items() if item is not None}
        shelves.append(latest := shelves[-1].changed(changes))
        assert (list(latest.items()), len(latest)) == (sorted(plain.items()), len(plain))
        assert latest.near(shapely.Point(3, 0), 2) == {n: item for n, item in plain.items() if 1 <= item.shape.x <= 5}
        assert all(dict(earlier.changed(latest.changes_since(earlier))) == plain for earlier in shelves)
        assert latest.next_number > max(plain, default=0)
    feature_store._MAX_RECENT_CHANGES = most
