"""What the reading of tables means for a fitted model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mgbdt
from mgbdt.errors import DataError

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"x": RANDOM.normal(size=120), "c": RANDOM.choice(["no", "yes"], 120)})
Y = X["x"] + (X["c"] == "yes")


@pytest.fixture(scope="module", params=["auto", "fast", "paper"])
def classifier(request):
    return mgbdt.MGBDTClassifier(request.param, epochs=3, n_jobs=1).fit(X, Y > 0.5)


def test_no_rows_get_no_predictions(classifier):
    assert classifier.predict(X[:0]).shape == (0,)
    assert classifier.predict_proba([]).shape == (0, 2)
    assert classifier.transform(X[:0]).shape == (0, classifier.transform(X).shape[1])


def test_records_get_the_frame_s_predictions(classifier):
    records = X.to_dict("records")
    assert_array_equal(classifier.predict_proba(records), classifier.predict_proba(X))
    assert_array_equal(classifier.predict_proba(records[7]), classifier.predict_proba(X[7:8]))


def test_a_regressor_takes_no_rows_to_predict_but_not_to_fit():
    model = mgbdt.MGBDTRegressor("fast", epochs=2, n_jobs=1).fit(X, Y)
    assert model.predict(X[:0]).shape == (0,)
    with pytest.raises(DataError, match="0 sample"):
        model.fit(X, Y, eval_set=(X[:0], Y[:0]))


def test_a_warm_start_refuses_new_categories():
    model = mgbdt.MGBDTRegressor("paper", epochs=1, warm_start=True, n_jobs=1).fit(X, Y)
    with pytest.raises(DataError, match=r"'c' has categories that the first fit didn't.*'maybe'"):
        model.set_params(epochs=2).fit(X.replace("yes", "maybe"), Y)
