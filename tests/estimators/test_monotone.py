"""`monotone_constraints` hold for every input, or are refused by name."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import is_classifier

import mgbdt
from mgbdt.errors import DataError, SpecError
from mgbdt_plugins.layers.linear import LinearLayer

SIGNS = {"debt": 1, "income": -1, "visits": 1}
FAR = np.array([1e38, 1e6, 50, 8])
SWEEP = np.sort([-np.inf, *-FAR, *np.linspace(-4, 6, 81), *FAR, np.inf])


def table(n_rows=400, seed=0):
    """The target mostly obeys the signs, but has dips, and a cross and a pair that break them."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=["free", "debt", "income"])
    X.insert(0, "region", random.choice(list("abcd"), n_rows))
    X["visits"] = random.integers(5, size=n_rows).astype(float)
    y = 2 * X.debt - X.income + np.cos(2 * X.free) + np.sin(4 * X.debt) + 0.7 * X.debt * X.free
    y += 2 * ((X.visits % 2 == 0) ^ (X.region == "a")) + 0.2 * random.normal(size=n_rows)
    X[["free", "debt"]] = X[["free", "debt"]].mask(random.random((n_rows, 2)) < 0.1)
    return X, y


def largest_fall(predict, X):
    """Over training rows and rows far outside them, with each constrained column swept.

    Predictions must also rise somewhere, as a constant would keep any constraint.
    """
    rows = X[:40].copy()
    rows.iloc[20:, 1:] *= np.random.default_rng(1).choice([1, -30, 1e9, np.nan], (20, 4))
    rows, falls = rows.iloc[np.repeat(np.arange(len(rows)), len(SWEEP))], []
    for name, sign in SIGNS.items():
        found = predict(rows.assign(**{name: np.tile(SWEEP, 40)})).reshape(40, len(SWEEP), -1)
        falls.append(-sign * np.diff(found, axis=1))
    assert np.min(falls) < 0
    return np.max(falls)


def response(model):
    return (lambda X: model.predict_proba(X)[:, 1]) if is_classifier(model) else model.predict


def fit(preset="auto", task="numbers", data=None, **settings):
    X, y = data or table()
    estimator = mgbdt.MGBDTRegressor if task == "numbers" else mgbdt.MGBDTClassifier
    settings = {"monotone_constraints": SIGNS, "n_jobs": 1, "random_state": 0} | settings
    return estimator(preset, **settings).fit(X, y if task == "numbers" else y > 1)


@pytest.mark.parametrize("task", ["numbers", "classes"])
@pytest.mark.parametrize("preset", ["auto", "fast", "residual", "paper"])
def test_every_preset_is_monotone_and_learns(preset, task, tmp_path):
    epochs = 15 if preset == "auto" else None
    model, (X, y) = fit(preset, task, epochs=epochs), table(seed=1)
    assert largest_fall(response(model), X) <= 0
    assert model.score(X, y if task == "numbers" else y > 1) > (0.55 if task == "numbers" else 0.75)
    model.save(tmp_path / "model")
    loaded = mgbdt.load(tmp_path / "model")
    assert loaded.monotone_constraints == SIGNS
    assert_array_equal(response(loaded)(X), response(model)(X))


@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_the_exported_graph_is_monotone(preset):
    from tests.onnx_export.running import run

    model = fit(preset, epochs=4)
    assert largest_fall(lambda X: run(model, X, threads=1)["prediction"], table()[0]) <= 0


def test_the_same_table_breaks_a_free_model():
    assert largest_fall(fit("fast", monotone_constraints=None).predict, table()[0]) > 0.1


@pytest.mark.parametrize(
    "backend",
    [pytest.param(x, marks=getattr(pytest.mark, x)) for x in ("xgboost", "lightgbm", "catboost")],
)
@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_library_backends(preset, backend):
    pytest.importorskip(backend)
    model = fit(preset, backend=backend, hidden=(2, 2), epochs=3)
    assert largest_fall(model.predict, table()[0]) <= 0


