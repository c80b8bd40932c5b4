"""RandomSurvivalForest, gradient-boosted Cox and XGBoost AFT on the censored sets."""

import sys

import numpy as np
import pandas as pd
import xgboost
from sklearn.model_selection import train_test_split
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest

from benchmarks.cache import cached
from benchmarks.convex.censored_data import REGRESSION, SURVIVAL, censored_set, summary
from benchmarks.convex.cox_loss import quick_cox_loss
from mgbdt.problems.tobit import log_loss, noise_scale


def matrix(data, train):
    table = pd.get_dummies(data.X, dtype=float).astype(float)
    return table.fillna(table.iloc[train].median()).to_numpy(np.float32)


def from_curves(data, times, curves, risk):
    """A median that the curve never reaches is taken as the last time."""
    below = curves <= 0.5
    median = np.where(below.any(axis=1), times[below.argmax(axis=1)], times[-1])
    mean = times[0] + curves[:, :-1] @ np.diff(times)
    padded = np.column_stack([np.ones(len(curves)), curves])
    return median, risk, padded[:, np.searchsorted(times, data.grid, side="right")], mean


def survival_forest(data, **settings):
    """Large leaves suit noisy survival times; small ones and more columns suit regression."""
    noisy = {"min_samples_leaf": 10}
    precise = {"min_samples_leaf": 3, "max_features": 0.5}
    return RandomSurvivalForest(**(noisy if data.truth is None else precise), **settings)


def forest(data, X, train, test):
    """100 trees, ten at a time: each node stores a whole curve, which takes gigabytes."""
    curves, risk = 0, 0
    for seed in range(10):
        model = survival_forest(data, n_estimators=10, random_state=seed)
        model.fit(X[train], data.y[train])
        curves += model.predict_survival_function(X[test], return_array=True) / 10
        risk += model.predict(X[test])
    return from_curves(data, model.unique_times_, curves, risk)


def boosted_cox(data, X, train, test):
    with quick_cox_loss(data.event[train], data.time[train]):
        model = GradientBoostingSurvivalAnalysis(random_state=0).fit(X[train], data.y[train])
    curves = model.predict_survival_function(X[test], return_array=True)
    return from_curves(data, model.unique_times_, curves, model.predict(X[test]))


def xgboost_aft(data, X, train, test):
    """The setting likeliest on a fifth of the training rows, stopped early there and refitted."""
    noisy = [(True, 2, 2.0), (True, 3, 1.0)]
    precise = [(is_log, *setting) for is_log in (True, False) for setting in [(4, 0.5), (6, 0.25)]]
    inner, check = train_test_split(train, test_size=0.2, random_state=0)
    trials = [
        aft_trial(data, X, inner, check, *setting)
        for setting in (noisy if data.truth is None else precise)
    ]
    _, refit = min(trials, key=lambda trial: trial[0])
    median = refit(train, test)
    return np.minimum(median, data.time[train].max()), -median


def aft_trial(data, X, inner, check, is_log, depth, sigma):
    time = np.maximum(data.time, data.time[data.time > 0].min() / 2)
    values = np.log(time) if is_log else time
    centre, spread = values[inner].mean(), values[inner].std()
    lower = (values - centre) / spread
    upper = np.where(data.event, lower, np.inf)
    params = {
        "objective": "survival:aft", "aft_loss_distribution_scale": sigma, "max_depth": depth,
        "eta": 0.05, "subsample": 0.8, "min_child_weight": 5 / sigma**2, "base_score": 1.0,
        "nthread": 1,
    }  # fmt: skip

    def rows(at):
        bounds = {"label_lower_bound": np.exp(lower[at]), "label_upper_bound": np.exp(upper[at])}
        return xgboost.DMatrix(X[at], **bounds)

    stopping = {"evals": [(rows(check), "check")], "early_stopping_rounds": 30}
    model = xgboost.train(params, rows(inner), 1000, verbose_eval=False, **stopping)
    rounds = model.best_iteration + 1
    score = model[:rounds].predict(rows(check), output_margin=True)
    # XGBoost's own metric can't compare settings, so they are scored in the target's units.
    gaps = lower[check] - score, upper[check] - score
    loss = log_loss(*gaps, noise_scale(*gaps, np.ones(len(check)), 0.01))
    loss += data.event[check] * np.log(spread * (time[check] if is_log else 1))

    def refit(train, test):
        score = xgboost.train(params, rows(train), rounds).predict(rows(test), output_margin=True)
        return np.exp(centre + spread * score) if is_log else centre + spread * score

    return loss.mean(), refit


def constant(data, X, train, test):
    """The one number with the least one-sided error on the training rows."""
    time, event = data.time[train], data.event[train]
    options = np.quantile(time, np.linspace(0, 1, 201))[:, None]
    errors = np.where(event, abs(time - options), np.maximum(time - options, 0)).mean(axis=1)
    return np.full(len(test), options[errors.argmin()]), np.zeros(len(test))


PEERS = {peer.__name__: peer for peer in (forest, boosted_cox, xgboost_aft, constant)}


def peer_scores(folder, name, peer):
    def compute():
        data = censored_set(folder, name)
        run = PEERS[peer]
        return summary(data, 0, lambda train, test: run(data, matrix(data, train), train, test))

    return cached(f"survival/{name}-{peer}", compute)


if __name__ == "__main__":
    for name in (*SURVIVAL[:-2], *REGRESSION, *SURVIVAL[-2:]):
        for peer in PEERS:
            print(name, peer, peer_scores(sys.argv[1], name, peer), flush=True)
