"""`TrainingReader`: learn a schema from a training table, and read its rows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from mgbdt.data.examples import Examples, read_examples, read_weights
from mgbdt.data.exposure import Exposure, as_rates, read_exposure
from mgbdt.data.queries import declare_query, read_queries, with_queries
from mgbdt.data.related import Related
from mgbdt.data.relating import key_columns
from mgbdt.data.subjects import find_subject, number_subjects, with_anonymous
from mgbdt.data.tables import Schema
from mgbdt.data.tables.inference import find_positions
from mgbdt.data.tables.sources import open_table, read_table
from mgbdt.data.targets import TargetReader
from mgbdt.data.times import declare_time, find_time, require_times
from mgbdt.errors import DataError, SpecError
from mgbdt.specs import Interactions

Columns: TypeAlias = Sequence[str | int] | None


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
    time: str | int | None = None
    """The column along which new rows come later."""
    interactions: Callable[[Schema], Interactions | None] = field(
        default=lambda _: None, kw_only=True
    )
    """Gives the columns that may act together."""
    related: Mapping[str, Related] = field(default_factory=dict, kw_only=True)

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
                find_positions([column], open_table(X).names, role)

    def examples(self, schema: Schema, X: Any, *columns: Any) -> Examples:
        """The rows as `read_examples` gives them or, if they have an exposure, as rates."""
        rows = read_examples(schema, self.task, schema.joined(X, self.related), *columns)
        require_times(schema, rows.matrix)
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
        X = read_table(X)
        if earlier is not None:
            if find_time(earlier, self.time) != earlier.time:
                raise SpecError("A warm start can't change the time. Set warm_start=False.")
            earlier.refuse_unseen(X)
            return earlier, self.examples(earlier, X, *columns)
        self.check_subject(X)
        categories = [*self.categories, *self._keys(X)]
        schema = Schema.infer(X, categories, self.owner, self.text, self.recode)
        schema = self.exposure.declare(schema) if self.exposure else schema
        if (time := find_time(schema, self.time)) is not None:
            schema = declare_time(schema, time)
        return schema, self.examples(schema, X, *columns)

    def _keys(self, X: Any) -> list[int]:
        """The related tables' keys that are read as categories."""
        if not self.related:
            return []
        table, times = open_table(X), [name for x in self.related.values() for name in x.times]
        roles = [self.time, *set(times) & set(table.names), *_listed(self.text)]
        spared = find_positions([x for x in roles if x is not None], table.names, "time or text")
        return key_columns(self.related, table, spared)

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
