"""What `update` adds to a model: a Δz correction of leaves and categories, and then more trees."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any, Literal

import numpy as np

from mgbdt.data.lookups import Axis, Lookup, Lookups
from mgbdt.data.tables import OneHot
from mgbdt.errors import SpecError
from mgbdt.forest import Forest
from mgbdt.forest.forest import offsets
from mgbdt.interfaces import (
    Booster,
    ColumnGroups,
    Finisher,
    Graph,
    Scored,
    TrainedModel,
    Value,
)
from mgbdt.interfaces.task import NumericTask
from mgbdt.runtime import Key, Rows
from mgbdt.specs import FinisherSpec, Growth, ModelSpec
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State
from mgbdt_plugins.finishers.backtests import take
from mgbdt_plugins.finishers.leaf_ridge import fit_ridge
from mgbdt_plugins.finishers.residuals import scaled_errors

N_FOLDS, MOST_TRIAL_ROWS, MOST_EPOCHS, PATIENCE = 3, 3000, 60, 2
_COSTS = np.geomspace(0.3, 30_000, 7)
_USUAL_CHANGE, _LOG_COST_SPREAD = 0.15, 2.0
"""Before any row is seen, the cost is taken to be near that which suits such a change in scores."""
_SHIFT_COST, _SCALE_COST = 0.1, 10.0
"""Of moving all scores and of stretching them, over that of moving a category or a row's leaves."""
_LEAST_SCALE = 0.1
"""Scores that were turned upside down would break monotone constraints."""
_LUCK = 4
"""Half of a change in the intervals is kept if its square is this many times what luck gives."""
_LEVELS = np.array([0.1, 0.9])
_ERROR_SCALES = 2 ** (np.array(sorted(range(-48, 97), key=abs)) / 12)
"""From a sixteenth to 256. Among ties, the first is the nearest to 1."""
_TREES = {"backend": "native", "max_bins": 63, "outputs_per_tree": "all", "split_noise": 0.8}
_PARTITIONS = {"rounds": 24, "learning_rate": 0.3, "min_leaf_weight": 5, "column_fraction": 0.5}
_BOOSTING = {"l2": 10, "min_leaf_weight": 5, "column_fraction": 0.7}


class RecentRowsSpec(FinisherSpec):
    """Corrects the scores from rows that the model didn't train on. Each `update` adds one."""

    kind: Literal["recent_rows"] = "recent_rows"


@dataclass(frozen=True, kw_only=True)
class _Part(Scored):
    """Some of the recent rows."""

    design: Any
    """A sparse matrix with a column for the shift, the scale, and each leaf and category."""

    def take(self, rows: HostArray) -> "_Part":
        return _Part(**vars(take(self, rows)), design=self.design[rows])

    def split(self, runs: list[HostArray]) -> list[tuple["_Part", "_Part"]]:
        """For each run of rows, all the other rows to learn from, and the run to validate on."""
        numbers = np.arange(len(self.scores))
        return [(self.take(np.delete(numbers, run)), self.take(run)) for run in runs]

    def ridge(self, costs: HostArray) -> HostArray:
        delta_z = fit_ridge(self.design, self.objective, self.scores, costs)
        delta_z[1] = delta_z[1].clip(_LEAST_SCALE - 1)
        return delta_z

    def plus(self, change: HostArray) -> "_Part":
        return replace(self, scores=(self.scores + change).astype(np.float32))

    @property
    def loss(self) -> float:
        return self.objective.mean(self.scores)


