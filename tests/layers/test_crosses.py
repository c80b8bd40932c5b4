"""The crosses layer finds what plain trees miss, and leaks nothing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

import mgbdt
from mgbdt.data.lookups import Axis, Lookup, Lookups, cell_keys
from mgbdt.errors import SpecError

TREES = {"kind": "trees", "start_rounds": 0, "max_depth": 4}
CHAIN = {"layers": ["crosses", TREES], "strategy": "gradient", "epochs": 30, "patience": 4}


def shops(n_rows, seed=0):
    """Each pair of shop and product has a level of its own, and a ratio matters too."""
    random = np.random.default_rng(seed)
    shop, product = random.integers(25, size=n_rows), random.integers(12, size=n_rows)
    X = pd.DataFrame({"shop": shop.astype(str), "product": product.astype(str)}).radd("x")
    X = X.assign(debt=random.lognormal(size=n_rows), income=random.lognormal(size=n_rows))
    X.loc[random.random(n_rows) < 0.05, "shop"] = None
    levels = np.random.default_rng(0).normal(size=(25, 12))
    is_over = (X["debt"] / X["income"]).between(0.8, 1.6)
    return X, levels[shop, product] + 2 * is_over + 0.3 * random.normal(size=n_rows)


def regressor(**settings):
    return mgbdt.MGBDTRegressor(n_jobs=1, random_state=0, **settings)


@pytest.fixture(scope="module")
def chain():
    return regressor(spec=CHAIN).fit(*shops(2500))


def test_it_lifts_any_chain_and_names_what_it_kept(chain):
    plain = regressor(spec=CHAIN | {"layers": [TREES]}).fit(*shops(2500))
    new = shops(2000, seed=1)
    assert chain.score(*new) > max(0.8, plain.score(*new) + 0.2)
    assert "mean by shop & product" in chain.crosses_
    assert {"debt / income", "income / debt"} & set(chain.crosses_)
    assert plain.crosses_ == {}


def test_the_default_keeps_them():
    model = regressor().fit(*shops(2000))
    assert model.crosses_["mean by shop & product"] == 1
    assert model.score(*shops(2000, seed=1)) > 0.8


def test_it_serves_several_classes_outputs_and_weights():
    (X, y), (X_new, y_new) = shops(3000), shops(2000, seed=1)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    wide = regressor(spec=CHAIN).fit(X, np.outer(y, np.arange(1, 11)), sample_weight=weights)
    assert r2_score(10 * y_new, wide.predict(X_new)[:, 9]) > 0.75
    edges = np.quantile(y, [0.25, 0.5, 0.75])
    model = mgbdt.MGBDTClassifier(spec=CHAIN, n_jobs=1, random_state=0)
    assert model.fit(X, np.digitize(y, edges)).score(X_new, np.digitize(y_new, edges)) > 0.55


def test_noise_gives_no_cross_and_no_label_leaks():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers([600, 9, 9], size=(1500, 3))).astype("category")
    spec = CHAIN | {"patience": None, "epochs": 2, "max_levels": 0}
    model = regressor(spec=spec).fit(X, random.normal(size=1500))
    assert not any("&" in name for name in model.crosses_)
    # With each row's own target in its cell's mean, the training loss would fall by a third.
    assert model.history_["train"][-1] > 0.45


def test_it_saves_and_exports(chain, tmp_path):
    X, _ = shops(300, seed=2)
    X.loc[:5, "shop"], X.loc[6:9, "income"], X.loc[10:12, "debt"] = "new", 0, np.nan
    chain.save(tmp_path / "model.mgbdt")
    loaded = mgbdt.load(tmp_path / "model.mgbdt")
    assert_array_equal(loaded.predict(X), chain.predict(X))
    assert loaded.crosses_ == chain.crosses_
    running = pytest.importorskip("tests.onnx_export.running")
    assert_allclose(running.run(chain, X)["prediction"], chain.predict(X), atol=1e-5)


def test_effects_of_repeated_rows_save_and_export(tmp_path):
    random = np.random.default_rng(0)
    subjects, y = random.normal(size=(150, 5)), random.normal(size=150)
    subjects[:, 0] = subjects[:, 0].round()
    X = subjects.repeat(3, axis=0) + random.normal(size=(450, 5)) * [0, *[1e-3] * 4]
    model = regressor(preset="fast").fit(X, y.repeat(3))
    assert model.score(subjects, y) > 0.8
    asked = np.vstack([subjects, random.normal(size=(50, 5))])
    model.save(tmp_path / "model.mgbdt")
    assert_array_equal(mgbdt.load(tmp_path / "model.mgbdt").predict(asked), model.predict(asked))
    running = pytest.importorskip("tests.onnx_export.running")
    assert_allclose(running.run(model, asked)["prediction"], model.predict(asked), atol=1e-4)


@pytest.mark.parametrize("n_columns", [1, 3, 40])
def test_a_lookup_agrees_with_a_dict(n_columns):
    random = np.random.default_rng(n_columns)
    table = random.choice([0, 1, 2.5, np.nan], (400, n_columns)).astype(np.float32)
    known, asked = table[:200], np.vstack([table[100:], np.full((1, n_columns), 7, np.float32)])
    axes = tuple(Axis.of_values(known, (at,)) for at in range(n_columns))
    keys, first = np.unique(cell_keys(axes, [x.codes(known) for x in axes]), return_index=True)
    values = np.append(first, -1).astype(np.float32)[:, None]
    found = Lookups(axes, (Lookup(tuple(range(n_columns)), keys, values),)).apply(asked)
    by_row = {row.tobytes(): at for at, row in reversed(list(enumerate(known)))}
    assert found[:, 0].tolist() == [by_row.get(row.tobytes(), -1) for row in asked]


@pytest.mark.parametrize(
    "layers",
    [
        ["crosses"],
        [TREES | {"width": 2}, "crosses", "linear"],
        [{"kind": "crosses", "width": 3}, TREES],
    ],
)
def test_it_belongs_at_the_bottom(layers):
    with pytest.raises(SpecError, match="'crosses' layer goes at the bottom"):
        regressor(spec={"layers": layers}).fit(*shops(50))
