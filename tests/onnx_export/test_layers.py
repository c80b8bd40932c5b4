import sys
from typing import Literal

import numpy as np
import pytest

import mgbdt
from mgbdt.errors import PluginError, SpecError
from mgbdt.forest import Forest, Tree
from mgbdt.onnx import Graph, to_onnx
from mgbdt.onnx.models import layer_outputs
from mgbdt.onnx.writing import Port, write_model
from mgbdt.registry import plugged_in
from mgbdt.specs import LossSpec
from mgbdt_plugins.layers.linear import LinearLayer, LinearLayerSpec
from mgbdt_plugins.losses.squared import Squared
from tests.data import numbers
from tests.onnx_export.running import IS_FUSED, assert_close, onnxruntime, run

X, Y = numbers(300)
X[::9, 2] = np.nan
fused = pytest.mark.skipif(not IS_FUSED, reason="this processor has no fused multiply-add")


def fit(layers, **spec):
    spec = {"layers": layers, "epochs": 8, **spec}
    return mgbdt.MGBDTRegressor(spec=spec, cv=2, random_state=0, n_jobs=1).fit(X[:150], Y[:150])


def below_trees(model):
    """The last hidden layer's outputs, as the trees above it get them."""
    graph = Graph()
    inputs = graph.value(np.float32, "X")
    *_, hidden, top = layer_outputs(model.model_, inputs)
    outputs = [Port("hidden", hidden, model.model_.widths[-2]), Port("top", top, 1)]
    exported = write_model("test", [Port("X", inputs, X.shape[1])], outputs)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    return session.run(["hidden"], {"X": X.astype(np.float32)})[0]


@pytest.mark.parametrize(
    "hidden",
    [
        [{"kind": "trees", "width": 5}],
        [
            {"kind": "trees", "width": 5, "outputs_per_tree": 2},
            {"kind": "residual_trees", "width": 5},
        ],
        pytest.param(
            [{"kind": "linear", "width": 300}, {"kind": "linear", "width": 3}], marks=fused
        ),
        pytest.param([{"kind": "dense", "width": 3, "hidden": [8]}], marks=fused),
    ],
    ids=["trees", "residual", "linear", "dense"],
)
def test_what_trees_read_is_the_same_to_the_last_bit(hidden):
    model = fit([*hidden, "trees"], strategy={"kind": "target_propagation", "inverse": "ridge"})
    np.testing.assert_array_equal(below_trees(model), model.transform(X))


def test_sums_that_no_tree_reads_take_one_operator_each():
    kinds = [
        node.op_type for node in to_onnx(fit([{"kind": "trees", "width": 3}, "linear"])).graph.node
    ]
    assert (kinds.count("TreeEnsembleRegressor"), kinds.count("MatMul")) == (1, 1)


@pytest.mark.parametrize(
    "top",
    [
        {"kind": "dense", "activation": "relu", "skip": True, "hidden": [8]},
        {"kind": "linear", "skip": True},
    ],
)
@pytest.mark.parametrize("bagged", [False, True])
def test_skip_connections(top, bagged):
    model = fit([{"kind": "trees", "width": 3}, top], strategy="gradient", bagged=bagged, epochs=2)
    assert_close(run(model, X)["prediction"], model.predict(X))


def test_a_head_that_sees_the_table():
    branches = [
        {"name": "line", "layers": ["linear"], "strategy": "gradient", "epochs": 3},
        {"name": "trees", "layers": ["trees"], "epochs": 2, "after": "line", "directions": 2},
    ]
    model = fit([{"kind": "linear", "skip": True}], branches=branches)
    assert_close(run(model, X)["prediction"], model.predict(X))


@pytest.mark.parametrize("trees", [[], [Tree([], [], [], [], [[1.5]])]], ids=["none", "one leaf"])
def test_forests_without_splits(trees):
    graph, forest = Graph(), Forest.from_trees(trees, 4, [2.0])
    inputs = graph.value(np.float32, "X")
    exported = write_model(
        "test", [Port("X", inputs, 4)], [Port("y", graph.forest(forest, inputs), 1)]
    )
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    assert_close(session.run(None, {"X": X.astype(np.float32)})[0], forest.predict(X))


class BentSpec(LinearLayerSpec):
    kind: Literal["bent"] = "bent"


class Bent(LinearLayer):
    spec_type = BentSpec

    def forward(self, inputs):
        return np.tanh(super().forward(inputs))


class ExportedBent(Bent):
    def export(self, graph, inputs):
        return graph.op("Tanh", super().export(graph, inputs))


class DoubledSpec(LossSpec):
    kind: Literal["doubled"] = "doubled"


class Doubled(Squared):
    spec_type = DoubledSpec

    def link(self, scores, n_targets):
        return 2 * scores


class ExportedDoubled(Doubled):
    def export_link(self, graph, scores, n_targets):
        return 2 * scores


class Hooks:
    def __init__(self, layer, loss):
        self.layer, self.loss = layer, loss

    @mgbdt.hookimpl
    def register_layers(self, register):
        register(self.layer)

    @mgbdt.hookimpl
    def register_losses(self, register):
        register(self.loss)


def test_a_plugin_exports_itself():
    with plugged_in(Hooks(ExportedBent, ExportedDoubled)):
        model = fit(["bent"], loss="doubled")
        assert_close(run(model, X)["prediction"], model.predict(X))


@pytest.mark.parametrize(
    ("layer", "loss", "message"),
    [
        (Bent, ExportedDoubled, "'bent'.* forward, but not export"),
        (ExportedBent, Doubled, "'doubled'.* link, but not export_link"),
    ],
)
def test_a_plugin_never_gets_its_parents_export(layer, loss, message):
    with plugged_in(Hooks(layer, loss)), pytest.raises(SpecError, match=message):
        to_onnx(fit(["bent"], loss="doubled"))


def test_a_missing_library_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(PluginError, match="pip install onnx"):
        to_onnx(fit(["linear"]))


def test_lookups_agree_on_signed_zeros_gaps_and_unseen_values():
    X = np.tile([[0.0], [1.0], [2.0], [np.nan]], (30, 1))
    X = np.column_stack([X, np.arange(120) % 3])
    y = np.nan_to_num(X[:, 0], nan=3) == X[:, 1]
    model = mgbdt.MGBDTRegressor("trees", categorical=[0, 1], random_state=0).fit(X, 1.0 * y)
    assert model.model_.members[0].stems["main"].layers[0].means.trees
    new = np.array([[-0.0, -0.0], [0, 0], [np.nan, 2], [7, 1], [1, 1]])
    assert_close(run(model, new)["prediction"], model.predict(new))
