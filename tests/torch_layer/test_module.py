"""A `TreeLayer` behaves as other modules do, and refuses what it can't do."""

import copy
import io

import numpy as np
import pytest
import torch
from torch import nn

from mgbdt.errors import DataError, DivergenceError, ModelFileError, SpecError
from mgbdt.forest import Forest
from mgbdt.torch import TreeLayer, cache
from tests.torch_layer.training import table, train

pytestmark = pytest.mark.torch


def reloaded(net, into):
    torch.save(net.state_dict(), file := io.BytesIO())
    into.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    return into


@pytest.mark.parametrize("backend", [None, "xgboost", "lightgbm"])
def test_a_reloaded_or_copied_network_predicts_and_trains_on_with_the_same_bits(backend):
    def build():
        return nn.Sequential(TreeLayer(4, 3, backend=backend), nn.Linear(3, 1))

    X, y = table(300)
    net = train(build(), X, y, 3, 64)
    others = [reloaded(net, build()), copy.deepcopy(net)]
    before = net(X)
    after = train(net, X, y, 3)(X)
    assert not torch.equal(before, after)
    for other in others:
        assert torch.equal(other(X), before)
        assert torch.equal(train(other, X, y, 3)(X), after)


def test_an_untrained_layer_gives_zeros_and_reloads():
    X, y = table(100)
    trained = train(TreeLayer(4, 1), X, y, 2)
    assert not reloaded(TreeLayer(4, 1), trained)(X).any()
    assert torch.equal(TreeLayer(4, 4, skip=True)(X), X)


def test_nothing_that_is_saved_holds_a_training_row():
    X, y = table(300)
    layer = train(TreeLayer(4, 1), X, y, 2).train()
    layer(X).sum().backward()
    torch.save([layer, layer.state_dict()], file := io.BytesIO())
    assert not any(row.numpy().tobytes() in file.getvalue() for row in X)


def test_a_state_that_does_not_fit_is_refused_and_changes_nothing():
    X, y = table(100)
    layer = train(TreeLayer(4, 1), X, y, 2)
    state, before = layer.state_dict(), layer(X)
    for other in (TreeLayer(4, 2), TreeLayer(4, 1, monotone_constraints={0: 1})):
        with pytest.raises(ModelFileError, match=r"TreeLayer\(4, 1\).*doesn't fit"):
            other.load_state_dict(state)
    with pytest.raises(ModelFileError, match="Can't load"):
        layer.load_state_dict(state | {"_extra_state": state["_extra_state"][:-50]})
    assert torch.equal(layer(X), before)


def test_remembered_outputs_have_the_bits_of_fresh_ones(monkeypatch):
    monkeypatch.setattr(cache, "SPARE_ROWS", 100)
    X, y = table(400)
    X[::5, 0], X[1::2] = torch.nan, X[::2].roll(1, 1)
    X[:20] = X[20:40]
    layer = TreeLayer(4, 2)
    for _ in range(12):
        rows = torch.randperm(400)[:90]
        (layer(X[rows]) - y[rows]).square().mean().backward()
        layer.step()
        assert np.array_equal(layer(X).detach(), layer.forest.predict(X))
    assert len(layer._trees.cache.inputs) == 190


@pytest.mark.parametrize("steps_each_batch", [False, True])
def test_an_epoch_walks_no_more_trees_as_they_pile_up(monkeypatch, steps_each_batch):
    work, accumulate = [], Forest.accumulate

    def counting(forest, inputs, outputs):
        work[-1] += forest.n_trees * len(inputs)
        accumulate(forest, inputs, outputs)

    monkeypatch.setattr(Forest, "accumulate", counting)
    X, y = table(300)
    X[::7, 2] = torch.nan
    layer = TreeLayer(4, 1)
    for _ in range(8):
        work.append(0)
        for at, rows in enumerate(torch.randperm(300).split(100)):
            (layer(X[rows]) - y[rows]).square().mean().backward()
            if steps_each_batch or at == 2:
                layer.step()
    assert work[-1] == work[2] > 0


def test_two_losses_on_the_same_outputs_add_up():
    found = []
    for together in (False, True):
        X, y = table(200)
        layer = TreeLayer(4, 2)
        losses = (layer(X) - y).square().mean(0)
        for loss in [losses.sum()] if together else losses:
            loss.backward(retain_graph=True)
        layer.step()
        found.append(layer(X))
    assert torch.equal(*found)


