"""`ScaledEstimator`: a `TableEstimator` whose models need finite inputs of about unit spread."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.examples import check_weights
from mgbdt.data.folds import Fold
from mgbdt.data.giveaways import find_giveaways
from mgbdt.data.notes import Notes
from mgbdt.data.summary import Section
from mgbdt.data.table_scaler import TableScaler
from mgbdt.errors import DataError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.in_memory import InMemory
from mgbdt.estimators.settings import Settings, saved_params
from mgbdt.estimators.tabular import TableEstimator
from mgbdt.interfaces import Task
from mgbdt.runtime import Key
from mgbdt.specs import TableLayerSpec
from mgbdt.subjects.describing import TOO_FEW, describe_folds
from mgbdt.types import HostArray, State


class ScaledRows(NamedTuple):
    """The rows that a fit learns from."""

    scaler: TableScaler
    kept: HostArray
    """Their numbers in X. A row that stands for a count of rows may come several times."""
    inputs: HostArray
    weights: HostArray
    """Their mean is 1."""
    folds: list[Fold]
    """Splits of the labelled rows, with some on both sides."""

    def scaler_noting(self, **notes: Any) -> TableScaler:
        """The scaler, with these fields of its `Notes` set."""
        return replace(self.scaler, notes=self.scaler.notes.model_copy(update=notes))


@estimator
class ScaledEstimator(TableEstimator):
    """An estimator that reads its table through a `TableScaler`."""

    _: KW_ONLY
    cv: Any = 5
    """The validation folds: a number, a scikit-learn splitter or a list of splits."""
    subject: str | int | None = None
    """The name or position of the column that says which rows belong together. It is read as
    categories, and each subject's rows stay within one validation fold."""
    features: Sequence[str | TableLayerSpec | dict[str, Any]] | None = None
    """The layers that derive features from dates, text and other columns: names from
    `mgbdt.available()["features"]`, or dicts of a `kind` and settings. `[]` has none."""
    text: Sequence[str | int] | None = None
    """Names or positions of free-text columns. By default they are detected; `[]` means none."""

    _task_role: ClassVar[str] = "tasks of a regressor"
    _uses_unlabelled: ClassVar[bool] = False

    @classmethod
    def _task_for(cls, y: Any = None) -> Task[Any]:
        return Settings().choose_task(cls._task_role, y)

    def _read_rows(
        self, X: Any, y: HostArray, labelled: HostArray, sample_weight: Any, groups: Any, key: Key
    ) -> ScaledRows:
        """The fit's reading and splitting. `y` counts only where `labelled`."""
        task, n_rows = self._task_for(y), len(y)
        weights = np.ones(n_rows) if sample_weight is None else check_weights(sample_weight, n_rows)
        if not (weights * labelled).any():
            raise DataError("No row has both a target and a sample weight above zero.")
        roles = ("categorical", "text", "features", "subject", "cv", "n_jobs")
        settings = Settings.of({name: getattr(self, name) for name in roles})
        rows = InMemory(settings, task, type(self).__name__, [(X, y, weights * labelled, groups)])
        with rows.opened():
            rows.read()
            schema, arranged = rows.schema, rows.arrange(self.cv, key.child("groups"))
            examples = arranged.for_one_model()
            folds = examples.folds(self.cv, task, key.child("folds"))
        pieces = np.diff(arranged.places, append=len(examples.matrix))
        origin = np.repeat(np.arange(n_rows), pieces)
        weights = (weights * (labelled | self._uses_unlabelled) / weights.max() / pieces)[origin]
        kept = np.flatnonzero(weights)
        # Bent by their ranks, columns would tell a supervised model about the unlabelled rows.
        scaler = TableScaler.fit(schema, examples.matrix[kept], bend=not self._uses_unlabelled)
        giveaways = find_giveaways(examples, schema, task)
        folds = [
            (kept.searchsorted(a), kept.searchsorted(b)) for a, b in folds if len(a) and len(b)
        ]
        said = describe_folds(arranged, self.cv) if folds else TOO_FEW
        return ScaledRows(
            replace(scaler, notes=Notes(folds=said, giveaways=giveaways)),
            origin[kept],
            scaler.encode(examples.matrix[kept]),
            weights[kept] / weights[kept].mean(),
            folds,
        )

    def _adopt_scaler(self, scaler: TableScaler) -> None:
        self._scaler = scaler
        self._adopt_schema(scaler.one_hot.schema)

    def _summary_sections(self) -> list[Section]:
        return self._table_sections(self._scaler.notes)

    def _read(self, X: Any) -> HostArray:
        check_is_fitted(self)
        return self._scaler.read(X)

    def _state(self) -> State:
        check_is_fitted(self)
        return {"params": saved_params(self), "features": self._scaler.state()}
