"""The saved form of a schema, and the checks that it must pass to be loaded."""

from base64 import b64decode, b64encode
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, NonNegativeInt, model_validator

from mgbdt.data.tables.calendar import PARTS
from mgbdt.data.tables.categories import Form, Levels, find_form
from mgbdt.data.tables.cells import Kind
from mgbdt.data.tables.column import MAX_LEVELS, Column
from mgbdt.data.tables.digests import MAX_SALT
from mgbdt.data.tables.magnitudes import UNSCALED, Scale

Container: TypeAlias = Literal[
    "numbers", "objects", "records", "pandas", "polars", "pyarrow", "modin", "cudf"
]
"""What the training table was: an array of numbers or objects, dicts, or some library's frame."""

_TIMES = ("datetime", "date", "duration", "time")

_Digest: TypeAlias = Annotated[
    list[Annotated[str, Field(pattern=r"^([A-Za-z0-9+/]{8}){1,2}$")]],
    Field(min_length=1, max_length=1),
]
"""Its base64, in a list that sets it apart from a category of text."""
_SavedLevels: TypeAlias = Annotated[
    list[bool | int | FiniteFloat | str | _Digest | None], Field(max_length=MAX_LEVELS)
]


def _write(levels: Levels) -> _SavedLevels:
    return [[b64encode(each).decode()] if isinstance(each, bytes) else each for each in levels]


def _read(levels: _SavedLevels) -> Levels:
    return tuple(b64decode(each[0]) if isinstance(each, list) else each for each in levels)


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)


class SavedColumn(_Strict):
    label: str | int
    kind: Kind = "number"
    has_gaps: bool = False
    offset: FiniteFloat = 0.0
    exponent: Annotated[int, Field(ge=-1100, le=1100)] = 0
    log_tails: bool = False
    levels: _SavedLevels | None = None
    time_zone: str | None = None
    is_naive: bool = False
    day_first: bool | None = None
    middle_year: int | None = None
    unseen_is_rare: bool = False
    form: Form | None = None
    """None if `levels` show it, as they do where all are spelled out."""
    salt: Annotated[int, Field(ge=0, le=MAX_SALT)] = 0
    order: _SavedLevels = []
    is_ordinal: bool = False

    @classmethod
    def of(cls, column: Column, label: str | int) -> Self:
        return cls(
            label=label,
            kind=column.kind,
            has_gaps=column.has_gaps,
            levels=_write(column.levels) if column.is_categorical else None,
            time_zone=column.time_zone,
            is_naive=column.is_naive,
            day_first=column.day_first,
            middle_year=column.middle_year,
            unseen_is_rare=column.unseen_is_rare,
            form=column.form if column.is_categorical else None,
            salt=column.salt,
            order=_write(column.order),
            is_ordinal=column.is_ordinal,
            **column.scale._asdict(),
        )

    def column(self) -> Column:
        levels = _read(self.levels or [])
        return Column(
            name=str(self.label),
            kind=self.kind,
            has_gaps=self.has_gaps,
            scale=Scale(self.offset, self.exponent, self.log_tails),
            is_categorical=self.levels is not None,
            levels=levels,
            time_zone=self.time_zone,
            is_naive=self.is_naive,
            day_first=self.day_first,
            middle_year=self.middle_year,
            unseen_is_rare=self.unseen_is_rare,
            form=self.form or find_form(levels),
            salt=self.salt,
            order=_read(self.order),
            is_ordinal=self.is_ordinal,
        )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        column = self.column()
        spelled = [level for level in column.levels if not isinstance(level, bytes)]
        times = [self.offset, *spelled] if self.kind in _TIMES else []
        faults = {
            "repeats a level": len(set(column.levels)) < len(column.levels),
            "is text without levels": self.kind == "text" and self.levels is None,
            "has neither levels nor gaps": self.levels == [] and not self.has_gaps,
            "is ordinal, but out of order": self.is_ordinal and self.levels != self.order,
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