def test_a_head_that_sees_the_table_and_layers_that_skip():
    trees = {"kind": "trees", "width": 2, "skip": True}
    branch = {"name": "one", "layers": [trees, trees, {"kind": "linear", "skip": True}]}
    dense = {
        "name": "two",
        "layers": [trees, {"kind": "dense", "skip": True}],
        "strategy": "gradient",
    }
    head = [trees, {"kind": "linear", "skip": True}]
    model = fit(spec={"branches": [branch, dense], "layers": head, "epochs": 5}, epochs=5)
    assert largest_fall(model.predict, table()[0]) <= 0


def test_repeated_rows_a_log_link_and_several_targets():
    X, y = table(150)
    X, y = pd.concat([X] * 3), np.tile(np.exp(y / 4), 3)
    model = fit("fast", data=(X, np.c_[y, 1 / y]), loss="poisson")
    assert largest_fall(model.predict, X) <= 0


@pytest.mark.parametrize("n_columns", [1, 5])
def test_a_dense_block_stays_steady_when_the_signs_bind(n_columns):
    X = np.random.default_rng(0).uniform(0, 9, (400, n_columns))
    spec = {"layers": [{"kind": "dense", "waves": 3}], "strategy": "gradient", "epochs": 40}
    data = X, (X + 2 * np.sin(2 * X)).sum(axis=1)
    losses = fit(spec=spec, data=data, monotone_constraints=[1] * n_columns).history_["train"]
    assert max(losses[20:]) < 0.075


def test_a_constrained_date_gets_no_calendar():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=400)})
    y = np.arange(400) / 100 + 3 * (days.day.dt.day_of_week == 5)
    model = fit("fast", data=(days, y), monotone_constraints={"day": 1})
    steps = np.diff(model.predict(days))
    assert steps.min() >= 0
    assert steps.sum() > 2


def test_names_positions_and_lists_say_the_same():
    forms = [SIGNS, {2: 1, -2: -1, "visits": 1, "region": 0}, np.array([0, 0, 1, -1, 1])]
    for form in forms:
        model = fit("paper", monotone_constraints=form, hidden=(2,), epochs=1)
        assert model.spec_.signs == (0,) * 5 + (1, -1, 1)


@pytest.mark.parametrize(
    ("constraints", "error", "message"),
    [
        ({"dept": 1}, DataError, "monotone_constraints names 'dept'.*Did you mean 'debt'"),
        ({7: 1}, DataError, "position 7"),
        ({"region": 1}, DataError, "'region', which holds categories"),
        ([1, 0], DataError, "2 signs, but X has 5 columns"),
        ({"debt": 2}, SpecError, "'debt' the sign 2"),
        ({"debt": "up"}, SpecError, "'debt' the sign 'up'"),
        ({"debt": 1, 2: -1}, SpecError, "'debt' two signs"),
        ("debt", SpecError, "a dict such as"),
    ],
)
def test_bad_constraints_are_named(constraints, error, message):
    with pytest.raises(error, match=message):
        fit(monotone_constraints=constraints)


def test_what_cannot_keep_them_is_refused_by_name(monkeypatch):
    X, y = table()
    with pytest.raises(SpecError, match="two classes, and y has 3"):
        mgbdt.MGBDTClassifier(monotone_constraints=SIGNS).fit(X, np.digitize(y, [0, 2]))
    with pytest.raises(SpecError, match="two classes have one score"):
        fit(task="classes", spec={"layers": [{"kind": "trees", "width": 2}]})
    monkeypatch.setattr(LinearLayer, "traits", frozenset({"differentiable"}))
    with pytest.raises(SpecError, match=r"'linear' can't keep monotone_constraints.*trees"):
        fit("paper")


def test_a_later_fit_cannot_change_them_unnoticed():
    model = fit("paper", hidden=(2,), epochs=1)
    with pytest.raises(SpecError, match="signs come from monotone_constraints"):
        fit(spec=model.spec_, monotone_constraints=None)
    model.set_params(warm_start=True, epochs=3, monotone_constraints={"free": 1})
    with pytest.raises(SpecError, match="signs come from monotone_constraints"):
        model.fit(*table())
    assert (
        largest_fall(model.set_params(monotone_constraints=SIGNS).fit(*table()).predict, table()[0])
        <= 0
    )
