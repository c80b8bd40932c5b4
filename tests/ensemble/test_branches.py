"""Branches, stages and bagging compose fits of the one loop."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import mgbdt
from mgbdt import MGBDTClassifier, MGBDTRegressor
from mgbdt.errors import SpecError
from tests import data

TREES = {"layers": [{"kind": "trees", "start_rounds": 0}], "strategy": "gradient", "epochs": 20}
DENSE = {"layers": [{"kind": "dense", "hidden": [16]}], "strategy": "gradient", "epochs": 15}
HEAD = {"layers": ["blend"], "epochs": 1}


def with_branches(*branches, **settings):
    return MGBDTRegressor(spec={**HEAD, "branches": branches, **settings}, random_state=0)


def test_a_blend_is_pulled_toward_its_prior():
    X, y = data.numbers(200)
    branches = {**TREES, "name": "trees", "epochs": 2}, {**DENSE, "name": "dense", "epochs": 2}
    blend = {"kind": "blend", "penalty": 1e6, "prior": [0, 1.5]}
    model = with_branches(*branches, layers=[blend]).fit(X, y)
    shares = model.model_.head.layers[0].shares
    assert shares == pytest.approx([0, 1.5], abs=0.01)
    with pytest.raises(SpecError, match="1 weights, for 2 branches"):
        with_branches(*branches, layers=[blend | {"prior": [1]}]).fit(X, y)


def test_the_head_gives_no_weight_to_a_branch_that_only_remembers():
    X, y = data.numbers(600, noise=1)
    memoriser = {"kind": "trees", "max_depth": 12, "learning_rate": 1, "l2": 0, "start_rounds": 0}
    model = with_branches(
        {**TREES, "name": "memory", "layers": [memoriser], "epochs": 2},
        {**DENSE, "name": "dense"},
        bagged=True,
    ).fit(X, y)
    memory, dense = model.model_.head.layers[0].shares
    assert memory < 0.25 < 0.6 < dense


def test_directions_let_trees_cut_along_a_diagonal():
    X = np.random.default_rng(0).normal(size=(1500, 10))
    y = np.sin(X.sum(axis=1) / 2)
    guided = {**TREES, "name": "guided", "after": "dense", "directions": 4}
    model = with_branches({**TREES, "name": "plain"}, {**DENSE, "name": "dense"}, guided)
    scores = model.fit(X[:1000], y[:1000]).transform(X[1000:])
    plain, _, guided = np.corrcoef(scores.T, y[1000:])[-1, :-1]
    assert plain < 0.8 < 0.95 < guided


def test_a_branch_starts_from_its_share_of_an_earlier_one():
    X, y = data.numbers(200)
    idle = {"kind": "trees", "start_rounds": 0, "learning_rate": 1e-9}
    later = {**TREES, "name": "later", "layers": [idle], "after": "first", "start": 0.5}
    first, later = with_branches({**TREES, "name": "first"}, later).fit(X, y).transform(X).T
    assert_allclose(later - later.mean(), (first - first.mean()) / 2, atol=1e-5)


def test_fit_transform_leaks_no_label():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 5)), random.integers(2, size=600)
    model = MGBDTClassifier(epochs=10, early_stopping=False, random_state=0)
    unseen = model.fit_transform(X, y)
    assert roc_auc_score(y, model.transform(X)[:, 0]) > 0.9
    assert max(roc_auc_score(y, column) for column in unseen.T) < 0.58


def test_statistics_tell_apart_levels_that_have_no_indicator():
    random = np.random.default_rng(0)
    levels, effects = random.integers(150, size=3000), random.normal(size=150)
    X, y = pd.DataFrame({"shop": pd.Categorical(levels)}), effects[levels]
    model = MGBDTRegressor("fast", epochs=8, random_state=0).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 0.95


def test_statistics_leak_no_label():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"user": pd.Categorical(random.integers(700, size=2000))})
    model = MGBDTRegressor("fast", epochs=4, early_stopping=False, random_state=0)
    history = model.fit(X, random.normal(size=2000)).history_
    # With its own label in its statistic, a row's training loss would fall by over a third.
    assert history["train"][0] > 0.85 * history["valid"][0]


def test_a_time_limit_ends_every_chain_after_its_first_epoch():
    model = MGBDTRegressor(time_limit=1e-9, random_state=0).fit(*data.numbers(200))
    assert {len(losses) for losses in model.history_.values()} == {1}


def test_balanced_class_weights_undo_the_prior():
    X, y = np.zeros((400, 1)), np.arange(400) % 10 == 0
    for weight, expected in ((None, 0.1), ("balanced", 0.5), ({True: 3}, 0.25)):
        model = MGBDTClassifier("fast", class_weight=weight, random_state=0).fit(X, y)
        assert model.predict_proba(X[:1])[0, 1] == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize(
    "backend",
    [pytest.param(n, marks=getattr(pytest.mark, n)) for n in ("xgboost", "lightgbm", "catboost")],
)
def test_the_default_works_on_every_backend(backend):
    if backend not in mgbdt.available()["backends"]:
        pytest.skip(f"needs {backend}")
    X, y = data.classes(500)
    model = MGBDTClassifier(backend=backend, epochs=4, cv=2, random_state=0).fit(X[:300], y[:300])
    trees = model.transform(X[300:])[:, :3]
    assert np.mean(trees.argmax(axis=1) == y[300:]) > 0.75
    assert model.score(X[300:], y[300:]) > 0.85


@pytest.mark.parametrize(
    ("branches", "message"),
    [
        ([{**TREES, "name": "a"}, {**TREES, "name": "a"}], "Two branches are named 'a'"),
        ([{**TREES, "name": "a", "after": "b"}], "isn't before it"),
        ([{**TREES, "name": "a", "start": 0.5}], "name it in 'after'"),
        (
            [{**TREES, "name": "a"}, {**TREES, "name": "b", "after": "a", "directions": 2}],
            "layers among: dense, linear",
        ),
    ],
)
def test_branches_that_cannot_work_are_refused(branches, message):
    with pytest.raises(SpecError, match=message):
        with_branches(*branches).fit(*data.numbers(50))
