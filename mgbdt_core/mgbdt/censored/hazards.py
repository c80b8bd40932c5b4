"""`HazardModel`: piecewise-constant hazards, learned by the ordinary ensemble."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr

from mgbdt.data.examples import Examples
from mgbdt.data.features import plain_numbers
from mgbdt.data.hazards import N_INTERVALS, hazard_likelihood, time_spent
from mgbdt.data.notes import Notes, Score
from mgbdt.data.tables import Schema
from mgbdt.ensemble import Model
from mgbdt.ensemble.bagging import Job
from mgbdt.ensemble.plan import Plan
from mgbdt.estimators.fitting import fit
from mgbdt.estimators.in_memory import InMemory
from mgbdt.estimators.scaled import ScaledRows
from mgbdt.estimators.settings import Settings
from mgbdt.registry import default
from mgbdt.runtime import Key, available_threads
from mgbdt.specs import BackendSpec, LossSpec, ModelSpec, TaskSpec
from mgbdt.storage import checked_array
from mgbdt.training.resolve import require_room
from mgbdt.types import HostArray, State

PRIOR_EVENTS = 10.0
"""Each interval's factor is drawn toward 1 with the weight of this many events."""


@dataclass(frozen=True, eq=False)
class Hazards:
    """Some rows' hazards. Their clock is the cumulative hazard of a standard normal score."""

    starts: HostArray
    """Where each interval begins. The last has no end."""
    rates: HostArray
    """Shape (rows, causes, intervals)."""

    def survival(self, scores: HostArray) -> HostArray:
        """The chance of passing `scores`, which has one row, or one for each row here."""
        clock, rates = _clock(scores), self.rates.sum(axis=1)
        passed = np.zeros_like(rates)
        passed[:, 1:] = np.cumsum(rates[:, :-1] * np.diff(self.starts), axis=1)
        at = self.starts.searchsorted(clock, "right") - 1
        so_far, rate = (np.take_along_axis(table, at, axis=1) for table in (passed, rates))
        return np.asarray(np.exp(-so_far - rate * (clock - self.starts[at])))

    def incidence(self, scores: HostArray) -> HostArray:
        """Shape (rows, causes, scores): the chance of each cause by each of `scores`."""
        spent, totals = time_spent(_clock(scores), self.starts), self.rates.sum(axis=1)
        alive = np.ones((len(totals), len(scores)))
        found = np.zeros((*self.rates.shape[:2], len(scores)))
        for at in range(N_INTERVALS):
            ending = alive * -np.expm1(-np.outer(totals[:, at], spent[:, at]))
            found += (self.rates[:, :, at] / totals[:, at, None])[:, :, None] * ending[:, None]
            alive -= ending
        return found

    def take(self, rows: Any) -> "Hazards":
        return replace(self, rates=self.rates[rows])


