"""`Roles`: the columns that a command's options name, read as each kind of estimator takes them."""

import re
from argparse import Namespace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from mgbdt.censored import CensoredRegressor, CompetingRisks, from_causes, from_survival
from mgbdt.cli.arguments import UsageError
from mgbdt.cli.labels import read_labels
from mgbdt.cli.table import TableFile, is_gap
from mgbdt.data.tables.numerals import parse_number, without_separators
from mgbdt.estimators.autoencoder import MGBDTAutoencoder
from mgbdt.estimators.imputer import MGBDTImputer
from mgbdt.estimators.regressor import MGBDTRegressor
from mgbdt.semi_supervised.estimators import SemiSupervisedEstimator
from mgbdt.types import HostArray

MAX_NUMBERED_CLASSES = 20
_LIKE_AMOUNT = re.compile(r"\W{0,3}\d[\d.,' ]*([eE][+-]?\d+)?\W{0,3}")
_PADDED = re.compile(r"0\d+")


class Roles:
    """The columns of a table that are not features. A command may lack any of the options."""

    def __init__(self, table: TableFile, options: Namespace) -> None:
        given = {name: value for name, value in vars(options).items() if value}
        self.table, self.exact_labels = table, "exact_labels" in given
        self.targets, self.ids = (table.find(given.get(role, ())) for role in ("target", "id"))
        singles = ("event", "cause", "entry", "weight", "offset")
        self.named = {role: table.require(given[role]) for role in singles if role in given}
        self.used = [*self.targets, *self.ids, *self.named.values(), *table.find(options.drop)]
        n_flags = len({"event", "cause"} & given.keys())
        if n_flags > 1 or ("entry" in given and not n_flags):
            raise UsageError("Pass one of --event and --cause. --entry goes with either.")

    def numbers(self, role: str) -> HostArray | None:
        return self.table.numbers(self.named[role]) if role in self.named else None

    def offset(self, model: Any) -> dict[str, Any]:
        """`--offset`, as a keyword for `fit` or `predict`."""
        if "offset" in self.named and not isinstance(model, MGBDTRegressor):
            raise UsageError(f"--offset is for a regressor, not for {type(model).__name__}.")
        return {"offset": self.numbers("offset")} if "offset" in self.named else {}

    def suggest_estimator(self) -> str:
        """Words, codes, two values or a few whole numbers that repeat are classes."""
        if not self.targets:
            raise UsageError("Name the column to predict with --target, or choose an --estimator.")
        if "cause" in self.named:
            return "competing_risks"
        if {"event", "offset"} & self.named.keys() or len(self.targets) > 1:
            return "censored" if "event" in self.named else "regressor"
        column = self.table.column(self.targets[0])
        texts = [str(value) for value in column.unique().to_pylist() if not is_gap(value)]
        alike = [text for text in without_separators(texts) if _LIKE_AMOUNT.fullmatch(text)]
        # Numbers with a stray word go to the regressor, which then names it.
        if len(texts) <= 2 or 2 * len(alike) <= len(texts) or any(map(_PADDED.fullmatch, texts)):
            return "classifier"
        numbers = (parse_number(text) for text in alike)
        are_whole = all(number is not None and number % 1 == 0 for number in numbers)
        are_few = len(texts) <= min(MAX_NUMBERED_CLASSES, len(column) / 2)
        return "classifier" if are_whole and are_few else "regressor"

    def read_target(self, model: Any) -> HostArray | None:
        """`y`, in the form that this kind of model takes."""
        names, numbers, kind = self.targets, self.table.numbers, type(model).__name__
        event, cause = self.named.get("event"), self.named.get("cause")
        if bool(cause) != isinstance(model, CompetingRisks):
            raise UsageError(f"--cause is what competing risks need, and this is {kind}.")
        if event and not isinstance(model, CensoredRegressor):
            raise UsageError(f"--event is for a censored model, not for {kind}.")
        if isinstance(model, MGBDTAutoencoder | MGBDTImputer):
            if names:
                raise UsageError(f"{kind} has no --target. Leave columns out with --drop.")
            return None
        if not names:
            raise UsageError("Name the column to predict with --target.")
        is_partial = isinstance(model, SemiSupervisedEstimator)
        if len(names) > 1 and (event or cause or is_partial):
            raise UsageError(f"Here {kind} takes one --target, not {len(names)}.")
        if hasattr(model, "__sklearn_tags__") and is_classifier(model) and len(names) == 1:
            classes = list(getattr(model, "classes_", ()))
            return read_labels(self.table, names[0], classes, is_partial, self.exact_labels)
        if flags := event or cause:
            make = from_survival if event else from_causes
            return make(numbers(names[0]), numbers(flags), self.numbers("entry"))
        if isinstance(model, CensoredRegressor):
            if len(names) != 2:
                raise UsageError("Pass --target TIME --event EVENT, or --target LOWER,UPPER.")
            return np.column_stack([numbers(names[0], -np.inf), numbers(names[1], np.inf)])
        columns = [numbers(name, np.nan if is_partial else None) for name in names]
        return np.column_stack(columns) if len(columns) > 1 else columns[0]
