"""The scores of predictions, for the report and for the command line."""

import warnings

import numpy as np
from sklearn.metrics import (
    mean_absolute_error,
    r2_score,
    roc_auc_score,
    root_mean_squared_error,
)

from mgbdt.errors import DataError
from mgbdt.types import HostArray

SMALLEST_CHANCE = 1e-15


def class_flags(y: HostArray, classes: HostArray, name: str = "y") -> HostArray:
    """A column for each class. A row with a label that the model lacks is true in none."""
    places = {label: place for place, label in enumerate(classes.tolist())}
    codes = np.array([places.get(label, -1) for label in y.tolist()])
    if (unknown := codes < 0).all():
        raise DataError(f"{name} holds none of the model's labels, like {next(iter(places))!r}.")
    if unknown.any():
        message = f"The model has no label {y[unknown].tolist()[0]!r}. Such rows count as wrong."
        warnings.warn(message, stacklevel=1)
    return np.asarray(codes[:, None] == np.arange(len(classes)))


def class_scores(flags: HostArray, chances: HostArray, weights: HostArray) -> dict[str, float]:
    """The AUC is there only for two classes that both occur."""
    own = (flags * chances).sum(axis=1, dtype=np.float64)
    scores = {
        "accuracy": np.average(flags[np.arange(len(own)), chances.argmax(axis=1)], weights=weights),
        "log_loss": np.average(-np.log(own.clip(SMALLEST_CHANCE)), weights=weights),
    }
    if flags.shape[1] == 2 and flags.any(axis=0).all() and flags.any(axis=1).all():
        scores["roc_auc"] = roc_auc_score(flags[:, 1], chances[:, 1], sample_weight=weights)
    return scores


def label_scores(flags: HostArray, chances: HostArray, weights: HostArray) -> dict[str, float]:
    """Both scores are means over the labels."""
    own = np.where(flags, chances, 1 - chances.astype(np.float64)).clip(SMALLEST_CHANCE)
    return {
        "accuracy": np.average(((chances > 0.5) == flags).mean(axis=1), weights=weights),
        "log_loss": np.average(-np.log(own).mean(axis=1), weights=weights),
    }


def number_scores(y: HostArray, predicted: HostArray, weights: HostArray) -> dict[str, list[float]]:
    """Each score has a value for each target."""
    scorers = {"rmse": root_mean_squared_error, "mae": mean_absolute_error, "r2": r2_score}
    if len(y) == 1:
        del scorers["r2"]
    return {
        key: scorer(y, predicted, sample_weight=weights, multioutput="raw_values").tolist()
        for key, scorer in scorers.items()
    }
