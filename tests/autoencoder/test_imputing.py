import datetime as dt
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import mgbdt
from mgbdt.errors import SpecError

pd = pytest.importorskip("pandas")
N_ROWS = 200


def orders():
    """Every column follows from the first."""
    size = np.random.default_rng(0).uniform(0, 3, N_ROWS)
    band = np.array(["low", "mid", "top"])[size.astype(int)]
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta((size * 300).round(), "D")
    columns = {
        "size": size,
        "price": (1e3 * size).astype(np.float32),
        "count": pd.array((10 * size).astype(int), "Int64"),
        "band": band,
        "grade": pd.Categorical(band, ["top", "mid", "low", "unused"], ordered=True),
        "large": pd.array(size > 1.5, "boolean"),
        "day": day,
        "seen": (day + pd.Timedelta(123456789, "ns")).tz_localize("UTC").tz_convert("Asia/Tokyo"),
        "wait": pd.to_timedelta(size * 1e5, "s"),
    }
    return pd.DataFrame(columns, index=np.arange(N_ROWS)[::-1] // 2)


WHOLE = orders()
HIDDEN = np.random.default_rng(1).random(WHOLE.shape) < 0.15
GAPPY = WHOLE.mask(HIDDEN)


def fit(X, **params):
    return mgbdt.MGBDTImputer(random_state=0, n_jobs=1, **params).fit(X)


def line(n_rows=N_ROWS):
    x = np.random.default_rng(0).uniform(0, 1, n_rows)
    return np.column_stack([x, 2 * x, x * x])


@pytest.fixture(scope="module")
def imputer():
    return fit(GAPPY)


@pytest.fixture(scope="module")
def on_line():
    return fit(line())


def test_gaps_get_near_the_truth_in_their_own_types(imputer):
    given = GAPPY.copy()
    filled = imputer.transform(given)
    pd.testing.assert_frame_equal(given, GAPPY)
    pd.testing.assert_frame_equal(filled.mask(HIDDEN), GAPPY, check_exact=True)
    assert filled.notna().all(axis=None)
    for name in ("size", "price", "count", "day", "seen", "wait"):
        assert (filled[name] - WHOLE[name]).abs().max() < 0.25 * WHOLE[name].std()
    for name in ("band", "grade", "large"):
        assert (filled[name] != WHOLE[name]).sum() <= 2
    assert (filled["day"] == filled["day"].dt.normalize()).all()


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_frames_get_the_same_values_and_keep_their_types(imputer, library):
    table = pytest.importorskip("pyarrow").Table.from_pandas(GAPPY, preserve_index=False)
    table = pytest.importorskip("polars").from_arrow(table) if library == "polars" else table
    filled = imputer.transform(table)
    assert filled.schema == table.schema
    expected = imputer.transform(GAPPY).reset_index(drop=True)
    found = filled.to_pandas().astype(object).astype(expected.dtypes)
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_one_new_row_whose_gaps_have_no_type(imputer):
    row = WHOLE.iloc[0].to_dict()
    lacking = row | dict.fromkeys(["band", "count", "day", "large"]) | {"note": "kept"}
    filled = imputer.impute(lacking)
    assert (filled["band"], filled["large"], filled["note"]) == (row["band"], row["large"], "kept")
    assert type(filled["count"]) is int
    assert abs(filled["day"] - row["day"]) < dt.timedelta(60)
    assert imputer.impute([lacking]) == [filled]
    for gap in (None, np.nan):
        frame = pd.DataFrame([{k: gap if v is None else v for k, v in lacking.items()}])
        found = imputer.impute(frame).iloc[0].to_dict()
        assert found | {"count": round(found["count"])} == filled
    assert "note" not in imputer.transform(lacking)


def test_text_is_filled_as_it_is_written():
    text = pd.DataFrame(
        {
            "count": WHOLE["count"].astype(str),
            "day": WHOLE["day"].dt.strftime("%d/%m/%Y"),
            "large": WHOLE["large"].astype(str).str.upper(),
            "bin": pd.cut(WHOLE["size"], 3),
            "cost": [Decimal(f"{x:.2f}") for x in WHOLE["size"]],
        }
    ).reset_index(drop=True)
    text.iloc[0, :2], text.iloc[1, 2:] = ["NA", ""], None
    filled = fit(text).transform(text)
    assert abs(int(filled["count"][0]) - WHOLE["count"].iloc[0]) <= 2
    day = dt.datetime.strptime(filled["day"][0], "%d/%m/%Y")
    assert abs(day - WHOLE["day"].iloc[0]) < dt.timedelta(60)
    assert (filled["large"][1], filled["bin"][1]) == ("FALSE", text["bin"].cat.categories[0])
    assert filled["cost"][1] == pytest.approx(Decimal("0.81"), abs=Decimal("0.2"))
    assert isinstance(filled["cost"][1], Decimal)
    assert filled.dtypes.equals(text.dtypes)


def test_arrays_keep_their_kind_and_their_observed_numbers(on_line):
    X = np.array([[0.5, np.nan, 0.25 + 1e-15], [np.inf, 1, np.nan]])
    filled = on_line.transform(X)
    assert_allclose(filled[np.isnan(X)], [1, 0.25], atol=0.05)
    assert_array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])
    assert on_line.transform(X.astype(np.float32)).dtype == np.float32
    assert_array_equal(on_line.transform(sparse.csr_array(X)).toarray(), filled)
    assert_array_equal(on_line.transform(np.ma.array(X, mask=np.isnan(X))).filled(-1), filled)
    assert on_line.transform(X[:0]).shape == (0, 3)