class RecentRows(Finisher[RecentRowsSpec]):
    """Gives `scale` times the scores, plus a forest, plus an effect for each category.

    The forest's first trees are grown on the model's own scores, so that a leaf holds rows which
    the model treats alike. Cross-validation chooses how far those leaves move, and how many rounds
    of boosting follow.
    """

    spec_type = RecentRowsSpec
    traits = frozenset({"monotone", "interactions", "table", "codes"})

    def fit(self, model: TrainedModel, key: Key) -> None:
        self.scale, self.effects, self.lines = 1.0, Lookups(), list[str]()
        self.errors = np.ones(self.task.width)
        self.forest = Forest.from_trees([], self.n_inputs, np.zeros(self.n_scores))
        if (rows := model.held_out) is None or len(rows.scores) < N_FOLDS:
            return
        inputs, spec = np.ascontiguousarray(rows.inputs[:, : self.n_inputs]), model.spec
        centre = rows.objective.rows.mean(rows.scores)
        centred = (rows.scores - centre).astype(np.float32)
        partitions = self._partitions(spec, inputs, centred, key.child("partitions"))
        axes = [Axis.of_values(rows.inputs, (at,)) for at in range(self.n_inputs, self._width)]
        starts = offsets([2, partitions.n_leaves, *(axis.size for axis in axes)])
        design = _design(centred, partitions, axes, rows.inputs, starts)
        whole = _Part(**vars(replace(rows, inputs=inputs)), design=design)

        def costs(cost: float) -> HostArray:
            return self._costs(cost, partitions, axes)

        order = self._order(inputs, key.child("folds"))
        tried = whole.take(order[:: -(-len(order) // MOST_TRIAL_ROWS)])
        trials = tried.split(np.array_split(np.arange(len(tried.scores)), N_FOLDS))
        losses = [np.mean([_corrected(*x, costs(cost))[1].loss for x in trials]) for cost in _COSTS]
        cost = _likely_cost(tried, np.array(losses))
        # With many rows, the latest folds are enough to validate on.
        runs = np.array_split(order, N_FOLDS)[N_FOLDS * MOST_TRIAL_ROWS // -len(order) :]
        folds = [_corrected(*fold, costs(cost)) for fold in whole.split(runs)]
        # Luck gains a little too, so an epoch must add 1 to the held-out log-likelihood.
        checked = take(rows, np.concatenate(runs))
        price = _noise(tried, float(min(losses))) / len(checked.scores)
        n_epochs, held = self._choose_epochs(spec, folds, price, key)

        delta_z = whole.ridge(costs(cost))
        (shift, stretch), leaves, *effects = np.split(delta_z.astype(np.float32), starts[1:-1])
        self.scale = float(1 + stretch[0])
        self.effects = Lookups(tuple(axes), tuple(map(_lookup, count(), effects)))
        self.forest = partitions.with_values(leaves.ravel(), shift - stretch * centre)
        steps = self._boosting(spec, whole.plus(design @ delta_z), key)
        for booster in islice(steps, max(n_epochs - 1, 0), n_epochs):
            self.forest = Forest.concatenate([self.forest, booster.forest])

        scores = np.concatenate([part.scores for part in held])
        is_new = np.ones(len(inputs), np.bool_) if model.is_new is None else model.is_new
        if model.quantiles and isinstance(self.task, NumericTask):
            # The model errs too little on rows that it has learned from.
            new = take(replace(checked, scores=scores), is_new[np.concatenate(runs)].nonzero()[0])
            with suppress(SpecError):  # The model has no intervals.
                self.errors = _error_scales(self.task, new, model.quantiles)
        gain = 1 - checked.objective.mean(scores) / (checked.objective.mean(checked.scores) or 1)
        n_boosted = self.forest.n_trees - partitions.n_trees
        self.lines = [
            f"An update on {len(inputs):,} rows {'cut' if gain >= 0 else 'raised'} their "
            f"cross-validated loss by {abs(gain):.1%}. It moved leaves and categories at a ridge "
            f"cost of {cost:.3g}, and added {n_boosted} boosted trees."
        ]
        if n_old := np.count_nonzero(~is_new):
            self.lines.append(
                f"{n_old:,} of its rows were no later than the end of training. It learned from "
                "them, but judged its errors on the others."
            )

    def apply(self, scores: HostArray, inputs: HostArray) -> HostArray:
        changed = np.ascontiguousarray(scores * np.float32(self.scale) + self.forest.base)
        self.forest.accumulate(inputs[:, : self.n_inputs], changed)
        effects = self.effects.apply(inputs)
        for first in range(0, effects.shape[1], self.n_scores):
            changed += effects[:, first : first + self.n_scores]
        return changed

    def export(self, graph: Graph, scores: Value, inputs: Value) -> Value:
        start = scores * self.scale + self.forest.base
        changed = graph.forest(self.forest, inputs.columns(0, self.n_inputs), start)
        return sum(self.effects.export(graph, inputs), changed)

    def slope(self) -> float:
        return self.scale

    def error_scale(self) -> HostArray:
        return self.errors

    def describe(self) -> list[str]:
        return self.lines

    def state(self) -> State:
        plain = {name: getattr(self, name) for name in ("scale", "forest", "errors", "lines")}
        return plain | {"effects": self.effects.state()}

    def restore(self, state: State) -> None:
        self.scale, self.forest = float(state["scale"]), state["forest"]
        self.effects = Lookups.from_state(state["effects"], self._width)
        self.lines = list(map(str, state["lines"]))
        self.errors = checked_array(state["errors"], (self.task.width,), np.float64)
        widths = {self.forest.n_outputs, *(tree.values.shape[1] for tree in self.effects.trees)}
        if (self.forest.n_inputs, widths) != (self.n_inputs, {self.n_scores}):
            raise ValueError("an update doesn't match the table or the scores")
        if not 0 < self.scale < np.inf or (self.errors <= 0).any():
            raise ValueError("an update's scale is not positive")

    @property
    def _table(self) -> OneHot:
        assert self.task.one_hot is not None
        return self.task.one_hot

    @property
    def _width(self) -> int:
        return self.n_inputs + len(self._table.coded)

    def _booster(self, spec: ModelSpec, growth: dict[str, Any], signs: Sequence[int]) -> Booster:
        allowed = spec.interactions
        groups = ColumnGroups(allowed, self._table.features) if allowed else None
        widths = self.n_inputs, self.n_scores
        return Booster(Growth.parse(_TREES | growth), *widths, signs=signs, groups=groups)

    def _partitions(
        self, spec: ModelSpec, inputs: HostArray, centred: HostArray, key: Key
    ) -> Forest:
        """Trees whose leaves may move freely, as they don't split on a monotone column."""
        booster = self._booster(spec, _PARTITIONS, ())
        free = np.where(np.array(spec.signs or 0, np.bool_), np.float32(0), inputs)
        booster.grow(free, centred, Rows(len(inputs)), None, key)
        return booster.forest

    def _order(self, inputs: HostArray, key: Key) -> HostArray:
        """The rows in the order in which they are cut into folds: by time, or else at random."""
        shuffled, table = key.generator().permutation(len(inputs)), self._table
        dates = [at for at, column in enumerate(table.schema.columns) if column.has_calendar]
        time = table.schema.time
        for at in np.flatnonzero(np.isin(table.picks, dates if time is None else time))[:1]:
            return shuffled[np.argsort(inputs[shuffled, at], kind="stable")]
        return shuffled

    def _costs(self, cost: float, partitions: Forest, axes: list[Axis]) -> HostArray:
        """One for each column of the design. No earlier row holds a new category back."""
        parts = [np.array([_SHIFT_COST, _SCALE_COST]) * cost]
        parts.append(np.full(partitions.n_leaves, cost * partitions.n_trees))
        for axis, at in zip(axes, self._table.coded, strict=True):
            is_new = axis.points >= self._table.schema.columns[at].earlier_levels[-1]
            parts.append(np.where(np.pad(is_new, 1), min(cost, 1), cost))
        return np.concatenate(parts)

    def _boosting(self, spec: ModelSpec, part: _Part, key: Key) -> Iterator[Booster]:
        """One booster, after each further epoch. More rows allow deeper trees and longer steps."""
        size = float(np.clip(np.log2(len(part.scores) / 200) / 7, 0, 1))
        growth = {"max_depth": round(4 + 5 * size), "learning_rate": 0.1 + 0.2 * size**2}
        booster, objective = self._booster(spec, _BOOSTING | growth, spec.signs), part.objective
        scores, usual = part.scores, objective.rows.mean(objective.curvature(part.scores))
        for epoch in count():
            curvature = objective.curvature(scores)
            step = -objective.gradient(scores) / curvature[:, None]
            weights = objective.rows.weigh(curvature / np.float32(usual))
            booster.grow(part.inputs, step, objective.rows, weights, key.child(epoch))
            scores = booster.refresh(part.inputs, scores)
            yield booster

    def _choose_epochs(
        self, spec: ModelSpec, folds: list[tuple[_Part, _Part]], price: float, key: Key
    ) -> tuple[int, list[_Part]]:
        """Early stopping on all folds at once. Also gives their held-out rows at the best epoch."""
        held = [valid for _, valid in folds]
        best_epoch, best = 0, held
        steps = zip(*(self._boosting(spec, train, key) for train, _ in folds), strict=True)
        for epoch, boosters in enumerate(islice(steps, MOST_EPOCHS), 1):
            pairs = zip(held, boosters, strict=True)
            held = [replace(x, scores=each.refresh(x.inputs, x.scores)) for x, each in pairs]
            gain = np.mean([old.loss - new.loss for old, new in zip(best, held, strict=True)])
            if gain > price * (epoch - best_epoch):
                best_epoch, best = epoch, held
            if epoch - best_epoch >= PATIENCE:
                break
        return best_epoch, best


def _design(
    centred: HostArray, partitions: Forest, axes: list[Axis], inputs: HostArray, starts: HostArray
) -> Any:
    from scipy.sparse import csr_array  # Slow to import.

    leaves = partitions.apply(inputs[:, : partitions.n_inputs]) + partitions.leaf_offsets[:-1]
    cells = [axis.codes(inputs) + start for axis, start in zip(axes, starts[2:], strict=False)]
    columns = np.column_stack([np.tile([0, 1], (len(inputs), 1)), leaves + starts[1], *cells])
    values = np.ones(columns.shape)
    # One scale for several scores would tie their ridge problems together.
    values[:, 1] = centred[:, 0] * (centred.shape[1] == 1)
    firsts = np.arange(0, columns.size + 1, columns.shape[1])
    return csr_array((values.ravel(), columns.ravel(), firsts), (len(inputs), starts[-1]))


def _corrected(train: _Part, valid: _Part, costs: HostArray) -> tuple[_Part, _Part]:
    delta_z = train.ridge(costs)
    return train.plus(train.design @ delta_z), valid.plus(valid.design @ delta_z)


def _noise(rows: _Part, loss: float) -> float:
    """What a loss must be divided by to become a negative log-likelihood."""
    objective = rows.objective
    if objective.loss.is_likelihood:
        return 1.0
    noise = 2 * abs(loss - objective.wild_part(rows.scores.shape[1])) + 1e-12
    # A few rows may hold no claim at all, and their loss then hides how noisy claims are.
    rarity = len(rows.scores) / (np.count_nonzero(objective.targets) + 1) - 1
    return max(noise, rarity) if objective.loss.link_name == "log" else noise


def _likely_cost(rows: _Part, losses: HostArray) -> float:
    """On a few rows the least loss is mostly luck, so weigh each cost by how likely it is."""
    noise, objective = _noise(rows, losses.min()), rows.objective
    usual = noise / objective.rows.mean(objective.curvature(rows.scores)) / _USUAL_CHANGE**2
    surprises = (np.log(_COSTS / usual) / _LOG_COST_SPREAD) ** 2 / 2
    logs = -len(rows.scores) * losses / noise - surprises
    return float(np.exp(np.average(np.log(_COSTS), weights=np.exp(logs - logs.max()))))


def _error_scales(
    task: NumericTask[Any], rows: Scored, quantiles: Callable[[Scored, HostArray], HostArray]
) -> HostArray:
    """For each target, the stretch of its 80% intervals that has the least pinball loss.

    If the errors have changed in shape, that may hold too few rows. Such a stretch is passed over.
    """
    _, weights, predictions = scaled_errors(task, rows.objective.loss, rows)
    centres, targets = predictions[..., None], rows.objective.targets[..., None]
    offsets, limits = quantiles(rows, _LEVELS) - centres, task.encoded_limits[..., None]

    def judge(scale: float) -> HostArray:
        misses = targets - (centres + scale * offsets).clip(*limits)
        losses = np.sum(misses * (_LEVELS - (misses < 0)), axis=2)
        is_outside = (misses[..., 0] < 0) | (misses[..., 1] > 0)
        return np.asarray(np.average([losses, is_outside], 1, weights))

    losses, outside = np.stack(list(map(judge, _ERROR_SCALES)), axis=1)
    rarity, usual = weights @ weights / weights.sum() ** 2, 1 - np.ptp(_LEVELS)
    is_enough = outside <= usual + np.sqrt(usual * (1 - usual) * rarity)
    is_enough |= ~is_enough.any(axis=0)
    logs = np.log(_ERROR_SCALES[np.where(is_enough, losses, np.inf).argmin(axis=0)])
    # By luck alone, such a logarithm has a variance of about 1 / rows. A clear change is kept.
    return np.asarray(np.exp(logs**3 / (logs**2 + _LUCK * rarity)))


def _lookup(axis: int, effects: HostArray) -> Lookup:
    """A category that the recent rows lack has the axis's first cell, whose effect is 0."""
    return Lookup((axis,), np.arange(len(effects)), np.pad(effects, ((0, 1), (0, 0))))
