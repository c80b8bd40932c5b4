"""A small model from each library, for each kind of target."""

import pickle
from itertools import product

import numpy as np
import pytest
from sklearn import ensemble

LIBRARIES = [
    *("histogram", "boosting", "forest"),
    *(
        pytest.param(name, marks=getattr(pytest.mark, name))
        for name in ("xgboost", "lightgbm", "catboost")
    ),
]
CASES = [
    *product(("histogram", "boosting", "forest"), ("numbers", "binary", "classes")),
    ("histogram", "counts"),
    *(
        pytest.param(*library.values, task, marks=library.marks)
        for library in LIBRARIES[3:]
        for task in ("numbers", "counts", "tweedie", "binary", "classes")
    ),
]
"""Each library, with every kind of target that it has a link for."""

_RANDOM = np.random.default_rng(0)
X = _RANDOM.normal(size=(400, 4))
SIGNAL = X[:, 0] + np.sin(3 * X[:, 1]) + X[:, 2] * X[:, 0] / 2
NOISY = SIGNAL + _RANDOM.normal(size=400)
GROUPS = np.where(X[:, 0] + _RANDOM.normal(size=400) > 0, "north", "south")
TARGETS = {
    "numbers": NOISY,
    "counts": _RANDOM.poisson(np.exp(SIGNAL / 2)).astype(float),
    "tweedie": np.maximum(NOISY, 0),
    "binary": (NOISY > 0.5).astype(int),
    "classes": np.digitize(NOISY, [-0.7, 0.7]),
}
X[::17, 3] = np.nan


def fitted(library, task, signs=None, **more):
    """`signs` has a monotone constraint for each column."""
    suffix = "Classifier" if task in ("binary", "classes") else "Regressor"
    if library in ("histogram", "boosting", "forest"):
        family, settings = {
            "histogram": ("HistGradientBoosting", {"max_iter": 12}),
            "boosting": ("GradientBoosting", {"n_estimators": 12}),
            "forest": ("RandomForest", {"n_estimators": 6}),
        }[library]
        settings |= {"loss": "poisson"} if task == "counts" else {}
        settings |= {"monotonic_cst": signs} if signs else {}
        model = getattr(ensemble, family + suffix)(max_depth=4, random_state=0, **settings, **more)
        return model.fit(rows_for(library), TARGETS[task])
    family, key, losses, settings = {
        "xgboost": ("XGB", "objective", ("count:poisson", "reg:tweedie"), {"n_jobs": 1}),
        "lightgbm": ("LGBM", "objective", ("poisson", "tweedie"), {"n_jobs": 1, "verbose": -1}),
        "catboost": (
            "CatBoost",
            "loss_function",
            ("Poisson", "Tweedie:variance_power=1.5"),
            {"thread_count": 1, "verbose": 0, "allow_writing_files": False},
        ),
    }[library]
    settings |= {key: losses[task == "tweedie"]} if task in ("counts", "tweedie") else {}
    if signs:
        settings["monotone_constraints"] = tuple(signs) if library == "xgboost" else signs
    kind = getattr(pytest.importorskip(library), family + suffix)
    model = kind(n_estimators=12, max_depth=4, learning_rate=0.3, **settings | more)
    return model.fit(X, TARGETS[task])


def rows_for(library):
    return np.nan_to_num(X) if library == "boosting" else X


def answers(model, rows):
    """Probabilities if there are any, or else numbers, with a column for each."""
    found = model.predict_proba(rows) if hasattr(model, "predict_proba") else model.predict(rows)
    return np.reshape(found, (len(rows), -1))


def reloaded(library, model, folder):
    """Through the library's own file."""
    if library not in ("xgboost", "catboost"):
        return pickle.loads(pickle.dumps(model))
    path = str(folder / ("m.json" if library == "xgboost" else "m.cbm"))
    model.save_model(path)
    (loaded := type(model)()).load_model(path)
    return loaded


def least_rise(model, column, sign=1, output=-1, rows=X):
    """Over random lines along one column, with the others far and near, and gaps among them."""
    random = np.random.default_rng(1)
    lines = np.repeat(rows[:60] * random.choice([1, 1, -3], (60, rows.shape[1])), 80, axis=0)
    lines[:, column] = np.sort(random.normal(0, 1.5, (60, 80))).ravel()
    return (sign * np.diff(answers(model, lines)[:, output].reshape(60, 80))).min()
