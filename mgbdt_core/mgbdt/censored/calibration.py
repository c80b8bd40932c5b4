"""A distribution around the centre, learned from predictions for rows that were held out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mgbdt.censored.linear import LOG_SIGMA_RANGE, Design, Linear, fit_tobit
from mgbdt.censored.location import Rows
from mgbdt.censored.scales import Scale, normal_scores
from mgbdt.convex.editable import Editable
from mgbdt.convex.estimator import restore_ensemble
from mgbdt.convex.growing import extra_trees, grow
from mgbdt.convex.leaf_table import LeafTable
from mgbdt.convex.tobit import truncated
from mgbdt.runtime import Key
from mgbdt.types import HostArray, State

C = dict(prior=(0.7, 0.3), prec=30.0, sprec=10.0, leaf=20, shrink=100)


@dataclass(frozen=True, eq=False)
class Calibration:
    """The target, on its scale, is `centre + σ·ε`, where `noise` makes ε normal."""

    blend: Linear
    """The centre, from the trees' and the linear model's."""
    errors: Editable
    """Trees that predict the size of the error, relative to the usual one."""
    log_sigma: Linear
    """From the log of that size."""
    noise: Scale

    @classmethod
    def fit(cls, rows: Rows, estimates: HostArray, key: Key) -> Self:
        """`estimates` come from models that never saw these rows."""
        design = Design(estimates, C["prec"], C["prior"])
        blend, flat = fit_tobit(design, None, rows.bounds, rows.weights)
        centre = blend(estimates)
        residuals = rows.bounds - centre[:, None]
        usual = np.exp(np.clip(flat.coefficients[0], *LOG_SIGMA_RANGE))
        noise = truncated(*residuals.T / usual)
        sizes = np.sqrt(noise.mean**2 + noise.variance)

        inputs = _with_centre(rows.inputs, centre)
        template = extra_trees(30, C["leaf"], 0.5, bootstrap=True)
        errors = grow(template, inputs, sizes, np.ones(len(sizes)), key)
        log_sizes = _log(_out_of_bag(errors, inputs))
        fixed = Design(estimates[:, :0], 0.0)
        log_sigma = fit_tobit(fixed, Design(log_sizes, C["sprec"]), residuals, rows.weights)[1]
        scaled = residuals / _sigma(log_sigma, log_sizes)[:, None]
        return cls(blend, errors, log_sigma, _noise_law(scaled, rows.weights))

    def __call__(self, inputs: HostArray, estimates: HostArray) -> tuple[HostArray, HostArray]:
        """Each row's centre and σ."""
        centre = self.blend(estimates)
        sizes = self.errors.predict(_with_centre(inputs, centre))
        return centre, _sigma(self.log_sigma, _log(sizes))

    def state(self) -> State:
        return {
            "blend": self.blend.coefficients,
            "errors": self.errors.state(),
            "log_sigma": self.log_sigma.coefficients,
            "noise": self.noise.state(),
        }

    @classmethod
    def from_state(cls, state: State, n_inputs: int) -> Self:
        return cls(
            Linear.restore(state, "blend", 2),
            restore_ensemble(state["errors"], n_inputs + 1, 1),
            Linear.restore(state, "log_sigma", 1),
            Scale.from_state(state["noise"]),
        )


def _out_of_bag(model: Editable, inputs: HostArray) -> HostArray:
    """Each training row's prediction from the trees that didn't draw it, or else from all."""
    assert model.bootstrap_counts is not None
    table, unseen = LeafTable(model, inputs), np.column_stack(list(model.bootstrap_counts())) == 0
    shares = unseen + 1e-9
    votes = table.values[table.leaves, 0] * unseen.shape[1]
    return np.asarray(np.average(votes, axis=1, weights=shares))[:, None]


def _noise_law(residuals: HostArray, weights: HostArray) -> Scale:
    """The residuals' own distribution, drawn toward the normal where there are few."""
    found = normal_scores(residuals, weights)
    n_closed = np.isfinite(residuals).all(axis=1).sum() + np.isfinite(residuals).sum() / 20
    trust = n_closed / (n_closed + C["shrink"])
    return Scale(trust * found.values + (1 - trust) * found.scores, found.scores)


def _log(sizes: HostArray) -> HostArray:
    return np.log(np.maximum(sizes, 0.01))


def _sigma(log_sigma: Linear, log_sizes: HostArray) -> HostArray:
    return np.exp(log_sigma(log_sizes).clip(*LOG_SIGMA_RANGE))


def _with_centre(inputs: HostArray, centre: HostArray) -> HostArray:
    return np.column_stack([inputs, centre.astype(np.float32)])
