"""What a `TreeLayer` learns, with its defaults."""

from functools import partial

import pytest
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, l1_loss, mse_loss

from mgbdt.torch import TreeLayer
from tests.docs.test_docs import BLOCK, TORCH_GUIDE
from tests.torch_layer.training import held_out_error, table, train

pytestmark = pytest.mark.torch


@pytest.mark.parametrize("batch", [None, 256])
@pytest.mark.parametrize("backend", [None, "xgboost", "lightgbm"])
def test_trees_learn_under_a_head(backend, batch):
    X, y = table()
    net = nn.Sequential(TreeLayer(4, 3, backend=backend), nn.Linear(3, 1))
    assert held_out_error(net, X, y, batch=batch) < 0.06


@pytest.mark.parametrize("factor", [2.0**-40, 2.0**40])
def test_the_scale_of_the_loss_changes_nothing(factor):
    found = []
    for loss in (mse_loss, lambda *pair: factor * mse_loss(*pair)):
        X, y = table()
        found.append(train(TreeLayer(4, 1), X, y, 5, loss=loss)(X))
    assert torch.equal(*found)


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_a_short_last_batch_counts_as_its_rows_do(reduction):
    X, y = table(515)
    layer = TreeLayer(4, 1, max_depth=1, rounds=1, l2=0)
    y = torch.where(torch.arange(515) < 512, 1.0, -1.0)[:, None]
    for rows in torch.arange(515).split(256):
        mse_loss(layer(0 * X[rows]), y[rows], reduction=reduction).backward()
    layer.step()
    # 16 rounds at 0.1, of a first stride of 0.5, where all but 3 rows ask for +1.
    assert layer(X)[0].item() == pytest.approx(0.5 * (1 - 0.9**16) * 509 / 515, rel=0.01)


@pytest.mark.parametrize("unit", [1e-4, 0.03, 1e4])
def test_the_step_size_finds_the_units_of_the_target(unit):
    X, y = table()
    assert held_out_error(TreeLayer(4, 1), X, unit * y, epochs=60) < 0.1 * unit**2


def test_each_output_finds_its_own_units():
    X, y = table()
    targets = torch.cat([1000 * y, 0.01 * X[:, 2:3]], dim=1)
    errors = train(TreeLayer(4, 2), X[:900], targets[:900], 60, 256)(X[900:]) - targets[900:]
    assert (errors.square().mean(0) < 0.05 * targets.var(0)).all()


def test_absolute_loss_has_no_curvature_and_finds_the_median():
    X, y = table()
    outliers = 50 * (torch.rand(900, 1) < 0.1)  # They move the mean by 5.
    layer = train(TreeLayer(4, 1), X[:900], y[:900] + outliers, 30, loss=l1_loss)
    assert l1_loss(layer(X[900:]), y[900:]) < 0.25


def test_a_head_that_starts_at_zero_gets_going():
    X, y = table()
    net = nn.Sequential(TreeLayer(4, 4), nn.Linear(4, 1))
    nn.init.zeros_(net[1].weight)
    assert held_out_error(net, X, y, epochs=40) < 0.06


def test_chances_of_a_rare_class_are_calibrated():
    X, _ = table(8000, 2)
    chance = torch.where(X[:, :1] > 1, 0.3, 0.02)
    layer = TreeLayer(2, 1, max_depth=2)
    train(layer, X, torch.bernoulli(chance), 25, 256, binary_cross_entropy_with_logits)
    for level in (0.3, 0.02):
        assert layer(X).sigmoid()[chance == level].mean() == pytest.approx(level, rel=0.2)


def test_a_step_for_each_fresh_batch_learns_too():
    X, y = table(8000)
    layer = TreeLayer(4, 1)
    for rows in torch.arange(7000).split(100):
        mse_loss(layer(X[rows]), y[rows]).backward()
        layer.step()
    assert mse_loss(layer(X[7000:]), y[7000:]) < 0.1


def test_missing_values_are_learned_from_and_get_no_gradient():
    X, y = table()
    X[::3, 2], X[1, 3] = torch.nan, torch.inf
    y[::3] += 2
    layer = TreeLayer(4, 1)
    assert held_out_error(layer, X, y) < 0.1
    layer(X.requires_grad_()).sum().backward()
    assert X.grad.isfinite().all()
    assert not X.grad[::3, 2].any()


@pytest.mark.parametrize("signs", [[0, -1, 0, 0], {1: -1}])
def test_monotone_constraints_hold_against_the_data(signs):
    X, y = table()
    layer = train(TreeLayer(4, 2, monotone_constraints=signs), X, torch.cat([y, -y], 1), 8)
    grid = X[:50, None].repeat(1, 40, 1)
    grid[..., 1] = torch.linspace(-3, 3, 40)
    rises = layer(grid).diff(dim=1)
    assert rises.max() <= 0
    assert (rises.sum(1).mean(0) < -0.3).all()


def test_the_gradient_below_is_the_slope_of_the_fitted_function():
    X, _ = table(4000, 3)
    X[:, 1] *= 100
    layer = train(TreeLayer(3, 1), X, X[:, :1] - 0.01 * X[:, 1:2])
    layer(X.requires_grad_()).sum().backward()
    slopes = X.grad.mean(0) * torch.tensor([1, 100, 1])
    assert slopes.tolist() == pytest.approx([1, -1, 0], abs=0.12)


@pytest.mark.parametrize("skip", [False, True])
def test_a_linear_layer_below_undoes_a_rotation(skip):
    errors = []
    for learns in (False, True):
        X, y = table(2000, 8)
        X = X @ nn.init.orthogonal_(torch.empty(8, 8))
        below = nn.Linear(8, 8).requires_grad_(learns)
        net = nn.Sequential(below, TreeLayer(8, 8, skip=skip), nn.Linear(8, 1))
        errors.append(held_out_error(net, X, y, batch=128))
    assert errors[1] < 0.7 * errors[0]


def test_trees_keep_learning_while_their_inputs_move(monkeypatch):
    def error(seed):
        torch.manual_seed(seed)
        X = torch.randn(3000, 4)
        y = (3 * X[:, :1]).sin() * X[:, 1:2].sign()
        net = nn.Sequential(nn.Linear(4, 4), TreeLayer(4, 4), nn.Linear(4, 1))
        return held_out_error(net, X, y, batch=256, epochs=25)

    allowing = sum(map(error, range(3)))
    monkeypatch.setattr("mgbdt.torch.trees._KEPT_SLOPE", 1)
    assert allowing < sum(map(error, range(3)))


def test_trees_learn_below_trees():
    X, y = table()
    assert held_out_error(nn.Sequential(TreeLayer(4, 4), TreeLayer(4, 1)), X, y, epochs=40) < 0.15


def test_steps_share_the_trees_and_pooling_finds_the_one_that_matters():
    torch.manual_seed(0)
    X = torch.randn(1200, 10, 3)
    y = (X[..., 0] + X[..., 1]).amax(1, keepdim=True)
    pool = nn.Sequential(nn.AdaptiveMaxPool2d(1), nn.Flatten())
    error = partial(held_out_error, X=X, y=y - y.mean(), epochs=30)
    shared = error(nn.Sequential(TreeLayer(3, 1), pool))
    assert shared < 0.3 * error(nn.Sequential(nn.Flatten(), TreeLayer(30, 1)))


def test_the_guide_runs_and_finds_what_it_says():
    names = {}
    for block in BLOCK.findall(TORCH_GUIDE.read_text("utf-8")):
        exec(block, names)
    assert (names["found"] - names["elasticity"]).abs().mean() < 0.15
    assert names["accuracy"] > 0.95
