import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import mgbdt
from mgbdt.censored import CensoredRegressor, from_cap, from_survival
from mgbdt.errors import DataError, ModelFileError, SpecError
from mgbdt.storage.archive import write_archive
from mgbdt.storage.saveable import dump_model


def quick(**params):
    trees = ExtraTreesRegressor(10, min_samples_leaf=5)
    return CensoredRegressor(**{"ensemble": trees, "cv": 2, "random_state": 0, **params})


def test_the_median_is_recovered(lives, fitted):
    errors = np.log(fitted.predict(lives.X[1500:]) / lives.median[1500:])
    assert abs(errors.mean()) < 0.03
    assert errors.std() < 0.12


def test_intervals_follow_each_rows_spread(lives, fitted):
    X, truth = lives.X[1500:], lives.truth[1500:]
    low, high = fitted.predict_quantiles(X, [0.1, 0.9]).T
    covered, is_wide = (low <= truth) & (truth <= high), X[:, 1] > 0
    assert 0.73 < covered[is_wide].mean() < 0.87
    assert 0.73 < covered[~is_wide].mean() < 0.87
    assert np.log(high / low)[is_wide].mean() > 2.5 * np.log(high / low)[~is_wide].mean()


def test_intervals_are_the_whole_models_and_not_a_folds():
    """Half the rows make far larger errors on this target than all of them do."""
    X, truth = make_friedman1(3400, 5, noise=0.5, random_state=0)
    limit = np.random.default_rng(0).permutation(truth) + 2
    y = from_survival(np.minimum(truth, limit), truth <= limit)
    model = CensoredRegressor(cv=2, random_state=0).fit(X[:400], y[:400])
    low, high = model.predict_interval(X[400:]).T
    assert np.mean((low <= truth[400:]) & (truth[400:] <= high)) == pytest.approx(0.8, abs=0.03)


def test_intervals_of_counts_hold_their_stated_share():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (4000, 1))
    counts = rng.poisson(3 + 6 * X[:, 0])
    model, truth = quick().fit(X[:1500], counts[:1500]), counts[1500:]
    (low, high), outer = (
        model.predict_interval(X[1500:]).T,
        model.predict_quantiles(X[1500:], [0.1, 0.9]),
    )
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(0.8, abs=0.03)
    assert np.mean((outer[:, 0] <= truth) & (truth <= outer[:, 1])) > 0.85
    assert np.isin(low - outer[:, 0], [0, 1]).mean() > 0.95


def test_curves_quantiles_and_means_agree(lives, fitted):
    X, times = lives.X[:20], np.linspace(0, 15, 1501)
    curves = fitted.predict_survival(X, times)
    assert (np.diff(curves) <= 0).all()
    for row, quantiles in enumerate(fitted.predict_quantiles(X, [0.2, 0.5])):
        assert fitted.predict_survival(X, quantiles)[row] == pytest.approx([0.8, 0.5])
    means = fitted.predict_restricted_mean(X, 15)
    np.testing.assert_allclose(means, np.trapezoid(curves, times), rtol=2e-3)
    np.testing.assert_array_equal(fitted.predict_survival(X[:1], [-1, np.inf]), [[1, 0]])
    np.testing.assert_allclose(fitted.predict_interval(X), fitted.predict_quantiles(X, [0.1, 0.9]))


@pytest.mark.parametrize("kind", ["left", "right", "interval", "status"])
def test_every_kind_of_censoring_with_negative_targets(kind):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (500, 2))
    centre = 3 * X[:, 0] - 5
    truth, seen = centre + rng.normal(0, 0.5, 500), rng.uniform(-9, -1, 500)
    y = {
        "left": from_cap(truth, lower=-6.5),
        "right": from_cap(truth, upper=-3.5),
        "interval": np.c_[2 * np.floor(truth / 2), 2 * np.floor(truth / 2) + 2],
        "status": np.where((truth > seen)[:, None], [[0, np.inf]], [[-np.inf, 0]]) + seen[:, None],
    }[kind]
    predicted = CensoredRegressor(cv=3, random_state=0).fit(X, y).predict(X)
    assert np.sqrt(np.mean((predicted - centre) ** 2)) < 0.45
    assert predicted.min() < -7
    assert predicted.max() > -3


