import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mgbdt
from tests.data import numbers

X, SIGNAL = numbers(60, columns=2)


def test_an_offset_is_no_feature_and_is_needed_later(shell):
    shell.write("t.csv", a=X[:, 0], known=X[:, 1], y=SIGNAL, flag=SIGNAL > 0)
    shell.fit("t.csv --target y --offset known --drop flag")
    model = mgbdt.load("m.mgbdt")
    assert model.feature_names_in_.tolist() == ["a"]
    expected = model.predict([{"a": a} for a in X[:, 0]], offset=X[:, 1])
    assert_allclose(
        shell.ok("predict m.mgbdt t.csv --offset known").numbers("prediction"), expected
    )
    scores = json.loads(shell.ok("evaluate m.mgbdt t.csv --target y --offset known").out)
    assert scores["mae"] == pytest.approx(np.abs(expected - SIGNAL).mean())
    shell.fails("predict m.mgbdt t.csv", "fitted with an offset")
    shell.fails("fit t.csv --target flag --estimator classifier --offset known -o c", "--offset")


def test_a_classifier_takes_several_targets_as_labels(shell):
    shell.write("t.csv", a=X[:, 0], b=X[:, 1], p=1 * (X[:, 0] > 0), q=1 * (X[:, 1] > 0))
    shell.fit("t.csv --target p,q --estimator classifier")
    rows = shell.ok("predict m.mgbdt t.csv --probabilities")
    labels = rows.numbers("prediction_0", "prediction_1")
    assert (labels == (rows.numbers("probability_0", "probability_1") > 0.5)).all()
    scores = json.loads(shell.ok("evaluate m.mgbdt t.csv --target p,q").out)
    assert scores["accuracy"] == pytest.approx((labels == (X > 0)).mean())
    shell.fails("evaluate m.mgbdt t.csv --target p", "2 targets")


def test_an_exposure_makes_a_regressor_and_needs_no_flag_later(shell):
    years, claims = 1 + np.arange(60) % 4, (1 + np.arange(60) % 4) * (1 + (X[:, 0] > 0))
    shell.write("t.csv", a=X[:, 0], years=years, claims=claims)
    shell.fit("t.csv --target claims --exposure years")
    rates = mgbdt.load("m.mgbdt").predict([{"a": a, "years": 1} for a in X[:, 0]])
    assert_allclose(shell.ok("predict m.mgbdt t.csv").numbers("prediction"), rates * years)
    scores = json.loads(shell.ok("evaluate m.mgbdt t.csv --target claims").out)
    assert scores["mae"] == pytest.approx(np.abs(rates * years - claims).mean())
    shell.fails("fit t.csv --target claims --exposure years --weight years -o m", "no other role")
    shell.fails(
        "fit t.csv --target claims --exposure years --estimator classifier -o m", "exposure"
    )
