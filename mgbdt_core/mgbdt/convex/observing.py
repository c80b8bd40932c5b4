"""Read a user's rows into the `Observations` that some regularizers ask for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mgbdt.convex.graphs import neighbour_graph, read_graph, standardised
from mgbdt.convex.matching import matched_view
from mgbdt.convex.promises import require_all_trees
from mgbdt.data.examples import check_weights, read_weights
from mgbdt.data.exposure import as_rates
from mgbdt.data.intervals import check_length, read_intervals, read_numbers
from mgbdt.data.tables.frames import as_frame
from mgbdt.data.tables.sources import read_table
from mgbdt.data.targets import encode_labels, read_labels
from mgbdt.errors import DataError, SpecError
from mgbdt.interfaces.convex import Groups, KernelView, LeafTable, LeafView, Link, Observations
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.leaves.kernel import LABELS_ADVICE
from mgbdt.types import HostArray


def observe(
    model: LeafView,
    X: Any,
    y: Any,
    plugins: Sequence[Regularizer[Any]],
    sample_weight: Any = None,
    *,
    groups: Any = None,
    offset: Any = None,
    graph: Any = None,
    approximate: bool = False,
    is_held_out: bool = False,
) -> Observations:
    """The model's leaves on these rows, or an error if a regularizer can't take them.

    Rows that are held out are only measured, so their labels needn't have made the leaves.
    """
    for name, given in (("groups", groups), ("graph", graph)):
        if given is not None and not any(plugin.supports(name) for plugin in plugins):
            raise SpecError(f"The regularizer {_names(plugins)} uses no {name}.")
    if not model.link.is_plain and (plain := [p for p in plugins if not p.supports("links")]):
        raise SpecError(
            f"The regularizer {_names(plain)} takes only a regressor that predicts the plain sum "
            "of its leaves, and no classifier or link function."
        )
    table = LeafTable(model, X, offset)
    if (n_scores := table.values.shape[1]) != 1 and model.link.classes is None:
        raise SpecError(f"This model has {n_scores} targets, and only one can be corrected.")
    if not (n_rows := len(table.leaves)):
        raise DataError("X has no rows.")
    for plugin in plugins:
        if plugin.supports("every_input"):
            require_all_trees(table, f"The regularizer {_names([plugin])}")
    target = _read_target(y, table, [p for p in plugins if not p.supports("no_target")])
    check_length(target, n_rows)
    # A booster's leaf penalty is relative to the weights, so they keep their own scale.
    shares = read_weights(sample_weight, n_rows)
    weights = np.ones(n_rows) if shares is None else check_weights(sample_weight, n_rows)
    if (exposure := model.exposure(X)) is not None:
        target, weights = as_rates(target, weights, exposure, None)

    view, labelled = KernelView(table, weights, None), []
    if model.link.is_plain and not is_held_out:
        labelled = [p for p in plugins if p.has_objective and not p.supports("leaves")]
    if labelled:
        labels = target if target.ndim == 1 else np.where(np.equal(*target.T), target[:, 0], np.nan)
        view = matched_view(table, labels, weights * ~np.isnan(labels), approximate)
        if (needy := [p for p in labelled if p.supports("labels")]) and not (
            view.has_labels and (approximate or view.reproduces(np.nan_to_num(labels)))
        ):
            raise SpecError(f"The regularizer {_names(needy)} needs Δy. {LABELS_ADVICE}")

    def edges(n_neighbours: int) -> Any:
        if graph is not None:
            return read_graph(graph, n_rows)
        return neighbour_graph(standardised(model.representation(X)), n_neighbours)

    known = None if groups is None else _read_groups(groups, n_rows)
    return Observations(view, target, weights / weights[weights > 0].mean(), edges, known)


def _names(plugins: Sequence[Regularizer[Any]]) -> str:
    return " or ".join(repr(plugin.spec.kind) for plugin in plugins)


def _read_target(y: Any, table: LeafTable, readers: Sequence[Regularizer[Any]]) -> HostArray:
    link, kinds = table.model.link, {plugin.supports("intervals") for plugin in readers}
    if y is None and not readers:
        return np.full(len(table.leaves), np.nan)
    if len(kinds) > 1:
        raise SpecError(
            f"Only some of {_names(readers)} take a y of intervals. Apply them in turn."
        )
    if link.classes is not None:
        one_hot = encode_labels(read_labels(y), link.classes).astype(np.float64)
        return one_hot[:, 1] if len(link.classes) == 2 else one_hot
    if True in kinds:
        return read_intervals(y)
    numbers = read_numbers(y, all(plugin.supports("unlabelled") for plugin in readers))
    _check_range(numbers, link)
    return numbers


def _check_range(y: HostArray, link: Link) -> None:
    if link.name == "logit" and ((y < 0) | (y > 1)).any():
        raise DataError("This model predicts a probability, so y must lie between 0 and 1.")
    if link.name == "log" and ((y <= 0) if link.power >= 2 else (y < 0)).any():
        raise DataError(f"This model has a log link, so y can't hold {np.nanmin(y):g}.")


def _read_groups(groups: Any, n_rows: int) -> Groups:
    """Several columns form a group for each combination. Missing values form a group too."""
    frame = as_frame(groups)
    cells = np.array(read_table(groups) if frame is None else frame.rows(), object)
    if cells.ndim not in (1, 2) or len(cells) != n_rows:
        raise DataError(f"groups has shape {cells.shape}, but X has {n_rows} rows.")
    rows = cells.reshape(n_rows, -1).tolist()
    names, codes = np.unique([", ".join(map(str, row)) for row in rows], return_inverse=True)
    return Groups(codes, names.tolist())
