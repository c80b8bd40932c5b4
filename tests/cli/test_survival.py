import json

import numpy as np
from numpy.testing import assert_allclose

import mgbdt
from mgbdt.censored import from_causes


def write(shell):
    rng = np.random.default_rng(0)
    x, cause = rng.normal(size=90), np.arange(90) % 3
    time = np.exp(x + rng.normal(size=90))
    shell.write(
        "t.csv", x=x, time=time, why=cause, died=1 * (cause > 0), start=time * rng.random(90) ** 4
    )
    return {"x": x}


def test_competing_risks(shell):
    X = write(shell)
    shell.ok("fit t.csv --target time --cause why --drop died,start --seed 0 -o m.mgbdt")
    found = shell.ok("predict m.mgbdt t.csv --times 0.5,2")
    expected = mgbdt.load("m.mgbdt").predict_incidence(X, 2)
    assert_allclose(found.numbers("incidence_1_2", "incidence_2_2"), expected)
    assert_allclose(found.numbers("survival_2"), 1 - expected.sum(axis=1))
    scores = json.loads(shell.ok("evaluate m.mgbdt t.csv --target time --cause why").out)
    table = np.genfromtxt("t.csv", delimiter=",", names=True)
    y = from_causes(table["time"], table["why"])
    assert_allclose(scores["brier_score"], -mgbdt.load("m.mgbdt").score(X, y))
    shell.fails("evaluate m.mgbdt t.csv --target time --event died", "--cause")


def test_delayed_entry(shell):
    write(shell)
    shell.ok("fit t.csv --target time --event died --entry start --drop why -o m.mgbdt")
    model = mgbdt.load("m.mgbdt")
    assert (model.hazard_share_, model.n_features_in_) == (1, 1)
    shell.fails("fit t.csv --target time --entry start -o other.mgbdt", "--entry")
