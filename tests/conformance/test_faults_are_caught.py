"""Each class here is a built-in with one fault, which its check must name."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from mgbdt import testing
from mgbdt.registry import find
from mgbdt.runtime import Key, Rows, available_threads
from mgbdt.specs import PresetSpec

Native, Sklearn = find("backends", "native"), find("importers", "sklearn")
Linear, Trees = find("layers", "linear"), find("layers", "trees")
Ridge, Propagation = find("inverses", "ridge"), find("strategies", "target_propagation")
Squared, CrossEntropy = find("losses", "squared"), find("losses", "cross_entropy")
Poisson, Residual = find("losses", "poisson"), find("presets", "residual")
COUNTER = count(1)
Gradient = find("strategies", "gradient")


def declaring(base, **declared):
    return type("Faulty", (base,), declared)


def alone(rows):
    """These rows, as if there were no others."""
    return Rows(rows.count) if rows.count else rows


def altered(base, method, change):
    """A subclass whose `method` is `change(original, *args)`."""

    def replacement(self, *args):
        return change(getattr(super(faulty, self), method), *args)

    faulty = type("Faulty", (base,), {method: replacement})
    return faulty


def boosting_with(**settings):
    return altered(Native, "boost", lambda f, p, r, w, g, k: f(p, r, w, g.replace(**settings), k))


def scribble(boost, prepared, residuals, *rest):
    forest = boost(prepared, residuals, *rest)
    residuals[0] = 0
    return forest


def flip_missing(boost, *args):
    forest = boost(*args)
    return replace(forest, missing_left=~forest.missing_left)


def add_base(boost, *args):
    forest = boost(*args)
    return forest.with_values(forest.values, forest.base + 1)


def leak(cross_fit, target, key):
    return cross_fit(replace(target, groups=None), key)


def by_threads(boost, prepared, residuals, weights, growth, key):
    return boost(prepared, residuals, weights, growth, key.child(available_threads()))


BACKENDS = {
    "must not change": altered(Native, "boost", scribble),
    "base must be zero": altered(Native, "boost", add_base),
    "A leaf must be": altered(Native, "boost", flip_missing),
    "A leaf must": altered(Native, "boost", lambda f, p, r, w, g, k: f(p, r, None, g, k)),
    "A leaf": boosting_with(l2=0),
    "outputs_per_tree=2": boosting_with(outputs_per_tree=1),
    "max_depth": boosting_with(max_depth=6),
    "split_noise": boosting_with(split_noise=0),
    "max_bins": altered(Native, "prepare", lambda f, x, r, g: f(x, r, g.replace(max_bins=255))),
    "depend on the key": altered(Native, "boost", lambda f, p, r, w, g, k: f(p, r, w, g, Key(0))),
    "number of threads": altered(Native, "boost", by_threads),
    "must be monotone": altered(Native, "boost_monotone", lambda f, *job: f(*job[:-1])),
    "any scale": altered(
        Native, "boost", lambda f, p, r, w, g, k: f(p, np.where(abs(r) < 1e-9, 0, r), w, g, k)
    ),
    "on shards": altered(Native, "prepare", lambda f, x, r, g: f(x, alone(r), g)),
}
LAYERS = {
    "float32": altered(Linear, "forward", lambda f, x: f(x).astype(float)),
    "affect each other": altered(Linear, "forward", lambda f, x: f(x) - f(x).mean(axis=0)),
    "approach their target": altered(Linear, "step", lambda f, t, k: None),
    "gradient of forward": altered(Linear, "backward", lambda f, x, g: 2 * f(x, g)),
    "fit in a model file": altered(Linear, "state", lambda f: {**f(), "hook": print}),
    "restore the layer": altered(Trees, "restore", lambda f, s: f({"forests": []})),
    "must be monotone": declaring(
        Linear,
        __init__=lambda self, spec, site: Linear.__init__(self, spec, replace(site, signs=())),
    ),
    "must not interact with": declaring(
        Trees,
        __init__=lambda self, spec, site: Trees.__init__(
            self, spec, replace(site, interactions=None)
        ),
    ),
    "must be linear": declaring(Trees, traits=Trees.traits | {"linear"}),
    "made of columns": declaring(find("layers", "crosses"), _allows=lambda self, inputs: True),
    "refresh": altered(Trees, "refresh", lambda f, x, outputs: outputs),
    "matrix of forward": altered(Linear, "linear_map", lambda f: None if f() is None else 2 * f()),
    "Did you mean 'linear_map'": declaring(Trees, linear_maps=lambda self: None),
    "what one process does": altered(
        Linear, "step", lambda f, t, k: f(replace(t, step=t.step / (1 + 50 / (1 + len(t.step)))), k)
    ),
    "own target": altered(find("layers", "crosses"), "cross_fit", leak),
    "same calls": altered(Linear, "step", lambda f, t, k: f(t, k) if t.rows.count else None),
    "one starting point": altered(
        Trees,
        "initialise",
        lambda f, x, r, k: f(x, r, Key(np.random.default_rng().integers(2**60))),
    ),
}
INVERSES = {
    "recover": altered(Ridge, "invert", lambda f, y: -f(y)),
    "restore the map": altered(Ridge, "state", lambda f: {**f(), "bias": f()["bias"] + 1}),
    "on shards": altered(Ridge, "update", lambda f, layer, x, r, k: f(layer, x, alone(r), k)),
}


def uphill(targets, *args):
    return (replace(target, step=-target.step / 20) for target in targets(*args))


def by_own_rows(targets, *args):
    return (replace(one, step=one.step * len(one.step) / 200) for one in targets(*args))


def top_only(targets, *args):
    return (replace(one, step=one.step * (one.objective is not None)) for one in targets(*args))


STRATEGIES = {
    "one target for each layer": altered(Propagation, "targets", lambda f, *a: list(f(*a))[:-1]),
    "must have shape": altered(Propagation, "targets", lambda f, *a: list(f(*a))[::-1]),
    "reach the first layer": altered(Propagation, "targets", top_only),
    "restored strategy": altered(Propagation, "restore", lambda f, state: None),
    "lower a model's loss": altered(Propagation, "targets", uphill),
    "what one process does": altered(Gradient, "targets", by_own_rows),
}
LOSSES = {
    "slope of the value": altered(Squared, "value", lambda f, s, t: 2 * f(s, t)),
    "must be positive": altered(Squared, "curvature", lambda f, s, t: 0 * f(s, t)),
    "far from the target must be finite": altered(
        CrossEntropy, "value", lambda f, s, t: np.where(f(s, t) > 99, np.inf, f(s, t))
    ),
    "probabilities": altered(CrossEntropy, "link", lambda f, s, n: 2 * f(s, n)),
    "must be 'log'": declaring(Squared, link_name="log", link=lambda self, scores, n: scores),
    "must be the mean": declaring(find("losses", "huber"), outputs="mean"),
    "must be a quantile": declaring(Squared, outputs="quantile"),
    "variance power must be": declaring(Poisson, variance_power=1.5),
    "take an offset": declaring(Poisson, traits=Poisson.traits | {"offset"}),
}
PRESETS = {
    "needs a width": altered(Residual, "model", lambda f, c: {"layers": ["trees", "linear"]}),
    "n_columns=1": altered(Residual, "model", lambda f, c: f(c) | {"folds": c.n_columns}),
    "one model": altered(Residual, "model", lambda f, c: f(c) | {"epochs": next(COUNTER)}),
    "for_shards": altered(Residual, "for_shards", lambda f: PresetSpec.parse("fast")),
}
FAULTS = {
    testing.check_backend: BACKENDS,
    testing.check_layer: LAYERS,
    testing.check_inverse: INVERSES,
    testing.check_strategy: STRATEGIES,
    testing.check_loss: LOSSES,
    testing.check_preset: PRESETS,
}


@pytest.mark.parametrize(
    ("check", "message"), [(check, message) for check in FAULTS for message in FAULTS[check]]
)
def test_a_fault_is_named(check, message):
    with pytest.raises(testing.ConformanceError, match=message):
        check(FAULTS[check][message])


@pytest.mark.parametrize(
    ("message", "change"),
    [
        ("on the table", lambda forest: {"base": forest.base + 0.01}),
        ("at its thresholds", lambda forest: {"threshold": np.nextafter(forest.threshold, -9)}),
        ("on nan", lambda forest: {"missing_left": ~forest.missing_left}),
    ],
)
def test_an_importers_fault_is_named(message, change):
    def convert(original, model):
        ensemble = original(model)
        return replace(ensemble, forest=replace(ensemble.forest, **change(ensemble.forest)))

    X = np.random.default_rng(0).normal(size=(50, 2))
    model = DecisionTreeRegressor(max_depth=3, random_state=0).fit(X, X.sum(axis=1))
    with pytest.raises(testing.ConformanceError, match=message):
        testing.check_importer(
            altered(Sklearn, "convert", convert), model, X, model.predict, (np.nan,)
        )


def test_a_sound_subclass_passes_and_is_not_left_registered():
    testing.check_loss(altered(Squared, "value", lambda f, s, t: f(s, t) + 1))
    assert find("losses", "squared") is Squared


@pytest.mark.parametrize(
    ("check", "faulty"),
    [
        (testing.check_layer, altered(Linear, "export", lambda f, g, x: f(g, x) * 1.01)),
        (testing.check_loss, altered(Poisson, "export_link", lambda f, g, s, n: s)),
    ],
)
def test_a_wrong_export_is_named(check, faulty):
    pytest.importorskip("onnxruntime")
    with pytest.raises(testing.ConformanceError, match="export must match"):
        check(faulty)
