"""Rows that come later than the training rows, with and without `time=`."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import mgbdt
from mgbdt import MGBDTClassifier, MGBDTRanker, MGBDTRegressor
from mgbdt.data.folds import period_folds
from mgbdt.data.times import number_periods
from mgbdt.errors import DataError, SpecError
from mgbdt.interfaces import Scored
from mgbdt.training.dataset import Dataset

QUICK = {"preset": "trees", "random_state": 0, "n_jobs": 1}
START = pd.Timestamp("2020-01-01")


def shops(first=0, last=100, n_rows=1500, seed=0):
    """Shuffled rows of eight shops, with many on each day; and each row's day and shop."""
    rng = np.random.default_rng(seed)
    day, shop = rng.integers(first, last, n_rows), rng.integers(8, size=n_rows)
    X = pd.DataFrame(
        {
            "date": START + pd.to_timedelta(day, "D"),
            "shop": [f"shop {each}" for each in shop],
            "price": rng.normal(size=n_rows),
        }
    )
    return X, day, shop, rng.normal(size=n_rows)


def sales(*args, **kwargs):
    """They grow overall, and at each shop's own rate."""
    X, day, shop, noise = shops(*args, **kwargs)
    return X, 20 + day * (0.05 + 0.02 * (shop - 3.5)) - X["price"] + 0.3 * noise


@cache
def fitted(**settings):
    return MGBDTRegressor(**QUICK | settings).fit(*sales())


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def coverage(model, X, y):
    lower, upper = model.predict_interval(X).T
    return np.mean((lower <= y) & (y <= upper))


def widths(model, *days):
    X = shops()[0][:200]
    later = (X.assign(date=START + pd.Timedelta(days=day)) for day in days)
    return np.array([np.diff(model.predict_interval(each)).mean() for each in later])


def test_without_a_time_only_later_rows_get_wider_intervals():
    model, plain = fitted(), fitted(finishers=("tempering", "residuals"))
    X, later = sales(seed=1)[0], sales(100, 130, seed=1)
    np.testing.assert_array_equal(model.predict_interval(X), plain.predict_interval(X))
    np.testing.assert_array_equal(model.predict(later[0]), plain.predict(later[0]))
    assert coverage(plain, *later) < 0.4
    assert 0.7 < coverage(model, *later) < 0.95
    assert np.isfinite(model.predict_interval(X.assign(date=pd.NaT))).all()
    assert "Intervals widen for rows past 2020-04-09 in 'date'" in str(model.summary())


@pytest.mark.parametrize("subject", [None, "shop"])
def test_trends_carry_on_for_each_category(subject):
    model, later = fitted(time="date", subject=subject), sales(100, 130, seed=1)
    assert rmse(model, *later) < 0.5 * rmse(fitted(), *later)
    assert 0.7 < coverage(model, *later) < 0.97
    assert (np.diff(widths(model, 99, 100, 120, 200, 2000)) > 0).all()
    for said in ("the time", "whole periods", "overall trend", "Each category of 'shop'"):
        assert said in str(model.summary())


def test_a_new_subject_follows_the_overall_trend_and_trends_level_off():
    model = fitted(time="date", subject="shop")
    dates = START + pd.to_timedelta([100, 120, 50_000, 60_000], "D")
    predicted = model.predict(pd.DataFrame({"date": dates, "shop": "new", "price": 0.0}))
    assert 0.4 < (predicted[1] - predicted[0]) / (20 * 0.05) < 1.1
    assert 0 < predicted[3] - predicted[2] < 0.1


def test_steady_rows_get_no_trend():
    X, _, _, noise = shops()
    model = MGBDTRegressor(time="date", **QUICK).fit(X, X["price"] + noise)
    later, _, _, noise = shops(100, 130, seed=1)
    assert "supported no trend" in str(model.summary())
    assert 0.75 < coverage(model, later, later["price"] + noise) < 0.92


def test_the_order_of_the_rows_does_not_matter():
    (X, y), later = sales(), sales(100, 130, seed=1)
    order = np.argsort(X["date"].to_numpy())[::-1]
    model = MGBDTRegressor(time="date", **QUICK).fit(X.iloc[order], y.iloc[order])
    assert rmse(model, *later) == pytest.approx(rmse(fitted(time="date"), *later), rel=0.15)


