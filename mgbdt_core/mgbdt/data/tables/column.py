"""What is learned about one column, and how it is read and restored."""

import datetime as dt
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import ConfigDict

from mgbdt.data.tables import text
from mgbdt.data.tables.categories import (
    GAP,
    UNSEEN,
    Form,
    LevelIndex,
    Levels,
    choose_salt,
    digest,
    find_form,
    is_other_type,
    rank_levels,
    rank_rare,
)
from mgbdt.data.tables.cells import EXACT_INTEGERS, Cells, Kind, Level, cells_of
from mgbdt.data.tables.magnitudes import (
    UNSCALED,
    NumberScale,
    apply_scales,
    narrow,
    undo_scales,
)
from mgbdt.errors import DataError
from mgbdt.types import HostArray

MAX_LEVELS = 2**24
"""float32 holds every code below this."""
_FEW_LEVELS = 16

_HOLDS: dict[Kind, str] = {
    "number": "numbers",
    "boolean": "numbers",
    "date": "dates",
    "datetime": "dates",
    "duration": "durations",
    "time": "times of day",
    "text": "text",
}


@dataclass(frozen=True)
class Column:
    """One column of the training table. Dates, times and durations count in seconds.

    Attributes
    ----------
    name : str
    kind : str
        What its cells held: "number", "boolean", "datetime", "date", "duration", "time", "text"
        or "empty".
    has_gaps : bool
        Whether some training cell was missing.
    scale : NumberScale
        How its numbers are fitted into float32.
    is_categorical : bool
    levels : tuple
        The categories, in the order of their codes. None is the pool of rare and unseen values.
        In a fitted model, one that under five training rows hold is a digest, of type bytes.
    time_zone : str or None
        The zone of its times.
    is_naive : bool
        Whether its dates or times are known to have had no zone.
    day_first : bool or None
        The order of day and month, if its dates were text such as 25/12/2023.
    middle_year : int or None
        For dates. A year that is written with two digits is the one that is nearest to this.
    unseen_is_rare : bool
        Whether an unseen category gets the code after the last, and so isn't read as missing.
    form : str
        Whether its categories are "numbers", "words" or "mixed". The first two refuse the other.
    salt : int
        What its digests depend on, beside the values.
    order : tuple
        All the categories of an ordered type from lowest to highest, written as `levels` are.
    is_ordinal : bool
        Whether `levels` go in that order, so that a model can read their codes as numbers.
    earlier_levels : tuple of int
        How many levels it had before each update. A model's layers know only the first so many.
    rare_rows : tuple of int
        How many rows hold each of the rare levels, which come last, until they are `concealed`.
    n_single : int
        How many categories, the last ones, have just one row. Only a fit or an update knows it.
    """

    __pydantic_config__ = ConfigDict(
        strict=True, allow_inf_nan=False, revalidate_instances="always"
    )
    """How the fields' types are checked when a column is loaded from a file."""

    name: str
    kind: Kind = "number"
    has_gaps: bool = False
    scale: NumberScale = UNSCALED
    is_categorical: bool = False
    levels: Levels = ()
    time_zone: str | None = None
    is_naive: bool = False
    day_first: bool | None = None
    unseen_is_rare: bool = False
    middle_year: int | None = None
    form: Form = "mixed"
    salt: int = 0
    order: Levels = ()
    is_ordinal: bool = False
    earlier_levels: tuple[int, ...] = ()
    rare_rows: tuple[int, ...] = field(default=(), compare=False, repr=False)
    n_single: int = field(default=0, compare=False, repr=False)

    def with_levels(self, values: list[Level], rows: list[int]) -> "Column":
        """This column as categories, given how many rows hold each value."""
        levels, rare_rows = rank_levels(values, rows)
        if len(levels) >= MAX_LEVELS:
            raise DataError(f"Column {self.name!r} has over {MAX_LEVELS:,} categories. Drop it.")
        return replace(
            self,
            is_categorical=True,
            levels=levels,
            unseen_is_rare=len(levels) > _FEW_LEVELS and None not in levels,
            form=find_form(levels),
            rare_rows=rare_rows,
            n_single=rare_rows.count(1),
        )

    def concealed(self) -> "Column":
        """This column as a model holds it, with digests for the categories that few rows have."""
        if not (self.rare_rows or self.order):
            return self
        common = self.levels[: len(self.levels) - len(self.rare_rows)]
        rare = rank_rare(self.levels[len(common) :], self.rare_rows)
        salt, spelled = choose_salt(self.levels), set(common)

        def conceal(levels: Iterable[Any]) -> Levels:
            held = (v if v in spelled else digest(v, salt, self.takes_text) for v in levels)
            return tuple(dict.fromkeys(held))

        levels, order = conceal([*common, *rare]), conceal(self.order)
        return replace(self, levels=levels, order=order, salt=salt, rare_rows=())

    def anonymous(self) -> "Column":
        """This concealed column with digests for all its categories, and the same codes.

        A subject's name identifies someone however many rows they have.
        """
        salt = self.salt or choose_salt(self.levels)
        levels = tuple(
            level
            if level is None or isinstance(level, bytes)
            else digest(level, salt, self.takes_text)
            for level in self.levels
        )
        # Spellings that training told apart, such as "1.1" and "1.10", may share a digest.
        return replace(self, levels=levels, salt=salt) if len(set(levels)) == len(levels) else self

    def as_ordinal(self) -> "Column":
        """This column with codes that rise in the order of its type."""
        return replace(self, levels=self.order, is_ordinal=True, unseen_is_rare=False)

    def pooled(self) -> "Column":
        """This concealed column with its rare categories as one, for a model that predicts them.

        A digest can't be turned back into its category, so it is of no use as a prediction.
        """
        spelled = tuple(level for level in self.levels if not isinstance(level, bytes))
        pool = (None,) * (len(spelled) < len(self.levels))
        return replace(self, levels=pool + spelled, unseen_is_rare=False)

    def as_fitted(self) -> "Column":
        """This column without the categories that updates have added."""
        if not self.earlier_levels:
            return self
        return replace(self, levels=self.levels[: self.earlier_levels[0]], earlier_levels=())

    @property
    def unseen_code(self) -> float:
        """What `read` gives for a category that it doesn't have."""
        if None in self.levels:
            return self.levels.index(None)
        return len(self.levels) if self.unseen_is_rare else math.nan

    def describe_level(self, code: int) -> str:
        """What follows the column's name in that of a category's indicator."""
        if code == GAP:
            return " is missing"
        if isinstance(level := self.levels[code], bytes):
            return f" is unnamed category {code}"
        return " is rare" if level is None else f"={level}"

    @property
    def takes_text(self) -> bool:
        """Whether some category is no number that float64 holds."""
        is_unknown = self.form == "mixed" and self.levels[:1] in ((), (None,))
        return self.kind == "text" if is_unknown else self.form != "numbers"

    @property
    def holds_dates(self) -> bool:
        return self.kind in ("date", "datetime")

    @property
    def holds_times(self) -> bool:
        return self.holds_dates or self.kind in ("duration", "time")

    @property
    def has_calendar(self) -> bool:
        """Whether it is read as points in time, and not as categories."""
        return self.holds_dates and not self.is_categorical

    @cached_property
    def index(self) -> LevelIndex:
        return LevelIndex(self.levels, self.salt)

    def codes(self, cells: Cells) -> HostArray:
        """Each row's category code; negative for a missing value or an unseen category."""
        cells = self.as_levels(cells)
        codes = self.index.codes(cells)
        if self.form != "mixed" and (is_new := codes == self.index.default).any():
            self.refuse_other_types(cells.values[np.unique(cells.indices[is_new])].tolist())
        return codes

    def refuse_other_types(self, values: Iterable[Level]) -> None:
        """Each value is judged alone, so that no row's fate depends on its batch."""
        for value in values:
            if is_other_type(value, self.form):
                raise DataError(
                    f"Column {self.name!r} had {self.form} as its categories in training, but now "
                    f"holds {value!r}. Write the categories as they were in training."
                )

    def as_levels(self, cells: Cells) -> Cells:
        """The cells in the form that this column's categories have."""
        if self.holds_dates:
            return self.as_in_training(cells)
        if self.kind == "text" and cells.values.dtype.kind in "Mm":
            return _as_text(cells)
        return cells

    def read(self, cells: Cells) -> HostArray:
        """Each row's scaled number or category code, with NaN for a missing value."""
        if self.is_categorical:
            codes = self.codes(cells)
            if self.unseen_is_rare:
                codes = np.where(codes == UNSEEN, len(self.levels), codes)
            return np.where(codes < 0, np.nan, codes)
        if cells.kind == "empty" or (self.kind == "empty" and _HOLDS[cells.kind] != "numbers"):
            return cells.per_row(np.full(len(cells.values), np.nan))
        cells = self.as_in_training(cells)
        if self.scale == UNSCALED and cells.values.dtype.kind not in "Mm":
            return cells.per_row(narrow(cells.values))
        return cells.per_row(apply_scales(cells.values[:, None], np.array([self.scale]))[:, 0])

    def numbers(self, cells: Cells) -> HostArray:
        """Each row's number as float64, without the scaling and rounding of `read`."""
        cells = self.as_in_training(cells)
        return cells.per_row(cells.values.astype(np.float64))

    def read_one(self, value: Any) -> float:
        """As `read`, without its arrays for the commonest values."""
        kind = type(value)
        if value is None or (kind is float and math.isnan(value)):
            return math.nan
        if self.is_categorical:
            is_plain = kind in (str, int) and not self.holds_dates
            if is_plain and (code := self.index.find(value)) is not None:
                return code
        elif kind in (float, int, bool) and self._is_shifted and abs(value) < EXACT_INTEGERS:
            return float(value - self.scale.offset)
        return float(self.read(cells_of(np.fromiter([value], object), self.name))[0])

    @cached_property
    def _is_shifted(self) -> bool:
        """Whether it holds numbers that are read by subtracting the offset."""
        return (
            self.kind in ("number", "boolean")
            and not self.scale.log_tails
            and abs(self.scale.offset) < EXACT_INTEGERS
        )

    def as_in_training(self, cells: Cells) -> Cells:
        """The cells with their text read as in training. Another type or zone is refused."""
        held = _HOLDS.get(self.kind, "numbers")
        if cells.kind == "text" and held in ("numbers", "dates", "times of day"):
            cells = text.convert(cells, self.name, held, self.day_first, self.middle_year)
        if _HOLDS.get(cells.kind, held) != held:
            raise DataError(
                f"Column {self.name!r} held {held} in training, but now holds "
                f"{_HOLDS[cells.kind]}. Convert it to {held}."
            )
        if cells.kind != "empty" and (self.is_naive if cells.time_zone else self.time_zone):
            then, now = (zone or "no time zone" for zone in (self.time_zone, cells.time_zone))
            raise DataError(
                f"Column {self.name!r} had {then} in training, but now has {now}, so its times "
                "could be off by hours. Give them a time zone only if training's had one."
            )
        return cells

    def restore(self, stored: HostArray) -> HostArray:
        """The reverse of `read`. Missing values and digests become NaN, NaT or None."""
        if self.is_categorical:
            codes = np.rint(stored)
            codes = np.where((codes >= 0) & (codes < len(self.levels)), codes, -1).astype(np.intp)
            spelled = [None if isinstance(level, bytes) else level for level in self.levels]
            values = np.array([*spelled, None], dtype=object)[codes]
            return self._times(0.0, values.astype(np.float64)) if self.holds_times else values
        offset = self.scale.offset
        centred = undo_scales(stored[:, None], np.array([self.scale]))[:, 0]
        if self.holds_times:
            return self._times(offset, centred)
        if self.kind == "boolean":
            return np.where(np.isnan(centred), np.array(None), centred >= 0.5)
        if EXACT_INTEGERS <= abs(offset) < 2**63 and (np.abs(centred) < 2**63 - abs(offset)).all():
            return np.rint(centred).astype(np.int64) + int(offset)
        return centred + offset

    def _times(self, offset: float, seconds: HostArray) -> HostArray:
        whole = np.floor(offset)
        ticks = np.rint((seconds + (offset - whole)) * 1e6)
        ticks = np.where(np.abs(ticks) < 2**62, ticks, np.nan)
        since: HostArray = ticks.astype("m8[us]") + np.timedelta64(int(whole), "s")
        if self.kind == "duration":
            return since
        moments: HostArray = np.datetime64(0, "us") + since
        if self.kind == "date":
            return (moments + np.timedelta64(12, "h")).astype("M8[D]").astype(object)
        if self.kind == "time":
            return np.array(list(map(_time_of_day, moments.tolist())), dtype=object)
        return moments


def _as_text(cells: Cells) -> Cells:
    """Times as text spells them, to be matched with categories that were text."""
    if cells.kind == "duration":
        texts = cells.values.astype("m8[us]").astype(object).astype(str)
    elif cells.kind == "time":
        moments = np.datetime64(0, "us") + cells.values
        texts = np.array([str(_time_of_day(moment)) for moment in moments.tolist()])
    else:
        texts = np.datetime_as_string(cells.values, "us", "UTC" if cells.time_zone else "naive")
    return replace(cells, kind="text", values=texts.astype(object))


def _time_of_day(moment: Any) -> dt.time | None:
    return moment.time() if isinstance(moment, dt.datetime) else None
