"""Test loss under interaction constraints, over the better of LightGBM's and XGBoost's.

python -m benchmarks.interactions DATA_FOLDER [--seed 0] [--presets auto fast] [--rule groups]
python -m benchmarks.interactions --guarantee

The loss is log loss or RMSE, on the suite's splits. The groups are listed below, and each table's
other columns form one more. Each library runs twice: at its defaults, and at a rate of 0.05 on all
training rows, for the rounds that early stopping chose on a fifth of them. The lowest of the four
test losses is the divisor. XGBoost sits out "pairwise", as it lets overlapping groups mix.
Times are CPU seconds on one thread.

`--guarantee` runs the tests' property for every preset, backend and form of constraint. It prints
the largest mixed difference along columns that may not interact, as a share of the largest score.
"""

import argparse
import sys
from functools import partial
from itertools import combinations, product
from time import process_time

from scipy.stats import gmean
from sklearn.model_selection import train_test_split

import mgbdt
from benchmarks.cache import cached
from benchmarks.suite import peers, protocol
from mgbdt.errors import SpecError

GROUPS = {
    "adult": [["age"], ["sex"], ["race"], ["capital-gain", "capital-loss"]],
    "california_housing": [["longitude", "latitude", "ocean_proximity"], ["median_income"]],
    "concrete": [["age"], ["cement", "slag", "fly_ash", "water"]],
    "credit_scoring": [["Age"], ["Marital"], ["Amount", "Price", "Time"]],
    "diamonds": [["carat", "cut", "color", "clarity"]],
}


def positions(columns, rule):
    """Every group that the constraints allow."""
    every = range(len(columns))
    if isinstance(rule, str):
        return list(map(list, combinations(every, 2 if rule == "pairwise" else 1)))
    groups = [[columns.get_loc(name) for name in group] for group in rule]
    return [*groups, sorted(set(every).difference(*groups))]


def lightgbm(split, groups, X, y, valid=None, **settings):
    import lightgbm

    kind = lightgbm.LGBMClassifier if split.is_class else lightgbm.LGBMRegressor
    model = kind(n_jobs=1, verbose=-1, interaction_constraints=groups, **settings)
    if valid is None:
        return model.fit(X, y)
    stop = lightgbm.early_stopping(50, verbose=False)
    return model.fit(X, y, eval_X=valid[0], eval_y=valid[1], callbacks=[stop]).best_iteration_


def xgboost(split, groups, X, y, valid=None, **settings):
    import xgboost

    kind = xgboost.XGBClassifier if split.is_class else xgboost.XGBRegressor
    named = [list(X.columns[group]) for group in groups]
    model = kind(n_jobs=1, enable_categorical=True, interaction_constraints=named, **settings)
    if valid is None:
        return model.fit(X, y)
    model.set_params(early_stopping_rounds=50).fit(X, y, eval_set=[valid], verbose=False)
    return model.best_iteration + 1


def peer(library, split, rule, stops_early):
    groups, start = positions(split.X_train.columns, rule), process_time()
    X, y, settings = peers._numbered(split.X_train), split.y_train, {}
    if stops_early:
        X_fit, X_valid, y_fit, y_valid = train_test_split(X, y, test_size=0.2, random_state=0)
        settings = {"learning_rate": 0.05, "n_estimators": 3000}
        rounds = library(split, groups, X_fit, y_fit, (X_valid, y_valid), **settings)
        settings["n_estimators"] = rounds
    model = library(split, groups, X, y, **settings)
    seconds = process_time() - start
    return split.loss(peers.predict(model, split, peers._numbered(split.X_test))), seconds


def ours(split, rule, preset):
    kind, start = mgbdt.MGBDTClassifier if split.is_class else mgbdt.MGBDTRegressor, process_time()
    model = kind(preset, interaction_constraints=rule, n_jobs=1, random_state=0)
    model.fit(split.X_train, split.y_train)
    seconds = process_time() - start
    return split.loss(peers.predict(model, split, split.X_test)), seconds


def guarantee():
    from tests.estimators.test_interactions import RULES, fit, largest_breach, table

    every, X = mgbdt.available(), table(seed=1)[0]
    for preset, backend in product(every["presets"], every["backends"]):
        settings = {"backend": backend, "epochs": 2, "cv": 2}
        try:
            worst = max(largest_breach(fit(preset, x, **settings).predict, X, x) for x in RULES)
        except SpecError as refusal:
            print(f"{preset:10} {backend:10} refused: {refusal}")
        else:
            print(f"{preset:10} {backend:10} {worst:.1e}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--guarantee", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--presets", nargs="+", default=["auto", "fast"])
    parser.add_argument(
        "--rule", choices=["groups", "pairwise", "no_interactions"], default="groups"
    )
    args, ratios = parser.parse_args(), []
    if args.guarantee:
        sys.exit(guarantee())
    print(f"{'':20}", *args.presets, "| the best peer")
    for name, groups in GROUPS.items():
        split = protocol.split(args.folder, name, args.seed)
        rule, theirs = groups if args.rule == "groups" else args.rule, {}
        for library in [lightgbm] if rule == "pairwise" else [lightgbm, xgboost]:
            for stops_early in (False, True):
                label = library.__name__ + "-stopped" * stops_early
                key = f"interactions/{name}-{args.seed}-{args.rule}-{label}"
                theirs[label] = cached(key, partial(peer, library, split, rule, stops_early))
        best = min(theirs, key=theirs.get)
        found = [ours(split, rule, preset) for preset in args.presets]
        ratios.append([loss / theirs[best][0] for loss, _ in found])
        shown = (f"{x:.3f} ({run[1]:.1f} s)" for x, run in zip(ratios[-1], found, strict=True))
        print(f"{name:20}", *shown, f"| {best} ({theirs[best][1]:.1f} s)", flush=True)
    print(f"{'geometric mean':20}", *(f"{ratio:.3f}" for ratio in gmean(ratios)))
