"""`MGBDTImputer`."""

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.notes import Notes
from mgbdt.data.summary import Section
from mgbdt.data.tables import OneHot, Schema
from mgbdt.distributed import is_dask, lazy_on_dask
from mgbdt.errors import DataError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.in_memory import InMemory
from mgbdt.estimators.masked import FillsCells, impute
from mgbdt.estimators.settings import CommonSettings, Settings, saved_params
from mgbdt.estimators.tabular import TableEstimator
from mgbdt.specs import MaskingSpec
from mgbdt.subjects.describing import TOO_FEW, describe_folds
from mgbdt.training.resolve import resolve
from mgbdt.types import HostArray, State


class ImputerSettings(CommonSettings):
    """The checked parameters of `MGBDTImputer`."""

    spec: MaskingSpec | None
    epochs: PositiveInt | None
    time_limit: PositiveFloat | None
    stored_rows: NonNegativeInt
    verbose: bool | None


@estimator
class MGBDTImputer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Fills missing values, as `MGBDTAutoencoder.impute` does, without learning a code.

    Attributes
    ----------
    spec_ : MaskingSpec
        The model that was trained, with every setting filled in.
    unfilled_ : list of str
        The columns that are never filled, as training saw no value there, or none that recurs.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_iris
    >>> from mgbdt import MGBDTImputer
    >>> imputer = MGBDTImputer(random_state=0).fit(load_iris().data)
    >>> filled = imputer.transform([[5.0, 3.4, np.nan, 0.2]])
    >>> bool(1 < filled[0, 2] < 2)
    True
    """

    _: KW_ONLY
    spec: MaskingSpec | dict[str, Any] | None = None
    """The model that predicts hidden cells. By default, the autoencoder's `masking`."""
    epochs: int | None = None
    """The most epochs. None keeps the spec's value."""
    cv: Any = None
    """The validation folds, of which one is used: a number, a splitter or a list of splits."""
    time_limit: float | None = None
    """The most seconds to train for, though at least one epoch runs."""
    stored_rows: int = 0
    """The most training rows that the model, and its file, keep as neighbours. With 0 it keeps
    means of five similar rows instead, and fills a little less well."""
    verbose: bool | None = None
    """Whether to show a progress bar. By default, long fits show one in a terminal or notebook."""

    saved_as = "imputer"
    _settings_type = ImputerSettings

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn each column from the others.

        Parameters
        ----------
        X : table
            It may have missing values.
        y : ignored
        sample_weight : array of shape (rows,), optional
        groups : array of shape (rows,), optional
            Rows with the same value stay in the same fold, and never share a mean.
        """
        settings = self.check_params()
        if is_dask(X):
            raise DataError(
                "MGBDTImputer can't be fitted on a Dask collection. Fit it on a sample in memory: "
                "transform then takes the collection."
            )
        common = Settings.of(self.get_params(deep=False) | {"spec": None, "epochs": None})
        task = common.choose_task("tasks of an autoencoder")
        rows = InMemory(common, task, type(self).__name__, [(X, None, sample_weight, groups)])
        with rows.opened():
            rows.read()
            plan = rows.plan()
            masking, width = settings.spec or plan.spec.masking, plan.one_hot.width
            assert masking is not None
            masking = masking.replace(epochs=settings.epochs or masking.epochs)
            model = resolve(plan.spec.replace(masking=masking), common.backend, task, width, width)
            assert model.masking is not None
            cv = rows.cv = model.folds if self.cv is None else self.cv
            fills = task.spec.implementation.learners()[0]
            filler = fills.fit(model.masking, plan.one_hot, rows, settings.stored_rows, plan.key)
        folds = f"{cv} folds were used, which kept any near-copies together."
        if groups is not None or not isinstance(cv, Integral):
            folds = describe_folds(rows.arrange(None, plan.key), cv)
        folds = f"{folds} One of the folds was held out." if filler.scores else TOO_FEW
        return self._adopt(filler, model.masking, Notes(folds=folds, scores=filler.scores))

    @lazy_on_dask()
    def transform(self, X: Any) -> Any:
        """Fill a table's missing values.

        Returns
        -------
        table
            The training columns of X, in a table of the same kind and with the same types. Only
            missing values have changed.
        """
        check_is_fitted(self)
        return impute(self._filler, X, self.n_jobs, selects=True)

    @lazy_on_dask()
    def impute(self, X: Any) -> Any:
        """As `transform`, but X's columns keep their order, and extra columns are kept."""
        check_is_fitted(self)
        return impute(self._filler, X, self.n_jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _summary_sections(self) -> list[Section]:
        unfilled = [f"{name!r}: its missing values are not filled." for name in self.unfilled_]
        return [*self._table_sections(self._notes), ("Left out", unfilled)]

    def _adopt(self, filler: FillsCells, spec: MaskingSpec, notes: Notes) -> Self:
        self._filler, self.spec_, self._notes = filler, spec, notes
        self._adopt_schema(filler.coding.one_hot.schema)
        self.unfilled_ = [self.schema_.columns[at].name for at in np.flatnonzero(filler.unfilled)]
        return self

    def _respond(self, matrix: HostArray) -> HostArray:
        return self._filler.expect(matrix)

    def _state(self) -> State:
        check_is_fitted(self)
        return {
            "params": saved_params(self),
            "schema": self.schema_.state(),
            "spec": self.spec_.to_dict(),
            "max_levels": self._filler.coding.one_hot.max_levels,
            "masked": self._filler.state(),
            "notes": self._notes.model_dump(),
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        one_hot = OneHot(Schema.from_state(state["schema"]), state["max_levels"])
        spec = MaskingSpec.parse(state["spec"], saved=True)
        task = Settings().choose_task("tasks of an autoencoder")
        filler = task.spec.implementation.learners()[0].from_state(state["masked"], spec, one_hot)
        return cls(**state["params"])._adopt(filler, spec, Notes(**state["notes"]))
