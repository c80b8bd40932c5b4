from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_s_curve
from sklearn.decomposition import PCA

import mgbdt
from mgbdt.data.tables import Schema

pd = pytest.importorskip("pandas")


def houses(n_rows, seed):
    """Small ones and large ones, with none between."""
    random = np.random.default_rng(seed)
    size = random.uniform(0, 1, n_rows) + 3 * random.integers(2, size=n_rows)
    noise = random.normal(0, 0.02, (3, n_rows))
    return pd.DataFrame(
        {
            "size": size,
            "price": 1e5 * (size + noise[0]),
            "tax": 3 * (size + noise[1]),
            "rooms": 2 * (size + noise[2]),
            "band": np.where(size > 2, "large", "small"),
        }
    )


TRAIN, NEW = houses(400, 0), houses(400, 1)
USUAL = {"size": 0.5, "price": 5e4, "tax": 1.5, "rooms": 1.0, "band": "small"}


def fit(X=TRAIN, **params):
    return mgbdt.MGBDTAutoencoder(random_state=0, n_jobs=1, **params).fit(X)


@pytest.fixture(scope="module")
def model():
    return fit()


@pytest.mark.parametrize(
    ("column", "value"), [("price", 3.5e5), ("tax", 1e9), ("band", "large"), ("band", "castle")]
)
def test_a_cell_that_does_not_fit_is_blamed_alone_with_its_expected_value(model, column, value):
    rows = pd.DataFrame([USUAL, USUAL | {column: value}])
    assert model.predict(rows).tolist() == [1, -1]
    found = model.blame(rows)
    assert np.argwhere(found.cells).tolist() == [[1, list(USUAL).index(column)]]
    assert_array_equal(found.deviations > 4, found.cells)
    *numbers, band = found.expected.iloc[1]
    assert (numbers, band) == (pytest.approx(list(USUAL.values())[:4], rel=0.1), "small")
    pd.testing.assert_frame_equal(found.expected.mask(found.cells), rows.mask(found.cells))


def test_a_row_whose_cells_agree_may_still_be_far_from_all_others(model):
    between = {"size": 1.6, "price": 1.6e5, "tax": 4.8, "rooms": 3.2, "band": "small"}
    assert model.score_samples(between)[0] < model.score_samples(NEW).min()


def test_a_gap_is_no_anomaly(model):
    rows = [USUAL | {name: None} for name in USUAL]
    assert (model.predict(rows) == 1).all()
    assert not model.blame(rows).cells.any()


def test_a_cell_is_not_blamed_for_a_gap_in_its_only_witness():
    X = np.random.default_rng(0).normal(size=(300, 3))[:, [0, 0, 1, 1, 2]]
    gappy = np.where([True, False, False, False, False], np.nan, X)
    model = fit(X)
    assert not model.blame(gappy).cells[:, 1].any()
    assert np.mean(model.predict(gappy) < 0) < 0.1


def test_contamination_holds_on_training_rows_and_about_on_new_ones(model):
    assert np.mean(model.predict(TRAIN) < 0) == 0.05
    assert 0.02 < np.mean(model.predict(NEW) < 0) < 0.12
    assert_allclose(model.decision_function(NEW), model.score_samples(NEW) - model.offset_)


def test_outliers_among_the_training_rows_are_found():
    X = TRAIN.copy()
    X.loc[0, "price"], X.loc[1, "price"], X.loc[2, "tax"] = 1e12, 2e5, 6
    labels = mgbdt.MGBDTAutoencoder(contamination=0.007, random_state=0).fit_predict(X)
    assert np.flatnonzero(labels < 0).tolist() == [0, 1, 2]


@pytest.mark.parametrize("stored_rows", [0, 2000])
def test_a_saved_model_answers_alike_and_keeps_rows_only_if_allowed(stored_rows, tmp_path):
    model = fit(epochs=2, stored_rows=stored_rows)
    model.save(tmp_path / "model.mgbdt")
    loaded = mgbdt.load(tmp_path / "model.mgbdt")
    assert_array_equal(loaded.decision_function(NEW), model.decision_function(NEW))
    assert loaded.impute(USUAL | {"tax": None}) == model.impute(USUAL | {"tax": None})
    assert len(loaded._state()["masked"]["stored"]) == min(stored_rows, len(TRAIN))


@pytest.mark.parametrize("method", ["reconstruction_error", "score_samples"])
def test_a_table_is_read_once(model, method, monkeypatch):
    calls, aligned = [], Schema.aligned
    monkeypatch.setattr(Schema, "aligned", lambda *args: calls.append(1) or aligned(*args))
    getattr(model, method)(NEW)
    assert len(calls) == 1


def test_no_rows(model):
    assert model.predict(NEW[:0]).shape == (0,)
    assert model.blame(NEW[:0]).cells.shape == (0, 5)
    assert model.inverse_transform(model.transform(NEW[:0])).shape == (0, 5)


def test_an_autoencoder_of_format_1_asks_for_a_threshold():
    old = mgbdt.load(Path(__file__).parents[1] / "storage/formats/1/autoencoder.mgbdt")
    row = {"size": 0.0, "age": 3, "stamp": 1.7e9, "town": "town 1"}
    with pytest.raises(AttributeError) as refusal:
        old.predict(row)
    assert "offset_" in str(refusal.value.__cause__)
    old.offset_ = 0.0
    assert old.predict(row) == -1


def test_a_narrow_code_rebuilds_better_than_pca():
    X = make_s_curve(800, random_state=0)[0]
    train, test = np.split(X / X.std(axis=0), [600])
    ours, peer = (
        np.mean((each.inverse_transform(each.transform(test)) - test) ** 2)
        for each in (fit(train, hidden=(2,), stored_rows=0), PCA(2).fit(train))
    )
    assert ours < 0.75 * peer
