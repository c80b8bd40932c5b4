"""The table's columns as the crosses see them: a category is one variable, however encoded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mgbdt.data.features import Features
from mgbdt.data.lookups import Axis, is_serial
from mgbdt.types import HostArray

MAX_BINS = 255


@dataclass(frozen=True)
class CrossInput:
    inputs: HostArray
    columns: tuple[int, ...]
    """A number's column, or a category's code, or its indicators if it has no code."""
    kind: str
    """As `Feature.kind`."""

    @cached_property
    def axis(self) -> Axis:
        """A number is cut into ranges, so that a slight change in it seldom changes its cell."""
        if self.kind != "number":
            return Axis.of_values(self.inputs, self.columns)
        n_bins = len(self._values) if is_serial(self._values) else MAX_BINS
        return Axis.of_ranges(self.inputs, self.columns[0], n_bins)

    @cached_property
    def _values(self) -> HostArray:
        return Axis.of_values(self.inputs, self.columns).points

    @cached_property
    def codes(self) -> HostArray:
        return self.axis.codes(self.inputs)

    @property
    def is_measure(self) -> bool:
        """Whether it is a number with more than a few values."""
        return self.kind == "number" and len(self._values) > 4

    @property
    def repeats(self) -> bool:
        return self.kind != "number" or len(self._values) < len(self.inputs) / 3


def find_variables(inputs: HostArray, features: Features, signs: Sequence[int]) -> list[CrossInput]:
    """Columns with a monotone constraint are left out, as no cell's mean would keep it."""
    found, indicators = [], defaultdict(list)
    coded = {each.sources for each in features if each.kind == "code"}
    for at, feature in enumerate(features):
        if feature.kind != "indicator" and not (signs and signs[at]):
            found.append(CrossInput(inputs, (at,), feature.kind))
        elif feature.kind == "indicator" and feature.sources not in coded:
            indicators[feature.sources].append(at)
    return found + [CrossInput(inputs, tuple(each), "indicator") for each in indicators.values()]
