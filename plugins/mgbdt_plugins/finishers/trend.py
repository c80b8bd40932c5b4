"""Carry trends on past the end of training, as far as backtests support them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from mgbdt.data.lookups import Axis, Lookup, Lookups
from mgbdt.interfaces import Graph, Scored, TrainedModel, Value
from mgbdt.runtime import Key
from mgbdt.specs import FinisherSpec, Interactions
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State
from mgbdt_plugins.finishers.backtests import Backtest, run_backtests
from mgbdt_plugins.finishers.horizon import Timeline, Widening
from mgbdt_plugins.finishers.slopes import SLOPE_MEMORY, Slopes, category_levels, estimate_slopes

_COST = 0.02
"""Keeping the whole of one kind of change costs this share of the backtests' loss."""
_FADING = 0.1
"""Half of the confidence that probabilities lose is gone this many spans past the end."""
_FAR = 1e6
_NUMPY: dict[str, Any] = {"Min": np.minimum, "Max": np.maximum, "Where": np.where}
Share = Annotated[float, Field(ge=0, le=1)]


class TrendSpec(FinisherSpec):
    """For `time=`: carries trends on, and calibrates intervals and probabilities on later rows."""

    kind: Literal["trend"] = "trend"
    dampings: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (0.5, 1.5, 6.0)
    """Backtests choose one. However far ahead a row lies, a trend moves it by no more than it would
    undamped in this many times the training period."""


class _Choices(BaseModel):
    """What the backtests chose: the share that is kept of each kind of change, and the damping."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    overall: Share = 0
    by_category: Share = 0
    levels: Share = 0
    lag: Share = 0
    fade: Share = 0
    """How far toward the baseline the scores of classes go in the end."""
    damping: PositiveFloat = 1
    sign: Literal[-1, 0, 1] = 0
    """The time's monotone constraint."""
    start: float = 0
    """The end of the first fit. Earlier rows keep their scores, even after an update."""


