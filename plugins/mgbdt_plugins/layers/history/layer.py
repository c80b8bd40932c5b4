"""The pooling of related tables as a `TableLayer`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import PositiveInt, TypeAdapter

from mgbdt.interfaces import (
    CrossFitting,
    Feature,
    History,
    LabelledRows,
    Relation,
    Table,
    TableLayer,
    TrainingColumns,
)
from mgbdt.runtime import Key
from mgbdt.specs import TableLayerSpec
from mgbdt.training.pilot import MOST_ROWS
from mgbdt.types import HostArray, State
from mgbdt_plugins.layers.history.candidates import is_lookup, list_candidates
from mgbdt_plugins.layers.history.choosing import choose_pools
from mgbdt_plugins.layers.history.folds import find_units
from mgbdt_plugins.layers.history.naming import name_pool
from mgbdt_plugins.layers.history.pools import Pool, Pooling

_MOST_CELLS, _FEWEST_ROWS = 2**24, 1000
"""The candidates are compared on a sample of about this many cells, and at least this many rows."""


class HistorySpec(TableLayerSpec):
    """Adds counts, ages, lags, windows and decays of each row's events in the related tables."""

    kind: Literal["history"] = "history"
    max_features: PositiveInt = 96
    """The most pools to keep from all tables together, besides each table's count of events."""


@dataclass(frozen=True)
class Chosen:
    """The pools that are kept for one related table."""

    table: str
    source: int
    has_dates: bool
    n_tried: int
    pools: tuple[Pool, ...]
    names: tuple[str, ...]

    @classmethod
    def of(cls, history: History, pools: Sequence[Pool], n_tried: int) -> "Chosen":
        relation, is_plain = history.relation, is_lookup(history)
        names = tuple(name_pool(each, relation, is_plain) for each in pools)
        return cls(relation.name, relation.source, relation.has_dates, n_tried, tuple(pools), names)

    @cached_property
    def pooling(self) -> Pooling:
        return Pooling(self.pools, self.has_dates)


class HistoryLayer(TableLayer[HistorySpec]):
    """Tries many pools on a sample of the rows, and keeps those that help on held-out rows."""

    spec_type = HistorySpec
    traits = frozenset({"cells", "related"})

    chosen: Sequence[Chosen] = ()

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(
            Feature(name, (each.source + 1 + pool.column,))
            for each in self.chosen
            for name, pool in zip(each.names, each.pools, strict=True)
        )

    def fit(self, table: TrainingColumns, rows: LabelledRows) -> HostArray | None:
        if not table.histories or rows.find_objective is None:
            return None
        histories = tuple(table.histories)
        units = CrossFitting(find_units(histories, rows.find_groups()), Key(0).generator()).groups
        counted = Key(1).generator().permutation(np.flatnonzero(rows.weights))[:MOST_ROWS]
        tried = [list_candidates(each.take(counted).seen()) for each in histories]
        sample = np.sort(counted[: max(_MOST_CELLS // sum(map(len, tried)), _FEWEST_ROWS)])
        pooled = [
            Pooling(pools, each.relation.has_dates)(each.take(sample).seen())
            for pools, each in zip(tried, histories, strict=True)
        ]
        own = np.hstack([each[sample] for each in (rows.matrix, *rows.added)])
        objective, most = rows.find_objective().take(sample), self.spec.max_features
        kept = choose_pools(np.hstack(pooled), own, objective, units[sample], most)
        self.chosen = []
        for pools, history in zip(tried, histories, strict=True):
            best = [each for at, each in enumerate(pools) if at == 0 or at in kept]
            self.chosen.append(Chosen.of(history, best, len(pools)))
            kept = kept - len(pools)
        return self._pool(histories)

    def read(self, table: Table) -> HostArray:
        return self._pool(table.histories)

    def _pool(self, histories: Sequence[History]) -> HostArray:
        parts = [each.pooling(x) for each, x in zip(self.chosen, histories, strict=True)]
        return np.hstack(parts) if parts[1:] else parts[0]

    def describe(self) -> list[str]:
        lines = []
        for each in self.chosen:
            counts = f"{len(each.pools):,} of {each.n_tried:,} pools"
            lines += [f"From {each.table!r}, held-out loss chose {counts}:"]
            lines += [f"  {name!r}" for name in each.names]
        return lines

    def state(self) -> State:
        return {"tables": list(map(asdict, self.chosen))}

    def restore(self, state: State) -> None:
        self.chosen = TypeAdapter(list[Chosen]).validate_python(state["tables"])

    def check_relations(self, relations: Sequence[Relation]) -> None:
        for each, relation in zip(self.chosen, relations, strict=True):
            is_same = (each.source, each.has_dates) == (relation.source, relation.has_dates)
            if not (is_same and all(pool.fits(relation) for pool in each.pools)):
                raise ValueError("the history layer doesn't match its related tables")
