"""`SemiSupervisedRegressor` and `SemiSupervisedClassifier`."""

from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveInt
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import column_or_1d

from mgbdt.convex.graphs import read_graph
from mgbdt.data.examples import check_weights
from mgbdt.data.intervals import read_numbers
from mgbdt.data.labels import missing_labels
from mgbdt.data.notes import Score
from mgbdt.data.summary import Section
from mgbdt.data.table_scaler import TableScaler
from mgbdt.data.tables.sources import read_table
from mgbdt.data.targets import read_labels
from mgbdt.errors import DataError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.growing import EnsembleSettings, restore_ensemble
from mgbdt.estimators.scaled import ScaledEstimator
from mgbdt.estimators.settings import root_key
from mgbdt.leaves.view import LeafView
from mgbdt.registry import default
from mgbdt.runtime import thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import RegularizerSpec, SolverSpec
from mgbdt.types import HostArray, State


class SemiSupervisedSettings(EnsembleSettings):
    """The checked parameters of a semi-supervised estimator."""

    form: Literal["safe", "published"]
    space: Literal["auto", "features", "representation"]
    neighbours: PositiveInt


@estimator
class SemiSupervisedEstimator(ScaledEstimator):
    """An estimator that spreads labels along a graph of similar rows.

    Attributes
    ----------
    used_unlabelled_ : bool
        Whether labels were spread to the unlabelled rows along a graph.
    """

    ensemble: Any = None
    """An unfitted tree regressor, or an MGBDT estimator. The default is scikit-learn's extra
    trees, or boosted trees if a `backend` is named."""
    _: KW_ONLY
    form: Literal["safe", "published"] = "safe"
    """`"safe"` keeps the supervised model unless a graph beats it on held-out labels.
    `"published"` always solves the problem of Cornélusse, Geurts and Wehenkel (2009)."""
    space: Literal["auto", "features", "representation"] = "auto"
    """Where neighbours are found: among the `"features"`, or in an MGBDT ensemble's
    `"representation"`. `"auto"` takes what does best on held-out labels."""
    neighbours: int = 7
    """The number of nearest rows that each row is joined to."""
    solver: str | SolverSpec | dict[str, Any] = "auto"
    """What solves the correction: one of `mgbdt.available()["solvers"]`, or a dict."""

    _settings_type = SemiSupervisedSettings
    _uses_unlabelled = True

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, graph: Any = None, groups: Any = None
    ) -> Self:
        """Learn from labelled and unlabelled rows.

        Parameters
        ----------
        X : array or data frame
        y : array of shape (rows,)
        sample_weight : array of shape (rows,), optional
        graph : dense or sparse matrix of shape (rows, rows), optional
            Edge weights between the rows, in place of nearest neighbours.
        groups : array of shape (rows,), optional
            Each group stays within one validation fold.
        """
        settings, key = self.check_params(), root_key(self.random_state)
        target, known = self._read_target(y)
        rows = self._read_rows(X, target, known, sample_weight, groups, key)
        edges = None if graph is None else read_graph(graph, len(target))[rows.kept][:, rows.kept]
        target, known = target[rows.kept], known[rows.kept]
        task = self._task_for()
        task.learn(target[known], rows.weights[known])
        labels = np.full((len(target), task.width), np.nan)
        labels[known] = task.encode(target[known])
        spec = RegularizerSpec.parse(default("unlabelled rows"))
        learner = spec.implementation.learner(
            spec, settings, rows.inputs, labels, rows.weights, edges, key
        )
        with thread_budget(self.n_jobs), serial_blas:
            model, used, scores = learner.fit(rows.folds)
        scaler = rows.scaler_noting(scores=tuple(_named(each, task) for each in scores))
        if rows.folds and not scores:
            is_safe = settings.form == "safe"
            why = "every row has a label" if is_safe else "the published form runs no trials"
            scaler = rows.scaler_noting(folds=f"No row was held out, as {why}.")
        return self._adopt(scaler, task, model, used)

    def _summary_sections(self) -> list[Section]:
        used = "Labels were" if self.used_unlabelled_ else "No label was"
        line = f"{used} spread to unlabelled rows along a graph."
        return [*super()._summary_sections(), ("Unlabelled rows", [line])]

    def _read_target(self, y: Any) -> tuple[HostArray, HostArray]:
        """The target, with some label in place of each missing one, and which rows have one."""
        raise NotImplementedError

    def _scores(self, X: Any) -> HostArray:
        inputs = self._read(X)
        with thread_budget(self.n_jobs):
            return self._model.predict(inputs)

    def _adopt(self, scaler: TableScaler, task: Any, model: LeafView, used: bool) -> Self:
        self._adopt_scaler(scaler)
        self._task, self._model, self.used_unlabelled_ = task, model, used
        return self

    def _state(self) -> State:
        shared = super()._state()
        parts = {"coding": self._task.state(), "ensemble": self._model.state()}
        return {**shared, **parts, "used": self.used_unlabelled_}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        scaler = TableScaler.from_state(state["features"])
        task = cls._task_for()
        task.restore(state["coding"])
        model = restore_ensemble(state["ensemble"], scaler.width, task.width)
        return cls(**state["params"])._adopt(scaler, task, model, bool(state["used"]))