@pytest.mark.parametrize("scale", ["auto", "log", "identity"])
def test_one_zero_time_changes_little_and_no_time_is_negative(lives, scale):
    X, y = lives.X[:400], lives.y[:400].copy()
    before = quick(scale=scale).fit(X, y).predict(X)
    y[y[:, 1].argmin()] = 0
    model = quick(scale=scale).fit(X, y)
    assert np.median(abs(model.predict(X) / before - 1)) < 0.08
    assert model.predict_quantiles(X, 1e-9).min() >= 0


@pytest.mark.parametrize("unit", [2.0**-20, 2.0**20])
def test_predictions_scale_with_the_target(lives, unit):
    X, y = lives.X[:200], lives.y[:200]
    plain, scaled = (quick().fit(X, y * factor).predict(X) for factor in (1, unit))
    np.testing.assert_allclose(scaled / unit, plain, rtol=1e-6)


def test_outliers_leave_other_rows_alone(lives):
    X, y = lives.X[:400].copy(), lives.y[:400].copy()
    y[0], X[1, 0], X[2, 0] = 1e11, 1e30, np.inf
    model = quick().fit(X, y)
    assert np.median(abs(np.log(model.predict(X) / lives.median[:400]))) < 0.2
    assert 5 < model.predict([[9999, 0, 0]])[0] < 40


def test_medians_past_the_follow_up_are_infinite_held_or_extrapolated(lives):
    X, limit = lives.X[:400], np.linspace(2, 6, 400)
    y = from_survival(np.minimum(lives.truth[:400], limit), lives.truth[:400] <= limit)
    usual, held, free = (
        quick(extrapolate=option).fit(X, y).predict(X) for option in (None, False, True)
    )
    np.testing.assert_array_equal(usual, np.where(free > y[:, 0].max(), np.inf, free))
    assert held.max() == pytest.approx(y[:, 0].max(), rel=1e-4)
    assert free.max() > 7
    np.testing.assert_array_equal(held.argsort(), free.argsort())


def test_repeated_rows_dont_narrow_the_intervals(lives):
    model = quick().fit(np.tile(lives.X[:300], (3, 1)), np.tile(lives.y[:300], (3, 1)))
    low, high = model.predict_quantiles(lives.X[300:], [0.1, 0.9]).T
    assert np.mean((low <= lives.truth[300:]) & (lives.truth[300:] <= high)) > 0.72


def test_folds_are_skipped_once_enough_rows_are_held_out(lives):
    X, rows = lives.X[:, :1], np.arange(3000)
    folds = [(rows[2100:], rows[:2100]), (rows[:2100], rows[2100:])]
    for y, is_enough in ((lives.truth, True), (lives.y, False)):
        one, both = (quick(cv=cv).fit(X, y).predict(X) for cv in (folds[:1], folds))
        assert np.array_equal(one, both) == is_enough


@pytest.mark.parametrize("n_rows", [1, 2, 10])
def test_tiny_samples(lives, n_rows):
    X, time = lives.X[:n_rows], lives.truth[:n_rows]
    predicted = CensoredRegressor(cv=2).fit(X, from_survival(time, [1] * n_rows)).predict(X)
    assert 0.5 * time.min() <= predicted.min() <= predicted.max() <= 2 * time.max()


def test_constants(lives):
    model = quick().fit(lives.X[:50], np.full(50, 3.0))
    np.testing.assert_array_equal(model.predict_quantiles(lives.X[:2], [0.1, 0.9]), 3)
    assert np.ptp(quick().fit(np.ones((50, 2)), lives.y[:50]).predict(lives.X[:9, :2])) == 0


def test_rows_without_weight_or_bounds_are_ignored(lives):
    X, y = lives.X[:200], lives.y[:200]
    spoilt = np.vstack([y, 100 * y])
    weighted = quick().fit(np.vstack([X, X]), spoilt, np.arange(400) < 200)
    np.testing.assert_array_equal(weighted.predict(X), quick().fit(X, y).predict(X))
    spoilt[200:] = -np.inf, np.inf
    assert quick().fit(np.vstack([X, X]), spoilt).score(X, y) > 0.75


