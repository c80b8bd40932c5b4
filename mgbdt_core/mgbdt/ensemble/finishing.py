"""The last touches to a trained model's scores: a scale and an intercept."""

from dataclasses import replace

import numpy as np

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
    loss, counted = model.spec.build_loss(), data.counted()
    constant = loss.baseline(counted.targets, counted.weights, model.spec.n_scores)
    is_class, n_rows = loss.outputs == "probabilities", len(counted.inputs)
    if held_out is not None and len(rows := scored_rows(data, held_out)):
        data, held_out, n_rows = data.take(rows), held_out[rows], len(rows)
        objective = data.sample(model.spec, HOST).objective
        scores = model.through_head(held_out, data.inputs)
        before, after = objective.mean(constant + 0 * scores), objective.mean(scores)
        # A numeric loss becomes a log-likelihood when divided by its size.
        size = 2 * abs(after - objective.wild_part(model.spec.n_scores)) + 1e-12
        gain = n_rows * (before - after) / (1 if loss.is_likelihood else size)
        luck = 4 + (270 if is_class else 120) / n_rows
        ratio = max(gain, 0) / luck
        odds = min(ratio, ratio**3)  # A gain that luck could give counts for very little.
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


def scored_rows(data: Dataset, held_out: HostArray) -> HostArray:
    """The numbers of the rows that count, and that have out-of-fold scores."""
    has_scores = ~np.isnan(held_out[:, 0])
    return np.flatnonzero(has_scores if data.weights is None else has_scores & (data.weights > 0))


def balance(model: Model, data: Dataset, limits: HostArray) -> None:
    """Move the intercept, so that the predictions add up to the targets."""
    objective = data.sample(model.spec, HOST).objective
    if objective.loss.outputs == "mean":
        size = max(64, _CHUNK_CELLS // max(data.inputs.shape[1], *model.widths))
        chunks = np.split(data.inputs, range(size, len(data.inputs), size))
        scores = np.concatenate(parallel_map(model.forward, chunks))
        model.add_intercept(find_intercept(objective, scores, limits))
