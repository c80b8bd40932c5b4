"""A report's figures are those that a user would compute by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier

import mgbdt
from mgbdt.errors import DataError, SpecError
from mgbdt.reporting.grouping import by_range, by_rank

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"debt": RANDOM.normal(size=900), "plan": RANDOM.choice(list("abc"), 900)})
X["noise"], YEARS = RANDOM.normal(size=900), RANDOM.uniform(0.2, 3, 900)
SIGNAL = (X["debt"] + 0.7 * (X["plan"] == "b")).to_numpy()
Y = SIGNAL + 0.5 * RANDOM.normal(size=900)
WORDS, COUNTS = np.where(Y > 1, "bad", "good"), RANDOM.poisson(YEARS * np.exp(SIGNAL))
WEIGHTS = RANDOM.integers(0, 4, 900)
QUICK = {"preset": "fast", "epochs": 8, "n_jobs": 1, "random_state": 0}


def by_plan(values, weights):
    return {x: np.average(values[X["plan"] == x], weights=weights[X["plan"] == x]) for x in "abc"}


def shown(groups, field):
    return pytest.approx(dict(zip(groups.labels, getattr(groups, field), strict=True)), rel=1e-4)


@pytest.fixture(scope="module")
def classifier():
    return mgbdt.MGBDTClassifier(**QUICK, monotone_constraints={"debt": -1}).fit(X, WORDS)


def test_a_classifier_with_weights(classifier):
    summary, is_bad = classifier.summary(X, WORDS, WEIGHTS), WORDS == "bad"
    found, chances = summary.evaluation, classifier.predict_proba(X)[:, 0]
    constant = np.full(900, np.average(is_bad, weights=WEIGHTS))
    for name, metric in [
        ("Log loss", metrics.log_loss),
        ("AUC", metrics.roc_auc_score),
        ("Brier score", metrics.brier_score_loss),
    ]:
        expected = [metric(is_bad, each, sample_weight=WEIGHTS) for each in (chances, constant)]
        assert_allclose(found.scores[name], expected, 1e-5)
    ranked, columns = found.outputs["class 'bad'"]
    assert found.n_rows == ranked.rows.sum() == np.count_nonzero(WEIGHTS)
    assert (np.diff(ranked.expected) < 0).all()
    assert by_plan(is_bad, WEIGHTS) == shown(columns["plan"], "actual")
    assert by_plan(chances, WEIGHTS) == shown(columns["plan"], "expected")
    assert list(found.importances)[:2] == ["debt", "plan"]
    assert (np.diff(columns["debt"].effects) >= 0).all()
    for plan, effect in zip(columns["plan"].labels, columns["plan"].effects, strict=True):
        forced = classifier.predict_proba(X.assign(plan=plan))[:, 0]
        assert effect == pytest.approx(np.average(forced, weights=WEIGHTS), abs=0.005)
    promise = "The probability of 'good' never rises as 'debt' grows."
    assert summary.sections["Constraints"] == [promise]
    assert f"{found.scores['AUC'][0]:.4f}" in str(summary)


def test_interaction_constraints_are_shown_even_after_a_correction():
    groups = {"interaction_constraints": [["debt", "plan"]], "monotone_constraints": {"debt": 1}}
    model = mgbdt.MGBDTRegressor(**QUICK | groups | {"epochs": 2}).fit(X, Y)
    lines = model.summary().sections["Constraints"]
    assert lines[1] == "May interact: 'debt', 'plan'"
    fixed = mgbdt.regularize(model, X, Y, "balance", n_jobs=1)
    assert fixed.summary().sections["Constraints"] == lines


def test_the_ranges_hold_a_right_models_groups_and_not_a_wrong_ones(classifier):
    chances, random = classifier.predict_proba(X)[:, 0], np.random.default_rng(1)

    def share_outside(truth):
        y = np.where(random.random(900) < truth, "bad", "good")
        (output,) = classifier.summary(X, y).evaluation.outputs.values()
        every = [output.ranked, *output.columns.values()]
        return np.mean(np.hstack([abs(x.actual - x.expected) > x.margins for x in every]))

    assert 0.01 < np.mean([share_outside(chances) for _ in range(8)]) < 0.1
    assert share_outside(np.sqrt(chances)) > 0.5


@pytest.mark.parametrize("how", ["exposure", "offset", "corrected offset"])
def test_counts_are_shown_as_rates(how):
    rows, given = X, {"offset": np.log(YEARS)}
    if how == "exposure":
        rows, given = X.assign(years=YEARS), {}
    exposure = "years" if how == "exposure" else None
    model = mgbdt.MGBDTRegressor(**QUICK, loss="poisson", exposure=exposure)
    model.fit(rows, COUNTS, **given)
    if how == "corrected offset":
        model = mgbdt.regularize(model, X, COUNTS + 1, "balance", n_jobs=1, **given)
    found, predicted = model.summary(rows, COUNTS, **given).evaluation, model.predict(rows, **given)
    flat = YEARS * COUNTS.sum() / YEARS.sum()
    expected = [metrics.mean_poisson_deviance(COUNTS, each) for each in (predicted, flat)]
    assert_allclose(found.scores["Mean deviance"], expected, 1e-5)
    plans = found.outputs["the target"].columns["plan"]
    assert by_plan(COUNTS / YEARS, YEARS) == shown(plans, "actual")
    assert by_plan(predicted / YEARS, YEARS) == shown(plans, "expected")
    assert_allclose(plans.effects @ plans.shares, predicted.sum() / YEARS.sum(), 0.1)
    poisson = 1.96 * np.sqrt(plans.expected / (plans.shares * YEARS.sum()))
    assert_allclose(plans.margins, poisson, 0.2)
    assert "years" not in found.importances
    assert bool(found.coverages) == (how == "exposure")


def test_rates_weighted_by_their_exposure_get_the_ranges_of_counts():
    years = YEARS**4 / 10
    rates = np.random.default_rng(0).poisson(years * np.exp(SIGNAL)) / years
    model = mgbdt.MGBDTRegressor(**QUICK, loss="poisson").fit(X, rates, sample_weight=years)
    plans = model.summary(X, rates, years).evaluation.outputs["the target"].columns["plan"]
    assert_allclose(plans.margins, 1.96 * np.sqrt(plans.expected / plans.shares / years.sum()), 0.3)
    refunds = model.summary(X, rates - 1).evaluation
    assert "Mean deviance" not in refunds.scores
    assert "No deviance is shown" in str(refunds.remarks)


def test_the_ranges_allow_for_rows_that_err_together():
    rows, random = X.assign(customer=np.arange(900) // 15), np.random.default_rng(0)
    model = mgbdt.MGBDTRegressor(**QUICK, subject="customer").fit(rows, Y)
    strangers, luck = rows.assign(customer=rows["customer"] + 100), random.normal(size=60)
    y = model.predict(strangers) + luck.repeat(15)
    ranked = model.summary(strangers, y).evaluation.outputs["the target"].ranked
    assert ranked.overall_margin == pytest.approx(1.96 * luck.std(ddof=1) / np.sqrt(60), 1e-4)


def test_labels_that_the_model_lacks_are_counted_in_the_report(classifier):
    with pytest.warns(UserWarning, match="no label 'sold'"):
        summary = classifier.summary(X, np.where(X.index < 7, "sold", WORDS))
    assert "a label that the model lacks count as wrong: 7." in str(summary)


def test_several_targets_and_their_intervals():
    y = pd.DataFrame({"cost": Y, "other": -1000 * Y})
    model = mgbdt.MGBDTRegressor(**QUICK).fit(X, y)
    found, bounds = model.summary(X, y).evaluation, model.predict_interval(X, 0.8)[:, 1]
    assert list(found.outputs) == ["'cost'", "'other'"]
    assert found.scores["RMSE of 'other'"][1] == pytest.approx(1000 * Y.std())
    assert found.coverages[4][:3] == pytest.approx(
        ("'other'", 0.8, y["other"].between(*bounds.T).mean())
    )


@pytest.mark.parametrize("y", [np.digitize(Y, [-0.5, 1]), 1 * np.column_stack([Y > 0, Y > 1])])
def test_each_class_or_label_is_charted(y):
    found = mgbdt.MGBDTClassifier(**QUICK).fit(X, y).summary(X, y).evaluation
    shares = [each.ranked.actual @ each.ranked.shares for each in found.outputs.values()]
    assert_allclose(shares, y.mean(axis=0) if y.ndim == 2 else np.bincount(y) / 900)
    assert found.scores["Log loss"][0] < 0.7 * found.scores["Log loss"][1]


def test_another_librarys_corrected_regressor():
    rows = X.astype({"plan": "category"})
    model = HistGradientBoostingRegressor(max_iter=15, monotonic_cst={"debt": 1}).fit(rows, Y)
    fixed = mgbdt.regularize(model, rows, Y, {"kind": "bounds", "lower": -1}, n_jobs=1)
    summary = fixed.summary(rows, Y)
    plans = summary.evaluation.outputs["the target"].columns["plan"]
    assert by_plan(fixed.predict(rows), np.ones(900)) == shown(plans, "expected")
    forced = [fixed.predict(rows.assign(plan=x)).mean() for x in plans.labels]
    assert_allclose(plans.effects, forced, atol=0.02)
    assert summary.sections["Constraints"] == [
        "The prediction never falls as 'debt' grows.",
        "Predictions stay between -1 and inf.",
    ]


def test_another_librarys_corrected_classifier():
    rows = X[["noise", "debt"]].to_numpy()
    model = RandomForestClassifier(5, max_depth=3, random_state=0).fit(rows, WORDS)
    fixed = mgbdt.regularize(model, rows, WORDS, "balance", n_jobs=1)
    found = fixed.summary(rows, WORDS).evaluation
    assert found.scores["Accuracy"][0] == pytest.approx(fixed.score(rows, WORDS))
    assert found.importances["x1"] > 0.9
    assert found.outputs["class 'bad'"].columns["x1"].effects[-1] > 0.7


def test_bad_input_is_named(classifier):
    for arguments, words in [
        ((X.drop(columns="plan"), WORDS), "missing columns .* 'plan'"),
        ((X,), "both X and y"),
        ((X, WORDS[1:]), "899 rows"),
        ((X, Y > 0), "none of the model's labels"),
        ((X[:4], WORDS[:4]), "at least 5 rows"),
        ((X[:0], WORDS[:0]), "at least 5 rows"),
        ((X, WORDS, -WEIGHTS), "weight"),
    ]:
        with pytest.raises(DataError, match=words):
            classifier.summary(*arguments)
    with pytest.raises(SpecError, match="MGBDTAutoencoder takes no test rows"):
        mgbdt.MGBDTAutoencoder("paper", epochs=1).fit(X).summary(X, Y)


@pytest.mark.parametrize("seed", range(20))
def test_each_value_lies_in_the_range_that_its_label_gives(seed):
    random = np.random.default_rng(seed)
    values = random.standard_cauchy(random.integers(5, 300)) * 10.0 ** random.integers(-3, 6)
    values = values.round(random.integers(0, 9)) * (random.random(len(values)) < random.random())
    codes, labels, _ = by_range(values, lambda x: repr(float(x)))
    for value, label in zip(values, np.array(labels)[codes], strict=True):
        low, has_high, high = label.replace(" to ", "").lstrip("≥").partition("<")
        if has_high or "≥" in label:
            assert float(low or "-inf") <= value < float(high or "inf")
        else:
            assert label == "(not missing)" or float(label) == value
    assert np.bincount(by_rank(values).codes).min() >= 5
    assert np.bincount(codes).min() >= 5


def test_infinite_values_join_the_outer_ranges():
    assert by_range(np.repeat([-np.inf, 1, 2, np.inf], 9)).labels == ["<2", "≥2", "(missing)"]
