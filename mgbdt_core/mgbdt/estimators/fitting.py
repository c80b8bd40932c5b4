"""The one fit. Every estimator's layers are trained here, in this process or on Dask."""

from collections.abc import Sequence

from mgbdt.estimators.training_rows import Fitted, TrainingRows
from mgbdt.training import Callback
from mgbdt.training.progress import progress_bar


def fit(rows: TrainingRows, callbacks: Sequence[Callback] = ()) -> Fitted:
    """Train the model that `rows.settings` ask for."""
    with rows.opened():
        rows.read()  # The columns, the target, and the features that are derived from them.
        plan = rows.plan()  # The preset gives a spec, and the task learns to encode the target.
        plan = rows.screen(plan)  # Columns that held-out loss has no use for are left out.
        plan = rows.split(plan)  # Subjects are found, and the rows are dealt out to folds.
        with progress_bar(rows.settings.verbose) as bar:
            rows.train(plan, [*bar, *callbacks])  # Each fold's branches, and then the head.
        model = rows.finish(plan)  # The finishers, and the scores on held-out rows.
    model.notes = model.notes.model_copy(update={"remarks": model.notes.remarks + rows.left_out})
    return Fitted(plan.one_hot, plan.task, model)
