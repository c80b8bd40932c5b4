"""Build a `Tree` from the node tables that libraries keep, and from tests on ranges of values."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgbdt.forest import Tree
from mgbdt.types import HostArray


@dataclass(frozen=True)
class Ranges:
    """A test that changes sides at each of some rising cuts. A cut belongs to the range below."""

    cuts: tuple[float, ...]
    first_left: bool
    """Whether the lowest range goes left."""

    @classmethod
    def of_categories(cls, codes: Iterable[int], left: bool, dtype: type = np.float64) -> "Ranges":
        """Values in [code, code + 1) go to one side, and all others to the other."""
        edges: set[int] = set()
        for code in codes:
            edges ^= {code, code + 1}
        cuts = np.nextafter(np.array(sorted(edges), dtype), dtype(-np.inf))
        return cls(tuple(cuts.tolist()), not left)

    def goes_left(self, value: float) -> bool:
        return self.first_left == (bisect_left(self.cuts, value) % 2 == 0)


def tree_from_nodes(
    left: ArrayLike,
    right: ArrayLike,
    feature: ArrayLike,
    threshold: ArrayLike,
    missing_left: ArrayLike,
    values: HostArray,
    first_output: int = 0,
    ranges: Mapping[int, Ranges] | None = None,
) -> Tree:
    """A tree from arrays with an entry for each node, in which a leaf's `left` is negative.

    Node 0 is the root. `ranges` replaces the thresholds of some nodes.
    """
    children = np.array([left, right], np.intp).T
    splits, leaves = _live_nodes(children)
    number = np.empty(len(children), np.int32)
    number[splits], number[leaves] = np.arange(len(splits)), ~np.arange(len(leaves))
    tree = Tree(
        np.asarray(feature)[splits],
        np.asarray(threshold)[splits],
        np.asarray(missing_left)[splits],
        number[children[splits]],
        values[leaves],
        first_output,
    )
    live = set(splits.tolist()) if ranges else set()
    return with_ranges(
        tree, {number[at]: test for at, test in (ranges or {}).items() if at in live}
    )


def leaf_nodes(left: ArrayLike, right: ArrayLike) -> HostArray:
    """The node of each leaf of `tree_from_nodes`'s tree, for writing leaves back."""
    return _live_nodes(np.array([left, right], np.intp).T)[1]


def _live_nodes(children: HostArray) -> tuple[HostArray, HostArray]:
    """The splits, each before its children, and the leaves."""
    is_split = children[:, 0] >= 0
    splits, leaves = np.flatnonzero(is_split), np.flatnonzero(~is_split)
    if len(leaves) == len(splits) + 1 and (children[splits] > splits[:, None]).all():
        return splits, leaves
    # Pruning leaves dead nodes behind, and their numbers are used again.
    reached = [0]
    for node in reached:
        reached.extend(children[node].tolist() if is_split[node] else ())
    order = np.array(reached)
    return order[is_split[order]], order[~is_split[order]]


def with_ranges(tree: Tree, ranges: Mapping[int, Ranges]) -> Tree:
    """Replace some splits' thresholds by `Ranges`. NaN keeps its side.

    Each becomes a binary search among its cuts, whose ends lead to the split's two children.
    """
    if not ranges:
        return tree
    columns = (tree.feature, tree.threshold, tree.missing_left, tree.children)
    old = list(zip(*(np.asarray(column).tolist() for column in columns), strict=True))
    sizes = [max(1, len(ranges[at].cuts)) if at in ranges else 1 for at in range(len(old))]
    starts = (np.cumsum(sizes) - sizes).tolist()
    new: list[Any] = []
    for at, (feature, threshold, missing_left, children) in enumerate(old):
        test = ranges.get(at, Ranges((threshold,), True))
        sides = [child if child < 0 else starts[child] for child in children]
        if not test.first_left:
            sides.reverse()
        # Even ranges lead to sides[0], and NaN follows range 0 or range 1.
        nan_range = int(bool(missing_left) != test.first_left)
        cuts = test.cuts or (np.inf,)
        _search(new, feature, cuts, 0, len(cuts), sides, nan_range)
    feature, threshold, missing_left, children = map(np.array, zip(*new, strict=True))
    return replace(
        tree, feature=feature, threshold=threshold, missing_left=missing_left, children=children
    )


def _search(
    splits: list[Any],
    feature: int,
    cuts: tuple[float, ...],
    first: int,
    last: int,
    sides: list[int],
    nan_range: int,
) -> int:
    """Append the splits that tell ranges `first` to `last` apart, and return where they start."""
    if first == last:
        return sides[first % 2]
    at, middle, children = len(splits), (first + last - 1) // 2, [0, 0]
    splits.append((feature, cuts[middle], nan_range <= middle, children))
    children[0] = _search(splits, feature, cuts, first, middle, sides, nan_range)
    children[1] = _search(splits, feature, cuts, middle + 1, last, sides, nan_range)
    return at
