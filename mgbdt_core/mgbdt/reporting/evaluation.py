"""`Evaluation`: how any classifier or regressor does on some rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_curve

from mgbdt.data.examples import read_weights
from mgbdt.data.exposure import as_rates
from mgbdt.data.links import Link
from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.data.targets import read_flags, read_labels, read_number_columns
from mgbdt.errors import DataError, SpecError
from mgbdt.reporting.grouping import Grouping, Groups, are_large, by_rank, compare
from mgbdt.reporting.probe import Probe, effects, importances
from mgbdt.reporting.scores import class_flags, class_scores, label_scores, number_scores
from mgbdt.types import HostArray

MOST_COLUMNS, MOST_OUTPUTS, MOST_CHARTS = 9, 5, 18
COVERAGES = np.array([0.5, 0.8, 0.95])


class Output(NamedTuple):
    """One target, class or label: by rank of its prediction, and along the important columns."""

    ranked: Groups
    columns: dict[str, Groups]


@dataclass(frozen=True)
class Evaluation:
    """The figures of a report.

    Attributes
    ----------
    n_rows : int
        Those with a weight and an exposure above 0.
    scores : dict of str to tuple
        The model's score, and that of predicting these rows' own mean.
    importances : dict of str to float
        Each column's share of the variation in the predictions on these rows, the largest first.
        A column that moved no prediction is left out.
    outputs : dict of str to Output
        Calibration, lift, and actual against expected.
    coverages : list of tuple
        For each target and nominal coverage: those two, the shares of rows inside, below and
        above the interval, and its mean width.
    """

    n_rows: int
    are_chances: bool
    scores: dict[str, tuple[float, float]]
    importances: dict[str, float]
    outputs: dict[str, Output]
    coverages: list[tuple[str, float, float, float, float, float]]
    remarks: list[str]


def evaluate(probe: Probe, y: Any, sample_weight: Any) -> Evaluation:
    """Measure a model on the rows of its probe."""
    _require_rows(len(probe.matrix))
    (truth, names), remarks = _read_truth(probe, y), list(probe.remarks)
    predicted = probe.predictions.reshape(len(truth), -1).astype(np.float64)
    weights = read_weights(sample_weight, len(truth))
    weights = np.ones(len(truth)) if weights is None else weights.astype(np.float64)
    if probe.offset is not None and probe.variance_power is not None:
        probe = replace(probe, exposure=np.exp(probe.offset), offset=0 * probe.offset)
    exposure = np.ones(len(truth)) if probe.exposure is None else probe.exposure
    rates, masses = as_rates(truth, weights, exposure, None)
    _require_rows(len(rows := np.flatnonzero(masses)))
    remarks += ["The constant is these rows' own mean."]
    if probe.classes is not None and not probe.has_label_sets:
        count = np.sum(~truth[rows].any(axis=1))
        remarks += [f"Rows with a label that the model lacks count as wrong: {count:,}."] * bool(
            count
        )
    remarks += ["The rows are weighted by sample_weight."] * (sample_weight is not None)
    if probe.exposure is not None:
        remarks += ["Scores are of the totals. Groups show rates, weighted by exposure."]

    known = 0 if probe.offset is None or probe.classes is not None else probe.offset[:, None]
    constant = (np.average(rates - known, 0, masses) + known) * exposure[:, None]
    ours, flat = (
        _scores(probe, truth[rows], each[rows], weights[rows], names)
        for each in (predicted, constant)
    )
    if not np.isfinite(ours.get("Mean deviance", 0)):
        del ours["Mean deviance"]
        remarks += ["No deviance is shown, as y holds values for which it isn't defined."]
    try:
        coverages = _coverages(probe, truth, weights * (masses > 0), names)
    except SpecError as refusal:
        coverages, remarks = [], [*remarks, f"No intervals are shown. {refusal}"]

    rates, masses, expected = rates[rows], masses[rows], predicted[rows] / exposure[rows, None]
    offset = None if probe.offset is None else probe.offset[rows]
    subjects = None if probe.subjects is None else probe.subjects[rows]
    probe, shown = replace(probe, matrix=probe.matrix[rows], offset=offset), _shown(probe, rates)
    if len(shown) < len(names) and (len(names) > 2 or probe.classes is None):
        remarks += [f"The charts are of {len(shown)} of the model's {len(names):,} outputs."]
    ranks = np.argsort(expected[:, shown[0]], kind="stable")
    shares, are_chances = importances(probe, ranks, masses), probe.classes is not None
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]

    def means(grouping: Grouping, at: int, own: HostArray | None = None) -> Groups:
        variances = _variances(probe, rates[:, at], expected[:, at], exposure[rows], weights[rows])
        return compare(grouping, rates[:, at], expected[:, at], masses, variances, subjects, own)

    outputs = {names[at]: Output(means(by_rank(expected[:, at], subjects), at), {}) for at in shown}
    uncharted = []
    for column in order[: min(MOST_COLUMNS, MOST_CHARTS // len(shown))]:
        grouping = probe.group(column, rows)
        if grouping is not None and are_large(grouping.codes, subjects).sum() > 1:
            found = effects(probe, column, grouping, ranks, masses)
            for at in shown:
                outputs[names[at]].columns[probe.names[column]] = means(grouping, at, found[:, at])
        else:
            uncharted.append(repr(probe.names[column]))
    if uncharted:
        remarks += [f"No chart is shown for {', '.join(uncharted)}, for want of groups to name."]
    scores = {name: (float(value), float(flat[name])) for name, value in ours.items()}
    important = {probe.names[at]: float(shares[at]) for at in order}
    return Evaluation(len(rows), are_chances, scores, important, outputs, coverages, remarks)


def _require_rows(count: int) -> None:
    if count < FEWEST_ROWS:
        raise DataError(f"A report needs at least {FEWEST_ROWS} rows, so that it shows no one row.")


def _read_truth(probe: Probe, y: Any) -> tuple[HostArray, list[str]]:
    """A matrix like the predictions, and a name for each of its columns."""
    if probe.classes is not None and not probe.has_label_sets:
        truth = class_flags(read_labels(y), probe.classes)
        names = [f"class {label!r}" for label in probe.classes.tolist()]
    else:
        truth = read_flags(y) if probe.has_label_sets else read_number_columns(y)
        truth = truth.reshape(len(truth), -1)
        given = getattr(y, "column_names", getattr(y, "columns", [getattr(y, "name", None)]))
        names = [repr(name) for name in given if isinstance(name, str) and name]
        if len(set(names)) != (width := truth.shape[1]):
            names = [f"target {at}" for at in range(width)] if width > 1 else ["the target"]
    if len(truth) != len(probe.matrix):
        raise DataError(f"y has {len(truth):,} rows, but X has {len(probe.matrix):,}.")
    if (count := probe.predictions[0].size) != len(names):
        raise DataError(f"y has {len(names)} columns, but the model has {count} targets.")
    return truth.astype(np.float64), names


def _shown(probe: Probe, rates: HostArray) -> list[int]:
    """The outputs to chart: the first few targets, or the commonest classes.

    Of two classes it is the second, unless they are words: then the rarer one is the event.
    """
    if probe.classes is None:
        return list(range(min(rates.shape[1], MOST_OUTPUTS)))
    if len(probe.classes) == 2 and not probe.has_label_sets:
        return [int(probe.classes.dtype.kind not in "OU" or rates[:, 1].mean() <= 0.5)]
    return sorted(np.argsort(-rates.sum(axis=0), kind="stable")[:MOST_OUTPUTS].tolist())


def _variances(
    probe: Probe, rates: HostArray, expected: HostArray, exposure: HostArray, weights: HostArray
) -> HostArray | None:
    """Each row's, if the model implies one. A group without events has no spread of its own."""
    if probe.classes is not None:
        return np.asarray(expected * (1 - expected))
    if (power := probe.variance_power) is None:
        return None
    shape = np.maximum(expected, 1e-100) ** power * exposure ** (power - 2)
    # A mean's variance takes each row's by its squared weight, which may itself be an exposure.
    dispersion = np.average(np.square(rates - expected) / shape, weights=exposure * weights**2)
    return np.asarray(shape * dispersion)


