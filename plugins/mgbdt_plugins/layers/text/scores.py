"""The linear model of a text column, and its training rows' out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mgbdt.interfaces import Cells, CrossFitting, TrainingColumns
from mgbdt.types import HostArray, State
from mgbdt_plugins.layers.evidence import MAX_OUTPUTS, Signal
from mgbdt_plugins.layers.text.words import learn_terms, term_counter, weigh

if TYPE_CHECKING:
    from mgbdt_plugins.layers.text.layer import TextSpec

_FEWEST_ROWS = 16
_PENALTIES = (3.0, 20.0)
_COMMON_SHARE = 0.05
"""A text in more of the rows than this is a stock phrase, and not a sign of copied rows."""


@dataclass(frozen=True, eq=False)
class TextScorer:
    """A linear map from one column's TF-IDF vectors to a few scores."""

    source: int
    name: str
    terms: tuple[str, ...]
    """As `split_terms` gives them, or as digests if under five different texts had them."""
    idf: HostArray
    weights: HostArray
    """Of shape (terms, scores)."""
    is_format_2: bool = False

    @property
    def width(self) -> int:
        return int(self.weights.shape[1])

    def scores(self, cells: Cells) -> HostArray:
        """Shape (rows, scores), with NaN for a missing text."""
        counts = self._counter.transform(map(str, cells.values.tolist()))
        found = np.vstack([weigh(counts, self.idf) @ self.weights, np.full(self.width, np.nan)])
        return np.asarray(found[cells.indices], np.float32)

    def state(self) -> State:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = replace(cls(**state), terms=tuple(state["terms"]))
        arrays, size = (model.idf, model.weights), len(set(model.terms))
        if not (
            all(isinstance(each, str) for each in (model.name, *model.terms))
            and all(isinstance(each, np.ndarray) and each.dtype == np.float32 for each in arrays)
            and model.idf.shape == model.weights.shape[:-1] == (len(model.terms),) == (size,)
            and size > 0 < model.width <= MAX_OUTPUTS
            and all(np.isfinite(each).all() for each in arrays)
        ):
            raise ValueError("a text column's terms don't match their weights")
        return model

    @cached_property
    def _counter(self) -> Any:
        return term_counter(self.terms, self.is_format_2)


def fit_scorer(
    spec: "TextSpec",
    table: TrainingColumns,
    source: int,
    signal: Signal,
    groups: HostArray,
    outer_folds: Sequence[tuple[HostArray, HostArray]],
) -> tuple[TextScorer, HostArray] | None:
    """The model, and each row's scores from other rows only. None if the text predicts nothing.

    Rows that one of `outer_folds` validates on are scored from that fold's training rows.
    """
    cells = table.cells(source)
    rows = np.flatnonzero((cells.indices >= 0) & (signal.weights > 0))
    if len(rows) < _FEWEST_ROWS:
        return None
    used, numbers = np.unique(cells.indices[rows], return_inverse=True)
    try:
        texts = list(map(str, cells.values[used].tolist()))
        terms, idf, vectors = learn_terms(texts, spec.max_terms)
    except ValueError:  # No two texts share a term.
        return None
    vectors, own = vectors[numbers], signal.take(rows)
    units = _units(numbers, np.unique(groups[rows], return_inverse=True)[1])
    folds = CrossFitting(units, np.random.default_rng(0)).splits(spec.folds)
    if len(folds) < 2:
        return None

    def fit(train: HostArray, penalty: float) -> HostArray:
        return _ridge(vectors[train], own.values[train], own.weights[train], penalty)

    def agreement(penalty: float) -> float:
        train, valid = folds[0]
        return own.take(valid).agreement(vectors[valid] @ fit(train, penalty), units[valid])

    penalty = max(_PENALTIES, key=agreement)
    scores, weights = np.zeros(own.values.shape), np.zeros((len(terms), own.values.shape[1]))
    for train, valid in folds:
        fitted = fit(train, penalty)
        scores[valid] = vectors[valid] @ fitted
        weights += fitted / len(folds)
    if own.agreement(scores, units) < spec.threshold:
        return None
    for outer in outer_folds:
        train, valid = (np.flatnonzero(np.isin(rows, side)) for side in outer)
        scores[valid] = vectors[valid] @ fit(train, penalty) if len(train) else 0
    model = TextScorer(source, table.columns[source].name, terms, idf, weights.astype(np.float32))
    by_row = np.full((len(groups), model.width), np.nan, np.float32)
    by_row[rows] = scores
    if len(unweighted := np.flatnonzero(signal.weights == 0)):
        by_row[unweighted] = model.scores(cells)[unweighted]
    return model, by_row


def _units(texts: HostArray, groups: HostArray) -> HostArray:
    """Number the rows that must share a fold: a group, or else the rows with equal texts."""
    is_common = np.bincount(texts)[texts] > max(_COMMON_SHARE * len(texts), _FEWEST_ROWS)
    units = np.where((np.bincount(groups)[groups] > 1) | is_common, -1 - groups, texts)
    return np.unique(units, return_inverse=True)[1]


def _ridge(vectors: Any, targets: HostArray, weights: HostArray, penalty: float) -> HostArray:
    """Ridge regression that shrinks a term less, the further its texts' mean target is from 0.

    Wang and Manning (2012) scale terms by naive Bayes' ratios to the same end.
    """
    from sklearn.linear_model import Ridge

    holds = (vectors > 0).T.astype(np.float64)
    means = holds @ (targets * weights[:, None]) / (holds @ weights + 5)[:, None]
    scales = np.linalg.norm(means, axis=1) ** 0.5
    scaled = vectors.multiply(scales).tocsr()
    size = np.sqrt(np.sum(scaled.data**2) / scaled.shape[0]) or 1.0
    ridge = Ridge(penalty * size**2, fit_intercept=False, solver="sparse_cg", tol=1e-3)
    coefficients = ridge.fit(scaled, targets, weights).coef_.reshape(targets.shape[1], -1)
    return np.asarray((coefficients * scales).T)
