"""A million rows, 128 inputs and 128 outputs: the time to reach one error, against Py-Boost.

Each library gets the same search for its fastest settings (`tune`), on validation rows. Times run
from NumPy arrays to a fitted model, so they include binning and copying to the GPU.
"""

import math
import time
from functools import cache
from statistics import median

import numpy as np

import mgbdt
from mgbdt.runtime import Key, Rows, thread_budget
from mgbdt.specs import Growth
from mgbdt.training import Booster

ROWS = {"train": 1_000_000, "valid": 50_000, "test": 50_000}
WIDTH, FACTORS = 128, 16
TARGET_RMSE = 0.60
"""Targets have a spread of 1, of which noise is 0.5."""
GRID = {
    "rate": (0.1, 0.2, 0.35, 0.5, 0.7, 1.0),
    "depth": (4, 5, 6, 7, 8, 9, 10),
    "sketch": (1, 3, 7, 15),
    "bins": (15, 31, 63, 127, 255),
    "rows": (0.125, 0.25, 0.5, 1.0),
}
BEST = {
    "mgbdt": {"rate": 0.5, "depth": 7, "sketch": 3, "bins": 63, "rows": 0.5, "trees": 100},
    "Py-Boost": {"rate": 0.5, "depth": 7, "sketch": 3, "bins": 63, "rows": 0.5, "trees": 100},
}
ROUNDS_PER_STEP = 10
MOST_TREES = 2000


@cache
def data(part):
    """Every output mixes the same few factors, and each factor is an interaction of 3 inputs."""
    mixing = np.random.default_rng(0).normal(size=(FACTORS, WIDTH))
    mixing *= math.sqrt(0.75) / np.linalg.norm(mixing, axis=0)
    rng = np.random.default_rng(1 + list(ROWS).index(part))
    X = rng.standard_normal((ROWS[part], WIDTH), np.float32)
    a, b, c = np.split(X[:, : 3 * FACTORS], 3, axis=1)
    factors = np.tanh(a + b * (c > 0)) / 0.67
    return X, factors @ mixing.astype(np.float32) + rng.standard_normal(X.shape, np.float32) / 2


def rmse(predictions, targets):
    return math.sqrt(((predictions - targets) ** 2).mean(dtype=np.float64))


def growth(settings):
    return {
        "backend": {"kind": "cuda", "sketch": settings["sketch"]},
        "outputs_per_tree": "all",
        "rounds": ROUNDS_PER_STEP,
        "learning_rate": settings["rate"],
        "max_depth": settings["depth"],
        "max_bins": settings["bins"],
        "row_fraction": settings["rows"],
    }


def fit_estimator(settings):
    layer = {"kind": "trees", "start_rounds": 0, **growth(settings)}
    spec = {"layers": [layer], "epochs": settings["trees"] // ROUNDS_PER_STEP}
    return mgbdt.MGBDTRegressor(spec=spec, random_state=0).fit(*data("train"))


def fit_booster(settings, should_stop=None):
    """The engine alone, without the estimator's reading and scaling of the table."""
    checked = Growth.parse(growth(settings))
    device = checked.backend.build().device
    X, Y = map(device.put, data("train"))
    booster, rows = Booster(checked, WIDTH, WIDTH, device), Rows(len(X), device=device)
    scores = device.xp.zeros_like(Y)
    with thread_budget(-1):
        for step in range(1, settings["trees"] // ROUNDS_PER_STEP + 1):
            booster.grow(X, Y - scores, rows, None, Key(step))
            scores = booster.refresh(X, scores)
            if should_stop and should_stop(step * ROUNDS_PER_STEP, booster.predict):
                break
    return booster.forest


def fit_py_boost(settings, should_stop=None):
    from py_boost import Callback, SketchBoost

    class Watch(Callback):
        def after_iteration(self, build_info):
            trees, scores = build_info["num_iter"] + 1, build_info["data"]["valid"]["ensemble"][0]
            return trees % ROUNDS_PER_STEP == 0 and should_stop(trees, lambda _: scores)

    model = SketchBoost(
        "mse", ntrees=settings["trees"], lr=settings["rate"], max_depth=settings["depth"],
        sketch_outputs=settings["sketch"], max_bin=settings["bins"] + 1, subsample=settings["rows"],
        quant_sample=50_000, es=0, verbose=10**6, callbacks=[Watch()] if should_stop else None,
    )  # fmt: skip
    eval_sets = [dict(zip("Xy", data("valid"), strict=True))] if should_stop else None
    return model.fit(*data("train"), eval_sets=eval_sets)


def compare():
    X, Y = data("test")
    entries = {
        "Py-Boost": (fit_py_boost, BEST["Py-Boost"]),
        "mgbdt, the engine": (fit_booster, BEST["mgbdt"]),
        "mgbdt, MGBDTRegressor": (fit_estimator, BEST["mgbdt"]),
    }
    seconds, errors = {}, {}
    for name, (fit, settings) in entries.items():
        times = []
        for _ in range(3):  # The median leaves out the run that compiles.
            start = time.perf_counter()
            model = fit(settings)
            times.append(time.perf_counter() - start)
        seconds[name], errors[name] = median(times), rmse(model.predict(X), Y)
        print(f"{name}: {seconds[name]:.2f} s, test RMSE {errors[name]:.4f}, with {settings}")
    peer = seconds.pop("Py-Boost")
    for name, time_taken in seconds.items():
        print(f"{name}: {peer / time_taken:.1f} times Py-Boost's speed")
    return all(2 * seconds[name] <= peer and errors[name] < 1.002 * TARGET_RMSE for name in seconds)


def trial(fit, settings, limit):
    """The seconds and trees that reach the target, or infinity if that takes over `limit`."""
    import cupy

    X, Y = map(cupy.asarray, data("valid"))
    start, result = time.perf_counter(), (math.inf, 0)

    def should_stop(trees, predict):
        nonlocal result
        if is_reached := rmse(predict(X), Y) <= TARGET_RMSE:
            result = (time.perf_counter() - start, trees)
        return is_reached or time.perf_counter() - start > limit

    fit({**settings, "trees": MOST_TREES}, should_stop)
    return result


def tune():
    """From `BEST`, move one setting at a time along `GRID` for as long as that saves time."""
    for name, fit in {"mgbdt": fit_booster, "Py-Boost": fit_py_boost}.items():
        best = {key: BEST[name][key] for key in GRID}
        trial(fit, best, 0)  # Compile.
        tried = {str(best): trial(fit, best, 60)}
        print(name, best, tried[str(best)])
        improved = True
        while improved:
            improved = False
            for key, values in GRID.items():
                at = values.index(best[key])
                for value in values[max(at - 1, 0) : at + 2]:
                    candidate, limit = {**best, key: value}, tried[str(best)][0]
                    if str(candidate) not in tried:
                        tried[str(candidate)] = trial(fit, candidate, min(limit, 60))
                        print(name, candidate, tried[str(candidate)])
                    if tried[str(candidate)][0] < 0.97 * limit:
                        best, improved = candidate, True
                        break
        print(f"The best for {name}:", {**best, "trees": tried[str(best)][1]})
    return True
