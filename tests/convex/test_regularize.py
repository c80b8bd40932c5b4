import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.exceptions import NotFittedError

import mgbdt
from mgbdt.convex import regularize
from mgbdt.errors import DataError, ModelFileError, SpecError
from mgbdt.storage.archive import write_archive
from mgbdt.storage.saveable import dump_model


def test_the_result_saves_loads_and_is_corrected_again(table, model, unseen, tmp_path):
    fixed = regularize(model, *table, "label_noise")
    fixed.save(tmp_path / "m.mgbdt")
    again = regularize(fixed, *table).predict(unseen)
    for copy in (mgbdt.load(tmp_path / "m.mgbdt"), pickle.loads(pickle.dumps(fixed))):
        np.testing.assert_array_equal(copy.predict(unseen), fixed.predict(unseen))
        np.testing.assert_array_equal(copy.suspects_, fixed.suspects_)
        assert copy.solution_.objective == fixed.solution_.objective
        np.testing.assert_array_equal(regularize(copy, *table).predict(unseen), again)
    np.testing.assert_array_equal(fixed.model_.predict(unseen)[:, 0], fixed.predict(unseen))


def test_a_damaged_file_is_refused(table, forest, tmp_path):
    contents = dump_model(regularize(forest, *table))
    contents["state"]["solution"]["delta_z"] = np.full(3, np.nan)
    write_archive(tmp_path / "m.mgbdt", contents)
    with pytest.raises(ModelFileError, match="finite"):
        mgbdt.load(tmp_path / "m.mgbdt")


def test_columns_match_by_name(table):
    frame = pd.DataFrame(table[0], columns=list("abcde"))
    model = ensemble.RandomForestRegressor(5, random_state=0).fit(frame, table[1])
    fixed = regularize(model, frame, table[1])
    np.testing.assert_array_equal(fixed.predict(frame[list("edcba")]), fixed.predict(frame))


def test_weights_act_as_copies(table, forest):
    X, y = table
    copies = np.tile([0, 1, 2], 100)
    spec = {"kind": "general", "label_cost": 0.3}
    weighted = regularize(forest, X, y, spec, sample_weight=copies)
    repeated = regularize(forest, X.repeat(copies, axis=0), y.repeat(copies), spec)
    np.testing.assert_allclose(
        weighted.predict(X[copies > 0]), repeated.predict(X[copies > 0]), 1e-5
    )


def test_any_thread_count_gives_the_same_model(table, model, unseen):
    one, two = (regularize(model, *table, n_jobs=count).predict(unseen) for count in (1, 3))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("name", ["general", "censored", "tobit", "label_noise", "semi_supervised"])
def test_a_constant_target_stays_constant(table, name):
    X, y = table[0], np.full(300, 7.0)
    model = ensemble.RandomForestRegressor(3, random_state=0).fit(X, y)
    np.testing.assert_allclose(regularize(model, X, y, name).predict(X), 7, rtol=1e-6)


def test_a_bare_forest_has_leaves_but_no_labels(table, forest):
    bare = mgbdt.importing.as_forest(forest)
    found = regularize(bare, *table).solution_
    assert found.delta_z.any()
    assert not found.delta_y.any()
    with pytest.raises(SpecError, match="no Δy"):
        regularize(bare, *table, {"kind": "general", "correct": "labels"})


def test_unsuitable_models_are_refused(table):
    X, y = table
    poisson = ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=2).fit(X, y)
    for model in (ensemble.RandomForestClassifier(2).fit(X, y > 14), poisson):
        with pytest.raises(SpecError, match="plain sum"):
            regularize(model, X, y, "tobit")
    with pytest.raises(SpecError, match="several targets"):
        regularize(ensemble.RandomForestClassifier(2).fit(X, np.c_[y > 14, y > 9]), X, y)
    with pytest.raises(SpecError, match="2 targets"):
        regularize(ensemble.ExtraTreesRegressor(2).fit(X, np.c_[y, y]), X, y)
    with pytest.raises(NotFittedError):
        regularize(ensemble.ExtraTreesRegressor(), X, y)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"y": np.zeros(5)}, DataError, "inconsistent"),
        ({"y": np.full(300, np.nan)}, DataError, "NaN"),
        ({"y": np.zeros((300, 2))}, DataError, "one target"),
        ({"sample_weight": -np.ones(300)}, DataError, "negative"),
        ({"regularizer": "generl"}, SpecError, "Did you mean 'general'"),
        ({"regularizer": "bounds"}, SpecError, "Give a lower bound"),
        ({"solver": "mosek"}, SpecError, "Choose from"),
        ({"graph": np.eye(300)}, SpecError, "uses no graph"),
        ({"regularizer": "semi_supervised", "graph": np.eye(3)}, DataError, "shape"),
        ({"regularizer": "semi_supervised", "graph": -np.eye(300)}, DataError, "Laplacian"),
        ({"constraints": []}, SpecError, "a function"),
        ({"constraints": lambda v: [True]}, SpecError, "cvxpy constraints"),
        ({"constraints": lambda v: v.nu >= 1}, SpecError, "convex"),
    ],
)
def test_bad_input_is_named(table, forest, change, error, message):
    with pytest.raises(error, match=message):
        regularize(forest, **{"X": table[0], "y": table[1], **change})
