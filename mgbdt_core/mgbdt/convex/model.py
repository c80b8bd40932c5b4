"""`RegularizedModel`: a fitted model with corrected leaves, as a scikit-learn estimator."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mgbdt.convex.correcting import Correction
from mgbdt.convex.explaining import explain_forest
from mgbdt.convex.observing import observe
from mgbdt.convex.report import Report
from mgbdt.convex.solving import Solution, parse_solver
from mgbdt.convex.summarising import (
    constraint_section,
    model_sections,
    probe_forest,
    report_section,
)
from mgbdt.convex.unknowns import Unknowns
from mgbdt.convex.views import leaf_view, restore_view
from mgbdt.convex.writing import write_back
from mgbdt.data.background import make_background
from mgbdt.data.tables.sources import read_table
from mgbdt.errors import SpecError
from mgbdt.importing import ImportedForest
from mgbdt.interfaces.convex import ForestLeaves, HasLeaves, LeafView, Observations
from mgbdt.registry import default
from mgbdt.reporting.probe import Probe
from mgbdt.reporting.summary import Summary, evaluate_given
from mgbdt.runtime import Key, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.shapley.explanation import Explanation
from mgbdt.shapley.reasons import find_reasons
from mgbdt.shapley.sampling import DEFAULT_TOLERANCE
from mgbdt.specs import RegularizerSpec
from mgbdt.storage import Saveable
from mgbdt.types import HostArray, State


@dataclass(eq=False, repr=False)
class RegularizedModel(BaseEstimator, Saveable, HasLeaves):
    """A fitted model with a correction in its leaves: what `regularize` returns.

    It is a regressor or a classifier, as `model` is, and predicts without `model`'s library. `fit`
    corrects `model` afresh on other rows, and `clone` keeps `model` fitted, so a regularizer's
    settings can be cross-validated. If it was corrected with `groups`, `offset` or `graph`, so must
    its clones be.

    Parameters
    ----------
    model, regularizer, solver, constraints, approximate, n_jobs
        As for `regularize`. A model file keeps none of them.

    Attributes
    ----------
    model_ : Forest, MGBDTRegressor or MGBDTClassifier
        The corrected model. A forest gives raw scores, before any link or clipping.
    report_ : Report
        Each constraint and the loss, before and after, on the rows that were given. A model file
        leaves out groups of fewer than five rows.
    solution_ : Solution
        `objective`, `status`, `solver`, `delta_y` and `delta_z`. A model file keeps no `delta_y`.
    suspects_ : ndarray
        After `"label_noise"`: the positions of the rows that it changed, the worst first.
    has_offset_ : bool
        Whether it was corrected with an offset, which `predict` then needs too.
    classes_ : ndarray
        A classifier's labels.
    n_features_in_ : int
    feature_names_in_ : ndarray
        If the model was fitted on named columns.
    """

    model: Any = None
    regularizer: Any = None
    solver: Any = "auto"
    _: KW_ONLY
    constraints: Callable[[Unknowns], Any] | None = None
    approximate: bool = False
    n_jobs: int | None = -1

    saved_as = "regularized"
    _given = frozenset[str]()
    """Which of `groups`, `offset` and `graph` it was fitted with. Its clones need them too."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        offset: Any = None,
        graph: Any = None,
    ) -> Self:
        """Correct `model` on these rows. The arguments are those of `regularize`."""
        correction, wanted = self._correction(), parse_solver(self.solver)
        given = {"groups": groups, "offset": offset, "graph": graph}
        self._require_as_before(correction, given)
        with thread_budget(self.n_jobs), serial_blas:
            before, data = self._observe(correction, X, y, sample_weight, **given)
            after, solution = correction.solve(data, wanted)
            assert after.estimate is not None
            monotone = {
                at: own for each in correction.measured(after) for at, own in each.monotone.items()
            }
            monotone = {**after.table.model.monotone, **monotone}
            view = after.table.folded(after.estimate)
            view = view.promising(view.link.lower, view.link.upper, monotone)
            report, self._saved_report = Report.with_anonymous(correction, before, after)
            self._background = _background(view, X, data.weights)
        self._view, self._change, self.has_offset_ = view, after.estimate, offset is not None
        self._given |= {name for name, value in given.items() if value is not None}
        self.solution_, self.report_ = solution, report
        return self

    def predict(self, X: Any, n_jobs: int | None = None, *, offset: Any = None) -> HostArray:
        """Each row's number, or its likeliest label.

        `offset` is as in `regularize`. It is needed if the correction had one.
        """
        predictions, link = self._predictions(X, offset, n_jobs), self._view.link
        if link.classes is None:
            return predictions[:, 0]
        is_binary = predictions.shape[1] == 1
        places = (
            1 * (predictions[:, 0] > link.threshold) if is_binary else predictions.argmax(axis=1)
        )
        return np.asarray(link.classes[places])

    @available_if(lambda self: self._is_classifier())  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any, *, offset: Any = None) -> HostArray:
        """Probabilities, with a column for each of `classes_`."""
        chances = self._predictions(X, offset, None).clip(0, 1)
        return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """R², or a classifier's accuracy."""
        metric = accuracy_score if self._is_classifier() else r2_score
        predicted = self.predict(X, offset=offset)
        return float(metric(read_table(y), predicted, sample_weight=read_table(sample_weight)))

    def explain(
        self,
        X: Any,
        *,
        background: Any = None,
        raw: bool = False,
        tolerance: float = DEFAULT_TOLERANCE,
    ) -> Any:
        """Explain each row's corrected output by its columns' contributions, as SHAP values.

        The arguments and the result are those of `MGBDTRegressor.explain`. For another library's
        model, the default background is made up from the rows that it was corrected on, and a
        forest that averages probabilities is explained in probabilities. An offset is taken as 0.
        """
        if not isinstance(view := self.leaf_view(), ForestLeaves):
            return view.estimator.explain(X, background=background, raw=raw, tolerance=tolerance)
        return self._explain_forest(view, X, background, raw, tolerance).for_shap()

    def reason_codes(
        self, X: Any, adverse: Any, *, top: int = 4, background: Any = None
    ) -> HostArray:
        """Name the columns that push each row furthest towards an adverse outcome.

        The arguments and the result are those of `MGBDTClassifier.reason_codes`.
        """
        if not isinstance(view := self.leaf_view(), ForestLeaves):
            reasons = view.estimator.reason_codes(X, adverse, top=top, background=background)
            return np.asarray(reasons)
        explain = partial(self._explain_forest, view, X, background, False, DEFAULT_TOLERANCE)
        return find_reasons(explain, view.link.classes, adverse, top, view.link.name == "softmax")

    def report(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        offset: Any = None,
    ) -> Report:
        """Each constraint and the loss, before and after the correction, on held-out rows."""
        correction, given = self._correction(), {"groups": groups, "offset": self._checked(offset)}
        with thread_budget(self.n_jobs):
            before, data = self._observe(correction, X, y, sample_weight, is_held_out=True, **given)
            if data.table.values.size != self._change.size:
                raise SpecError("The model has been fitted again since it was corrected.")
            return Report.of(correction, before, replace(data, estimate=self._change))

    def summary(
        self, X: Any = None, y: Any = None, sample_weight: Any = None, offset: Any = None
    ) -> Summary:
        """What the model reads, and what the correction changed. Print it, or call its `to_html`.

        For an mgbdt model it starts with that model's own summary, whose scores are from before the
        correction. Test rows add the corrected model's evaluation, as in `MGBDTRegressor.summary`.
        Groups of fewer than five rows are left out.
        """
        view = self.leaf_view()
        with thread_budget(self.n_jobs), serial_blas:
            found = evaluate_given(self._probe, *map(read_table, (X, y, sample_weight, offset)))
        sections = [*model_sections(view), constraint_section(view)]
        sections.append(report_section(self._saved_report))
        return Summary.of(type(self).__name__, sections, found)

    def to_library(self, model: Any = None) -> Any:
        """A copy of the original model, of its own class, with the corrected leaves.

        Parameters
        ----------
        model : optional
            The original, which is needed only after `mgbdt.load`.
        """
        view = self.leaf_view()
        if not isinstance(view, ForestLeaves):
            return deepcopy(view.estimator)
        model = self.model if model is None else model
        while isinstance(model, RegularizedModel):
            model = model.model
        return write_back(view, model, self.has_offset_)

    def leaf_view(self) -> LeafView:
        check_is_fitted(self)
        return self._view

    @property
    def model_(self) -> Any:
        if isinstance(view := self.leaf_view(), ForestLeaves):
            return ImportedForest(view.forest, view.reader)
        return view.estimator

    @property
    def suspects_(self) -> HostArray:
        if "suspects" not in self.solution_.findings:
            raise AttributeError("This model's regularizer doesn't look for wrong labels.")
        return self.solution_.findings["suspects"]

    @property
    def classes_(self) -> HostArray:
        if (classes := self.leaf_view().link.classes) is None:
            raise AttributeError("A regressor has no classes_.")
        return classes

    @property
    def n_features_in_(self) -> int:
        return len(self.leaf_view().columns)

    @property
    def feature_names_in_(self) -> HostArray:
        if not isinstance((names := self.leaf_view().columns)[0], str):
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return "_view" in vars(self)

    def __sklearn_clone__(self) -> Self:
        twin: Self = BaseEstimator.__sklearn_clone__(copy(self).set_params(model=None))
        twin.model, twin._given = self.model, self._given
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        if self._is_classifier():
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Its own parameters. Those of `model` are left out, since that is already fitted."""
        return dict(super().get_params(deep=False))

    def _explain_forest(
        self,
        view: ForestLeaves,
        X: Any,
        background: Any,
        raw: bool,
        tolerance: float,
        of_class: int | None = None,
    ) -> Explanation:
        rows = self._background if background is None else view.reader.read(background)
        with thread_budget(self.n_jobs), serial_blas:
            return explain_forest(view, X, rows, self.has_offset_, raw, tolerance, of_class)

    def _probe(self, X: Any, offset: Any) -> Probe:
        if not isinstance(view := self.leaf_view(), ForestLeaves):
            own: Probe = view.estimator._probe(X, self._checked(offset))
            return replace(own, quantiles=None)  # Its intervals are from before the correction.
        predict = self.predict_proba if self._is_classifier() else self.predict
        return probe_forest(view, X, offset, predict(X, offset=offset))

    def _is_classifier(self) -> bool:
        if self.__sklearn_is_fitted__():
            return self._view.link.classes is not None
        if isinstance(self.model, BaseEstimator):
            return bool(is_classifier(self.model))
        return self.model is not None and leaf_view(self.model).link.classes is not None

    def _correction(self) -> Correction:
        if self.model is None:
            raise SpecError("This needs the original model, which a model file doesn't keep.")
        given = default("regularizer") if self.regularizer is None else self.regularizer
        specs = map(RegularizerSpec.parse, given if isinstance(given, list | tuple) else [given])
        return Correction([spec.build() for spec in specs], self.constraints)

    def _require_as_before(self, correction: Correction, given: dict[str, Any]) -> None:
        """Refuse to refit without an argument that the first correction had.

        A search gives `groups` to its splitter alone, so a clone would silently ignore them.
        """
        for name in sorted(self._given):
            is_used = name == "offset" or any(each.supports(name) for each in correction.plugins)
            if is_used and given[name] is None:
                raise SpecError(
                    f"This model was corrected with {name}=, so fit needs {name}= too. In a "
                    "search, call sklearn.set_config(enable_metadata_routing=True) and this "
                    f"model's set_fit_request({name}=True). To do without, call regularize again."
                )

    def _observe(
        self, correction: Correction, X: Any, y: Any, sample_weight: Any, **given: Any
    ) -> tuple[Observations, Observations]:
        """The rows under the model as it is, and under the new limits of its predictions."""
        if isinstance(self.model, RegularizedModel):
            self.model._checked(given["offset"])
        view, plugins = leaf_view(self.model, self.approximate), correction.plugins
        limits = [(view.link.lower, view.link.upper), *(plugin.limits() for plugin in plugins)]
        lower, upper = max(each[0] for each in limits), min(each[1] for each in limits)
        if lower >= upper:
            raise SpecError(
                f"These bounds conflict, where the first are the model's own: {limits}."
            )
        limited = view.promising(lower, upper, view.monotone)
        limited.check_offset(given["offset"])
        before = observe(view, X, y, plugins, sample_weight, approximate=self.approximate, **given)
        if limited.link.clips and before.table.values.shape[1] > 1:
            raise SpecError("No bounds can limit the probabilities of more than two classes.")
        table = copy(before.table)
        table.model = limited
        return before, replace(before, view=replace(before.view, table=table))

    def _checked(self, offset: Any) -> Any:
        check_is_fitted(self)
        if self.has_offset_ and offset is None:
            raise SpecError(
                "This model was corrected with an offset, so it needs offset= here too."
            )
        return offset

    def _predictions(self, X: Any, offset: Any, n_jobs: int | None) -> HostArray:
        offset = self._checked(offset)
        self._view.check_offset(offset)
        with thread_budget(n_jobs or self.n_jobs):
            scores = self._view.scores(X, offset)
        if (exposure := self._view.exposure(X)) is not None:
            scores = scores * exposure[:, None]
        return self._view.link.apply(scores)

    def _state(self) -> State:
        return {
            "model": self.leaf_view().state(),
            "solution": self.solution_.state(),
            "report": self._saved_report.state(),
            "background": self._background,
            "needs_offset": self.has_offset_,
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = cls()
        model._view, model.has_offset_ = restore_view(state["model"]), bool(state["needs_offset"])
        model.solution_ = Solution.from_state(state["solution"])
        model.report_ = model._saved_report = Report.from_state(state["report"])
        model._background = rows = state["background"]
        if rows is not None and (rows.shape[1:], rows.dtype) != ((model.n_features_in_,), "f4"):
            raise ValueError("the background doesn't match the columns")
        return model


def _background(view: LeafView, X: Any, weights: HostArray) -> HostArray | None:
    """Made-up rows to explain another library's model against. An mgbdt model has its own."""
    if not isinstance(view, ForestLeaves):
        return None
    return make_background(np.nan_to_num(view.reader.read(X), nan=np.nan), weights, None, Key(0))