@estimator
class SemiSupervisedRegressor(RegressorMixin, SemiSupervisedEstimator):
    """Regression in which NaN marks an unlabelled row.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_swiss_roll
    >>> from mgbdt import SemiSupervisedRegressor
    >>> X, angle = make_swiss_roll(1000, random_state=0)
    >>> y = np.where(np.arange(1000) < 60, angle, np.nan)
    >>> model = SemiSupervisedRegressor(random_state=0).fit(X, y)
    >>> model.score(X, angle) > 0.95
    True
    """

    saved_as = "semi_supervised_regressor"

    def predict(self, X: Any) -> HostArray:
        """Predictions in the target's units."""
        scores = self._scores(X)
        return np.asarray(self._task.decode(scores))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the labelled rows."""
        target, known = self._read_target(y)
        weights = None if sample_weight is None else check_weights(sample_weight, len(known))[known]
        return float(r2_score(target[known], self.predict(X)[known], sample_weight=weights))

    def _read_target(self, y: Any) -> tuple[HostArray, HostArray]:
        numbers = read_numbers(y, gaps=True)
        return np.nan_to_num(numbers), ~np.isnan(numbers)


@estimator
class SemiSupervisedClassifier(ClassifierMixin, SemiSupervisedEstimator):
    """Classification in which -1, None, NaN or a word such as NA marks an unlabelled row.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from mgbdt import SemiSupervisedClassifier
    >>> X, moon = make_moons(400, noise=0.05, random_state=0)
    >>> y = [*moon[:20], *[-1] * 380]
    >>> model = SemiSupervisedClassifier(random_state=0).fit(X, y)
    >>> model.score(X, moon) > 0.9
    True
    """

    saved_as = "semi_supervised_classifier"
    _task_role = "tasks of a classifier"

    @property
    def classes_(self) -> HostArray:
        return np.asarray(self._task.labels)

    def predict_proba(self, X: Any) -> HostArray:
        """Probabilities, with a column for each of `classes_`."""
        scores = self._scores(X).clip(1e-6, 1)
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> HostArray:
        """The likeliest label of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the labelled rows."""
        target, known = self._read_target(y)
        weights = None if sample_weight is None else check_weights(sample_weight, len(known))[known]
        return float(np.average((self.predict(X) == target)[known], weights=weights))

    def _read_target(self, y: Any) -> tuple[HostArray, HostArray]:
        if y is None:
            raise DataError("This requires y to be passed, but the target y is None.")
        given = column_or_1d(np.ma.getdata(y) if np.ma.isMA(y) else read_table(y), warn=True)
        known = np.array([not _is_unlabelled(label) for label in given.tolist()], bool)
        known &= ~np.ravel(np.ma.getmask(y))
        words = missing_labels({label for label in given[known].tolist() if isinstance(label, str)})
        known[known] = [label not in words for label in given[known].tolist()]
        if not known.any():
            raise DataError("Every value of y marks an unlabelled row, so there is no label.")
        labels = read_labels(given[known])
        if not known.all() and labels.dtype.kind in "if" and set(labels.tolist()) == {1}:
            raise DataError(
                "y holds only -1 and 1, but -1 marks an unlabelled row. Code classes as 0 and 1."
            )
        target = np.full(len(given), labels[0], labels.dtype)
        target[known] = labels
        return target, known


def _named(squared: Score, target: Any) -> Score:
    """The held-out squared error as a Brier score, or as an RMSE in the target's units."""
    if target.labels is not None:
        return squared.model_copy(update={"name": "Brier score"})
    value, constant = target.scaling.unit[0] * np.sqrt([max(squared.value, 0), squared.constant])
    return Score(name="RMSE", value=value, constant=constant, n_rows=squared.n_rows)


def _is_unlabelled(label: Any) -> bool:
    """NumPy turns -1 into text among text labels, and pandas' NA equals nothing."""
    return label is None or str(label == label) != "True" or label in (-1, "-1")
