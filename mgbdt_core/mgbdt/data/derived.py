"""Read a training table, and derive the features of dates and text that its rows support."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from mgbdt.data.copies import find_copies
from mgbdt.data.dates import choose_features, feature_values
from mgbdt.data.evidence import Signal
from mgbdt.data.examples import Examples, read_examples, read_weights
from mgbdt.data.exposure import Exposure, as_rates, read_exposure
from mgbdt.data.queries import declare_query, read_queries, with_queries
from mgbdt.data.subjects import find_subject, number_subjects, with_anonymous
from mgbdt.data.tables import Schema
from mgbdt.data.tables.cells import Cells
from mgbdt.data.tables.inference import column_names, find_positions
from mgbdt.data.tables.quantiles import find_quantiles, sampled_rows
from mgbdt.data.tables.sources import open_table, read_table
from mgbdt.data.tables.words import MAX_SCORES, is_free_text
from mgbdt.data.targets import TargetReader
from mgbdt.data.texts import fit_text
from mgbdt.errors import DataError
from mgbdt.runtime import Key
from mgbdt.types import HostArray

Columns: TypeAlias = Sequence[str | int] | None
_TESTED_ROWS = 100_000


@dataclass(frozen=True)
class TrainingReader:
    """Learns a schema from training rows, and reads them with it."""

    task: TargetReader
    owner: str
    categorical: Columns = None
    text: Columns = None
    cv: Any = None
    left_alone: Callable[[Schema], Collection[int]] = lambda _: ()
    """Gives the monotone columns, which must each be one input that keeps their order."""
    exposure: Exposure | None = None
    subject: str | int | None = None
    """The column that names each row's subject. It is read as categories."""
    query: str | int | None = None
    """The column that names each row's query, for a ranker."""

    def with_category(self, position: int) -> "TrainingReader":
        """A reader that also takes this column as categories."""
        return replace(self, categorical=[*_listed(self.categorical), position])

    @property
    def categories(self) -> list[str | int]:
        """The columns that must be read as categories."""
        roles = [each for each in (self.subject, self.query) if each is not None]
        return _listed(self.categorical) + roles

    def check_subject(self, X: Any) -> None:
        """Refuse a subject or a query that X lacks, under the parameter's own name."""
        for role, column in {"subject": self.subject, "query": self.query}.items():
            if column is not None:
                find_positions([column], column_names(open_table(X)), role)

    def examples(self, schema: Schema, X: Any, *columns: Any) -> Examples:
        """The rows as `read_examples` gives them or, if they have an exposure, as rates."""
        rows = read_examples(schema, self.task, X, *columns)
        if (subject := find_subject(schema, self.subject)) is not None:
            rows = replace(rows, found_groups=number_subjects(rows.matrix, schema, subject))
        if self.query is not None:
            rows = with_queries(rows.blanked(schema.ignored), read_queries(schema, X, self.query))
        if self.exposure is None:
            return rows
        exposure = read_exposure(schema, X)
        rates, weights = as_rates(rows.target, rows.weights, exposure, self.exposure.variance_power)
        rows = replace(rows, target=rates, weights=read_weights(weights, len(rates)))
        return replace(rows.blanked(schema.ignored), exposure=exposure)

    def read(self, earlier: Schema | None, X: Any, *columns: Any) -> tuple[Schema, Examples]:
        """`columns` are as `read_examples` takes them. A warm start keeps its `earlier` schema."""
        X, task = read_table(X), self.task
        if earlier is not None:
            earlier.refuse_unseen(X)
            examples = self.examples(earlier, X, *columns)
            return earlier, _rescore_texts(earlier, X, examples, task, self.cv)
        self.check_subject(X)
        schema = Schema.infer(X, self.categories, self.owner, self.text, self.recode)
        schema = self.exposure.declare(schema) if self.exposure else schema
        examples = self.examples(schema, X, *columns)
        texts = _find_texts(schema, X, self.text, self.categories)
        if not task.supports("unsupervised"):
            return _derive(schema, examples, task, texts, self.cv, self.left_alone(schema))
        if texts and self.text is not None:
            raise DataError(
                f"{self.owner} can't learn from the text in {schema.columns[min(texts)].name!r}, "
                "as words are weighed by a target. Leave text unset."
            )
        return schema, examples

    def recode(self, schema: Schema) -> Schema:
        """With rare categories concealed, and the codes that this kind of model needs."""
        if self.task.supports("unsupervised"):
            columns = [column.concealed().pooled() for column in schema.columns]
        else:
            monotone = self.left_alone(schema)
            if find_subject(schema, self.subject) in monotone:
                raise DataError("The subject's column can't have a monotone constraint.")
            columns = [
                column.concealed().as_ordinal()
                if column.order and at in monotone
                else replace(column, order=()).concealed()
                for at, column in enumerate(schema.columns)
            ]
        schema = replace(schema, columns=tuple(columns))
        schema = schema if self.query is None else declare_query(schema, self.query)
        return with_anonymous(schema, [find_subject(schema, self.subject)])