def test_fills_stay_within_the_training_range(on_line):
    filled = on_line.transform([[-50, -100, np.nan], [50, 100, np.nan], [np.nan] * 3])
    assert ((filled[:, 2] >= 0) & (filled[:, 2] <= 1)).all()


def test_a_new_category_is_kept(imputer):
    row = GAPPY.head(1).assign(band="huge", price=np.nan)
    filled = imputer.transform(row).iloc[0]
    assert filled["band"] == "huge"
    assert filled["price"] == pytest.approx(WHOLE["price"].iloc[0], abs=200)


def test_a_column_with_nothing_to_learn_is_left_empty_and_named():
    X = pd.DataFrame(line(), columns=list("abc")).assign(
        blank=np.nan, id=[f"r{i}" for i in range(200)]
    )
    X.loc[0, ["a", "id"]] = None
    model = fit(X, epochs=2)
    with pytest.warns(UserWarning, match="'blank', 'id'"):
        filled = model.transform(X)
    assert model.unfilled_ == ["blank", "id"]
    assert filled.isna().sum().tolist() == [0, 0, 0, N_ROWS, 1]
    assert filled["id"][1:].equals(X["id"][1:])


def test_a_level_without_an_indicator_can_fill_a_gap():
    town = np.arange(500) % 100
    X = pd.DataFrame({"north": town // 10, "east": town % 10, "town": [f"t{n}" for n in town]})
    filled = fit(X, epochs=3, stored_rows=2000).transform(X[:100].assign(town=None))
    assert (filled["town"] == X["town"][:100]).mean() > 0.9


def test_a_mean_lends_the_level_that_most_of_its_rows_share():
    random, town = np.random.default_rng(0), np.arange(1500) % 100
    X = pd.DataFrame(random.normal(size=(100, 6))[town] + random.normal(0, 0.15, (1500, 6)))
    X = X.add_prefix("x").assign(town=[f"t{n}" for n in town])
    model = fit(X, epochs=3)
    rare = X[X["town"].isin(model.schema_.columns[-1].levels[64:])]
    assert (model.transform(rare.assign(town=None))["town"] == rare["town"]).mean() > 0.8


def test_one_wild_number_in_training_spoils_nothing():
    X = line()
    X[0, 1] = 1e9
    assert fit(X).transform([[0.5, np.nan, 0.25]])[0, 1] == pytest.approx(1, abs=0.05)


def test_rows_without_weight_teach_nothing():
    X = np.vstack([line(), line() * [1, -1, 1]])
    model = mgbdt.MGBDTImputer(random_state=0).fit(X, sample_weight=np.repeat([1, 0], N_ROWS))
    assert model.transform([[0.5, np.nan, 0.25]])[0, 1] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("n_rows", [1, 2, 5])
def test_a_few_rows(n_rows):
    model = mgbdt.MGBDTAutoencoder(epochs=2, random_state=0).fit(line(n_rows))
    assert np.isfinite(model.impute([[0.5, np.nan, np.nan]])).all()
    assert model.predict([[50, -3, 9]]) == -1


def test_in_a_pipeline_with_set_output():
    whole = line()
    X = np.where(np.random.default_rng(0).random(whole.shape) < 0.1, np.nan, whole)
    pipeline = make_pipeline(mgbdt.MGBDTImputer(epochs=5, random_state=0), Ridge(1e-3))
    pipeline.set_output(transform="pandas").fit(X, whole[:, 1])
    assert pipeline.score(X, whole[:, 1]) > 0.95
    assert list(pipeline[0].transform(X)) == ["x0", "x1", "x2"]


def test_a_saved_imputer_fills_alike(imputer, tmp_path):
    imputer.save(tmp_path / "imputer.mgbdt")
    filled = mgbdt.load(tmp_path / "imputer.mgbdt").transform(GAPPY)
    pd.testing.assert_frame_equal(filled, imputer.transform(GAPPY), check_exact=True)


def test_trees_can_be_the_masked_chain():
    spec = {"layers": [{"kind": "trees", "start_rounds": 0}], "strategy": "gradient", "epochs": 10}
    model = fit(line(), spec=spec, stored_rows=0)
    assert model.transform([[0.5, np.nan, 0.25]])[0, 1] == pytest.approx(1, abs=0.1)


def test_only_a_masked_autoencoder_imputes():
    model = mgbdt.MGBDTAutoencoder("paper", epochs=1).fit(line())
    with pytest.raises(SpecError, match="masked rows"):
        model.impute(line())
    masking = {"layers": ["dense"]}
    with pytest.raises(SpecError, match="masking is for"):
        mgbdt.MGBDTRegressor(spec=masking | {"masking": masking}).fit(line(), line()[:, 0])
