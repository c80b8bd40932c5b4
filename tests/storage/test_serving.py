"""A process that only loads and predicts stays light, and its models are still whole estimators."""

import copy
import inspect
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

import mgbdt
from mgbdt.errors import DataError
from mgbdt.estimators.loading import LoadedModel
from mgbdt.storage.saveable import read_model
from tests.data import classes, numbers
from tests.engines import engine
from tests.storage.specimens import FORMATS, as_table

SCRIPT = """
import json, sys
import mgbdt

answers = {}
for path, records in json.load(sys.stdin).items():
    model = mgbdt.load(path)
    predict = model.predict_proba if path.endswith("auto.mgbdt") else model.predict
    answers[path] = [predict(record).tolist()[0] for record in records]
    assert model.n_features_in_ == len(model.feature_names_in_)
    assert not path.endswith('auto.mgbdt') or len(model.decision_function(records)) == 3
imported = list(sys.modules)
assert isinstance(model, mgbdt.MGBDTRegressor) and model.get_params()['preset'] == 'fast'
print(json.dumps([answers, imported]))
"""
UNWANTED = """
cvxpy joblib llvmlite numba pandas scipy sklearn yaml mgbdt.censored mgbdt.convex
mgbdt.estimators.fitting mgbdt.training.loop mgbdt_backends.native.backend mgbdt_solvers.native
"""
KEPT = ["1/auto", "2/auto", "2/paper", "2/multilabel", "2/fast", "2/crosses_and_effects"]


def test_a_new_process_predicts_as_kernels_do_without_numba_or_training_code(tmp_path):
    X = {"query": np.arange(120) // 6, "match": np.arange(120) % 6 / 2}
    ranker = mgbdt.MGBDTRanker(query="query", epochs=2).fit(X, X["match"] // 1)
    ranker.save(path := tmp_path / "ranker.mgbdt")
    records = [{"query": 0, "match": match} for match in (0.5, 2.5)]
    asked = {str(path): records}
    expected = {str(path): [ranker.predict(record).item() for record in records]}
    for name in KEPT:
        path = FORMATS / f"{name}.mgbdt"
        columns = json.loads(path.with_name("recorded.json").read_text())["X"]
        rows = zip(*columns.values(), strict=True)
        asked[str(path)] = [dict(zip(columns, row, strict=True)) for row in rows][:3]
        model = mgbdt.load(path)
        predict = model.predict_proba if name.endswith("auto") else model.predict
        with engine("kernels"):
            expected[str(path)] = predict(as_table(columns)).tolist()[:3]
    printed = subprocess.check_output(
        [sys.executable, "-c", SCRIPT], input=json.dumps(asked).encode()
    )
    answers, imported = json.loads(printed)
    assert answers == expected
    assert [name for name in UNWANTED.split() if name in imported] == []


def open_lightly(path):
    with read_model(path) as contents:
        return LoadedModel(contents)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("serving") / "model.mgbdt"
    mgbdt.MGBDTClassifier("fast", epochs=2, random_state=0).fit(*classes(60)).save(path)
    return path


@pytest.mark.parametrize(
    "use",
    [
        repr,
        dir,
        lambda model: str(inspect.signature(model.predict)),
        lambda model: get_scorer("accuracy")(model, *classes(60)),
        lambda model: get_scorer("neg_log_loss")(model, *classes(60)),
        lambda model: get_scorer("top_k_accuracy")(model, *classes(60)),
        is_classifier,
        check_is_fitted,
        lambda model: pickle.loads(pickle.dumps(model)).predict_proba(classes(60)[0]).tolist(),
        lambda model: model.spec_,
        lambda model: clone(model).get_params(),
        lambda model: type(copy.copy(model)),
        lambda model: type(copy.deepcopy(model)),
        lambda model: pickle.loads(pickle.dumps(model.predict))(classes(60)[0]).tolist(),
        lambda model: type(pickle.loads(pickle.dumps(model))),
        lambda model: setattr(model, "n_jobs", 3) or model.get_params(),
        lambda model: make_pipeline(model).score(*classes(60)),
    ],
)
def test_any_other_use_finds_the_estimator(saved, use):
    model, estimator = open_lightly(saved), mgbdt.load(saved)
    assert_array_equal(model.classes_, estimator.classes_)
    assert isinstance(model, BaseEstimator)
    assert type(estimator) is mgbdt.MGBDTClassifier
    assert use(model) == use(estimator)


def test_it_saves_and_trains_on_as_the_estimator_does(saved, tmp_path):
    model, (X, y) = open_lightly(saved), classes(60)
    predict = model.predict_proba
    before = predict(X)
    model.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()
    more = {"warm_start": True, "epochs": 4}
    model.set_params(**more).fit(X, y)
    assert_array_equal(predict(X), mgbdt.load(saved).set_params(**more).fit(X, y).predict_proba(X))
    assert (predict(X) != before).any()


def test_a_regressor_keeps_its_offset_and_has_no_probabilities(tmp_path):
    X, y = numbers(60)
    fitted = mgbdt.MGBDTRegressor("fast", epochs=2).fit(X, y, offset=X[:, 0])
    fitted.save(tmp_path / "model")
    model = open_lightly(tmp_path / "model")
    assert_array_equal(model.predict(X, offset=1.5), fitted.predict(X, offset=1.5))
    with pytest.raises(DataError, match="pass offset="):
        model.predict(X)
    assert not hasattr(model, "predict_proba")
