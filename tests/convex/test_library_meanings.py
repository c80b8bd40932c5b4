"""A corrected model means by an offset, a label and a prediction what its library means."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn import config_context
from sklearn.base import clone, is_regressor
from sklearn.model_selection import GridSearchCV

import mgbdt
from mgbdt import regularize
from mgbdt.errors import SpecError
from tests.convex.libraries import GROUPS, TARGETS, X, fitted

OFFSET = np.log(np.linspace(0.05, 1, 400))
CLAIMS = np.random.default_rng(1).poisson(0.3 * np.exp(OFFSET + X[:, 0] / 2)).astype(float)


@pytest.mark.xgboost
@pytest.mark.parametrize(
    ("objective", "y"),
    [("count:poisson", CLAIMS), ("reg:squarederror", CLAIMS + 5), ("binary:logistic", CLAIMS > 0)],
)
def test_base_margin_replaces_base_score(objective, y, tmp_path):
    model = pytest.importorskip("xgboost").XGBRegressor(
        n_estimators=8, max_depth=3, objective=objective, n_jobs=1
    )
    fixed = regularize(model.fit(X, y, base_margin=OFFSET), X, y, "balance", offset=OFFSET)
    served = fixed.to_library().predict(X, base_margin=OFFSET)
    assert served.sum() == pytest.approx(y.sum(), rel=1e-4)
    before = model.predict(X, base_margin=OFFSET).mean()
    assert fixed.report_.constraints[0].before == pytest.approx(before, rel=1e-4)
    fixed.save(tmp_path / "m")
    again = regularize(fixed, X, y, "balance", offset=OFFSET)
    for each in (fixed, mgbdt.load(tmp_path / "m"), again):
        assert_allclose(each.predict(X, offset=OFFSET), served, rtol=1e-4)


@pytest.mark.xgboost
def test_the_onnx_graph_takes_the_offset():
    from tests.onnx_export.running import run

    model = pytest.importorskip("xgboost").XGBRegressor(
        n_estimators=3, objective="count:poisson", n_jobs=1
    )
    model.fit(X, CLAIMS, base_margin=OFFSET)
    fixed = regularize(model, X, CLAIMS, "balance", offset=OFFSET)
    found = run(fixed, {"X": X, "offset": OFFSET})["prediction"]
    assert_allclose(found, fixed.to_library().predict(X, base_margin=OFFSET), rtol=1e-4)


@pytest.mark.lightgbm
def test_init_score_joins_the_raw_score():
    model = pytest.importorskip("lightgbm").LGBMClassifier(
        n_estimators=5, sigmoid=2.0, n_jobs=1, verbose=-1
    )
    y = CLAIMS > 0
    fixed = regularize(model.fit(X, y, init_score=OFFSET), X, y, "balance", offset=OFFSET)
    served = expit(2 * (fixed.to_library().predict(X, raw_score=True) + OFFSET))
    assert served.sum() == pytest.approx(y.sum(), rel=1e-4)


@pytest.mark.catboost
def test_catboost_keeps_its_baseline_width_and_parameters():
    catboost, model = pytest.importorskip("catboost"), fitted("catboost", "numbers")
    served = regularize(model, X, CLAIMS, "balance", offset=OFFSET).to_library()
    total = served.predict(catboost.Pool(X, baseline=OFFSET)).sum()
    assert total == pytest.approx(CLAIMS.sum(), rel=1e-4)
    assert served.n_features_in_ == 4
    assert served.get_params() == model.get_params()


def test_bounds_under_an_offset_are_not_written_back():
    bounds = {"kind": "bounds", "upper": 2, "clip": False}
    fixed = regularize(fitted("histogram", "counts"), X, None, bounds, offset=OFFSET + 1)
    with pytest.raises(SpecError, match="With an offset"):
        fixed.to_library()


@pytest.mark.xgboost
@pytest.mark.parametrize("n_labels", [2, 3])
def test_several_labels_are_refused(n_labels):
    model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=2, n_jobs=1)
    model.fit(X, 1 * (X[:, :n_labels] > 0))
    for each in (model, model.get_booster()):
        with pytest.raises(SpecError, match="several labels"):
            regularize(each, X, None, {"kind": "monotone", "columns": {0: 1}})


@pytest.mark.lightgbm
def test_a_regressor_with_a_classifiers_objective_stays_a_regressor():
    kind, y = pytest.importorskip("lightgbm").LGBMRegressor, TARGETS["binary"]
    model = kind(n_estimators=5, objective="binary", n_jobs=1, verbose=-1).fit(X, y)
    fixed = regularize(model, X, y, "balance")
    assert is_regressor(fixed)
    assert_allclose(fixed.predict(X), fixed.to_library().predict(X), rtol=1e-5)
    model.set_params(objective="multiclass", num_class=3).fit(X, TARGETS["classes"])
    with pytest.raises(SpecError, match="LGBMRegressor can't be corrected"):
        regularize(model, X, TARGETS["classes"], "balance")


@pytest.mark.parametrize("name", ["groups", "offset"])
def test_a_clone_asks_for_what_the_correction_had(name):
    y, given = TARGETS["numbers"], {name: GROUPS if name == "groups" else OFFSET}
    fixed = regularize(fitted("histogram", "numbers"), X, y, "balance", **given)
    with pytest.raises(SpecError, match=f"fit needs {name}="):
        clone(clone(fixed)).fit(X, y)
    assert clone(fixed).fit(X, y, **given).report_ == fixed.report_


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_search_balances_each_group_or_fails():
    y = TARGETS["numbers"] + 2 * (GROUPS == "north")
    fixed = regularize(fitted("histogram", "numbers"), X, y, "balance", groups=GROUPS)
    grid = {"regularizer": [{"kind": "balance", "leaf_cost": cost} for cost in (1, 2)]}
    with pytest.raises(ValueError, match="set_fit_request"):
        GridSearchCV(fixed, grid, cv=2).fit(X, y, groups=GROUPS)
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(clone(fixed.set_fit_request(groups=True)), grid, cv=2)
        errors = search.fit(X, y, groups=GROUPS).predict(X) - y
    assert abs(errors[GROUPS == "north"].mean()) < 1e-4
