"""`InMemory`: the steps of a fit on rows that this process holds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from mgbdt.data.background import make_background
from mgbdt.data.class_weights import weigh_classes
from mgbdt.data.examples import Examples, read_weights
from mgbdt.data.giveaways import find_giveaways
from mgbdt.data.lookups import Lookups
from mgbdt.data.queries import require_comparisons
from mgbdt.data.subjects import find_subject, with_anonymous
from mgbdt.data.tables import OneHot
from mgbdt.data.times import require_span
from mgbdt.ensemble import Model
from mgbdt.ensemble.bagging import Job, cross_fit, fit_models
from mgbdt.ensemble.finishing import find_held_out, finish, match_totals_again
from mgbdt.ensemble.plan import Plan
from mgbdt.ensemble.recurring import mixed_scores, one_job, two_jobs
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.eval_metric import choose_metric
from mgbdt.estimators.training_rows import TrainingRows
from mgbdt.interfaces import Objective, Task
from mgbdt.interfaces.task import NumericTask
from mgbdt.runtime import Key, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.subjects.arranging import Arrangement
from mgbdt.subjects.describing import EVAL_SET, NO_FOLDS, describe_folds
from mgbdt.training import Callback
from mgbdt.training.dataset import Dataset
from mgbdt.training.resolve import require_room
from mgbdt.training.screening import find_idle_columns
from mgbdt.training.table_layers import cross_fit_again, fit_table_layers
from mgbdt.types import HostArray

_ONE_MODEL = (
    "The second model for known subjects was left out, as choosing between two models by the "
    "subject can't keep interaction_constraints."
)


class InMemory(TrainingRows):
    examples: Examples
    held: Examples | None = None
    """The user's own validation rows."""
    jobs: Sequence[Job]
    """One, or where subjects recur, one for new subjects and one for known ones."""
    recogniser = Lookups()

    @contextmanager
    def opened(self) -> Iterator[None]:
        with thread_budget(self.settings.n_jobs), serial_blas:
            yield

    def read(self) -> None:
        known = self.earlier and self.earlier.one_hot.schema
        schema, examples = self.reader.read(known, *self.sets[0])
        require_span(schema, examples.matrix, examples.is_counted)
        X, n_targets = self.sets[0][0], examples.n_targets(self.task)
        layers = self._table_layers(examples.n_counted, len(schema.columns), n_targets)
        self.examples = examples
        self._found(schema, examples.n_counted, n_targets)
        objective = self._objective if self.reader.related else None
        if known:
            examples = cross_fit_again(self.reader, schema, X, examples, objective)
        else:
            schema, examples = fit_table_layers(layers, self.reader, schema, X, examples, objective)
        held = self.reader.examples(schema, *self.sets[1]) if self.sets[1:] else None
        if self.settings.class_weight is not None:
            by_label = label_weights(self.settings.class_weight, examples)
            examples, held = weigh(examples, by_label), held and weigh(held, by_label)
        if examples.queries is not None:
            require_comparisons(examples, held)
        self.examples, self.held = examples, held
        self._found(schema, examples.n_counted, n_targets)

    def screen(self, plan: Plan) -> Plan:
        schema, rows = self.schema, self.examples
        # The tests take rows one by one, so they would miss a column that describes the query.
        if plan.spec.branches and self.earlier is None and rows.queries is None:
            data = Dataset(rows.matrix, plan.task.encode(rows.target), rows.weights)
            spared = {self.subject, schema.time, *self.settings.constrained_columns(schema)}
            if idle := find_idle_columns(schema, data, plan.spec, spared, Key(0)):
                self.schema = replace(schema, ignored=(*schema.ignored, *idle))
                plan = self.plan()
        self.examples = rows.blanked(self.schema.ignored)
        return plan

    def split(self, plan: Plan) -> Plan:
        spec, key = plan.spec, plan.key.child("folds")
        require_room(spec, len(self.examples.matrix), plan.one_hot.width)
        self.cv = spec.folds if self.settings.cv is None else self.settings.cv
        cv = self.cv if spec.holds_out else None
        self.arranged = self.arrange(cv, key.child("groups"), spec.find_subjects)
        if self.earlier is None and not self.task.supports("unsupervised"):
            name = self.arranged.id_column
            if name is not None and self._must_read_as_categories(name):
                self.reader = self.reader.with_category(name)
                self.read()
                return self.split(self.screen(self.plan()))
            keys = [at for each in self.schema.relations for at in each.keys]
            schema = with_anonymous(self.schema, [name, *keys, *self.schema.ignored])
            plan = replace(plan, one_hot=OneHot(schema, spec.max_levels))
        self.jobs = self._jobs(plan, key)
        return plan

    def train(self, plan: Plan, callbacks: Sequence[Callback]) -> None:
        self.trained = fit_models(*(replace(job, callbacks=callbacks) for job in self.jobs))

    def finish(self, plan: Plan) -> Model:
        for job, each in zip(self.jobs, self.trained, strict=True):
            finish(each.model, plan.task, job.data.counted(), find_held_out(job, each), job.key)
        model = self.trained[0].model
        if self.recogniser.trees:
            model.known, model.recogniser = self.trained[1].model, self.recogniser
            if model.known_shares(self.jobs[1].data.inputs).min() < 1:
                match_totals_again(model, self.jobs[1].data.counted())
        self._describe(plan, model)
        return model

    @property
    def subject(self) -> int | None:
        """The position of the column that the user named as the subject."""
        return find_subject(self.schema, self.settings.subject)

    def arrange(self, cv: Any, key: Key, searches: bool | str = True) -> Arrangement:
        """Find which rows belong together, if the folds are ours to make."""
        rows, schema = self.examples, self.schema
        if not isinstance(cv, Integral):
            return Arrangement(rows, np.arange(len(rows.matrix)), schema, makes_folds=False)
        if schema.time is not None and rows.groups is not None:
            raise SpecError(
                "time= holds out whole periods, so it can't also hold out whole groups. Name the "
                "groups' column with subject= instead, or give a splitter of your own as cv."
            )
        barred = [*self.settings.constrained_columns(schema)]
        barred += [] if schema.time is None else [schema.time]
        return Arrangement.of(rows, schema, self.task, key, self.subject, barred, searches)

    def out_of_fold_scores(self) -> HostArray | None:
        """Each row's branch scores from members that didn't train on it, or NaN if there are none.

        Where the fit itself held out few rows, more members are trained for this.
        """
        spec, scores = self.jobs[0].spec, self.trained[0].held_out
        if not spec.is_composite:
            return None
        if self.held or spec.n_members < spec.folds or self.jobs[1:]:
            with self.opened():
                each: list[Any] = list(map(cross_fit, self.jobs))
            scores = mixed_scores(self.arranged, *each) if each[1:] else each[0]
        return None if scores is None else scores[self.arranged.places]

    def _objective(self) -> Objective:
        """The model's loss on the rows that have been read, for the table layers to learn from."""
        plan, rows = self.plan(), self.examples
        data = Dataset(rows.matrix, rows.encoded(plan.task), rows.weights)
        constant = np.tile(data.baseline(plan.spec), (len(rows.matrix), 1))
        return replace(data, offset=constant).objective(plan.spec)

    def _learn(self, task: Task[Any]) -> None:
        task.learn(self.examples.target, self.examples.weights)

    def _target_range(self, task: NumericTask[Any]) -> tuple[HostArray, HostArray]:
        columns = task.columns(self.examples.target)
        return columns.min(axis=0), columns.max(axis=0)

    def _must_read_as_categories(self, at: int) -> bool:
        """Whether a column of IDs was read as numbers, and hasn't been read again yet."""
        return not self.schema.columns[at].is_categorical and at not in self.reader.categories

    def _jobs(self, plan: Plan, key: Key) -> Sequence[Job]:
        rows, held, spec = self.arranged, self.held, plan.spec
        is_stopping = held and spec.holds_out and self.task.supports("categorical")
        if held and is_stopping and held.n_targets(self.task) == 1 < self.n_targets:
            raise DataError(
                "eval_set holds one class, so it can't show when to stop. Add the others."
            )
        data = plan.encode(rows.examples)
        job = Job(
            spec=spec,
            data=data,
            valid=plan.encode(held) if held else None,
            features=plan.one_hot.features,
            key=plan.key,
            seconds=self.settings.time_limit,
            earlier=self.earlier.model if self.earlier else None,
            checkpoint=self.checkpoint,
            found_groups=self.examples.groups is None,
            metric=choose_metric(self.settings.eval_metric, plan, data, bool(held)),
        )
        split = partial(Examples.folds, cv=self.cv, task=self.task, key=key)
        # Tables couldn't show a mix of two models, so an additive one treats all subjects as new.
        if held is None and not self.task.supports("unsupervised") and not spec.is_additive:
            self.recogniser = rows.recogniser(data.inputs, job.features, spec.signs)
        if self.recogniser.trees and spec.interactions:
            self.recogniser, self.left_out = Lookups(), (*self.left_out, _ONE_MODEL)
        if self.recogniser.trees:
            return two_jobs(job, rows, split, plan.one_hot)
        if job.earlier and job.earlier.known:
            raise SpecError(
                "This model has a second one for known subjects, so a warm start needs the rows "
                "and the inner folds of the first fit. Set warm_start=False to train afresh."
            )
        return [one_job(job, rows, split, self.subject, held)]

    def _describe(self, plan: Plan, model: Model) -> None:
        """Keep what `summary()` and `explain` need."""
        rows, schema = self.examples, plan.one_hot.schema
        folds = describe_folds(self.arranged, self.cv, bool(model.known))
        if plan.spec.bagged and (count := plan.spec.n_members) < plan.spec.folds:
            folds += f" At most {count} of the folds got an ensemble member."
        folds = EVAL_SET if self.held else folds if plan.spec.holds_out else NO_FOLDS
        subject = self.arranged.id_column if self.subject is None else self.subject
        giveaways = find_giveaways(rows, schema, self.task)
        notes = {"folds": folds, "giveaways": giveaways, "subject": subject}
        model.notes = model.notes.model_copy(update=notes)
        if not self.task.supports("unsupervised"):
            key = plan.key.child("background")
            model.background = make_background(rows.matrix, rows.weights, schema, key)


def label_weights(class_weight: Any, rows: Examples) -> dict[Any, float]:
    labels, numbers = np.unique(rows.target, return_inverse=True)
    return weigh_classes(class_weight, labels, np.bincount(numbers, rows.weights))


def weigh(rows: Examples, by_label: dict[Any, float]) -> Examples:
    return replace(rows, weights=read_weights(rows.weighed(by_label), len(rows.target)))
