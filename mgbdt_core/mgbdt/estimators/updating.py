"""`Updates`: the classifier's and the regressor's `update`."""

from copy import copy
from typing import Any

from sklearn.utils.validation import check_is_fitted

from mgbdt.data.examples import Examples
from mgbdt.data.subjects import find_subject
from mgbdt.data.tables import OneHot
from mgbdt.data.tables.extending import extended
from mgbdt.data.tables.sources import require_cells
from mgbdt.data.times import require_times
from mgbdt.distributed import is_dask
from mgbdt.ensemble.updating import updated
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.in_memory import InMemory, label_weights, weigh
from mgbdt.estimators.predictors import Tables
from mgbdt.estimators.settings import root_key
from mgbdt.interfaces.task import NumericTask
from mgbdt.training.dataset import Dataset

FEWEST_ROWS = 10


class Updates:
    """Gives the classifier and the regressor their `update`."""

    def update(
        self: Any, X: Any, y: Any, sample_weight: Any = None, *, related: Tables = None
    ) -> Any:
        """A new model that has also learned from recent rows. This one stays as it is.

        It needs none of the earlier rows, and can be repeated. It learns new categories, keeps
        the model's constraints, and recalibrates its intervals. `summary()` lists each update.

        Parameters
        ----------
        X : table
            At least 10 rows that the model hasn't learned from, with the columns of training.
            With `time=`, some must be later than all that it has learned from.
        y : array or series
            Their target. A class must be one of `classes_`.
        sample_weight : array of shape (rows,), optional
            How much each row counts, beside the others of this update.
        related : dict of tables, optional
            As for `predict`. The new model keeps this one's `related` parameter.

        Examples
        --------
        >>> from sklearn.datasets import make_friedman1
        >>> from mgbdt import MGBDTRegressor
        >>> X, y = make_friedman1(900, random_state=0)
        >>> model = MGBDTRegressor("fast", random_state=0).fit(X[:500], y[:500])
        >>> newer = model.update(X[500:700], y[500:700] + 10)
        >>> round((newer.predict(X[700:]) - model.predict(X[700:])).mean())
        10
        """
        _check_updatable(self, X)
        X, task = self._joined(X, related), copy(self._task)
        settings = copy(self).set_params(related=None).check_params()  # X is joined already.
        require_cells(X.shape)
        place = InMemory(settings, task, type(self).__name__, [(X, y, sample_weight)])
        with place.opened():
            schema = extended(self.schema_, X, find_subject(self.schema_, settings.subject))
            rows = place.reader.examples(schema, X, y, sample_weight)
            require_times(schema, rows.matrix)
            if rows.n_counted < FEWEST_ROWS:
                raise DataError(f"An update needs {FEWEST_ROWS} rows, but got {rows.n_counted}.")
            if settings.class_weight is not None:
                rows = _with_class_weights(rows, settings.class_weight, self.classes_)
            task.one_hot = one_hot = OneHot(schema, self.spec_.max_levels)
            inputs, targets = one_hot.encode(rows.matrix), rows.encoded(task)
            if isinstance(task, NumericTask):
                values = task.columns(rows.target[rows.is_counted])
                task = task.allowing(values.min(axis=0), values.max(axis=0))
            data = Dataset(inputs, targets, rows.weights, exposure=rows.exposure).counted()
            key = root_key(settings.random_state).child("update", len(self.model_.finishers))
            model = updated(self.model_, task, data, key)
        return copy(self)._adopt(one_hot, task, model)


def _with_class_weights(rows: Examples, class_weight: Any, classes: Any) -> Examples:
    present = set(rows.target[rows.is_counted].tolist())
    if class_weight == "balanced" and (absent := [x for x in classes.tolist() if x not in present]):
        raise DataError(
            f"class_weight='balanced' needs rows of every class, and these have none of "
            f"{absent[0]!r}. Update with more rows."
        )
    return weigh(rows, label_weights(class_weight, rows))


def _check_updatable(estimator: Any, X: Any) -> None:
    check_is_fitted(estimator)
    task, spec = estimator._task, estimator.spec_
    if is_dask(X):
        raise SpecError("update takes no Dask collection. Call .compute() on the recent rows.")
    reasons = {
        "was fitted with an offset": getattr(estimator, "has_offset_", False),
        "is additive, and its tables would no longer give its predictions": spec.is_additive,
        "has a regularizer, whose limits an update might pass": spec.regularizer is not None,
        "was fitted on a constant target": isinstance(task, NumericTask)
        and not task.scaling.spread.all(),
    }
    for reason, is_so in reasons.items():
        if is_so:
            raise SpecError(f"This model can't be updated, as it {reason}. Fit it again instead.")