def test_a_gradient_of_the_inputs_alone_teaches_the_trees_nothing():
    X, y = table(200)
    layer = train(TreeLayer(4, 1), X, y, 2).train()
    assert torch.autograd.grad(layer(X.requires_grad_()).sum(), X)[0].any()
    with pytest.raises(RuntimeError, match="no gradient since the last step"):
        layer.step()
    layer(X).sum().backward(inputs=list(layer.parameters()))
    layer.step()


def test_changing_inputs_or_outputs_in_place_does_not_reach_the_trees():
    found = []
    for meddles in (False, True):
        X, y = table(200)
        layer, inputs = TreeLayer(4, 1), X.clone()
        outputs = layer(inputs)
        (outputs.sub_(y) if meddles else outputs - y).square().mean().backward()
        inputs *= not meddles
        layer.step()
        found.append(layer(X))
    assert torch.equal(*found)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.int64])
@pytest.mark.parametrize("shape", [(), (0,), (5,), (5, 2, 3)])
def test_leading_dimensions_and_types_are_kept(shape, dtype):
    layer = train(TreeLayer(4, 1), *table(100), 1).train()
    inputs = torch.ones(*shape, 4, dtype=dtype, requires_grad=dtype.is_floating_point)
    outputs = layer(inputs)
    outputs.sum().backward()
    assert outputs.shape == (*shape, 1)
    assert outputs.dtype == (dtype if dtype.is_floating_point else torch.float32)


def test_a_compiled_network_gives_the_same():
    X, y = table(100)
    net = train(nn.Sequential(TreeLayer(4, 2), nn.Linear(2, 1)), X, y, 2)
    assert torch.equal(torch.compile(net, backend="eager")(X + 1), net(X + 1))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("export", [torch.jit.trace, torch.export.export])
def test_tracing_and_export_are_refused(export):
    with pytest.raises(RuntimeError, match="can't be traced or exported"):
        export(TreeLayer(4, 1), (torch.ones(8, 4),))


@pytest.mark.parametrize("how", ["unused", "stepped", "no backward", "eval", "frozen"])
def test_a_step_without_a_gradient_is_refused(how):
    X, y = table(100)
    layer = TreeLayer(4, 1) if how == "unused" else train(TreeLayer(4, 1), X, y, 1).train()
    if how == "no backward":
        layer(X)
        with torch.no_grad():
            assert not layer(X).requires_grad
    if how in ("eval", "frozen"):
        layer.eval() if how == "eval" else layer.requires_grad_(False)
        layer(X.requires_grad_()).sum().backward()
        assert X.grad.any()
    with pytest.raises(RuntimeError, match="no gradient since the last step"):
        layer.step()


def test_a_step_between_forward_and_backward_is_refused():
    X, y = table(100)
    layer = TreeLayer(4, 1)
    stale = layer(X)
    train(layer, X, y, 1)
    with pytest.raises(RuntimeError, match="between a forward pass and its backward"):
        stale.sum().backward()


def test_a_gradient_that_is_not_finite_is_refused_and_training_can_go_on():
    X, y = table(100)
    layer = TreeLayer(4, 1)
    with pytest.raises(DivergenceError, match="missing targets"):
        train(layer, X, y.where(y > 0, torch.nan), 1)
    assert train(layer, X, y, 1)(X).any()


def test_training_in_several_processes_is_refused(monkeypatch):
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    with pytest.raises(RuntimeError, match=r"torch\.distributed"):
        train(TreeLayer(4, 1), *table(100), 1)


@pytest.mark.parametrize(
    ("inputs", "error", "words"),
    [
        (torch.ones(8, 3), DataError, r"in_features=4.*\(8, 3\)"),
        (torch.ones(()), DataError, "in_features=4"),
        (torch.ones(8, 4, device="meta"), DataError, "on the CPU.*'meta'"),
        (np.ones((8, 4)), TypeError, "takes a tensor"),
    ],
)
def test_bad_inputs_are_refused(inputs, error, words):
    with pytest.raises(error, match=words):
        TreeLayer(4, 1)(inputs)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"out_features": 0}, "at least 1"),
        ({"max_dept": 3}, "max_depth"),
        ({"out_features": 3, "skip": True}, "equal widths"),
        ({"skip": True, "monotone_constraints": [-1, 0]}, "constraint of -1"),
        ({"monotone_constraints": [1]}, "each of the 2 inputs"),
        ({"monotone_constraints": [1, 2]}, "sign of 1, -1 or 0"),
        ({"monotone_constraints": {2: 1}}, "by position"),
        ({"backend": "lightgbm", "outputs_per_tree": 2}, "'lightgbm' backend can't"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(SpecError, match=words):
        TreeLayer(**{"in_features": 2, "out_features": 2} | settings)
