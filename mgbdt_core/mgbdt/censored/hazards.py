"""`HazardModel`: piecewise-constant hazards, learned by the ordinary ensemble."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr

from mgbdt.data.features import plain_numbers
from mgbdt.data.notes import Notes, Score
from mgbdt.ensemble import Model
from mgbdt.ensemble.bagging import Job, fit_models
from mgbdt.estimators.scaled import ScaledRows
from mgbdt.interfaces.hazards import N_INTERVALS, hazard_likelihood
from mgbdt.runtime import Key
from mgbdt.specs import BackendSpec, LossSpec, ModelSpec
from mgbdt.specs.presets import PresetContext
from mgbdt.storage import checked_array
from mgbdt.training.fitting import Dataset
from mgbdt.training.resolve import require_room, resolve
from mgbdt.types import HostArray, State

INSTANT = 1e-4
"""The window of an event that is tied with no other."""
PRIOR_EVENTS = 10.0
"""Each interval's factor is drawn toward 1 with the weight of this many events."""
FEW_ROWS = 1500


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
        spent, totals = _spent(_clock(scores), self.starts), self.rates.sum(axis=1)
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
    starts: HostArray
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
        (lower, upper), has_event = _clock(bounds).T, causes.any(axis=1)
        upper = np.where(has_event, np.maximum(upper, lower + INSTANT), lower)
        # Each interval holds an equal share of the average row's chance of an event.
        starts = -np.log1p(np.expm1(-upper.max()) * np.arange(N_INTERVALS) / N_INTERVALS)
        before, within = _spent(lower, starts), _spent(upper, starts)
        watched = np.maximum(before - _spent(_clock(entry), starts), 0)
        targets = np.hstack([watched, within - before, causes]).astype(np.float32)

        (n_rows, n_inputs), n_targets = rows.inputs.shape, targets.shape[1]
        spec = _spec(PresetContext("numbers", n_rows, n_inputs, n_targets, backend, loss=loss))
        spec = resolve(spec, backend, "hazards", n_inputs, n_targets)
        require_room(spec, n_rows, n_inputs)
        data = Dataset(rows.inputs, targets, rows.weights)
        job = Job(spec, data, None, plain_numbers(n_inputs), key, lambda: rows.folds)
        if n_rows < FEW_ROWS:  # They can't rule a weak signal out, and the branches have priors.
            job = replace(job, least_trust=0.7)
        ((model, branch_scores),) = fit_models(job)
        assert branch_scores is not None
        plain = cls(model, starts, np.ones((causes.shape[1], N_INTERVALS)))
        rates = plain._hazards(model.forward_held_out(branch_scores, rows.inputs)).rates
        held = ~np.isnan(branch_scores[:, 0])
        factors = _balance(rates[held], targets[held], rows.weights[held])
        if held.any():
            score = _score((rates * factors)[held], targets[held], rows.weights[held])
            model.notes = Notes(scores=(score,))
        return cls(model, starts, factors), Hazards(starts, rates * factors)

    def __call__(self, inputs: HostArray) -> Hazards:
        return self._hazards(self.model.forward(inputs))

    def _hazards(self, scores: HostArray) -> Hazards:
        rates = self.model.spec.build_loss().link(scores, 2 * N_INTERVALS + len(self.factors))
        return Hazards(self.starts, rates.reshape(len(rates), *self.factors.shape) * self.factors)

    def state(self) -> State:
        return {"model": self.model.dump(), "starts": self.starts, "factors": self.factors}

    @classmethod
    def from_state(cls, state: State, n_inputs: int, n_causes: int) -> Self:
        spec = ModelSpec.parse(state["model"]["spec"], saved=True)
        model = Model.load(spec, state["model"], plain_numbers(n_inputs))
        starts = checked_array(state["starts"], (N_INTERVALS,), np.float64)
        factors = checked_array(state["factors"], (n_causes, N_INTERVALS), np.float64)
        if starts[0] or (np.diff(starts) <= 0).any() or (factors <= 0).any():
            raise ValueError("the hazards' intervals or factors aren't positive")
        restored = cls(model, starts, factors)
        restored(np.zeros((1, n_inputs), np.float32))  # Raises if the widths don't match.
        return restored


def _spec(context: PresetContext) -> ModelSpec:
    """Additive, tree and dense branches. They are small, as times to events are noisy."""
    size = int(np.digitize(context.n_rows, [5000, 25_000]))
    trees = context.growth(
        kind="trees",
        start_rounds=0,
        rounds=8,
        learning_rate=(0.05, 0.08, 0.1)[size],
        max_depth=(3, 4, 6)[size],
        max_bins=63,
        l2=5,
        min_leaf_weight=3,
        row_fraction=0.7,
        column_fraction=0.5 if context.n_columns > 3 else 1,
        split_noise=0.7,
    )
    width = (32, 32, 64)[size]
    dense = {"kind": "dense", "hidden": (width, width), "waves": 0, "dropout": 0.1, "rate": 0.01}
    shared = {"strategy": "gradient", "start": 0}
    additive = {"kind": "additive", "penalty": 1, "bend_cost": 9}
    branches = [
        {"name": "additive", "layers": [additive], "epochs": 1},
        {"name": "trees", "layers": [trees], "epochs": 80, "patience": 4, "min_gain": 3e-4},
        {"name": "dense", "layers": [dense], "epochs": 40, "patience": 4, "min_gain": 1e-3},
    ]
    blend = {"kind": "blend", "penalty": 25, "prior": (0.45, 0.25, 0.35)}
    if context.n_rows < FEW_ROWS:
        # Where a branch stops is then mostly luck, which also flatters its held-out scores, so it
        # must earn its weight. The two that don't stop early are timid, so theirs sum past one.
        steady = dense | {"noise": 0.2, "gate_rate": 0}
        branches.append({"name": "steady", "layers": [steady], "epochs": 8})
        blend["prior"] = (0.65, 0, 0, 0.6)
    head = {"layers": [blend], "epochs": 1, "loss": context.loss}
    return ModelSpec.parse(
        {
            **head,
            "branches": [b | shared for b in branches],
            "bagged": True,
            "refit": 0.3 * (size == 0),
        }
    )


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


def _spent(clock: HostArray, starts: HostArray) -> HostArray:
    """How much of each interval lies before each time."""
    return np.asarray(np.clip(clock[:, None] - starts, 0, np.diff(starts, append=np.inf)))
