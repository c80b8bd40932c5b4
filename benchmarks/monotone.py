"""Test loss under natural monotone constraints, over that of CatBoost under the same ones.

python -m benchmarks.monotone DATA_FOLDER [--seed 0] [--presets auto fast]

The loss is log loss or RMSE, on the suite's splits. The constrained columns are listed below.
"""

import argparse
from functools import partial

from scipy.stats import gmean

import mgbdt
from benchmarks.cache import cached
from benchmarks.suite import peers, protocol

CONSTRAINTS = {
    "adult": {"education-num": 1, "hours-per-week": 1, "capital-gain": 1},
    "california_housing": {"median_income": 1, "total_rooms": 1, "population": -1},
    "concrete": {"cement": 1, "slag": 1, "age": 1, "water": -1},
    "credit_scoring": {"Seniority": 1, "Income": 1, "Assets": 1, "Debt": -1, "Expenses": -1},
    "diamonds": {"carat": 1, "x": 1, "y": 1, "z": 1},
}


def catboost(split, signs):
    X, names = peers.as_text(split.X_train)
    model = peers._catboost_model(split, 1).set_params(monotone_constraints=signs)
    model.fit(X, split.y_train, cat_features=names)
    return split.loss(peers.predict(model, split, peers.as_text(split.X_test)[0]))


def ours(split, signs, preset):
    kind = mgbdt.MGBDTClassifier if split.is_class else mgbdt.MGBDTRegressor
    model = kind(preset, monotone_constraints=signs, n_jobs=1, random_state=0)
    return split.loss(peers.predict(model.fit(split.X_train, split.y_train), split, split.X_test))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--presets", nargs="+", default=["auto", "fast"])
    args, ratios = parser.parse_args(), []
    print(f"{'':20}", *args.presets)
    for name, signs in CONSTRAINTS.items():
        split = protocol.split(args.folder, name, args.seed)
        theirs = cached(f"monotone/{name}-{args.seed}", partial(catboost, split, signs))
        ratios.append([ours(split, signs, preset) / theirs for preset in args.presets])
        print(f"{name:20}", *(f"{ratio:.3f}" for ratio in ratios[-1]), flush=True)
    print(f"{'geometric mean':20}", *(f"{ratio:.3f}" for ratio in gmean(ratios)))
