"""The corrections that people ask for, on every library's models and every link."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV

import mgbdt
from mgbdt import regularize
from mgbdt.convex import SolverError
from mgbdt.errors import DataError, SpecError
from tests.convex.libraries import (
    CASES,
    GROUPS,
    LIBRARIES,
    TARGETS,
    X,
    answers,
    fitted,
    least_rise,
    reloaded,
    rows_for,
)

RISING = {"kind": "monotone", "columns": {0: 1, 1: -1}}


def group_means(values):
    return np.array([values[name == GROUPS].mean(axis=0) for name in ("north", "south")])


def observed(task):
    y = TARGETS[task]
    return np.eye(y.max() + 1)[y] if task in ("binary", "classes") else y[:, None]


@pytest.mark.parametrize(("library", "task"), CASES)
def test_several_hold_at_once_and_go_back_to_the_library(library, task, tmp_path):
    model, rows = fitted(library, task), rows_for(library)
    before, rising = answers(model, rows), RISING | ({"label": 2} if task == "classes" else {})
    assert least_rise(model, 1, -1, rows=rows) < -0.01
    fixed = regularize(model, rows, TARGETS[task], [rising, "balance"], groups=GROUPS)
    served = reloaded(library, fixed.to_library(), tmp_path)
    assert type(served) is type(model)
    assert_allclose(answers(served, rows), answers(fixed, rows), rtol=1e-5, atol=2e-6)
    assert_allclose(group_means(answers(served, rows)), group_means(observed(task)), rtol=1e-4)
    rounding = 1e-6 if task == "classes" else 0
    for each in (fixed, served):
        assert min(least_rise(each, 0, rows=rows), least_rise(each, 1, -1, rows=rows)) >= -rounding
    assert_array_equal(answers(model, rows), before)
    fixed.save(tmp_path / "m")
    assert_array_equal(mgbdt.load(tmp_path / "m").predict(rows), fixed.predict(rows))


@pytest.mark.parametrize(
    ("library", "task", "settings"),
    [
        ("xgboost", "numbers", {"booster": "dart", "rate_drop": 0.5}),
        ("xgboost", "classes", {"multi_strategy": "multi_output_tree"}),
        ("xgboost", "numbers", {"tree_method": "exact", "gamma": 5}),
        ("lightgbm", "binary", {"sigmoid": 0.4}),
        ("lightgbm", "binary", {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}),
        ("catboost", "classes", {"grow_policy": "Lossguide"}),
        ("catboost", "binary", {"loss_function": "MultiClass"}),
        ("boosting", "binary", {"loss": "exponential"}),
    ],
)
def test_unusual_models_go_back_too(library, task, settings):
    model, rows = fitted(library, task, **settings), rows_for(library)
    fixed = regularize(model, rows, TARGETS[task])
    assert fixed.report_.loss_after < fixed.report_.loss_before
    assert_allclose(answers(fixed.to_library(), rows), answers(fixed, rows), atol=1e-5)


@pytest.mark.parametrize("name", ["general", "adapt", "tobit"])
@pytest.mark.parametrize("library", [each for each in LIBRARIES if each != "boosting"])
def test_a_models_own_constraints_are_kept(library, name, tmp_path):
    model = fitted(library, "numbers", [1, -1, 0, 0])
    for given in (model, reloaded(library, model, tmp_path)):
        fixed = regularize(given, X, -2 * TARGETS["numbers"], name)
        assert abs(fixed.predict(X) - model.predict(X)).mean() > 0.1
        assert min(least_rise(fixed, 0), least_rise(fixed, 1, -1)) >= 0


def test_a_report_and_a_conflict_name_the_source_of_a_limit():
    model, y = fitted("histogram", "numbers"), TARGETS["numbers"]
    bounds = {"kind": "bounds", "upper": float(y.max())}
    bounded = regularize(model, X, y, bounds)
    assert bounded.report_.constraints[-1].constraint == "'bounds'"
    again = regularize(bounded, X, y, "balance")
    assert again.report_.constraints[-1].constraint == "the model's own limits"
    with pytest.raises(SolverError, match="'balance' and 'bounds' conflict"):
        regularize(model, X, y + np.ptp(y), [bounds | {"clip": False}, "balance"])


def test_a_correction_keeps_the_promises_of_an_earlier_one(tmp_path):
    y, bounds = TARGETS["numbers"], {"kind": "bounds", "upper": 1}
    regularize(fitted("histogram", "numbers"), X, None, [RISING, bounds]).save(tmp_path / "m")
    again = regularize(mgbdt.load(tmp_path / "m"), X, 3 * np.sin(5 * X[:, 0]) + y + 2)
    assert least_rise(again, 0) >= 0
    assert 0.9 < again.predict(X).max() <= 1
    with pytest.raises(SpecError, match="conflicts with the model's own"):
        regularize(again, X, y, {"kind": "monotone", "columns": {0: -1}})


def test_labels_are_repaired_and_then_ordered():
    y = TARGETS["numbers"] + 9 * (np.arange(400) % 20 == 0)
    model = HistGradientBoostingRegressor(max_iter=10).fit(X, y)
    fixed = regularize(model, X, y, ["label_noise", RISING])
    assert (fixed.suspects_[:10] % 20 == 0).all()
    assert least_rise(fixed, 0) >= 0


@pytest.mark.lightgbm
def test_monotone_by_name_beside_categories():
    frame = pd.DataFrame(X[:, :3], columns=["floor area", "b", "c"])
    frame["town"] = pd.Categorical(np.digitize(X[:, 2], np.linspace(-2, 2, 11)) * 7 % 12)
    settings = {"n_estimators": 15, "min_data_per_group": 5, "n_jobs": 1, "verbose": -1}
    model = pytest.importorskip("lightgbm").LGBMRegressor(**settings)
    model.fit(frame.drop(columns="c"), TARGETS["numbers"])
    fixed = regularize(model, frame, None, {"kind": "monotone", "columns": {"floor area": 1}})
    lines = [fixed.predict(frame.assign(**{"floor area": x})) for x in np.linspace(-3, 3, 50)]
    assert np.diff(lines, axis=0).min() >= 0
    for column, message in (("town", "holds categories"), ("floor aera", "Did you mean")):
        with pytest.raises(SpecError, match=message):
            regularize(model, frame, None, {"kind": "monotone", "columns": {column: 1}})


def test_balance_undoes_class_weights_by_one_shift():
    y = TARGETS["binary"]
    model = HistGradientBoostingClassifier(max_iter=10, class_weight={0: 1, 1: 9}).fit(X, y)
    chances = regularize(model, X, y, "balance").predict_proba(X)[:, 1]
    assert chances.mean() == pytest.approx(y.mean(), rel=1e-4)
    assert np.ptp(logit(chances) - model.decision_function(X)) < 0.02


def test_balance_with_weights_exposure_and_bounds():
    y, weights, offset = TARGETS["counts"], np.arange(400) % 3, np.log(np.linspace(0.1, 1, 400))
    specs = ["balance", {"kind": "bounds", "upper": 3}]
    given = {"sample_weight": weights, "offset": offset, "groups": pd.DataFrame({"g": GROUPS})}
    fixed = regularize(fitted("histogram", "counts"), X, y, specs, **given)
    predicted = fixed.predict(X, offset=offset)
    assert predicted.max() == 3
    assert_allclose(group_means(weights * predicted), group_means(weights * y), rtol=1e-4)
    with pytest.raises(SpecError, match="offset"):
        fixed.predict(X)


@pytest.mark.parametrize("task", ["numbers", "counts", "binary", "classes"])
def test_parity_of_means(task):
    model = fitted("histogram", task)
    fixed = regularize(model, X, TARGETS[task], {"kind": "parity", "gap": 0.03}, groups=GROUPS)
    gaps = [abs(np.diff(group_means(answers(each, X)), axis=0)).max() for each in (model, fixed)]
    assert gaps[0] > 0.15
    assert 0.029 < gaps[1] <= 0.03


@pytest.mark.parametrize(
    "measure", ["selection_rate", "false_positive_rate", "false_negative_rate", "error_rate"]
)
def test_parity_of_rates(measure):
    y, model = TARGETS["binary"], fitted("histogram", "binary")
    fixed = regularize(
        model, X, y, {"kind": "parity", "gap": 0.03, "measure": measure}, groups=GROUPS
    )
    counted = {"false_positive_rate": y == 0, "false_negative_rate": y == 1}.get(measure, y >= 0)

    def gap(labels):
        events = labels if measure == "selection_rate" else labels != y
        return np.ptp(group_means(events * counted) / group_means(counted))

    assert gap(fixed.predict(X)) <= 0.03 < gap(model.predict(X))


@pytest.mark.parametrize("task", ["numbers", "counts", "binary", "classes"])
def test_adapt_follows_a_shift_on_held_out_rows(task):
    y = {"numbers": 3 + 2 * TARGETS[task], "counts": 4 * TARGETS[task]}.get(task)
    y = TARGETS[task].max() - TARGETS[task] if y is None else y
    fixed = regularize(fitted("histogram", task), X[:60], y[:60], "adapt")
    report = fixed.report(X[60:], y[60:])
    assert report.loss_after < 0.6 * report.loss_before


def test_adapts_leave_one_out_is_that_of_refitting():
    from mgbdt_plugins.regularizers.adapt import COSTS, _left_out

    features, y, weights = X[:12, :3], TARGETS["numbers"][:12], np.linspace(0.5, 2, 12)
    design, cost = np.c_[features, np.ones(12)], COSTS[9]
    for row, found in enumerate(_left_out(features @ features.T, y, weights)[9]):
        weighted = design.T * weights * (np.arange(12) != row)
        best = np.linalg.solve(weighted @ design + np.diag([cost, cost, cost, 0]), weighted @ y)
        assert found == pytest.approx(design[row] @ best)


@pytest.mark.parametrize("task", ["numbers", "binary"])
def test_a_conflict_is_named(task):
    with pytest.raises(SolverError, match="infeasible: 'balance' and 'parity' conflict"):
        regularize(
            fitted("histogram", task),
            X,
            TARGETS[task],
            [RISING, "balance", "parity"],
            groups=GROUPS,
        )


@pytest.mark.parametrize(
    ("spec", "given", "error", "message"),
    [
        ("parity", {}, SpecError, "needs groups"),
        ("general", {"groups": GROUPS}, SpecError, "uses no groups"),
        ("balance", {"groups": GROUPS[:9]}, DataError, "400 rows"),
        ("balance", {"groups": TARGETS["binary"]}, DataError, "Merge it"),
        ("balance", {"y": np.full(400, "yes")}, DataError, "not among"),
        ("balance", {"offset": [1.0]}, DataError, "offset"),
        (["general", "adapt"], {}, SpecError, "one objective"),
        (["balance", {"kind": "bounds", "upper": 0.1}], {}, SolverError, "'balance'.*bounds"),
        ([], {}, SpecError, "empty"),
    ],
)
def test_bad_requests_are_named(spec, given, error, message):
    with pytest.raises(error, match=message):
        regularize(
            fitted("histogram", "binary"), X, **{"y": TARGETS["binary"], **given}, regularizer=spec
        )


@pytest.mark.xgboost
def test_bounds_are_no_worse_than_clipping():
    model, bounds = fitted("xgboost", "numbers"), {"kind": "bounds", "lower": -1, "upper": 1.5}
    clipped = regularize(model, X, None, bounds)
    assert_allclose(clipped.predict(X), model.predict(X).clip(-1, 1.5), atol=1e-6)
    with pytest.raises(SpecError, match="clip=False"):
        clipped.to_library()
    served = regularize(model, X, None, bounds | {"clip": False}).to_library().predict(3 * X)
    assert -1 <= served.min() < served.max() <= 1.5


def test_the_report_has_each_constraint_and_the_loss(tmp_path):
    y, model = TARGETS["numbers"], fitted("histogram", "numbers")
    fixed = regularize(model, X[:300], y[:300], [RISING, "parity"], groups=GROUPS[:300])
    report, held = fixed.report(X, y, groups=GROUPS), [model.predict(X), fixed.predict(X)]
    rising, _, parity = report.constraints
    assert rising.before < 0 <= rising.after + 1e-12
    assert_allclose(parity[-2:], [-np.diff(group_means(each))[0] for each in held], atol=1e-5)
    losses = [np.mean((each - y) ** 2) for each in held]
    assert_allclose([report.loss_before, report.loss_after], losses, rtol=1e-5)
    assert "mean of north less south" in str(report)
    fixed.save(tmp_path / "m")
    loaded = mgbdt.load(tmp_path / "m")
    assert loaded.report_ == fixed.report_
    assert_array_equal(loaded.to_library(model).predict(X), fixed.to_library().predict(X))
    with pytest.raises(SpecError, match="no longer has the trees"):
        loaded.to_library(fitted("histogram", "counts"))


def test_the_result_is_a_scikit_learn_estimator():
    labels = np.array(["no", "yes"])[TARGETS["binary"]]
    frame = pd.DataFrame(X, columns=list("abcd"))
    fixed = regularize(HistGradientBoostingClassifier(max_iter=5).fit(frame, labels), frame, labels)
    assert is_classifier(fixed)
    assert (fixed.classes_.tolist(), fixed.n_features_in_) == (["no", "yes"], 4)
    assert fixed.feature_names_in_.tolist() == list("abcd")
    assert_array_equal(clone(fixed).fit(frame, labels).predict(frame), fixed.predict(frame))
    grid = {"regularizer": ["balance", "general"]}
    search = GridSearchCV(fixed, grid, scoring="neg_log_loss", cv=2, error_score="raise")
    assert search.fit(frame, labels).score(frame, labels) > -0.6
    regressor = regularize(fitted("histogram", "numbers"), X, TARGETS["numbers"])
    assert is_regressor(regressor)
    assert not hasattr(regressor, "predict_proba")
