"""Constraints on the leaves themselves, which therefore hold for every input."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.leaves.table import LeafTable
from mgbdt.problems.expressions import Expression
from mgbdt.problems.problem import Constraint
from mgbdt.types import HostArray


def require_all_trees(table: LeafTable, name: str) -> None:
    """Raise `SpecError` unless the leaves make the model's whole prediction."""
    if not table.model.is_complete:
        raise SpecError(
            f"{name} can't hold for every input, as this model's prediction also has a part that "
            "isn't trees, or skips them. Fit a model with nothing but trees on top and, if its "
            "summary() shows two models, with a splitter as cv."
        )


def ordered(
    table: LeafTable, change: Expression, number: int, signs: Sequence[int], name: str
) -> Constraint:
    """In each tree, every leaf is at least (sign 1) or at most (-1) its lower neighbours along
    the column of this number. There is one sign, or one for each score."""
    found = in_order(table, change, table.neighbours(number), signs, name)
    label = f"least step along {table.model.columns[number]}"
    return replace(found, labels=label, monotone={number: list(signs)})


def in_order(
    table: LeafTable, change: Expression, pairs: HostArray, signs: Sequence[int], name: str
) -> Constraint:
    """The second leaf of each pair is at least (sign 1) or at most (-1) the first."""
    values, width = table.values.ravel(), table.values.shape[1]
    pairs = pairs[:, None, :] * width + np.arange(width)[:, None]
    is_falling = np.broadcast_to(signs, width)[:, None] < 0
    pairs = np.where(is_falling, pairs[..., ::-1], pairs).reshape(-1, 2)
    can_move = np.diff(table.directions.indptr) > 0
    low, high = pairs[can_move[pairs[:, 0]]].T

    def enforce(found: HostArray) -> HostArray:
        leaves = values + found
        if (leaves[low] - leaves[high] <= 1e-14 * abs(values).max()).all():
            return found
        while (leaves[low] > leaves[high]).any():
            np.maximum.at(leaves, high, leaves[low])
        return np.asarray(leaves - values)

    rises = change[high] - change[low] + (values[high] - values[low])
    return Constraint.of(name, rises, 0.0, labels="least step", enforce=enforce)


def probabilities(table: LeafTable, change: Expression) -> Constraint:
    """The leaves of a forest that averages probabilities remain probabilities."""
    shares = change + table.values.ravel()
    # Three or more shares keep their sum, so none can pass 1.
    most = 1 / table.n_trees if table.values.shape[1] == 1 else np.inf
    return Constraint.of("leaves that hold probabilities", shares, 0.0, most, labels=None)