def _scores(
    probe: Probe, y: HostArray, predicted: HostArray, weights: HostArray, names: list[str]
) -> dict[str, float]:
    if probe.classes is not None:
        found = (label_scores if probe.has_label_sets else class_scores)(y, predicted, weights)
        scores = {"Log loss": found["log_loss"], "Accuracy": found["accuracy"]}
        if "roc_auc" in found:
            false, true, _ = roc_curve(y[:, 1], predicted[:, 1], sample_weight=weights)
            scores["Brier score"] = np.average((y - predicted)[:, 1] ** 2, weights=weights)
            scores |= {"AUC": found["roc_auc"], "Gini": 2 * found["roc_auc"] - 1}
            scores["Kolmogorov–Smirnov"] = abs(true - false).max()
        return scores
    scores, by_target = {}, number_scores(y, predicted, weights)
    if probe.variance_power is not None:
        with np.errstate(all="ignore"):  # A target outside the loss's range gives NaN or infinity.
            losses = Link("log", probe.variance_power).loss(np.log(predicted), y)
        scores["Mean deviance"] = np.average(losses, weights=weights)
    for at, name in enumerate(names):
        for key, title in {"rmse": "RMSE", "mae": "MAE", "r2": "R²"}.items():
            scores[title + f" of {name}" * (len(names) > 1)] = by_target[key][at]
    return scores


def _coverages(probe: Probe, y: HostArray, weights: HostArray, names: list[str]) -> list[Any]:
    if probe.quantiles is None:
        return []
    bounds = probe.quantiles(0.5 + np.append(-COVERAGES, COVERAGES) / 2).reshape(*y.shape, -1)
    lower, upper = np.split(bounds, 2, axis=2)
    below, above, widths = (
        np.average(each, 0, weights)
        for each in (y[:, :, None] < lower, y[:, :, None] > upper, upper - lower)
    )
    figures = np.stack([0 * below + COVERAGES, 1 - below - above, below, above, widths], axis=2)
    return [(name, *row) for name, own in zip(names, figures.tolist(), strict=True) for row in own]