class Trend(Widening[TrendSpec]):
    """Adds a level and a damped slope to later rows' scores, overall and for each category."""

    spec_type = TrendSpec
    traits = frozenset({"monotone", "interactions", "table", "future"})
    choices: _Choices | None = None
    line: HostArray
    """The overall level of each score, and then its slope for each span of training."""
    lines = Lookups()
    """The same for each category."""
    baseline: HostArray

    def fit(self, model: TrainedModel, key: Key) -> None:
        one_hot = self.task.one_hot
        if one_hot is None or one_hot.schema.time is None or model.sample is None:
            return super().fit(model, key)
        at, rows = one_hot.picks.tolist().index(one_hot.schema.time), model.sample()
        timeline, sign = self._timeline(rows, at), model.spec.signs[at] if model.spec.signs else 0
        assert timeline is not None
        # A level or a slope for each category could run against the constraint.
        axes = [] if sign else self._axes(rows.inputs, model.spec.interactions)
        is_free = not sign and model.spec.interactions is None
        self.baseline, fades = model.baseline, is_free and self.loss.outputs == "probabilities"

        def estimate(scored: Scored) -> Slopes:
            found = estimate_slopes(scored, model.baseline, at, axes, key)
            overall, lag = (x.clip(*_limits(sign)) for x in (found.overall, found.lag))
            return found._replace(overall=overall, lag=lag)

        tests = list(run_backtests(rows, at, True, key))
        tests = [self._without_overconfidence(each) if fades else each for each in tests]
        slopes = [estimate(each.earlier) for each in tests]

        def attempt(damping: float) -> tuple[float, HostArray, float, list[Backtest]]:
            changes = partial(self._changes, timeline, axes, damping, fades)
            loss, shares, moved = _choose_shares(tests, list(map(changes, tests, slopes)))
            return loss, shares, damping, moved

        _, shares, damping, tests = min(map(attempt, self.spec.dampings), key=lambda x: x[0])
        kept = dict(zip(_Choices.model_fields, shares.tolist(), strict=False))
        self.choices = _Choices(**kept, damping=damping, sign=sign, start=timeline.end)
        self.timelines = (self._calibrated(timeline, tests, model),)
        self._keep(estimate(model.training()), axes, shares)

    def apply(self, scores: HostArray, inputs: HostArray) -> HostArray:
        if self.choices is None:
            return scores
        lines = self.lines.apply(inputs).reshape(len(inputs), len(self.lines.trees), len(self.line))
        line, times = lines.sum(axis=1) + self.line, inputs[:, [self.timelines[0].at]]
        with np.errstate(over="ignore"):
            return np.asarray(self._moved(_numpy, scores, times, *np.hsplit(line, 2)), np.float32)

    def export(self, graph: Graph, scores: Value, inputs: Value) -> Value:
        if self.choices is None:
            return scores
        line = sum(self.lines.export(graph, inputs), graph.repeat(self.line, inputs))
        halves = line.columns(0, self.n_scores), line.columns(self.n_scores)
        moved: Value = self._moved(graph.op, scores, inputs.take([self.timelines[0].at]), *halves)
        return moved

    def slope(self) -> float | None:
        return None if self.choices and self.loss.outputs == "probabilities" else 1.0

    def moved_on(self, recent: Scored) -> Self:
        """The ground covered so far becomes the level, and Holt's rule corrects the slopes."""
        twin, width = super().moved_on(recent), self.n_scores
        if self.choices is None or twin.timelines[0].end == self.timelines[0].end:
            return twin
        distances = self.timelines[0].distances(recent.inputs)[:, 0]
        covered, sign = _damped(distances.max(), self.choices.damping), self.choices.sign
        rate = distances.max() / (distances.max() + SLOPE_MEMORY) / distances[distances > 0].mean()

        def renewed(lines: HostArray, misses: HostArray) -> HostArray:
            levels, slopes = lines[..., :width], lines[..., width:]
            both = levels + covered * slopes, (slopes + rate * misses).clip(*_limits(sign))
            return np.concatenate(both, axis=-1, dtype=np.float32)

        overall, *misses = category_levels(recent, self.lines.axes, distances > 0)
        trees = (
            replace(tree, values=renewed(tree.values, own[1:]))
            for tree, own in zip(self.lines.trees, misses, strict=True)
        )
        twin.line = renewed(self.line, overall[0])
        twin.lines = replace(self.lines, trees=tuple(trees))
        return twin

    def describe(self) -> list[str]:
        if (choices := self.choices) is None or self.task.one_hot is None:
            return super().describe()
        features, said = self.task.one_hot.features, []
        if self.line[self.n_scores :].any():
            said.append(
                f"The overall trend carries on. Backtests kept {choices.overall:.0%} of it."
            )
        if choices.lag:
            said.append(f"Backtests kept {choices.lag:.0%} of the newest rows' mean error.")
        if names := ", ".join(repr(features[x.columns[0]].category) for x in self.lines.axes):
            said.append(
                f"Each category of {names} goes its own way. Backtests kept "
                f"{choices.by_category:.0%} of their slopes and {choices.levels:.0%} of their "
                "latest levels."
            )
        damped = f"Trends level off over {choices.damping:g} times the training period."
        has_trend = self.line[self.n_scores :].any() or names
        said.append(damped if has_trend else "Backtests supported no trend.")
        if choices.fade:
            said.append(
                f"Later rows' log odds move up to {choices.fade:.0%} toward the usual ones."
            )
        return [f"Training ends at {self._end_of(self.timelines[0])}.", *said, *super().describe()]

    def state(self) -> State:
        if self.choices is None:
            return super().state()
        own = {"choices": self.choices.model_dump(), "baseline": self.baseline, "line": self.line}
        return super().state() | own | {"lines": self.lines.state()}

    def restore(self, state: State) -> None:
        super().restore(state)
        if "choices" not in state:
            return
        self.choices, width = _Choices(**state["choices"]), 2 * self.n_scores
        self.baseline = checked_array(state["baseline"], (self.n_scores,))
        self.line = checked_array(state["line"], (width,))
        self.lines = Lookups.from_state(state["lines"], self.n_inputs)
        shapes = [(axis.size - 1, width) for axis in self.lines.axes]
        if len(self.timelines) != 1 or shapes != [x.values.shape for x in self.lines.trees]:
            raise ValueError("the trends don't match the time or the scores")

    def _moved(
        self, op: Callable[..., Any], scores: Any, times: Any, level: Any, slope: Any
    ) -> Any:
        """`apply`, for NumPy arrays and for the tensors of a graph."""
        assert self.choices is not None
        (timeline,), choices = self.timelines, self.choices
        since = op("Min", op("Max", (times - timeline.end) / timeline.span, -_FAR), _FAR)
        ahead, (least, most) = op("Max", since, 0.0), _limits(choices.sign)
        change = level + slope * (op("Min", since, 0.0) + _damped(ahead, choices.damping))
        faded = (scores - self.baseline) * (choices.fade * _damped(ahead, _FADING) / _FADING)
        moved = scores + op("Min", op("Max", change, least), most) - faded
        return op("Where", times > choices.start, moved, scores)

    def _axes(self, inputs: HostArray, interactions: Interactions | None) -> list[Axis]:
        """One for each column of categories that may act together with the time."""
        assert self.task.one_hot is not None
        one_hot, axes = self.task.one_hot, []
        for source in np.unique(one_hot.sources[one_hot.is_indicator | one_hot.is_code]).tolist():
            if interactions and not interactions.allows({one_hot.schema.time or 0, source}):
                continue
            is_own = one_hot.picks == source
            is_read = is_own & one_hot.is_code if one_hot.is_code[is_own].any() else is_own
            axes.append(Axis.of_values(inputs, tuple(np.flatnonzero(is_read).tolist())))
        return [axis for axis in axes if len(axis.points) > 1]

    def _without_overconfidence(self, test: Backtest) -> Backtest:
        """A pilot doesn't stop early, and what it overfits mustn't count as a loss through time."""
        held, later = test.held_out, test.later
        _, (share,), _ = _choose_shares(
            [replace(test, later=held)], [np.array([self.baseline - held.scores])], 0
        )
        scores = later.scores + np.float32(share) * (self.baseline - later.scores)
        return replace(test, later=replace(later, scores=scores))

    def _changes(
        self,
        timeline: Timeline,
        axes: Sequence[Axis],
        damping: float,
        fades: bool,
        test: Backtest,
        slopes: Slopes,
    ) -> HostArray:
        """What each of the shares in `_Choices` would add to the later rows' scores."""
        rows, nothing = test.later, np.zeros(test.later.scores.shape)
        distances = replace(timeline, end=test.end).distances(rows.inputs)
        codes, ground = [x.codes(rows.inputs) for x in axes], _damped(distances, damping)
        tables = slopes.by_category, slopes.levels
        own, levels = (sum(map(np.ndarray.__getitem__, x, codes), nothing) for x in tables)
        fade = fades * (self.baseline - rows.scores) * _damped(distances, _FADING) / _FADING
        trends = (each * timeline.span * ground for each in (slopes.overall, own))
        return np.array([*trends, levels, nothing + slopes.lag, fade])

    def _keep(self, slopes: Slopes, axes: Sequence[Axis], shares: HostArray) -> None:
        span, kept, trees = self.timelines[0].span, list[Axis](), []
        overall = shares[0] * span * slopes.overall
        self.line = np.append(shares[3] * slopes.lag, overall).astype(np.float32)
        for axis, own, levels in zip(axes, slopes.by_category, slopes.levels, strict=True):
            values = np.hstack([shares[2] * levels, shares[1] * span * own]).astype(np.float32)
            if values.any():
                trees.append(Lookup((len(kept),), np.arange(1, axis.size - 1), values[1:]))
                kept.append(axis)
        self.lines = Lookups(tuple(kept), tuple(trees))


