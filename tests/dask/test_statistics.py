"""A sharded fit avoids the statistical faults that a local one does."""

import numpy as np
import pandas as pd
import pytest

from mgbdt import MGBDTClassifier, MGBDTRegressor
from mgbdt.errors import DataError
from tests.dask.tables import SMALL, array, frame

pytestmark = [pytest.mark.dask, pytest.mark.usefixtures("client")]

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 4))


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_totals_balance(loss):
    y = (X[:, 0] > 1) * np.exp(X[:, 1])
    predicted = MGBDTRegressor(**SMALL, loss=loss).fit(array(X, 200), y).predict(X)
    assert predicted.min() >= 0
    assert predicted.sum() == pytest.approx(y.sum(), rel=1e-3)


def test_a_sharded_fit_gives_intervals_and_explanations():
    model = MGBDTRegressor(**SMALL, cv=2).fit(array(X[:400], 200), X[:400, 0] + X[200:, 1])
    lower, upper = model.predict_interval(array(X[400:], 100)).compute().T
    y = X[400:, 0] + X[:200, 1]
    assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(0.8, abs=0.1)
    found = model.explain(X[:3])
    assert found.base_values + found.values.sum(axis=1) == pytest.approx(model.predict(X[:3]), 1e-3)


def test_near_copies_are_held_out_as_on_one_machine():
    table = np.tile(X[:200], (3, 1)) + 1e-3 * X
    y = np.tile(X[200:400, 0] > 0, 3)
    sharded, local = (MGBDTClassifier(**SMALL).fit(each, y) for each in (array(table, 200), table))
    assert sharded.history_["valid"] == pytest.approx(local.history_["valid"], rel=1e-3)
    assert min(sharded.history_["valid"]) > 0.6


def test_weights_that_count_rows_keep_their_evidence():
    table = pd.DataFrame({"kind": list("aabbcc")})
    model = MGBDTClassifier(random_state=0).fit(
        frame(table), np.array([0, 1] * 3), np.array([900, 100, 500, 500, 100, 900])
    )
    assert model.predict_proba(table[::2])[:, 1] == pytest.approx([0.1, 0.5, 0.9], abs=0.04)


def test_a_warm_start_refuses_new_categories_and_allows_a_new_sign():
    table, y = pd.DataFrame({"x": X[:, 0], "kind": "a"}), abs(X[:, 0])
    model = MGBDTRegressor(**SMALL, warm_start=True, early_stopping=False).fit(frame(table), y)
    with pytest.raises(DataError, match="'kind' has categories"):
        model.fit(frame(table.assign(kind="b")), y)
    assert model.set_params(epochs=8).fit(frame(table), y - 1).predict(table).min() < 0
