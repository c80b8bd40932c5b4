"""Read LightGBM's text model."""

from dataclasses import dataclass

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.forest import Tree
from mgbdt.importing import Ranges, with_ranges
from mgbdt.types import HostArray

# LightGBM reads as zero all that is above the first of these, up to the second.
_ZERO = float(np.float32(1e-35))
_BELOW_ZERO = float(np.nextafter(-_ZERO, -np.inf))

# The bits of a split's decision_type. The next, 8, says that NaN is missing.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING = 1, 2, 4
_UNKNOWN = 12

Section = dict[str, str]


@dataclass(frozen=True)
class ModelDump:
    header: Section
    trees: list[Section]
    footer: str

    @classmethod
    def parse(cls, text: str) -> "ModelDump":
        body, _, footer = text.partition("\nend of trees\n")
        header, *trees = (
            dict(line.partition("=")[::2] for line in section.split("\n"))
            for section in body.split("\nTree=")
        )
        return cls(header, trees, footer)

    def settings(self) -> Section:
        """The training parameters, each under its main name."""
        lines = (line[1:-1] for line in self.footer.split("\n") if line.startswith("["))
        return dict(line.partition(": ")[::2] for line in lines)


def numbers(tree: Section, name: str, dtype: type = np.float64) -> HostArray:
    return np.fromstring(tree[name], dtype, sep=" ")


def read_tree(tree: Section, first_output: int) -> Tree:
    """The tree, with its thresholds in float64."""
    if tree.get("is_linear", "0") != "0":
        raise SpecError(
            "LightGBM's linear_tree puts linear models in leaves, and ours are constant."
        )
    kinds, thresholds = numbers(tree, "decision_type", int), numbers(tree, "threshold")
    if (kinds >= _UNKNOWN).any():
        raise SpecError(f"LightGBM's splits of decision_type {kinds.max()} are unknown to mgbdt.")
    ranges = {}
    default_left = kinds & _DEFAULT_LEFT > 0
    # Where nothing was missing in training, NaN is read as zero.
    missing_left = np.where(kinds >= _ZERO_IS_MISSING, default_left, thresholds >= 0)
    near_zero = np.abs(thresholds) <= _ZERO
    cuts = np.where(near_zero, np.where(thresholds < 0, _BELOW_ZERO, _ZERO), thresholds)
    for split in np.flatnonzero(kinds & (_CATEGORICAL | _ZERO_IS_MISSING)).tolist():
        if kinds[split] & _CATEGORICAL:
            ranges[split], missing_left[split] = _categories(tree, int(thresholds[split])), False
        else:
            ranges[split] = _zero_apart(float(cuts[split]), bool(default_left[split]))
    children = np.array([numbers(tree, f"{side}_child", int) for side in ("left", "right")]).T
    features, values = numbers(tree, "split_feature", int), numbers(tree, "leaf_value")[:, None]
    return with_ranges(Tree(features, cuts, missing_left, children, values, first_output), ranges)


def _categories(tree: Section, index: int) -> Ranges:
    start, stop = numbers(tree, "cat_boundaries", int)[index : index + 2]
    words = numbers(tree, "cat_threshold", np.int64)[start:stop]
    codes = np.flatnonzero(words[:, None] >> np.arange(32) & 1).tolist()
    test = Ranges.of_categories(codes, left=True)
    # LightGBM rounds toward zero, so category 0 reaches down to -1.
    return Ranges((-1.0, *test.cuts[1:]), False) if 0 in codes else test


def _zero_apart(threshold: float, zero_left: bool) -> Ranges:
    """`x <= threshold`, except that zero has a side of its own."""
    if zero_left == (threshold >= 0):
        return Ranges((threshold,), True)
    return Ranges(tuple(sorted({threshold} ^ {_BELOW_ZERO, _ZERO})), True)
