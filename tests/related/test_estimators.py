import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import mgbdt
from mgbdt import MGBDTClassifier, MGBDTRanker, MGBDTRegressor, Related
from mgbdt.errors import DataError, SpecError
from tests.related.conftest import DAY, POOLS_ONLY, START, fit_shop, make_shop

QUICK = {"preset": "trees", "random_state": 0, "n_jobs": 1, "epochs": 8}


def test_it_finds_the_window_that_matters_and_names_it(model):
    X, y, orders = make_shop(seed=1)
    assert model.score(X, y, related={"orders": orders}) > 0.9
    summary = " ".join(str(model.summary()).split())
    assert "'sum of spend in orders, last 28 days'" in summary
    assert "its 'customer' equals 'customer' and its 'placed' is before 'date'." in summary


def test_explanations_and_importances_credit_the_related_columns(shop, model):
    X, y, _ = shop
    explained = model.explain(X[:6])
    assert explained.feature_names == [
        *X,
        "orders",
        "orders.spend",
        "orders.noise",
        "orders.channel",
    ]
    assert_allclose(
        explained.values.sum(1) + explained.base_values, model.predict(X[:6]), atol=1e-3
    )
    assert abs(explained.values).sum(axis=0).argmax() == 4
    assert model.reason_codes(X[y > 150], "high", top=1)[0, 0] == "orders.spend"
    assert next(iter(model.importances_)) == "orders.spend"
    assert model.feature_importances_.shape == (3,)
    assert model.feature_importances_[0] > 0.95
    assert "orders.spend" in str(model.summary(X, y))


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.Table.from_pandas, lambda x: x.to_dict("records")]
)
def test_any_kind_of_table_gives_the_same_predictions(shop, model, convert):
    X, _, orders = shop
    assert_array_equal(
        model.predict(convert(X), related={"orders": convert(orders)}), model.predict(X)
    )


def test_short_columns_of_any_pandas_type_are_read_alike(shop, model):
    X, _, orders = shop
    own = orders[orders.customer < 3].reset_index(drop=True)
    own = own.assign(spend=own.spend.mask(own.index == 1), channel=own.channel.mask(own.index == 2))
    expected = model.encode(X, related={"orders": pl.from_pandas(own)})
    arrow = own.convert_dtypes(dtype_backend="pyarrow")
    for table in (own, own.convert_dtypes(), arrow, own.astype(object), own.astype("category")):
        assert_array_equal(model.encode(X, related={"orders": table}), expected)


def test_a_row_needs_only_its_own_events_and_may_have_none(shop, model):
    X, _, orders = shop
    together = model.predict(X)
    for at in (0, 222, 599):
        own = orders[orders.customer == X.customer[at]]
        for row, events in [(X[at : at + 1], own), (dict(X.iloc[at]), own.to_dict("records"))]:
            assert model.predict(row, related={"orders": events}) == together[at]
    new = X[:1].assign(customer=10**6)
    alone = [model.predict(new, related={"orders": x})[0] for x in (orders, orders[:0], [])]
    assert alone[0] == alone[1] == alone[2] < np.median(together)
    assert model.predict(X[:0]).shape == (0,)


def test_a_text_key_may_be_new_but_not_spelled_in_another_way():
    X, y, orders = make_shop(10)
    X, orders = (x.assign(customer=x.customer.map("c{}".format)) for x in (X, orders))
    model = fit_shop(X, y, orders, features=POOLS_ONLY, epochs=1)
    others = orders.astype({"customer": "category"})[orders.customer != "c0"]
    alone = model.predict(X[:1], related={"orders": []})
    for table in (others, pa.Table.from_pandas(others, preserve_index=False)):
        assert model.predict(X[:1], related={"orders": table}) == alone
    with pytest.raises(DataError, match="X has 'C0' where that table has 'c0'"):
        model.predict(X[:1].assign(customer="C0"))


