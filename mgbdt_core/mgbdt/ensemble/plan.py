"""`Plan`: what a fit has decided before it trains."""

from dataclasses import dataclass
from typing import Any

from mgbdt.data.examples import Examples
from mgbdt.data.tables import OneHot
from mgbdt.interfaces import Task
from mgbdt.runtime import Key
from mgbdt.specs import ModelSpec
from mgbdt.training.dataset import Dataset


@dataclass(frozen=True)
class Plan:
    spec: ModelSpec
    """With every setting filled in."""
    one_hot: OneHot
    """Encodes the table."""
    task: Task[Any]
    """Encodes the target."""
    key: Key

    def encode(self, rows: Examples) -> Dataset:
        inputs, targets = self.one_hot.encode(rows.matrix), rows.encoded(self.task)
        return Dataset(inputs, targets, rows.weights, rows.any_groups, exposure=rows.exposure)