def test_threads_and_records_change_nothing(lives):
    X, y = lives.X[:300], lives.y[:300]
    records = np.rec.fromarrays([y[:, 1] < np.inf, y[:, 0]], names="event,time")
    one = CensoredRegressor(n_jobs=1, cv=3, random_state=0).fit(X, y)
    many = CensoredRegressor(n_jobs=4, cv=3, random_state=0).fit(X, records)
    np.testing.assert_array_equal(one.predict(X), many.predict(X))


@pytest.mark.scs
def test_the_published_form_is_that_of_cornelusse(lives):
    X, y = lives.X[:200], lives.y[:200]
    model = quick(form="published", solver="scs").fit(X, y)
    assert model.solution_.solver == "scs"
    np.testing.assert_array_equal(model.solution_.delta_y != 0, y[:, 0] == y[:, 1])
    assert model.score(lives.X[200:], lives.y[200:]) > 0.75


@pytest.mark.parametrize(
    "solver", [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("clarabel", "scs")]
)
def test_a_solver_changes_no_model(lives, solver):
    X, y = lives.X[:120], lives.y[:120]
    usual, other = quick().fit(X, y), quick(solver=solver).fit(X, y)
    assert other.solution_.solver == solver
    found, expected = (each.predict_quantiles(X, [0.1, 0.5]) for each in (other, usual))
    np.testing.assert_allclose(found, expected, rtol=0.01)


def test_a_regularizer_uses_the_published_formulation_on_tied_times(lives):
    X, y = lives.X[:300], np.ceil(lives.y[:300])
    model = CensoredRegressor(regularizer="censored", cv=2, random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.solution_.delta_y != 0, y[:, 0] == y[:, 1])
    assert model.score(lives.X[300:], lives.y[300:]) > 0.75


def test_a_frame_with_a_booster_saves_and_loads(lives, tmp_path):
    frame = pd.DataFrame({"x": lives.X[:200, 0], "kind": ["a", "b", None, "c"] * 50})
    frame.loc[::7, "x"] = np.nan
    model = quick(ensemble=GradientBoostingRegressor(n_estimators=10)).fit(frame, lives.y[:200])
    model.save(tmp_path / "m.mgbdt")
    loaded, new = mgbdt.load(tmp_path / "m.mgbdt"), frame.replace("a", "d")[["kind", "x"]]
    np.testing.assert_array_equal(
        loaded.predict_quantiles(new, [0.1, 0.5]), model.predict_quantiles(new, [0.1, 0.5])
    )


@pytest.mark.parametrize(
    "path",
    ["features/knots", "features/has_gaps", "scale/scores", "location/linear", "calibration/blend"],
)
def test_a_damaged_file_is_refused(fitted, tmp_path, path):
    contents, (part, name) = dump_model(fitted), path.split("/")
    contents["state"][part][name] = contents["state"][part][name][1:]
    write_archive(tmp_path / "m.mgbdt", contents)
    with pytest.raises(ModelFileError, match="damaged"):
        mgbdt.load(tmp_path / "m.mgbdt")


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
@pytest.mark.parametrize("events", [[0, 1], [1, 1], [1, 2]])
def test_events_and_times_are_not_bounds(lives, order, events):
    y = np.c_[events * 10, 2 + lives.truth[:20]][:, order]
    with pytest.raises(DataError, match="from_survival"):
        quick().fit(lives.X[:20], y)


def test_bad_input_is_named(lives, fitted):
    X, y = lives.X[:20], lives.y[:20]
    with pytest.raises(DataError, match="empty interval"):
        quick().fit(X, y[:, ::-1])
    with pytest.raises(DataError, match="NaN"):
        quick().fit(X, np.where(np.isinf(y), np.nan, y))
    with pytest.raises(DataError, match="positive"):
        quick(scale="log").fit(X, y - 100)
    with pytest.raises(DataError, match="between 0 and 1"):
        fitted.predict_quantiles(X, [10, 90])
    with pytest.raises(SpecError, match="scale"):
        mgbdt.from_config({"estimator": "censored", "scale": "sqrt"})


@parametrize_with_checks([quick(ensemble=ExtraTreesRegressor(3, min_samples_leaf=2))])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
