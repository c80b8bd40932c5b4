"""Intervals and explanations on the command line are the library's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

import mgbdt
from tests.data import numbers

pd = pytest.importorskip("pandas")

VALUES, Y = numbers(160, columns=2)
X = pd.DataFrame(VALUES, columns=["a", "b"])


def test_quantiles_and_intervals(shell):
    shell.write("t.csv", **X, y=Y, z=-Y)
    shell.fit("t.csv --target y --drop z")
    shell.fails("predict m.mgbdt t.csv --interval 0.8", "held-out rows")
    shell.fit("t.csv --target y --drop z --preset residual")
    found = shell.ok("predict m.mgbdt t.csv --quantiles 0.5 --interval 0.8")
    expected = mgbdt.load("m.mgbdt").predict_quantiles(X, [0.1, 0.5, 0.9])
    assert_allclose(found.numbers("bound_lower", "quantile_0.5", "bound_upper"), expected, 1e-5)
    shell.fails("predict m.mgbdt t.csv --interval 80", "between 0 and 1")
    shell.fit("t.csv --target y,z --preset residual")
    found = shell.ok("predict m.mgbdt t.csv --quantiles 0.9").numbers("quantile_1_0.9")
    assert_allclose(found, mgbdt.load("m.mgbdt").predict_quantiles(X, 0.9)[:, 1], 1e-5)


def test_explain(shell):
    shell.write("t.csv", **X, y=np.exp(Y), key=range(160), log_years=np.zeros(160))
    shell.fit("t.csv --target y --id key --offset log_years")
    found, model = shell.ok("explain m.mgbdt t.csv --id key"), mgbdt.load("m.mgbdt")
    assert found.out.startswith('"key","base","shap_a","shap_b"\n')
    totals = found.numbers("base", "shap_a", "shap_b").sum(axis=1)
    assert_allclose(totals, model.predict(X, offset=0), atol=1e-4)


def test_explain_names_each_class_and_refuses_other_models(shell):
    shell.write("t.csv", **X, y=np.array(list("pqr"))[np.digitize(Y, [-0.5, 0.5])])
    shell.fit("t.csv --target y")
    found = shell.ok("explain m.mgbdt t.csv").numbers("base_q", "shap_q_a", "shap_q_b")
    assert_allclose(found.sum(axis=1), mgbdt.load("m.mgbdt").layer_outputs(X, -1)[:, 1], atol=1e-4)
    mgbdt.MGBDTAutoencoder("paper", epochs=1).fit(X).save("m.mgbdt")
    shell.fails("explain m.mgbdt t.csv", "doesn't apply to this MGBDTAutoencoder")


@pytest.mark.parametrize("is_own", [True, False])
@pytest.mark.parametrize("n_classes", [0, 3])
def test_explain_a_corrected_model(shell, is_own, n_classes):
    y = np.array(list("pqr"))[np.digitize(Y, [-0.5, 0.5])] if n_classes else Y
    if is_own:
        kind = mgbdt.MGBDTClassifier if n_classes else mgbdt.MGBDTRegressor
        model = kind("residual", epochs=2, n_jobs=1, random_state=1)
    else:
        kind = GradientBoostingClassifier if n_classes else GradientBoostingRegressor
        model = kind(n_estimators=5, random_state=0)
    table = pd.DataFrame(X)
    fixed = mgbdt.regularize(model.fit(table, y), table, y, "balance", groups=table["a"] > 0)
    fixed.save("m.mgbdt")
    shell.write("t.csv", b=table["b"], a=table["a"])
    found = shell.ok("explain m.mgbdt t.csv")
    ends = [f"_{label}" for label in "pqr"] if n_classes else [""]
    totals = [found.numbers(f"base{e}", f"shap{e}_a", f"shap{e}_b").sum(axis=1) for e in ends]
    if n_classes:
        assert_allclose(softmax(totals, axis=0).T, fixed.predict_proba(table), atol=1e-4)
    else:
        assert_allclose(totals[0], fixed.predict(table), atol=1e-4)


def test_reason_codes(shell):
    shell.write("t.csv", **X, y=1 * (Y > 0), key=range(160))
    shell.fit("t.csv --target y --id key")
    found = shell.ok("reasons m.mgbdt t.csv --adverse 1 --top 2 --id key")
    expected = mgbdt.load("m.mgbdt").reason_codes(X, 1)
    assert found.out.startswith('"key","reason_1","reason_2"\n')
    assert found.column("reason_2") == [name or "" for name in expected[:, 1]]
    assert set(found.column("reason_2")) == {"", "a", "b"}
    shell.fails("reasons m.mgbdt t.csv --adverse bad", "[0, 1]", "'bad'")
