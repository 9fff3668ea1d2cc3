"""Things that belong together because they are linked, directly or through others."""

from collections.abc import Sequence


def linked_groups(count: int, links: Sequence[tuple[int, int]]) -> list[list[int]]:
    """The numbers below `count`, in order within each group and by each group's first."""
    if not links:
        return [[number] for number in range(count)]
    from scipy.cluster.hierarchy import DisjointSet  # it takes longer to import than a tile does to segment

    groups = DisjointSet(range(count))
    for first, second in links:
        groups.merge(first, second)
    return sorted(map(sorted, groups.subsets()))
