"""A million rows, 128 inputs and 128 outputs: the time to reach one error, against Py-Boost.

The error is the one that Py-Boost's defaults reach with 1,000 trees. Each library then gets the
same search for its fastest way there, on validation rows. Times run from NumPy arrays to a fitted
model, so they include binning and copying to the GPU.
"""

import math
import time
from functools import cache

import numpy as np

import mgbdt
from mgbdt.interfaces import Booster
from mgbdt.runtime import Key, Rows, thread_budget
from mgbdt.specs import Growth

ROWS = {"train": 1_000_000, "valid": 50_000, "test": 50_000}
WIDTH, FACTORS = 128, 16
GRID = {
    "rate": (0.1, 0.2, 0.35, 0.5, 0.7, 1.0),
    "depth": (4, 5, 6, 7, 8, 9, 10),
    "sketch": (1, 3, 7, 15),
    "bins": (15, 31, 63, 127, 255),
    "rows": (0.125, 0.25, 0.5, 1.0),
}
START = {"rate": 0.35, "depth": 7, "sketch": 3, "bins": 63, "rows": 0.25}
SEARCH_SECONDS = 100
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


def target_error():
    from py_boost import SketchBoost

    X, Y = data("valid")
    model = SketchBoost("mse", ntrees=1000, quant_sample=50_000, verbose=10**6)
    return rmse(model.fit(*data("train")).predict(X), Y)


def trial(fit, settings, target, limit):
    """The seconds and trees that reach `target`, or infinity if that takes over `limit`."""
    import cupy

    X, Y = map(cupy.asarray, data("valid"))
    start, result = time.perf_counter(), (math.inf, MOST_TREES)

    def should_stop(trees, predict):
        nonlocal result
        if is_reached := rmse(predict(X), Y) <= target:
            result = (time.perf_counter() - start, trees)
        return is_reached or time.perf_counter() - start > limit

    fit({**settings, "trees": MOST_TREES}, should_stop)
    return result


def neighbours(settings):
    for key, values in GRID.items():
        at = values.index(settings[key])
        yield from ({**settings, key: value} for value in values[max(at - 1, 0) : at + 2])


def fastest(fit, target):
    """From `START`, move one setting one place along `GRID` for as long as that saves time."""
    trial(fit, START, target, 0)  # Compile.
    deadline = time.perf_counter() + SEARCH_SECONDS
    best, tried = START, [START]
    seconds, trees = trial(fit, best, target, SEARCH_SECONDS / 4)
    while untried := [settings for settings in neighbours(best) if settings not in tried]:
        if time.perf_counter() > deadline:
            print(f"The search ran out of time with {len(untried)} neighbours untried.")
            break
        # Values not yet seen go first, so that a short search still moves every setting.
        seen = {item for settings in tried for item in settings.items()}
        settings = min(untried, key=lambda each: len(seen & each.items()))
        tried.append(settings)
        result = trial(fit, settings, target, min(seconds, SEARCH_SECONDS / 4))
        print(f"  {fit.__name__} {settings}: {result[0]:.2f} s, {result[1]} trees")
        if result[0] < 0.97 * seconds:  # A smaller gain is noise.
            best, (seconds, trees) = settings, result
    return {**best, "trees": trees}


def compare():
    target, (X, Y) = target_error(), data("test")
    print(f"The validation RMSE to reach is {target:.4f}. Noise alone gives 0.5, the mean 1.")
    ours, theirs = fastest(fit_booster, target), fastest(fit_py_boost, target)
    entries = {
        "Py-Boost": (fit_py_boost, theirs),
        "mgbdt's engine": (fit_booster, ours),
        "MGBDTRegressor": (fit_estimator, ours),
    }
    seconds, errors = {}, {}
    for name, (fit, settings) in entries.items():
        times = []
        for _ in range(2):  # The first may compile.
            start = time.perf_counter()
            model = fit(settings)
            times.append(time.perf_counter() - start)
        seconds[name], errors[name] = min(times), rmse(model.predict(X), Y)
        print(f"{name}: {seconds[name]:.2f} s, test RMSE {errors[name]:.4f}, with {settings}")
    peer = seconds.pop("Py-Boost")
    for name, time_taken in seconds.items():
        print(f"{name}: {peer / time_taken:.1f} times Py-Boost's speed")
    return all(2 * seconds[name] <= peer and errors[name] < 1.005 * target for name in seconds)
