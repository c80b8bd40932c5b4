"""The target columns as each kind of estimator takes them."""

import re
from argparse import Namespace
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from mgbdt.censored import CensoredRegressor, CompetingRisks, from_causes, from_survival
from mgbdt.cli.arguments import UsageError
from mgbdt.cli.labels import read_labels
from mgbdt.cli.table import TableFile, is_gap
from mgbdt.data.tables.text import parse_number
from mgbdt.estimators import MGBDTAutoencoder, MGBDTImputer, MGBDTRegressor
from mgbdt.semi_supervised.estimators import SemiSupervisedEstimator
from mgbdt.types import HostArray

MAX_NUMBERED_CLASSES = 20
_LIKE_AMOUNT = re.compile(r"\W{0,3}\d[\d.,' ]*([eE][+-]?\d+)?\W{0,3}")
_PADDED = re.compile(r"0\d+")


@dataclass(frozen=True)
class Targets:
    table: TableFile
    names: list[str]
    event: str | None
    cause: str | None
    entry: str | None
    weight: str | None
    exact_labels: bool
    offset: str | None

    @classmethod
    def of(cls, table: TableFile, options: Namespace) -> Self:
        given = options.event, options.cause, options.entry, options.weight
        event, cause, entry, weight = (name and table.require(name) for name in given)
        if (event and cause) or (entry and not (event or cause)):
            raise UsageError("Pass one of --event and --cause. --entry goes with either.")
        names = table.find(options.target)
        offset = options.offset and table.require(options.offset)
        return cls(table, names, event, cause, entry, weight, options.exact_labels, offset)

    @property
    def columns(self) -> list[str]:
        others = self.event, self.cause, self.entry, self.weight, self.offset
        return [*self.names, *filter(None, others)]

    def suggest_estimator(self) -> str:
        """Words, codes, two values or a few whole numbers that repeat are classes."""
        if not self.names:
            raise UsageError("Name the column to predict with --target, or choose an --estimator.")
        if self.cause:
            return "competing_risks"
        if self.event or self.offset or len(self.names) > 1:
            return "censored" if self.event else "regressor"
        column = self.table.column(self.names[0])
        texts = [str(value) for value in column.unique().to_pylist() if not is_gap(value)]
        alike = [text for text in texts if _LIKE_AMOUNT.fullmatch(text)]
        # Numbers with a stray word go to the regressor, which then names it.
        if len(texts) <= 2 or 2 * len(alike) <= len(texts) or any(map(_PADDED.fullmatch, texts)):
            return "classifier"
        numbers = (parse_number(text) for text in alike)
        are_whole = all(number is not None and number % 1 == 0 for number in numbers)
        are_few = len(texts) <= min(MAX_NUMBERED_CLASSES, len(column) / 2)
        return "classifier" if are_whole and are_few else "regressor"

    def weights(self) -> HostArray | None:
        return None if self.weight is None else self.table.numbers(self.weight)

    def read(self, model: Any) -> HostArray | None:
        """`y`, for `model`'s kind."""
        names, numbers, kind = self.names, self.table.numbers, type(model).__name__
        if bool(self.cause) != isinstance(model, CompetingRisks):
            raise UsageError(f"--cause is what competing risks need, and this is {kind}.")
        if self.event and not isinstance(model, CensoredRegressor):
            raise UsageError(f"--event is for a censored model, not for {kind}.")
        if isinstance(model, MGBDTAutoencoder | MGBDTImputer):
            if names:
                raise UsageError(f"{kind} has no --target. Leave columns out with --drop.")
            return None
        if not names:
            raise UsageError("Name the column to predict with --target.")
        is_partial = isinstance(model, SemiSupervisedEstimator)
        if len(names) > 1 and (self.event or self.cause or is_partial):
            raise UsageError(f"Here {kind} takes one --target, not {len(names)}.")
        if _has_classes(model) and len(names) == 1:
            classes = list(getattr(model, "classes_", ()))
            return read_labels(self.table, names[0], classes, is_partial, self.exact_labels)
        if flags := self.event or self.cause:
            make = from_survival if self.event else from_causes
            return make(numbers(names[0]), numbers(flags), self.entry and numbers(self.entry))
        if isinstance(model, CensoredRegressor):
            if len(names) != 2:
                raise UsageError("Pass --target TIME --event EVENT, or --target LOWER,UPPER.")
            return np.column_stack([numbers(names[0], -np.inf), numbers(names[1], np.inf)])
        columns = [numbers(name, np.nan if is_partial else None) for name in names]
        return np.column_stack(columns) if len(columns) > 1 else columns[0]


def offset_argument(model: Any, table: TableFile, name: str | None) -> dict[str, HostArray]:
    """`--offset`, as a keyword for `fit` or `predict`."""
    if name and not isinstance(model, MGBDTRegressor):
        raise UsageError(f"--offset is for a regressor, not for {type(model).__name__}.")
    return {"offset": table.numbers(table.require(name))} if name else {}


def _has_classes(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and is_classifier(model)