def _choose_shares(
    tests: Sequence[Backtest], changes: Sequence[HostArray], cost: float = _COST
) -> tuple[float, HostArray, list[Backtest]]:
    """The least loss on later rows, the shares of the changes that give it, and the tests then."""
    from scipy.optimize import minimize  # Slow to import.

    if not tests:
        return 0.0, np.zeros(5), []

    def moved(shares: HostArray) -> list[Scored]:
        return [
            replace(x.later, scores=(x.later.scores + np.tensordot(shares, own, 1)).astype("f"))
            for x, own in zip(tests, changes, strict=True)
        ]

    def losses(sets: list[Scored]) -> HostArray:
        return np.array([x.objective.mean(x.scores) - x.objective.wild_part(width) for x in sets])

    def loss(shares: HostArray) -> tuple[float, HostArray]:
        sets = moved(shares)
        gradients = [
            x.objective.rows.mean(np.einsum("kij,ij->ik", own, x.objective.gradient(x.scores)))
            for x, own in zip(sets, changes, strict=True)
        ]
        # Logarithms make each test count alike, and price a share against the loss that is left.
        values = abs(losses(sets)) + least
        value = float(np.log(values).mean() + cost * shares @ shares)
        return value, np.mean(gradients / values[:, None], axis=0) + 2 * cost * shares

    start, width = np.zeros(len(changes[0])), changes[0].shape[2]
    least = 1e-4 * abs(losses(moved(start))) + 1e-12
    best = minimize(loss, start, jac=True, bounds=[(0, 1)] * len(start), tol=1e-5)
    shares = best.x.round(2)
    later = zip(tests, moved(shares), strict=True)
    return float(best.fun), shares, [replace(test, later=rows) for test, rows in later]


def _damped(distances: Any, damping: float) -> Any:
    """Rises as the distance does at first, and levels off at `damping`. Rounding keeps order."""
    return damping - damping / (1 + distances / damping)


def _limits(sign: int) -> tuple[float, float]:
    return 0.0 if sign > 0 else -np.inf, 0.0 if sign < 0 else np.inf


def _numpy(kind: str, *inputs: Any) -> Any:
    return _NUMPY[kind](*inputs)
