"""Our presets, and "auto" with one part changed. Each fits a split and predicts its test rows."""

from functools import partial

import mgbdt
from benchmarks.suite.peers import predict
from mgbdt.interfaces import PresetContext
from mgbdt.specs import BackendSpec, PresetSpec


def estimator(split, threads, **settings):
    kind = mgbdt.MGBDTClassifier if split.is_class else mgbdt.MGBDTRegressor
    return kind(n_jobs=threads, random_state=0, verbose=False, **settings)


def preset(split, threads, **settings):
    model = estimator(split, threads, **settings).fit(split.X_train, split.y_train)
    return predict(model, split, split.X_test)


def edited(edit, split, threads):
    y = split.y_train
    task, n_targets = ("classes", y.nunique()) if split.is_class else ("numbers", y.size // len(y))
    context = PresetContext(task, *split.X_train.shape, n_targets, BackendSpec.parse("native"))
    return preset(split, threads, spec=edit(PresetSpec.parse("auto").build().model(context)))


def with_branches(spec, branches):
    return spec | {"branches": list(branches)}


def only(*names):
    return lambda spec: with_branches(spec, (b for b in spec["branches"] if b["name"] in names))


def no_crosses(spec):
    """Single categories keep their statistics."""
    return with_branches(spec, (b | {"layers": b["layers"][-1:]} for b in spec["branches"]))


def second_tree_layer(spec):
    """Boosted trees in place of the blend. They read the out-of-fold scores and the table."""
    trees = spec["branches"][0]["layers"][-1]
    upper = trees | {"skip": True, "max_depth": 4, "width": spec["layers"][0]["width"]}
    return spec | {"layers": [upper], "strategy": "gradient", "epochs": 400, "patience": 8}


def propagated(spec):
    """One more branch: two tree layers above the crosses, trained by target propagation."""
    hidden = {"kind": "trees", "width": 6, "max_bins": 63}
    layers = ["crosses", hidden, hidden, "linear"]
    branch = {"name": "propagated", "layers": layers, "epochs": 60, "patience": 5}
    return with_branches(spec, [*spec["branches"], branch])


EDITS = {
    "no_crosses": no_crosses,
    "trees_only": only("trees"),
    "dense_only": only("dense"),
    "two_tree_layers": second_tree_layer,
    "propagated": propagated,
}
OURS = {
    **{name: partial(preset, preset=name) for name in mgbdt.available()["presets"]},
    **{name: partial(edited, edit) for name, edit in EDITS.items()},
}
