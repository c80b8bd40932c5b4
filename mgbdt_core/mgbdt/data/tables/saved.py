"""The saved form of a schema, and the checks that it must pass to be loaded."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, NonNegativeInt, model_validator

from mgbdt.data.tables.calendar import PARTS
from mgbdt.data.tables.categories import find_form
from mgbdt.data.tables.cells import Kind
from mgbdt.data.tables.column import MAX_LEVELS, Column
from mgbdt.data.tables.magnitudes import UNSCALED, Scale

Container: TypeAlias = Literal[
    "numbers", "objects", "records", "pandas", "polars", "pyarrow", "modin", "cudf"
]
"""What the training table was: an array of numbers or objects, dicts, or some library's frame."""

_TIMES = ("datetime", "date", "duration", "time")


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)


class SavedColumn(_Strict):
    label: str | int
    kind: Kind = "number"
    has_gaps: bool = False
    offset: FiniteFloat = 0.0
    exponent: Annotated[int, Field(ge=-1100, le=1100)] = 0
    log_tails: bool = False
    levels: (
        Annotated[list[bool | int | FiniteFloat | str | None], Field(max_length=MAX_LEVELS)] | None
    ) = None
    time_zone: str | None = None
    is_naive: bool = False
    day_first: bool | None = None
    middle_year: int | None = None
    unseen_is_rare: bool = False

    @classmethod
    def of(cls, column: Column, label: str | int) -> Self:
        return cls(
            label=label,
            kind=column.kind,
            has_gaps=column.has_gaps,
            levels=list(column.levels) if column.is_categorical else None,
            time_zone=column.time_zone,
            is_naive=column.is_naive,
            day_first=column.day_first,
            middle_year=column.middle_year,
            unseen_is_rare=column.unseen_is_rare,
            **column.scale._asdict(),
        )

    def column(self) -> Column:
        scale = Scale(self.offset, self.exponent, self.log_tails)
        categorical, levels = self.levels is not None, tuple(self.levels or ())
        rest = self.time_zone, self.is_naive, self.day_first, self.unseen_is_rare, self.middle_year
        name, form = str(self.label), find_form(levels)
        return Column(name, self.kind, self.has_gaps, scale, categorical, levels, *rest, form)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        column = self.column()
        times = [self.offset, *column.levels] if self.kind in _TIMES else []
        faults = {
            "repeats a level": len(set(column.levels)) < len(column.levels),
            "is text without levels": self.kind == "text" and self.levels is None,
            "has neither levels nor gaps": self.levels == [] and not self.has_gaps,
            "has both levels and a scale": column.is_categorical and column.scale != UNSCALED,
            "has an exponent without log tails": self.exponent != 0 and not self.log_tails,
            "has a time zone but no instants": self.time_zone and self.kind != "datetime",
            "has an impossible time": any(isinstance(t, str) or abs(t or 0) > 2**63 for t in times),
        }
        for fault, found in faults.items():
            if found:
                raise ValueError(f"column {column.name!r} {fault}")
        return self


class SavedDateFeature(_Strict):
    source: NonNegativeInt
    part: str | None = None
    since: NonNegativeInt | None = None


class SavedSchema(_Strict):
    owner: str
    container: Container
    named: bool
    columns: Annotated[list[SavedColumn], Field(min_length=1)]
    dates: list[SavedDateFeature] = []
    ignored: list[NonNegativeInt] = []
    exposure: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len({str(column.label) for column in self.columns}) < len(self.columns):
            raise ValueError("two columns share a name")
        if self.named and self.container in ("numbers", "objects"):
            raise ValueError("an array has no column names")
        derived = {at for each in self.dates for at in (each.source, each.since)}
        if not set(self.ignored) <= set(range(len(self.columns))) - derived:
            raise ValueError("an ignored column doesn't exist, or has features")
        if self.exposure not in (None, *self.ignored):
            raise ValueError("the exposure is a feature, or doesn't exist")
        dated = {at for at, each in enumerate(self.columns) if each.column().has_calendar}
        for feature in self.dates:
            is_known = feature.part in PARTS if feature.since is None else feature.since in dated
            if feature.source not in dated or not is_known:
                raise ValueError("a date feature has no date column, or is unknown")
        plain = ("number", "boolean", "empty")
        if self.container == "numbers" and any(c.kind not in plain for c in self.columns):
            raise ValueError("an array of numbers holds no text or times")
        return self
