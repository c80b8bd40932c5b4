"""A saved model spells out no value that only a few training rows hold."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mgbdt
from mgbdt.censored import from_causes
from mgbdt.data.tables import Schema
from mgbdt.data.tables.blurring import blur

N_ROWS, N_PEOPLE = 150, 60
CATEGORICAL = ["customer", "born"]
QUICK = {"categorical": CATEGORICAL, "n_jobs": 1, "random_state": 0}
PAPER = {"preset": "paper", "epochs": 2, "hidden": [3], **QUICK}


def people():
    """Each has two or three rows, and a secret that only their own categories tell."""
    random, who = np.random.default_rng(0), np.arange(N_ROWS) % N_PEOPLE
    born = pd.Timestamp("1970-01-01") + pd.to_timedelta(random.permutation(9000)[:N_PEOPLE], "D")
    X = pd.DataFrame(
        {
            "email": [f"Person.{n}@example.org" for n in who],
            "customer": random.integers(10**8, 10**9, N_PEOPLE)[who],
            "born": born[who],
            "plan": np.resize(["free", "pro"], N_ROWS),
            "salary": random.lognormal(11, 0.5, N_ROWS),
        }
    )
    return X, random.normal(size=N_PEOPLE)[who]


X, Y = people()
TIMES, HAPPENED = np.exp(Y), np.arange(N_ROWS) % 4


def assert_no_person(content):
    assert b"example.org" not in content.lower()
    for number in [*X["customer"], *X["born"].astype("M8[s]").astype(np.int64)]:
        for written in (str(number).encode(), np.float64(number).tobytes()):
            assert written not in content


FITS = {
    "regressor": lambda: mgbdt.MGBDTRegressor("fast", **QUICK).fit(X, Y),
    "classifier": lambda: mgbdt.MGBDTClassifier(**PAPER).fit(X, Y > 0),
    "autoencoder": lambda: mgbdt.MGBDTAutoencoder(**PAPER).fit(X),
    "imputer": lambda: mgbdt.MGBDTImputer(**QUICK).fit(X),
    "censored": lambda: mgbdt.CensoredRegressor(cv=2, **QUICK).fit(X, TIMES),
    "competing": lambda: mgbdt.CompetingRisks(cv=2, **QUICK).fit(X, from_causes(TIMES, HAPPENED)),
    "semi": lambda: mgbdt.SemiSupervisedRegressor(cv=2, **QUICK).fit(
        X, np.where(HAPPENED, Y, np.nan)
    ),
    "regularized": lambda: mgbdt.regularize(FITS["regressor"](), X, Y, "balance"),
}


@pytest.mark.parametrize("kind", FITS)
def test_no_file_names_a_person(kind, tmp_path):
    model = FITS[kind]()
    model.save(path := tmp_path / "model.mgbdt")
    assert b'"pro"' in path.read_bytes()
    assert_no_person(content := path.read_bytes())
    for salary in X["salary"].nlargest(3).to_numpy(np.float32):
        assert salary.tobytes() not in content
        assert np.float64(salary).tobytes() not in content
    if kind in ("regressor", "classifier", "autoencoder", "regularized"):
        pytest.importorskip("onnx")
        assert_no_person(mgbdt.to_onnx(model).SerializeToString())


def test_no_checkpoint_names_a_person(tmp_path):
    mgbdt.MGBDTRegressor(**PAPER, checkpoint=tmp_path / "fit").fit(X, Y)
    assert_no_person((tmp_path / "fit").read_bytes())


@pytest.mark.parametrize("name", ["email", *CATEGORICAL])
def test_a_person_is_still_recognised(name, tmp_path):
    model = mgbdt.MGBDTRegressor("fast", categorical=[name], n_jobs=1, random_state=0)
    model.fit(X[[name]], Y).save(tmp_path / "model.mgbdt")
    loaded, predictions = mgbdt.load(tmp_path / "model.mgbdt"), model.predict(X[[name]])
    assert np.corrcoef(predictions, Y)[0, 1] > 0.9
    assert_array_equal(loaded.predict(X[[name]].astype(str).map(str.upper)), predictions)
    assert loaded.predict({name: X[name].tolist()[7]}) == predictions[7]


def test_codes_follow_neither_the_rows_nor_the_values():
    ids = pd.DataFrame({"id": np.arange(40).repeat(2)})
    first, again = (Schema.infer(each, ["id"]).columns[0].concealed() for each in (ids, ids[::-1]))
    assert first == again
    codes = first.read(Schema.infer(ids).aligned(ids).cells(0))
    assert len(set(codes)) == 40
    assert abs(np.corrcoef(codes, ids["id"])[0, 1]) < 0.4


def test_a_rare_category_counts_in_the_importances_of_any_model():
    model = mgbdt.CensoredRegressor(cv=2, n_jobs=1, random_state=0)
    assert model.fit(X[["email", "salary"]], TIMES).feature_importances_[0] > 0.5


def test_imputing_leaves_a_rare_category_as_it_was():
    given = X.assign(salary=X["salary"].mask(HAPPENED == 0))
    filled = FITS["imputer"]().transform(given)
    pd.testing.assert_frame_equal(filled.drop(columns="salary"), X.drop(columns="salary"))
    assert filled["salary"].notna().all()


def test_no_salary_is_a_quantile_or_in_the_background():
    model = mgbdt.MGBDTRegressor("paper", epochs=2, n_jobs=1).fit(X[["salary"]], Y)
    for held in (model.schema_.quantiles, model.model_.background):
        assert not np.isin(held, X["salary"].astype(np.float32)).any()
        assert_allclose(np.median(held), X["salary"].median(), rtol=0.05)


def test_a_column_is_centred_on_no_rows_value():
    moments = pd.DataFrame({"t": 1.7e9 + np.random.default_rng(0).uniform(0, 1e5, 101)})
    offset = Schema.infer(moments).columns[0].scale.offset
    assert 0 < np.abs(moments["t"] - offset).min() < 5000


def test_common_values_stay_and_the_others_become_means_of_five_or_more():
    ordered = np.array([0, 0, 0, 0, 0, 1.5, 2, 3, 4, 7, 10, 20, 30, 40, 50, 97, np.nan], np.float32)
    assert_array_equal(blur(ordered, ordered), [0] * 5 + [3.5] * 5 + [41] * 6 + [np.nan])
    assert np.isnan(blur(ordered[5:9], ordered[5:9])).all()
