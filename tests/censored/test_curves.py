"""With default settings and columns of noise, the mean curve must be the true one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mgbdt
from mgbdt.censored import CensoredRegressor, as_risk_model, from_survival
from mgbdt.errors import DataError, SpecError

N = 1200
X = np.random.default_rng(0).normal(size=(N, 3))
NEW = np.random.default_rng(1).normal(size=(300, 3))


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def fit(time, event=None, entry=None, X=X, **params):
    y = from_survival(time, np.ones(len(time)) if event is None else event, entry)
    return CensoredRegressor(random_state=0, **params).fit(X, y)


def mean_curve(model, times):
    return model.predict_survival(NEW, times).mean(axis=0)


def evenly(rng, n_rows=N):
    """Uniform numbers whose sampling error is small enough to leave the tolerance to the model."""
    return rng.permutation((np.arange(n_rows) + 0.5) / n_rows)


@pytest.fixture(scope="module")
def monthly():
    """Geometric times with p = .4, but for a real effect of the first column."""
    rng = np.random.default_rng(3)
    life = np.ceil(np.log(evenly(rng)) / np.log(0.6) * np.exp(-0.5 * X[:, 0]))
    watched = rng.integers(1, 12, N)
    return fit(np.minimum(life, watched), life <= watched)


def test_whole_number_times(rng):
    model = fit(np.ceil(np.log(evenly(rng)) / np.log(0.6)))
    expected = [1, 1, 0.6, 0.6, 0.36, 0.216]
    assert_allclose(mean_curve(model, [0, 0.9, 1, 1.9, 2, 3]), expected, atol=0.03)
    assert_array_equal(model.predict(NEW), 2)


def test_a_heavy_first_month_under_censoring(rng):
    share, watched = evenly(rng), rng.uniform(12, 66, N)
    life = np.where(share > 0.72, 1, 1 + np.ceil(-25 * np.log(share / 0.72)))
    model = fit(np.minimum(life, np.ceil(watched)), life <= np.ceil(watched))
    assert_allclose(mean_curve(model, [1, 11]), [0.72, 0.72 * np.exp(-0.4)], atol=0.03)


def test_times_of_zero(rng):
    model = fit(np.maximum(-np.log(evenly(rng) / 0.6), 0))
    assert_allclose(mean_curve(model, [-1, 0, 1]), [1, 0.6, 0.6 / np.e], atol=0.03)
    assert_array_equal(model.predict_quantiles(NEW, 0.2), 0)
    # The zeros hold 0.4, so an interval that should hold 0.3 is nearer without them.
    assert_array_equal(model.predict_interval(NEW, 0.8)[:, 0], 0)
    assert (model.predict_interval(NEW, 0.3)[:, 0] > 0).all()


def test_a_cured_fraction_levels_off(rng):
    share, watched = evenly(rng), rng.uniform(500, 6000, N)
    life = np.where(share < 0.15, -300 * np.log(share / 0.15), np.inf)
    model = fit(np.minimum(life, watched), life <= watched)
    assert_allclose(mean_curve(model, [300, 2000, 5000]), [0.905, 0.85, 0.85], atol=0.015)
    assert np.isinf(model.predict(NEW)).all()


@pytest.mark.parametrize("earliest_end", [5, 13])
def test_nothing_is_claimed_past_follow_up(rng, earliest_end):
    life, watched = 33 * np.sqrt(-np.log(evenly(rng))), rng.uniform(earliest_end, 13, N)
    model = fit(np.minimum(life, watched), life <= watched)
    assert np.isinf(model.predict(NEW)).all()
    assert_allclose(mean_curve(model, [12, 30]), [0.876, np.nan], atol=0.03)
    assert np.isnan(model.predict_restricted_mean(NEW, 30)).all()
    assert np.isfinite(model.predict_risk(NEW)).all()


def test_delayed_entry(rng):
    life, entry = -np.log(evenly(rng, 3000)) / 0.15, rng.uniform(-1, 5, 3000).clip(0)
    seen = life > entry
    model = fit(life[seen], entry=entry[seen], X=rng.normal(size=(seen.sum(), 3)))
    assert_allclose(mean_curve(model, [2, 4, 8]), np.exp([-0.3, -0.6, -1.2]), atol=0.03)


def test_start_stop_rows_give_a_changing_columns_effect(rng):
    """Treatment triples the hazard, although only those who live long enough get it."""
    untreated, treated_at = -np.log(evenly(rng)) / 0.2, rng.uniform(0, 6, N)
    late = untreated > treated_at
    start, stop = treated_at[late], (treated_at + (untreated - treated_at) / 3)[late]
    model = fit(
        np.r_[np.minimum(untreated, treated_at), stop],
        np.r_[~late, np.ones(late.sum())],
        np.r_[np.zeros(N), start],
        X=np.r_[np.zeros(N), np.ones(late.sum())][:, None],
    )
    early, later = model.predict_survival([[0], [1]], [2, 4]).T
    assert_allclose(later / early, np.exp([-0.4, -1.2]), atol=0.05)


def test_several_rows_for_each_subject_without_groups(rng):
    def lives(columns):
        return np.exp(0.5 * columns[:, 0] + rng.normal(size=len(columns)))

    subjects, new = rng.normal(size=(300, 6)), rng.normal(size=(2000, 6))
    visits = np.repeat(subjects, 4, axis=0) + 0.01 * rng.normal(size=(N, 6))
    low, high = fit(np.repeat(lives(subjects), 4), X=visits).predict_interval(new).T
    truth = lives(new)
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(0.8, abs=0.03)


def test_weights_that_count_rows():
    time, table = np.tile([1, 2, 3], 2), np.repeat([[0], [1]], 3, axis=0)
    model = CensoredRegressor(random_state=0)
    model.fit(table, from_survival(time, np.ones(6)), [700, 200, 100, 100, 200, 700])
    assert_allclose(model.predict_survival([[0], [1]], [1, 2]), [[0.3, 0.1], [0.9, 0.7]], atol=0.04)


def test_every_answer_comes_from_one_curve(monthly):
    assert 0 < monthly.hazard_share_ < 1
    rows, times = NEW[:30], monthly.unique_times_
    curves = monthly.predict_survival(rows, times)
    for level in (0.1, 0.5, 0.7):
        reached = curves <= 1 - level
        first = np.where(reached.any(axis=1), times[reached.argmax(axis=1)], np.inf)
        assert_allclose(monthly.predict_quantiles(rows, level), first, atol=1 - 1e-9)
        assert_array_equal(monthly.predict_quantiles(rows, level)[first < 5], first[first < 5])
    assert_allclose(monthly.predict_restricted_mean(rows, 4), 1 + curves[:, :3].sum(1), atol=1e-3)
    assert_array_equal(monthly.predict_survival_function(rows, return_array=True), curves)
    survival, hazard = (
        monthly.predict_survival_function(rows)[7],
        monthly.predict_cumulative_hazard_function(rows)[7],
    )
    assert_allclose([survival(survival.x), survival.y, np.exp(-hazard.y)], [curves[7]] * 3)
    assert survival(2) == curves[7, 1]
    assert np.corrcoef(monthly.predict_risk(NEW), NEW[:, 0])[0, 1] > 0.9


def test_a_mixture_saves_and_takes_no_rows(monthly, tmp_path):
    monthly.save(tmp_path / "m")
    loaded = mgbdt.load(tmp_path / "m")
    assert_array_equal(loaded.predict_survival(NEW, [1, 3]), monthly.predict_survival(NEW, [1, 3]))
    assert loaded.predict(NEW[:0]).shape == (0,)
    assert loaded.predict_interval(NEW[:0]).shape == (0, 2)
    assert loaded.feature_importances_.argmax() == 0


def test_a_risk_model_predicts_risks(monthly):
    wrapped = as_risk_model(monthly)
    assert_array_equal(wrapped.predict(NEW), monthly.predict_risk(NEW))
    assert wrapped.predict_survival_function(NEW[:1])[0](1) == monthly.predict_survival(NEW[:1], 1)


def test_scikit_survivals_scorers_work_in_a_search(rng):
    metrics = pytest.importorskip("sksurv.metrics")
    from sklearn.model_selection import GridSearchCV
    from sksurv.util import Surv

    life = np.exp(X[:300, 0] + 0.5 * rng.normal(size=300))
    y, times = Surv.from_arrays(life < 4, life.clip(max=4)), [0.5, 1, 2]
    model = CensoredRegressor(cv=2, random_state=0)
    for scorer, name, least in [
        (metrics.as_integrated_brier_score_scorer(model, times), "", -0.15),
        (metrics.as_concordance_index_ipcw_scorer(as_risk_model(model), 3), "estimator__", 0.75),
        (metrics.as_cumulative_dynamic_auc_scorer(as_risk_model(model), times), "estimator__", 0.8),
    ]:
        grid = {f"estimator__{name}scale": ["auto"]}
        search = GridSearchCV(scorer, grid, cv=2, refit=False, error_score="raise")
        assert search.fit(X[:300], y).best_score_ > least


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([-1, 2], [1, 1]), "time is negative"),
        (([1, 2], [1, 1], [0, 3]), "after its exit"),
        (([1, 2], [1, 1], [0, -1]), "entry is negative"),
        (([1, 2], [0, 0]), "no event"),
    ],
)
def test_impossible_times_are_named(arguments, cause):
    with pytest.raises(DataError, match=cause):
        fit(*arguments, X=X[:2])


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"scale": "log"}, "delayed entry"),
        ({"loss": "squared"}, "not for times"),
        ({"regularizer": "general"}, "no intervals"),
    ],
)
def test_settings_that_cant_work_are_named(params, cause):
    with pytest.raises(SpecError, match=cause):
        fit([2, 3], [1, 1], [1, 1], X=X[:2], **params)
