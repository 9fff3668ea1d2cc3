"""Things that belong together because they are linked, directly or through others."""

from collections.abc import Sequence


def linked_groups(count: int, links: Sequence[tuple[int, int]]) -> list[list[int]]:
    """Split the numbers below `count` into the groups that these pairs link. A number with no link is a group.

    Each group is sorted, and the groups are in the order of their first numbers.
    """
    if not links:
        return [[number] for number in range(count)]
    from scipy.cluster.hierarchy import DisjointSet  # it takes longer to import than a tile does to segment

    groups = DisjointSet(range(count))
    for first, second in links:
        groups.merge(first, second)
    return sorted(map(sorted, groups.subsets()))
