"""The last touches to a trained model's scores: a scale, an intercept and random effects."""

from dataclasses import replace

import numpy as np

from mgbdt.ensemble.effects import find_axes, fit_effects
from mgbdt.ensemble.model import Model
from mgbdt.runtime import HOST, parallel_map
from mgbdt.training.balance import find_intercept
from mgbdt.training.fitting import Dataset
from mgbdt.types import HostArray

LEAST_TRUST = 0.1
_CHUNK_CELLS = 2**18


def temper(
    model: Model, data: Dataset, held_out: HostArray | None, least_trust: float = LEAST_TRUST
) -> Model:
    """Draw the scores toward the best constant, as far as their gain over it may be luck.

    `held_out` has the branches' out-of-fold scores. Each member stopped at the epoch that suited
    its fold best, which gains a few nats even on noise.
    """
    loss, n_rows = model.spec.build_loss(), len(data.inputs)
    constant = loss.baseline(data.targets, data.weights, model.spec.n_scores)
    is_class = loss.outputs == "probabilities"
    if held_out is not None and not np.isnan(held_out).any():
        objective = data.sample(model.spec, HOST).objective
        scores = model.through_head(held_out, data.inputs)
        before, after = objective.mean(constant + 0 * scores), objective.mean(scores)
        # A numeric loss becomes a log-likelihood when divided by its size.
        gain = n_rows * (before - after) / (1 if loss.is_likelihood else 2 * abs(after) + 1e-12)
        luck = 4 + (270 if is_class else 120) / n_rows
        odds = (max(gain, 0) / luck) ** 5
    elif is_class and model.spec.holds_out:
        odds = (n_rows / 40) ** 4  # One small fold can't tell luck from a pattern.
    else:
        return model
    trust = max(odds / (1 + odds), least_trust)
    if trust > 0.999:
        return model
    if is_class:
        # On few rows the classes' shares are luck too, and mustn't outvote what was learned.
        constant = constant / np.float32(1 + (50 / n_rows) ** 4)
    return replace(model, scale=trust, intercept=np.float32(1 - trust) * constant)


def finish(model: Model, data: Dataset, limits: HostArray | None, recurs: bool) -> Model:
    """Balance the totals. If new rows may repeat `data.groups`, also fit their effects."""
    axes, n_inputs = [], data.inputs.shape[1]
    if recurs and data.groups is not None:
        signs = model.spec.signs  # An effect that looked a constrained column up would break it.
        free = [at for at in range(n_inputs) if not (signs and signs[at])]
        axes = find_axes(data.inputs, data.groups, free)
    objective = data.sample(model.spec, HOST).objective
    if not axes and (limits is None or objective.loss.outputs != "mean"):
        return model
    size = max(64, _CHUNK_CELLS // max(n_inputs, *model.widths))
    chunks = np.split(data.inputs, range(size, len(data.inputs), size))
    scores = np.concatenate(parallel_map(model.forward, chunks))
    shift = find_intercept(objective, scores, limits)
    if axes:
        model = replace(model, effects=fit_effects(axes, data.inputs, scores + shift, objective))
    if model.effects.trees:
        shift = find_intercept(objective, scores + model.effects.apply(data.inputs), limits)
    model.add_intercept(shift)
    return model
