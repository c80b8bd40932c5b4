import numpy as np
import pytest

import mgbdt
from tests.onnx_export.running import assert_close, pd, run


def test_dates_export_as_seconds():
    random = np.random.default_rng(0)
    seconds = 1.7e9 + random.integers(4 * 365 * 86400, size=900)
    inputs = {"came": seconds, "due": (seconds // 86400 + random.integers(9, size=900)) * 86400}
    inputs["wait"] = random.integers(600, size=900).astype(float)
    inputs["came"][::50] = np.nan
    came = pd.to_datetime(inputs["came"], unit="s", utc=True).tz_convert("America/New_York")
    due, wait = pd.to_datetime(inputs["due"], unit="s"), pd.to_timedelta(inputs["wait"], "s")
    X = pd.DataFrame({"came": came, "due": due.date, "wait": wait})
    y = np.nan_to_num(came.hour // 6 + (due.day > 20) + (due.month == 7) + came.day_of_week // 5)
    y += (inputs["due"] - np.nan_to_num(seconds, nan=1.7e9)).clip(max=1e6) / 2e5
    model = mgbdt.MGBDTRegressor("fast", epochs=5, n_jobs=1, random_state=0).fit(X[:600], y[:600])
    parts = {each.part for each in model.schema_.layers[0].dates}
    assert {"hour", "day of month", "sine of year", None} <= parts
    assert_close(run(model, inputs)["prediction"], model.predict(X))


@pytest.mark.parametrize(
    "ids",
    [[f"u{n}" for n in range(120)], pd.Categorical(range(120)), [f"u{n // 2}" for n in range(120)]],
)
def test_spellings_and_pooled_categories_export(ids):
    X = pd.DataFrame({"plan": ["no", "Yes please", "mW", "MW"] * 30, "id": ids})
    X.loc[::3, "id"] = None
    y = np.arange(120) % 4 + 3 * X["id"].isna()
    model = mgbdt.MGBDTRegressor("paper", epochs=3, n_jobs=1).fit(X[:100], y[:100])
    later = X[100:].assign(plan=["NO", "yes please", " no", "mw", "MW"] * 4)
    assert_close(run(model, later)["prediction"], model.predict(later))


@pytest.mark.parametrize(
    ("levels", "later"),
    [
        (["Ab c", "mW", "MW", "größer", "007"], ["AB C", " Ab c", "mw", "007 ", "new", " ", ""]),
        ([0.0, 0.1, 7.0, 1e15], [-0.0, float(np.float32(0.1)), 0.2, np.nan]),
        ([2**60, 2**60 + 1, 3], [2**60 + 2]),
        (["a", 1, 2.5], ["A", "2"]),
    ],
)
@pytest.mark.parametrize("repeats", [2, 5])
def test_rare_categories_export_as_common_ones_do(levels, later, repeats):
    X = pd.DataFrame({"c": pd.Series(levels * repeats + levels[-1:] * 5, dtype=object)})
    y = np.array([levels.index(level) for level in X["c"]], float)
    model = mgbdt.MGBDTRegressor("paper", epochs=9, categorical=["c"], n_jobs=1).fit(X, y)
    cells = np.array(levels + later, object)
    expected = model.predict(pd.DataFrame({"c": cells}))
    assert len(set(expected[: len(levels)])) == len(levels)
    cells = cells.astype(float) if type(levels[0]) is float else cells.astype(str).astype(object)
    for rows in (slice(None), slice(-1, None), slice(0)):
        assert_close(run(model, {"c": cells[rows]})["prediction"], expected[rows])
    domains = {each.domain for each in mgbdt.to_onnx(model).opset_import}
    assert ("com.microsoft" in domains) == (repeats < 5)


def test_columns_that_were_left_out_need_only_standard_operators():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=600), "code": random.integers(200, size=600)})
    X["word"] = [f"w{each}" for each in random.integers(200, size=600)]
    model = mgbdt.MGBDTRegressor("fast", categorical=["code"], epochs=2, random_state=0)
    model.fit(X, X["x"] + 0.3 * random.normal(size=600))
    assert set(model.schema_.ignored) == {1, 2}
    assert_close(run(model, X)["prediction"], model.predict(X))
    assert "com.microsoft" not in {each.domain for each in mgbdt.to_onnx(model).opset_import}