@dataclass(frozen=True, eq=False)
class HazardModel:
    model: Model
    task: Any
    """It has the `starts` of the intervals."""
    factors: HostArray
    """Shape (causes, intervals). They make held-out rows' expected events match those observed."""

    @classmethod
    def fit(
        cls,
        rows: ScaledRows,
        bounds: HostArray,
        entry: HostArray,
        causes: HostArray,
        loss: LossSpec,
        backend: BackendSpec,
        key: Key,
    ) -> tuple[Self, Hazards]:
        """The model, and each row's hazards from members that didn't see it (NaN if none).

        `bounds` and `entry` are normal scores, and `causes` has an indicator for each cause.
        """
        target = np.column_stack([_clock(entry), _clock(bounds), causes])
        settings = Settings(loss=loss, backend=backend, n_jobs=available_threads(), verbose=False)
        settings = settings.model_copy(update={"features": ()})  # The inputs already hold them.
        prepared = _ScaledInMemory(settings, _task(), "", [(rows, target)])
        prepared.key = key
        task: Any
        _, task, model = fit(prepared)
        branch_scores, targets = prepared.trained[0].held_out, prepared.jobs[0].data.targets
        assert branch_scores is not None
        scores = model.through_finishers(
            model.through_head(branch_scores, rows.inputs), rows.inputs
        )
        rates = cls(model, task, np.ones((causes.shape[1], N_INTERVALS)))._hazards(scores).rates
        held = ~np.isnan(branch_scores[:, 0])
        factors = _balance(rates[held], targets[held], rows.weights[held])
        if held.any():
            score = _score((rates * factors)[held], targets[held], rows.weights[held])
            model.notes = Notes(scores=(score,))
        return cls(model, task, factors), Hazards(task.starts, rates * factors)

    def __call__(self, inputs: HostArray) -> Hazards:
        return self._hazards(self.model.forward(inputs))

    def _hazards(self, scores: HostArray) -> Hazards:
        rates = self.model.spec.build_loss().link(scores, self.task.width)
        return Hazards(self.task.starts, self.task.decode(rates) * self.factors)

    def state(self) -> State:
        return {"model": self.model.dump(), "starts": self.task.starts, "factors": self.factors}

    @classmethod
    def from_state(cls, state: State, n_inputs: int, n_causes: int) -> Self:
        spec = ModelSpec.parse(state["model"]["spec"], saved=True)
        task = _task()
        task.restore({"starts": state["starts"], "n_causes": n_causes})
        model = Model.load(spec, state["model"], plain_numbers(n_inputs), task)
        factors = checked_array(state["factors"], (n_causes, N_INTERVALS), np.float64)
        if (factors <= 0).any():
            raise ValueError("the hazards' factors aren't positive")
        restored = cls(model, task, factors)
        restored(np.zeros((1, n_inputs), np.float32))  # Raises if the widths don't match.
        return restored


class _ScaledInMemory(InMemory):
    """Rows that a survival estimator has already read, scaled and split."""

    def read(self) -> None:
        self.scaled, target = self.sets[0]
        inputs, target = self.scaled.inputs, self.task.read(target)
        self.examples = Examples(inputs, target, self.scaled.weights, None)
        self._found(Schema.infer(0 * inputs[:1]), len(inputs), target.shape[1])

    def split(self, plan: Plan) -> Plan:
        data, features = plan.encode(self.examples), plain_numbers(plan.one_hot.width)
        require_room(plan.spec, *data.inputs.shape)
        self.jobs = [Job(plan.spec, data, None, features, plan.key, lambda: self.scaled.folds)]
        return plan

    def _describe(self, plan: Plan, model: Model) -> None:
        """The estimator keeps its own notes."""


def _task() -> Any:
    return TaskSpec.parse(default("task of hazards")).build()


def _balance(rates: HostArray, targets: HostArray, weights: HostArray) -> HostArray:
    """The likeliest factor for each cause and interval."""

    def penalised(logs: HostArray) -> tuple[float, HostArray]:
        value, slopes = hazard_likelihood(np, rates * np.exp(logs.reshape(shape)), targets)
        slope = np.tensordot(weights, slopes, 1).ravel() + PRIOR_EVENTS * logs
        return weights @ value + PRIOR_EVENTS * logs @ logs / 2, slope

    shape = rates.shape[1:]
    start, limits = np.zeros(shape).ravel(), [(-8, 8)] * int(np.prod(shape))
    found = minimize(penalised, start, jac=True, bounds=limits, options={"ftol": 1e-7})
    return np.asarray(np.exp(found.x.reshape(shape)))


def _score(rates: HostArray, targets: HostArray, weights: HostArray) -> Score:
    """The log loss, beside that of hazards that are the same for every row."""
    alike = np.broadcast_to(np.average(rates, axis=0, weights=weights), rates.shape)
    value, constant = (
        float(np.average(hazard_likelihood(np, each, targets)[0], weights=weights))
        for each in (rates, alike * _balance(alike, targets, weights))
    )
    return Score(name="log loss", value=value, constant=constant, n_rows=len(rates))


def _clock(scores: HostArray) -> HostArray:
    return np.asarray(-log_ndtr(-scores))
