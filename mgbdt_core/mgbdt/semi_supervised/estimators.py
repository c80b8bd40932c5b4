"""`SemiSupervisedRegressor` and `SemiSupervisedClassifier`."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveInt
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import column_or_1d

from mgbdt.convex.estimator import ConvexEstimator, ConvexSettings, restore_ensemble
from mgbdt.convex.features import Features
from mgbdt.data.intervals import read_numbers
from mgbdt.data.targets import Classes, Numbers
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators import MGBDTClassifier, MGBDTRegressor
from mgbdt.estimators.settings import root_key
from mgbdt.interfaces.convex.graphs import read_graph
from mgbdt.interfaces.convex.leaves import LeafView
from mgbdt.runtime import thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.semi_supervised.learner import Learner
from mgbdt.specs import SolverSpec
from mgbdt.types import HostArray, State

TOLERANCES = {"safe": 1e-2, "published": 1e-5}
"""For `solver="auto"`. The safe form starts near its optimum, and gains nothing from more."""


class SemiSupervisedSettings(ConvexSettings):
    form: Literal["safe", "published"]
    space: Literal["auto", "features", "representation"]
    neighbours: PositiveInt


class SemiSupervisedEstimator(ConvexEstimator):
    """`ensemble` is an unfitted tree regressor; the default is extra trees.

    `form="safe"` keeps the supervised model unless a graph beats it on held-out labels;
    `"published"` always solves the slides' problem. `space` is where a row's `neighbours` are
    found: among the features, in an MGBDT ensemble's representation, or whichever does better.
    """

    _target_type: Any

    def __init__(
        self,
        ensemble: Any = None,
        *,
        form: Literal["safe", "published"] = "safe",
        space: Literal["auto", "features", "representation"] = "auto",
        neighbours: int = 7,
        solver: str | SolverSpec | dict[str, Any] = "auto",
        cv: Any = 5,
        categorical: Sequence[str | int] | None = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.ensemble = ensemble
        self.form = form
        self.space = space
        self.neighbours = neighbours
        self.solver = solver
        self.cv = cv
        self.categorical = categorical
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check_params(self) -> SemiSupervisedSettings:
        """Raise `SpecError` for a wrong parameter, without needing data."""
        settings: SemiSupervisedSettings = SemiSupervisedSettings.given(self)
        return settings

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, graph: Any = None, groups: Any = None
    ) -> Self:
        """`graph` is a matrix of edge weights between X's rows, in place of nearest neighbours."""
        settings, key = self.check_params(), root_key(self.random_state)
        target, known = self._read_target(y)
        # Unbent, the features tell the supervised trees nothing about the unlabelled rows.
        features, inputs, weights = self._read_rows(X, target, sample_weight, bend=False)
        known, kept = known & (weights > 0), np.flatnonzero(weights)
        if not known.any():
            raise DataError("No row has both a label and a weight above zero.")
        target_schema = self._target_type.learn(
            target[known], weights[known], features.one_hot, None
        )
        labels = np.full((len(target), target_schema.width), np.nan)
        labels[known] = target_schema.encode(target[known])
        folds = self._folds(inputs, labels, groups, known, key)
        learner = Learner(
            inputs[kept],
            labels[kept],
            weights[kept],
            _as_regressor(settings.ensemble),
            settings.space if graph is None else read_graph(graph, len(target))[kept][:, kept],
            settings.neighbours,
            settings.solver
            or SolverSpec.parse({"kind": "native", "tolerance": TOLERANCES[settings.form]}),
            key,
        )
        folds = [(kept.searchsorted(train), kept.searchsorted(check)) for train, check in folds]
        with thread_budget(self.n_jobs), serial_blas:
            model, used = learner.safe(folds) if settings.form == "safe" else learner.published()
        return self._adopt(features, target_schema, model, used)

    def _read_target(self, y: Any) -> tuple[HostArray, HostArray]:
        """The target, and which rows have a label."""
        raise NotImplementedError

    def _scores(self, X: Any) -> HostArray:
        inputs = self._read(X)
        with thread_budget(self.n_jobs):
            return self._model.predict(inputs)

    def _adopt(self, features: Features, target_schema: Any, model: LeafView, used: bool) -> Self:
        self._adopt_features(features)
        self._target_schema, self._model, self.used_unlabelled_ = target_schema, model, used
        return self

    def _state(self) -> State:
        shared = super()._state()
        parts = {"coding": self._target_schema.state(), "ensemble": self._model.state()}
        return {**shared, **parts, "used": self.used_unlabelled_}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        features = Features.from_state(state["features"])
        target_schema = cls._target_type.from_state(state["coding"], features.one_hot)
        model = restore_ensemble(state["ensemble"], features.width, target_schema.width)
        return cls(**state["params"])._adopt(features, target_schema, model, bool(state["used"]))


class SemiSupervisedRegressor(RegressorMixin, SemiSupervisedEstimator):
    """Regression in which NaN marks an unlabelled row."""

    saved_as = "semi_supervised_regressor"
    _target_type = Numbers

    def predict(self, X: Any) -> HostArray:
        scores = self._scores(X)
        return np.asarray(self._target_schema.decode(scores))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the labelled rows."""
        target, known = self._read_target(y)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(target[known], self.predict(X)[known], sample_weight=weights))

    def _read_target(self, y: Any) -> tuple[HostArray, HostArray]:
        numbers = read_numbers(y, gaps=True)
        return numbers, ~np.isnan(numbers)


class SemiSupervisedClassifier(ClassifierMixin, SemiSupervisedEstimator):
    """Classification in which -1, None or NaN marks an unlabelled row."""

    saved_as = "semi_supervised_classifier"
    _target_type = Classes

    @property
    def classes_(self) -> HostArray:
        return np.asarray(self._target_schema.labels)

    def predict_proba(self, X: Any) -> HostArray:
        scores = self._scores(X).clip(1e-6, 1)
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> HostArray:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the labelled rows."""
        target, known = self._read_target(y)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average((self.predict(X) == target)[known], weights=weights))

    def _read_target(self, y: Any) -> tuple[HostArray, HostArray]:
        if y is None:
            raise DataError("This requires y to be passed, but the target y is None.")
        given = column_or_1d(y, warn=True)
        known = np.array([not _is_unlabelled(label) for label in given.tolist()], bool)
        if not known.any():
            raise DataError("Every value of y marks an unlabelled row, so there is no label.")
        labels = Classes.read(given[known], given)
        if not known.all() and labels.dtype.kind in "if" and set(labels.tolist()) == {1}:
            raise DataError(
                "y holds only -1 and 1, but -1 marks an unlabelled row. Code classes as 0 and 1."
            )
        target = np.full(len(given), labels[0], labels.dtype)
        target[known] = labels
        return target, known


def _is_unlabelled(label: Any) -> bool:
    """NumPy turns -1 into text among text labels, and pandas' gap equals nothing."""
    return label is None or str(label == label) != "True" or label in (-1, "-1")


def _as_regressor(ensemble: Any) -> Any:
    """Class probabilities are regressed, as only a plain sum of leaves can be corrected."""
    if not isinstance(ensemble, MGBDTClassifier):
        return ensemble
    params = ensemble.get_params(deep=False)
    if params.pop("class_weight") is not None or params["loss"] is not None:
        raise SpecError("The ensemble can't have a class_weight or a loss: pass sample_weight.")
    return MGBDTRegressor(**params)
