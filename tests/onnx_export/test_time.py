"""Trends, and the fading of probabilities, in a graph."""

import pytest

import mgbdt
from tests.estimators.test_time import QUICK, fitted, sales, wearing_off
from tests.onnx_export.running import assert_close, run


@pytest.mark.parametrize("subject", [None, "shop"])
def test_trends(subject):
    model, X = fitted(time="date", subject=subject), sales(50, 400, 200, seed=1)[0]
    X.loc[::7, "shop"] = "new"
    assert_close(next(iter(run(model, X, threads=1).values())).ravel(), model.predict(X))


def test_probabilities():
    model = mgbdt.MGBDTClassifier(time="date", **QUICK).fit(*wearing_off(0, 80, seed=0))
    X = wearing_off(50, 400, seed=1)[0]
    assert_close(run(model, X, threads=1)["probabilities"], model.predict_proba(X))
