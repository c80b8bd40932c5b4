"""What the backends on other libraries share."""

import json
from abc import abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from pydantic import JsonValue, ValidationInfo, field_validator

from mgbdt.errors import SpecError
from mgbdt.forest import Forest, Tree
from mgbdt.interfaces import TreeBackend
from mgbdt.registry.manager import suggest
from mgbdt.runtime import Key, Rows
from mgbdt.specs import BackendSpec, Growth
from mgbdt.types import HostArray

LARGEST = np.float32(1e37)
"""Inputs are clipped to this, as the libraries refuse ±inf or overflow on it."""
MIN_SAMPLED_ROWS = 32
"""A round samples about this many rows at least, as the libraries fail on an empty sample."""


class LibrarySpec(BackendSpec):
    options: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies it)
    """The library's own parameters."""

    owned: ClassVar[Mapping[str, str]]
    """For each of our own settings, the options that it decides, separated by spaces."""
    unfit: ClassVar[str]
    """Options, separated by spaces, that don't give constant squared-loss leaves from zero."""
    promises: ClassVar[str]
    """Options, separated by spaces, that would bind some trees but not the model around them."""

    @field_validator("options")
    @classmethod
    def _refuse_options(
        cls, options: dict[str, JsonValue], info: ValidationInfo
    ) -> dict[str, JsonValue]:
        if info.context and info.context["saved"]:  # Its trees are already grown.
            return options
        for name in options:
            for setting, names in cls.owned.items():
                if name in names.split():
                    raise ValueError(f"The option {name!r} follows {setting}. Set that instead.")
            if name in cls.unfit.split():
                raise ValueError(
                    f"The option {name!r} can't be used: layers need plain squared-loss trees, "
                    "on numeric inputs, that start from zero."
                )
            if name in cls.promises.split():
                raise ValueError(
                    f"The option {name!r} can't be used: it would bind some trees, by the position "
                    "of their inputs, but not the whole model. Set the estimator's "
                    "monotone_constraints or interaction_constraints. To keep a column out, drop "
                    "it from X."
                )
        return options

    def require_known(self, known: Collection[str]) -> None:
        """For libraries that would ignore a misspelt option."""
        for name in self.options:
            if name not in known:
                raise SpecError(
                    f"{self.kind} has no option {name!r}.{suggest(name, sorted(known))}"
                )

    def __hash__(self) -> int:
        return hash(json.dumps(self.to_dict(), sort_keys=True))


class Boosting(NamedTuple):
    """One call to `boost`, as a library gets it."""

    data: Any
    """What `bin` gave."""
    residuals: HostArray
    weights: HostArray
    growth: Growth
    key: Key
    signs: list[int] | None
    """The monotone constraints, if there are any."""


SpecType = TypeVar("SpecType", bound=LibrarySpec)


class LibraryBackend(TreeBackend[SpecType]):
    """Spares a library the cases that each one gets wrong: ±inf, and nothing to split on."""

    @abstractmethod
    def bin(self, inputs: HostArray, growth: Growth) -> Any:
        """The library's data set, from inputs without ±inf."""

    @abstractmethod
    def grow(self, job: Boosting) -> list[Tree]:
        """The trees of every round. Outputs that it can't split may be left without any."""

    def prepare(self, inputs: HostArray, rows: Rows, growth: Growth) -> tuple[int, Any]:
        """The number of columns, and the library's data set, or None if no column varies."""
        self.spec.replace()  # A saved model's options haven't been checked.
        clipped = np.clip(inputs, -LARGEST, LARGEST)
        gaps = np.isnan(clipped)
        varies = (gaps != gaps[0]).any() or ((clipped != clipped[0]) & ~gaps).any()
        return inputs.shape[1], self.bin(clipped, growth) if varies else None

    def boost(
        self,
        prepared: tuple[int, Any],
        residuals: HostArray,
        weights: HostArray | None,
        growth: Growth,
        key: Key,
        signs: HostArray | None = None,
    ) -> Forest:
        (n_inputs, data), trees = prepared, []
        weights = np.ones(len(residuals), np.float32) if weights is None else weights
        if data is not None:
            least = min(1.0, MIN_SAMPLED_ROWS / len(residuals))
            growth = growth.model_copy(update={"row_fraction": max(growth.row_fraction, least)})
            listed = None if signs is None else signs.tolist()
            trees = self.grow(Boosting(data, residuals, weights, growth, key, listed))
        grown = {tree.first_output for tree in trees}
        for outputs in output_groups(growth, residuals.shape[1]):
            if outputs.start not in grown:
                trees += _bare_leaves(residuals[:, outputs], weights, growth, outputs.start)
        return _unclip(Forest.from_trees(trees, n_inputs, np.zeros(residuals.shape[1])))

    boost_monotone = boost


def output_groups(growth: Growth, n_outputs: int) -> list[slice]:
    """The outputs of each tree in a round."""
    width = growth.tree_width(n_outputs)
    return [slice(first, min(first + width, n_outputs)) for first in range(0, n_outputs, width)]


def _bare_leaves(
    residuals: HostArray, weights: HostArray, growth: Growth, first_output: int
) -> list[Tree]:
    total = float(weights.sum(dtype=np.float64))
    mean = np.average(residuals.astype(np.float64), axis=0, weights=weights)
    share = growth.learning_rate * total / (total + growth.l2)
    return [
        Tree([], [], [], [], [mean * share * (1 - share) ** done], first_output)
        for done in range(growth.rounds)
    ]


def _unclip(forest: Forest) -> Forest:
    """A threshold beyond the clipped range parts NaN from all numbers, so ±inf must stay there."""
    below, above = forest.threshold < -LARGEST, forest.threshold >= LARGEST
    if not (below | above).any():
        return forest
    return replace(
        forest,
        threshold=np.where(below | above, np.inf, forest.threshold),
        missing_left=forest.missing_left ^ below,
        children=np.where(below[:, None], forest.children[:, ::-1], forest.children),
    )
