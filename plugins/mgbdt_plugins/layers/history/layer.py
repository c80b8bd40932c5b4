"""The pooling of related tables as a `TableLayer`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt, TypeAdapter

from mgbdt.interfaces import (
    CrossFitting,
    Feature,
    History,
    LabelledRows,
    Objective,
    Relation,
    Table,
    TableLayer,
    TrainingColumns,
)
from mgbdt.runtime import Key
from mgbdt.specs import TableLayerSpec
from mgbdt.training.pilot import MOST_ROWS, cross_fit_pilots
from mgbdt.types import HostArray, State
from mgbdt_plugins.layers.history.candidates import is_lookup, list_candidates
from mgbdt_plugins.layers.history.choosing import choose_pools
from mgbdt_plugins.layers.history.folds import find_units
from mgbdt_plugins.layers.history.naming import name_pool
from mgbdt_plugins.layers.history.pools import Pool, Pooling
from mgbdt_plugins.layers.history.scoring import Scorer, fit_scorer

_MOST_CELLS, _FEWEST_ROWS = 2**24, 1000
"""The candidates are compared on a sample of about this many cells, and at least this many rows."""
_NAMES_SHOWN = 10
_KEPT_CELLS, _AFFORDED, _FEWEST_POOLS = 2**19, (48, 512), 24


class HistorySpec(TableLayerSpec):
    """Adds counts, ages, lags, windows and decays of each row's events in the related tables."""

    kind: Literal["history"] = "history"
    max_features: PositiveInt | None = None
    """The most pools to keep from all tables together. By default, from 24 to 512: fewer where rows
    are many, or where they share a few keys."""
    trees: bool = True
    """Also add the pooled score of trees on each table's events, where it lowers held-out loss."""
    ridge: PositiveFloat | None = 20.0
    """That of the `pooled_trees` layer which gives this score."""


@dataclass(frozen=True)
class Chosen:
    """The pools that are kept for one related table, the most telling first."""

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

    def __init__(self, spec: HistorySpec) -> None:
        super().__init__(spec)
        self.chosen: list[Chosen] = []
        self.scorers: list[Scorer | None] = []

    @property
    def features(self) -> tuple[Feature, ...]:
        pools = [
            Feature(name, (each.source + 1 + pool.column,))
            for each in self.chosen
            for name, pool in zip(each.names, each.pools, strict=True)
        ]
        scores = [
            Feature(
                _score_name(each) + f" {at}" * (trees.width > 1), (each.source + 1 + trees.column,)
            )
            for each, trees in zip(self.chosen, self.scorers, strict=True)
            if trees
            for at in range(trees.width)
        ]
        return (*pools, *scores)

    def fit(self, table: TrainingColumns, rows: LabelledRows) -> HostArray | None:
        if not table.histories or rows.find_objective is None:
            return None
        histories, objective = tuple(table.histories), rows.find_objective()
        units = CrossFitting(find_units(histories, rows.find_groups()), Key(0).generator()).groups
        sample = Key(1).generator().permutation(np.flatnonzero(rows.weights))[:MOST_ROWS]
        own = np.hstack([rows.matrix, *rows.added], dtype=np.float32)
        self._choose(histories, own, objective, sample, units)
        scores = self._fit_scorers(histories, own, objective, sample, units)
        return self._outputs(histories, scores)

    def _choose(
        self,
        histories: Sequence[History],
        own: HostArray,
        objective: Objective,
        sample: HostArray,
        units: HostArray,
    ) -> None:
        tried = [list_candidates(each.take(sample).seen()) for each in histories]
        most = self.spec.max_features or _usual_count(units[sample])
        sample = np.sort(sample[: max(_MOST_CELLS // sum(map(len, tried)), _FEWEST_ROWS)])
        pooled = [
            Pooling(pools, each.relation.has_dates)(each.take(sample).seen())
            for pools, each in zip(tried, histories, strict=True)
        ]
        kept = choose_pools(
            np.hstack(pooled), own[sample], objective.take(sample), units[sample], most
        )
        self.chosen = []
        for pools, history in zip(tried, histories, strict=True):
            best = [pools[at] for at in kept.tolist() if 0 <= at < len(pools)] or pools[:1]
            self.chosen.append(Chosen.of(history, best, len(pools)))
            kept = kept - len(pools)

    def _fit_scorers(
        self,
        histories: Sequence[History],
        own: HostArray,
        objective: Objective,
        sample: HostArray,
        units: HostArray,
    ) -> list[HostArray]:
        """Each table's trees learn what the row's own columns and the earlier tables leave."""
        self.scorers, scores = [None for _ in histories], list[HostArray]()
        if not self.spec.trees:
            return scores
        assert objective.offset is not None
        offset, rows = objective.offset.copy(), np.sort(sample)
        pilots = cross_fit_pilots(
            own[rows], units[rows], objective.take(rows).take, offset.shape[1], Key(0), max_depth=3
        )
        offset[rows] += pilots(own[rows])
        for at, history in enumerate(histories):
            left = replace(objective, offset=offset + sum(scores))
            if not is_lookup(history) and (
                fit := fit_scorer(history, left, sample, units, self.spec.ridge)
            ):
                self.scorers[at] = fit[0]
                scores.append(fit[1])
        return scores

    def read(self, table: Table) -> HostArray:
        pairs = zip(self.scorers, table.histories, strict=True)
        scores = [trees.pairs.score(history, trees.forest) for trees, history in pairs if trees]
        return self._outputs(table.histories, scores)

    def _outputs(self, histories: Sequence[History], scores: list[HostArray]) -> HostArray:
        pooled = [each.pooling(x) for each, x in zip(self.chosen, histories, strict=True)]
        return np.concatenate([*pooled, *scores], axis=1)

    def describe(self) -> list[str]:
        lines = []
        for each, trees in zip(self.chosen, self.scorers, strict=True):
            lines += [
                f"From {each.table!r}, {len(each.pools):,} of {each.n_tried:,} pools, led by:"
            ]
            lines += [f"{name!r}" for name in each.names[:_NAMES_SHOWN]]
            if trees:
                lines += [f"{_score_name(each)!r}, from {trees.forest.n_trees} trees"]
            elif self.spec.trees:
                lines += [f"Trees on the events of {each.table!r} would not have helped."]
        return lines

    def state(self) -> State:
        scorers = [each and each.state() for each in self.scorers]
        return {"tables": list(map(asdict, self.chosen)), "scorers": scorers}

    def restore(self, state: State) -> None:
        self.chosen = TypeAdapter(list[Chosen]).validate_python(state["tables"])
        self.scorers = [None if x is None else Scorer.from_state(x) for x in state["scorers"]]

    def check_relations(self, relations: Sequence[Relation]) -> None:
        for each, trees, relation in zip(self.chosen, self.scorers, relations, strict=True):
            fits = all(x.fits(relation) for x in each.pools) and (
                not trees or trees.pairs.fits(relation)
            )
            is_same = (each.source, each.has_dates) == (relation.source, relation.has_dates)
            if not (is_same and fits):
                raise ValueError("the history layer doesn't match its related tables")


def _usual_count(units: HostArray) -> int:
    """Many rows make each pool costly, and few independent ones let many pools fit by chance."""
    afforded = np.clip(_KEPT_CELLS // len(units), *_AFFORDED)
    return int(min(afforded, max(len(np.unique(units)), _FEWEST_POOLS)))


def _score_name(chosen: Chosen) -> str:
    return f"score of trees on the events of {chosen.table}"