def test_a_large_table_is_read_in_blocks(shop, model, monkeypatch):
    whole = model.predict(shop[0])
    monkeypatch.setattr("mgbdt.data.tables.schema._BLOCK_CELLS", 3)
    monkeypatch.setattr("mgbdt.data.tables.schema._FEWEST_FRAME_ROWS", 250)
    assert_array_equal(model.predict(shop[0]), whole)


def test_a_loaded_model_asks_for_its_tables(shop, model, tmp_path):
    (X, y, orders), path = shop, tmp_path / "model"
    model.save(path)
    loaded, given = mgbdt.load(path), {"orders": orders}
    with pytest.raises(DataError, match=r"Pass related=\{'orders': table\}"):
        loaded.predict(X)
    assert_array_equal(loaded.predict(X, related=given), model.predict(X))
    assert_array_equal(loaded.predict_interval(X, related=given), model.predict_interval(X))
    assert loaded.drift(X, related=given).columns == []
    assert str(loaded.summary(X, y, related=given)) == str(model.summary(X, y))
    with pytest.raises(SpecError, match="warm start needs the related= tables"):
        loaded.set_params(warm_start=True).fit(X, y)
    assert len(loaded.set_params(related=model.related, epochs=9).fit(X, y).history_["train"]) == 9
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_cross_validation_shares_the_log(shop, model):
    assert clone(model).related["orders"].table is shop[2]
    quick = clone(model).set_params(features=POOLS_ONLY)
    assert cross_val_score(quick, *shop[:2], cv=2).min() > 0.8