@pytest.mark.parametrize("times", [np.arange(90) // 4, np.arange(90) // 45, np.arange(90) // 89])
def test_folds_keep_equal_times_together_and_the_first_trains_on_the_newest(times):
    counted = np.ones(90, bool)
    folds = period_folds(number_periods(times, counted), None, counted, 5)
    assert sorted(np.concatenate([valid for _, valid in folds])) == list(range(90))
    assert not any(set(times[train]) & set(times[valid]) for train, valid in folds)
    assert times[folds[0][0]].max() == times.max()


def test_a_class_from_one_period_is_never_held_out():
    periods = np.arange(200) // 10
    classes = np.where(np.isin(np.arange(200), [181, 182]), 2, np.arange(200) % 2)
    folds = period_folds(periods, classes, periods >= 0, 5)
    held = np.concatenate([valid for _, valid in folds])
    assert sorted(held) == np.flatnonzero(classes < 2).tolist()


@pytest.mark.parametrize("settings", [{}, {"preset": "fast", "bagged": False, "epochs": 10}])
def test_a_lone_member_learns_from_the_periods_that_it_held_out(settings):
    X, day, _, noise = shops(n_rows=600)
    is_held = number_periods(day, day >= 0) == 18
    y = 3 * X["price"] + 2 * is_held + 0.3 * noise
    model = MGBDTRegressor(time="date", **QUICK | settings).fit(X, y)
    assert (y - model.predict(X))[is_held].mean() < 1
    # Its errors are still those of the fit that didn't see those rows.
    assert model.model_.notes.scores[1].value > 0.8
    assert settings or "valid" in model.history_


def test_a_robust_loss_keeps_the_whole_trend_and_ignores_wild_targets():
    (X, y), later = sales(), sales(100, 130, seed=1)
    model = MGBDTRegressor(time="date", loss="absolute", **QUICK)
    assert rmse(model.fit(X, y), *later) < 1.2 * rmse(fitted(time="date"), *later)
    assert rmse(model.fit(X, y + 1000 * (X.index % 50 == 0)), *later) < 0.6 * rmse(fitted(), *later)


def wearing_off(*days, seed):
    X, day, _, noise = shops(*days, seed=seed)
    return X, 3 * X["price"] * np.cos(day / 55) + noise > 0


def test_probabilities_lose_confidence_where_a_pattern_wears_off():
    def log_loss(model):
        return -np.log(model.predict_proba(X)[np.arange(len(y)), y.astype(int)]).mean()

    (X, y), training = wearing_off(80, 120, seed=1), wearing_off(0, 80, seed=0)
    model = MGBDTClassifier(time="date", **QUICK).fit(*training)
    plain = MGBDTClassifier(time="date", finishers=["tempering"], **QUICK).fit(*training)
    assert log_loss(model) < 0.95 * log_loss(plain)
    assert "log odds move" in str(model.summary())
    with pytest.raises(SpecError, match="'trend' finisher, which time= adds"):
        mgbdt.regularize(model, *training)


def test_rates_grow_under_an_exposure():
    def rows(*days, seed):
        X, day, _, noise = shops(*days, seed=seed)
        X = X.assign(date=day, years=np.exp(noise / 2))
        return X, np.random.default_rng(seed).poisson(X["years"] * np.exp(1 + day / 60))

    model = MGBDTRegressor(time="date", exposure="years", loss="poisson", **QUICK)
    model, (X, y) = model.fit(*rows(0, 100, seed=0)), rows(100, 130, seed=1)
    growth = model.predict(X.assign(date=130)) / model.predict(X.assign(date=100))
    np.testing.assert_allclose(np.log(growth), 30 / 60, rtol=0.3)
    assert 0.7 < coverage(model, X, y) < 0.95


@pytest.mark.parametrize("sign", [1, -1])
def test_constraints_and_floors_hold(sign):
    X, day, shop, noise = shops()
    y = np.maximum(11 - day * 0.1 * (1 + shop / 20) + X["price"] + noise, 0)
    signs = {"date": sign, "price": 1}
    model = MGBDTRegressor(time="date", monotone_constraints=signs, **QUICK).fit(X, y)
    days, prices = np.meshgrid(np.arange(80, 400, 4), np.linspace(-3, 3, 9))
    grid = pd.DataFrame({"date": START + pd.to_timedelta(days.ravel(), "D"), "shop": "shop 1"})
    grid["price"] = prices.ravel()
    predicted = model.predict(grid).reshape(days.shape)
    assert (sign * np.diff(predicted) >= 0).all()
    assert (np.diff(predicted, axis=0) >= 0).all()
    quantiles = model.predict_quantiles(grid, [0.01, 0.3, 0.5, 0.9])
    assert (np.diff(quantiles, prepend=0) >= 0).all()
    assert (predicted.min() == 0) == (sign < 0)


def test_an_additive_model_gets_one_trend_for_all_categories():
    model = MGBDTRegressor(time="date", interaction_constraints=[[0], [1], [2]], **QUICK)
    model, X = model.fit(*sales()), sales(n_rows=50)[0]
    before, after = (model.predict(X.assign(date=START + pd.Timedelta(days=x))) for x in (99, 130))
    assert (after - before).min() > 0.5
    assert np.ptp(after - before) < 1e-3


def test_a_loaded_model_predicts_and_explains_the_same(tmp_path):
    model, X = fitted(time="date", subject="shop"), sales(100, 160, 20, seed=1)[0]
    model.save(tmp_path / "model.mgbdt")
    loaded = mgbdt.load(tmp_path / "model.mgbdt")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
    assert str(loaded.summary()) == str(model.summary())
    explained = loaded.explain(X[:4])
    totals = explained.base_values + explained.values.sum(axis=1)
    np.testing.assert_allclose(totals, model.predict(X[:4]), rtol=1e-4)


def test_the_report_measures_the_widened_intervals():
    model, later = fitted(time="date"), sales(100, 130, 200, seed=1)
    inside = f"{coverage(model, *later):.1%}"
    assert ["80%", inside] in [x.split()[1:3] for x in str(model.summary(*later)).splitlines()]


def test_moving_on_keeps_the_ground_covered_and_corrects_the_slope():
    model, (X, y) = fitted(time="date"), sales(100, 120, seed=1)
    trend = next(each for each in model.model_.finishers if each.supports("future"))
    inputs, later = model.encode(X), model.encode(sales(140, 141, seed=2)[0])
    newest = inputs[inputs[:, 0] == inputs[:, 0].max()]

    def added(finisher, rows):
        return finisher.apply(np.zeros((len(rows), 1), np.float32), rows)

    def moved_on(y):
        objective = Dataset(inputs, model._task.encode(y.to_numpy())).objective(model.spec_)
        return trend.moved_on(Scored(inputs, objective, model.model_.forward(inputs)))

    usual, slower = moved_on(y), moved_on(y - 2)
    np.testing.assert_allclose(added(usual, newest), added(trend, newest), atol=1e-5)
    assert (added(slower, later) < added(usual, later)).all()
    assert (usual.widening(inputs) == 1).all()
    assert (usual.widening(later) < trend.widening(later)).all()


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda X: X.assign(date=X["date"].mask(X.index == 7)), {}, "missing .* position 7"),
        (lambda X: X.assign(date=START), {}, "same time in column 'date'"),
        (lambda X: X.assign(date=X["shop"]), {}, "read as categories"),
        (lambda X: X.drop(columns="date"), {}, "time .*'date'"),
        (lambda X: X, {"subject": "date"}, "read as categories"),
        (lambda X: X.assign(date=1.0), {"exposure": "date"}, "both the time and the exposure"),
    ],
)
def test_a_bad_time_is_refused(change, settings, message):
    X, y = sales(n_rows=40)
    with pytest.raises(DataError, match=message):
        MGBDTRegressor(time="date", **settings).fit(change(X), y)


def test_what_needs_a_time_or_cannot_take_one_says_so():
    X, y = sales(n_rows=40)
    with pytest.raises(DataError, match=r"'date', is missing .* position 3"):
        fitted(time="date").predict(X.assign(date=X["date"].mask(X.index == 3)))
    with pytest.raises(SpecError, match="ranker takes no time"):
        MGBDTRanker(query="shop", time="date").fit(X, y > 22)
    with pytest.raises(SpecError, match=r"can't also hold out whole groups.*subject="):
        MGBDTRegressor(time="date").fit(X, y, groups=X["shop"])


@pytest.mark.parametrize(("n_rows", "n_days"), [(2, 50), (5, 50), (60, 2)])
def test_tiny_tables_fit(n_rows, n_days):
    X, y = sales(0, n_days, n_rows)
    model = MGBDTRegressor(time="date", **QUICK).fit(X, np.column_stack([y, 0 * y]))
    assert np.isfinite(model.predict(sales(100, 130)[0])).all()
