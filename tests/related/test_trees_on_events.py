import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

import mgbdt
from mgbdt.errors import SpecError

QUICK = {"random_state": 0, "n_jobs": 1, "epochs": 8}


@pytest.fixture(scope="module")
def bags():
    """A bag is positive if one of its parts is both long and heavy, which no one column shows."""
    random = np.random.default_rng(0)
    parts = pd.DataFrame({"bag": np.arange(4000) // 8} | {x: random.random(4000) for x in "abc"})
    y = ((parts.a > 0.7) & (parts.b > 0.7)).groupby(parts.bag).any()
    return pd.DataFrame({"bag": range(500)}), y, parts


def fit(X, y, parts, **layer):
    related, features = {"parts": mgbdt.Related(parts, "bag")}, [{"kind": "history", **layer}]
    return mgbdt.MGBDTClassifier("trees", related=related, features=features, **QUICK).fit(X, y)


def test_the_trees_learn_what_pools_of_single_columns_cannot(bags, tmp_path):
    X, y, parts = bags
    whole, plain = (fit(X[:350], y[:350], parts, trees=trees) for trees in (True, False))
    assert roc_auc_score(y[350:], whole.decision_function(X[350:])) > 0.95
    assert roc_auc_score(y[350:], plain.decision_function(X[350:])) < 0.85
    assert "score of trees on the events of parts" in str(whole.summary())
    whole.save(tmp_path / "model")
    loaded = mgbdt.load(tmp_path / "model").predict_proba(X, related={"parts": parts})
    assert_array_equal(loaded, whole.predict_proba(X))
    assert_array_equal(whole.predict_proba(X[7:8]), loaded[7:8])


def test_a_score_that_rests_on_one_column_is_credited_to_it(bags):
    X, _, parts = bags
    model = fit(X, parts.b.between(0.45, 0.53).groupby(parts.bag).any(), parts)
    assert model.importances_["parts.b"] > 0.9


def test_the_trees_are_turned_down_on_noise(bags):
    X, _, parts = bags
    model = fit(X, np.random.default_rng(1).random(500) < 0.5, parts)
    assert "Trees on the events of 'parts' would not have helped." in str(model.summary())


@pytest.mark.parametrize("ridge", [20, None])
def test_the_layer_reads_slots_of_a_flat_table(bags, ridge):
    _, y, parts = bags
    X = parts[["a", "b"]].to_numpy().reshape(500, 16)
    layer = {"kind": "pooled_trees", "slots": 8, "is_ordered": False, "ridge": ridge}
    spec = {"layers": [layer], "strategy": "gradient"}
    model = mgbdt.MGBDTClassifier(spec=spec, **QUICK).fit(X[:350], y[:350])
    assert roc_auc_score(y[350:], model.decision_function(X[350:])) > 0.85
    with pytest.raises(SpecError, match="15 inputs must be 8 slots"):
        model.fit(X[:, 1:], y)