def test_the_default_classifier_learns_from_parts_and_a_lookup():
    random = np.random.default_rng(0)
    parts = pd.DataFrame({"bag": np.arange(900) // 3, "size": random.normal(size=900)})
    makers = pd.DataFrame({"name": [f"m{at}" for at in range(200)], "age": random.normal(size=200)})
    X = pd.DataFrame({"bag": range(300), "maker": random.choice(makers.name, 300)})
    y = parts.groupby("bag")["size"].max() + X.maker.map(makers.set_index("name").age) > 0.8
    related = {"parts": Related(parts, "bag"), "makers": Related(makers, {"maker": "name"})}
    model = MGBDTClassifier(related=related, random_state=0, n_jobs=1, cv=2, epochs=10).fit(
        X[:200], y[:200]
    )
    assert model.score(X[200:], y[200:]) > 0.85
    assert "'greatest size in parts'" in str(model.summary())
    assert model.schema_.layers[-1].scorers[1] is None
    assert "'age in makers'" in str(model.summary())
    assert model.schema_.columns[0].is_categorical


def test_a_table_is_its_own_history_with_seasonal_lags():
    random = np.random.default_rng(0)
    levels = random.normal(size=(1, 4, 7)) + random.normal(size=(30, 4, 7)).cumsum(axis=0)
    week, shop, day = np.indices(levels.shape).reshape(3, -1)
    table = pd.DataFrame(
        {"shop": shop, "date": START + (7 * week + day) * DAY, "y": levels.ravel()}
    )
    related = {"past": Related(table, "shop", time="date", delay="2D")}
    X, is_past = table.drop(columns="y"), week < 24
    model = MGBDTRegressor(**QUICK, time="date", related=related, features=POOLS_ONLY).fit(
        X[is_past], table.y[is_past]
    )
    assert "'latest y in past, same day of the week'" in str(model.summary())
    assert 0.8 < np.std(model.predict(X[~is_past]) - table.y[~is_past]) < 2


def test_one_snapshot_weights_an_eval_set_and_a_ranker(shop):
    X, y, orders = shop
    related = {"orders": Related(orders, "customer", time={"date": "placed"})}
    weights, held = np.arange(150) % 5, (X[150:300], y[150:300])
    model = MGBDTRegressor(**QUICK, related=related, features=POOLS_ONLY).fit(
        X[:150], y[:150], weights, held
    )
    assert model.score(X[300:], y[300:]) > 0.7
    X, grades = X.assign(search=X.index // 10), np.digitize(y, [40, 80])
    ranker = MGBDTRanker(
        "fast", query="search", related=related, random_state=0, n_jobs=1, epochs=4
    )
    assert ranker.fit(X[:400], grades[:400]).score(X[400:], grades[400:]) > 0.95


def test_other_dates_of_an_event_are_not_read(shop):
    X, y, orders = shop
    model = fit_shop(X, y, orders.assign(returned=orders.placed + 30 * DAY), features=POOLS_ONLY)
    assert "'returned' is not read" in str(model.summary())
    assert "orders.returned" not in model.importances_


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.drop(columns="customer"), "key of related table 'orders' is 'customer', but"),
        (lambda x: x.drop(columns="placed"), "time of related table 'orders' is 'placed', but"),
        (lambda x: x.astype({"customer": str}), "'customer' of related table 'orders' holds text"),
        (lambda x: x.assign(customer=x.customer + 999), "key 'customer' .* matches no row"),
        (lambda x: x.assign(placed=x.placed + 999 * DAY), "and an earlier 'placed'"),
        (lambda x: x.assign(placed=x.placed.dt.tz_localize("UTC")), "'placed', holds dates with a"),
        (lambda x: x.assign(placed=x.index), "'placed', holds numbers, and column 'date'"),
        (lambda x: x.assign(placed=x.placed.shift()), "'placed', is missing .* position 0"),
        (lambda x: x[:0], "'orders' has no rows"),
        (lambda x: x.to_numpy(), "'orders' needs named columns"),
    ],
)
def test_a_bad_table_is_refused_by_name(shop, change, message):
    X, y, orders = shop
    with pytest.raises(DataError, match=message):
        fit_shop(X, y, change(orders))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: {"orders": x.drop(columns="spend")}, "'orders' has no column 'spend'"),
        (lambda x: {"orders": x.astype({"customer": str})}, "'customer' .* holds text"),
        (lambda x: {"orders": x.assign(placed=x.placed.dt.tz_localize("UTC"))}, "no time zone"),
        (lambda x: {"orders": Related(x, "customer", time="placed", delay="1D")}, "another key"),
        (lambda x: {"order": x}, r"in training: \['orders'\]"),
        (lambda x: x, "takes a dict"),
    ],
)
def test_a_bad_table_is_refused_in_prediction(shop, model, change, message):
    with pytest.raises(DataError, match=message):
        model.predict(shop[0], related=change(shop[2]))


def test_bad_settings_are_refused_by_name(shop, model):
    X, y, orders = shop
    for message, attempt in {
        "'customer', but X has no": lambda: fit_shop(X.drop(columns="customer"), y, orders),
        "estimator's time=": lambda: fit_shop(X, y, orders, time=None),
        "must be a span": lambda: fit_shop(X, y, orders, delay=3),
        "Can't read the delay '1M'": lambda: fit_shop(X, y, orders, delay="1M"),
        "not negative": lambda: fit_shop(X, y, orders, delay=-DAY),
        "A delay needs a time": lambda: Related(orders, "customer", delay="1D"),
        "a key, a time, or both": lambda: Related(orders),
        "dict of names and mgbdt.Related": lambda: MGBDTRegressor(related={"a": orders}).fit(X, y),
        "joined by column 'date'": lambda: fit_shop(X, y, orders, monotone_constraints={"date": 1}),
        "interaction_constraints": lambda: fit_shop(X, y, orders, interaction_constraints=[[0]]),
        "related= tables, as an ONNX": lambda: mgbdt.to_onnx(model),
        "related= tables can't be corrected": lambda: mgbdt.regularize(model, X, y, "balance"),
    }.items():
        with pytest.raises((DataError, SpecError), match=message):
            attempt()