def _listed(columns: Columns) -> list[str | int]:
    return [columns] if isinstance(columns, str) else [] if columns is None else list(columns)


def _find_texts(schema: Schema, X: Any, text: Columns, categorical: Columns) -> dict[int, Cells]:
    """The columns that `text` names or, if it is None, those that look like free text."""
    names = [column.name for column in schema.columns]
    if text is not None:
        return schema.cells(X, sorted(find_positions(text, names, "text")))
    declared = find_positions(categorical, names)
    worded = [at for at, each in enumerate(schema.columns) if each.kind == "text"]
    found = schema.cells(X, [at for at in worded if at not in declared])
    return {at: cells for at, cells in found.items() if is_free_text(cells)}


def _derive(
    schema: Schema,
    examples: Examples,
    task: TargetReader,
    texts: dict[int, Cells],
    cv: Any = None,
    left_alone: Collection[int] = (),
) -> tuple[Schema, Examples]:
    """The schema with date features and text models, and the rows with out-of-fold text scores.

    Date columns in `left_alone` get no features.
    """
    if not texts and not any(column.has_calendar for column in schema.columns):
        return schema, examples
    matrix, signal = examples.matrix, target_signal(examples, task)
    residual, ranked = signal.without(matrix)
    rows = np.flatnonzero(signal.weights)
    rows = (
        np.random.default_rng(0).permutation(rows)[:_TESTED_ROWS]
        if rows[_TESTED_ROWS:].size
        else rows
    )
    tested = matrix[rows], signal.take(rows), residual.take(rows)
    schema = replace(schema, dates=choose_features(schema, *tested, ranked, left_alone))
    if not texts:
        return schema, examples
    if schema.dates:
        residual, _ = residual.without(
            np.column_stack(feature_values(schema, matrix, schema.dates))
        )
    is_own_split = cv is not None and not isinstance(cv, Integral | Iterator)
    outer = examples.folds(cv, task, Key(0)) if is_own_split else ()
    groups = _groups(examples)
    fits = [fit_text(at, cells, residual, groups, outer) for at, cells in texts.items()]
    models = tuple(fit[0] for fit in fits if fit)
    if not models:
        return schema, examples
    matrix = np.hstack([matrix, *(fit[1] for fit in fits if fit)])
    added = matrix[sampled_rows(*matrix.shape), len(schema.columns) :]
    quantiles = np.hstack([schema.quantiles, find_quantiles(added)])
    schema = replace(schema, texts=models, quantiles=quantiles)
    return schema, replace(examples, matrix=matrix)


def _rescore_texts(
    schema: Schema, X: Any, examples: Examples, task: TargetReader, cv: Any = None
) -> Examples:
    """For a warm start: the training rows with the out-of-fold scores that the first fit gave."""
    if not schema.texts:
        return examples
    plain = replace(examples, matrix=examples.matrix[:, : len(schema.columns)])
    texts = schema.cells(X, [model.source for model in schema.texts])
    again, examples = _derive(replace(schema, texts=()), plain, task, texts, cv)
    found = {model.source: model for model in again.texts}
    for model in schema.texts:
        other = found.get(model.source)
        is_same = other and (other.terms, other.width) == (model.terms, model.width)
        if not (other and is_same and np.allclose(other.weights, model.weights, atol=1e-5)):
            raise DataError(
                f"Column {schema.columns[model.source].name!r} holds text, so a warm start needs "
                "the rows and weights of the first fit. Set warm_start=False to train afresh."
            )
    return examples


def _groups(examples: Examples) -> HostArray:
    """The user's groups or subjects, or else the copies that the other columns show."""
    groups = examples.any_groups
    return find_copies(examples.matrix, Key(0)) if groups is None else groups


def target_signal(examples: Examples, task: TargetReader) -> Signal:
    """The target as at most `MAX_SCORES` columns of unit variance."""
    target = examples.target
    weights = np.ones(len(target)) if examples.weights is None else examples.weights
    values: HostArray
    if task.supports("categorical") and target.ndim == 1:
        _, numbers, counts = np.unique(target, return_inverse=True, return_counts=True)
        if len(counts) > MAX_SCORES:
            values = np.random.default_rng(0).normal(size=(len(counts), MAX_SCORES))[numbers]
        else:
            values = np.eye(len(counts))[numbers, int(len(counts) == 2) :]
        return Signal.of(values, weights)
    values = target.reshape(len(target), -1).astype(np.float64)
    values = Signal.of(values / (np.abs(values).max(axis=0) + 1e-300), weights).values
    values = values / (np.sqrt(np.average(values**2, 0, weights)) + 1e-300)
    if values.shape[1] > MAX_SCORES:
        values = values @ np.linalg.svd(values, full_matrices=False)[2][:MAX_SCORES].T
    return Signal.of(values, weights)
