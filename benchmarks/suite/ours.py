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


def only(*names):
    return lambda spec: spec | {"branches": [b for b in spec["branches"] if b["name"] in names]}


def one_member(spec):
    return spec | {"bagged": False, "refit": 0}


def second_tree_layer(spec):
    """Two cross-fitted tree layers: the upper one reads the lower's out-of-fold scores."""
    (trees,) = only("trees")(spec)["branches"]
    upper = trees["layers"][0] | {"skip": True, "max_depth": 4, "width": spec["layers"][0]["width"]}
    head = {"layers": [upper], "strategy": "gradient", "epochs": 400, "patience": 8}
    return spec | {"branches": [trees]} | head


EDITS = {
    "trees_only": only("trees"),
    "dense_only": only("dense"),
    "one_stage": only("trees", "dense"),
    "one_member": one_member,
    "two_tree_layers": second_tree_layer,
}
OURS = {
    **{name: partial(preset, preset=name) for name in mgbdt.available()["presets"]},
    **{name: partial(edited, edit) for name, edit in EDITS.items()},
}
