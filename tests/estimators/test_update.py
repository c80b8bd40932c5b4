import pickle

import numpy as np
import pytest
from scipy import sparse

import mgbdt
from mgbdt.errors import DataError, SpecError
from mgbdt.interfaces import Objective
from mgbdt.runtime import Rows
from mgbdt.specs import LossSpec
from mgbdt_plugins.finishers.leaf_ridge import fit_ridge

pd = pytest.importorskip("pandas")
QUICK = {"preset": "trees", "random_state": 0, "n_jobs": 1}
PLANS = {"free": 0, "pro": 1, "team": 5, "school": -4}


def orders(n_rows, seed, plans=("free", "pro"), noise=0.3):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 2)), columns=["a", "b"])
    X["plan"] = random.choice(plans, n_rows)
    return X, 2 * X["a"] + X["plan"].map(PLANS) + noise * random.normal(size=n_rows)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


@pytest.fixture(scope="module")
def model():
    return mgbdt.MGBDTRegressor(**QUICK).fit(*orders(1500, 0))


@pytest.fixture(scope="module")
def twice(model):
    """Each update brings a plan that the model hasn't seen."""
    once = model.update(*orders(400, 1, ("free", "pro", "team")))
    return once.update(*orders(400, 2, ("free", "pro", "school")))


def test_the_ridge_is_that_of_the_normal_equations():
    random = np.random.default_rng(0)
    design, y = (random.random((50, 8)) < 0.3) * 1.0, random.normal(size=(50, 2)).astype("f4")
    weights, costs = np.tile(np.float32([0.5, 1.5]), 25), np.arange(1.0, 9)
    objective = Objective(LossSpec.parse("squared").build(), y, Rows(50, weights))
    weighted = design.T * weights
    expected = np.linalg.solve(weighted @ design + np.diag(costs), weighted @ y)
    found = fit_ridge(sparse.csr_array(design), objective, 0 * y, costs)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_it_learns_a_change_and_leaves_the_old_model_as_it_was(model):
    (X, y), (later, truth) = orders(1000, 3), orders(500, 4)
    before = pickle.dumps(model)
    newer = model.update(X, y + 3 + 2 * (X["b"] > 0))
    assert rmse(newer, later, truth + 3 + 2 * (later["b"] > 0)) < 0.5
    assert pickle.dumps(model) == before
    assert "An update on 1,000 rows cut" in str(newer.summary())
    assert "An update" not in str(model.summary())


def test_rows_that_bring_no_news_do_little_harm(model):
    newer, test = model, orders(3000, 5)
    for month in range(6):
        newer = newer.update(*orders(150, 10 + month))
    assert rmse(newer, *test) < 1.06 * rmse(model, *test)


def test_each_new_category_gets_its_own_effect_and_keeps_it(model, twice):
    for plan in PLANS:
        assert rmse(twice, *orders(300, 6, [plan])) < 0.8
    X, _ = orders(20, 7, ["team", "school"])
    np.testing.assert_array_equal(twice.encode(X)[:, :-1], model.encode(X))


def test_drift_compares_with_the_latest_update_too(model, twice):
    X, _ = orders(400, 8, ("free", "pro", "school"))
    assert (model.drift(X).columns, twice.drift(X).columns) == (["plan"], [])


def test_a_loaded_model_updates_alike_and_its_file_names_no_rare_category(twice, tmp_path):
    X, y = orders(100, 9, list(PLANS))
    X.loc[0, "plan"] = "ann@example.com"
    twice.save(path := tmp_path / "model.mgbdt")
    mgbdt.load(path).update(X, y).save(path)
    np.testing.assert_array_equal(mgbdt.load(path).predict(X), twice.update(X, y).predict(X))
    assert b"ann@" not in path.read_bytes()


def test_explanations_add_up_and_credit_a_new_category(twice):
    X, _ = orders(5, 10, ["team"])
    found = twice.explain(X)
    np.testing.assert_allclose(found.values.sum(1) + found.base_values, twice.predict(X), atol=1e-3)
    assert found.values[:, 2] == pytest.approx(4.5, abs=1)


@pytest.mark.parametrize("change", [0.25, 4])
def test_intervals_follow_the_noise(change):
    noisy = mgbdt.MGBDTRegressor(**QUICK).fit(*orders(1500, 0, noise=2))
    newer = noisy.update(*orders(500, 11, noise=2 * change)).update(
        *orders(500, 12, noise=2 * change)
    )
    X, y = orders(1000, 13, noise=2 * change)
    lower, upper = newer.predict_interval(X).T
    assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(0.8, abs=0.06)


def test_constraints_and_the_floor_hold_against_the_recent_rows():
    (X, y), (recent, later) = orders(500, 0), orders(500, 1)
    model = mgbdt.MGBDTRegressor(monotone_constraints={"a": 1}, **QUICK).fit(X, y.clip(0))
    newer = model.update(recent, (np.sin(3 * recent["a"]) - later).clip(0))
    curves = np.array([newer.predict(X[:50].assign(a=a)) for a in np.linspace(-3, 3, 40)])
    assert np.diff(curves, axis=0).min() >= 0
    assert curves.min() >= 0


def test_targets_below_the_floor_remove_it_from_the_intervals_too():
    (X, y), (recent, later), (test, truth) = (orders(500, seed) for seed in range(3))
    model = mgbdt.MGBDTRegressor(**QUICK).fit(X, y.clip(0))
    newer = model.update(recent, later.clip(0) - 1)
    lower, upper = newer.predict_interval(test).T
    assert -2.5 < lower.min() < newer.predict(test).min() < -0.8
    assert (truth.clip(0) - 1).between(lower, upper).mean() == pytest.approx(0.8, abs=0.06)
    lower, upper = model.update(recent, later).predict_interval(test).T
    assert truth.between(lower, upper).mean() == pytest.approx(0.8, abs=0.06)


def test_interaction_constraints_hold_against_the_recent_rows():
    (X, y), (recent, later) = orders(300, 0), orders(500, 1)
    model = mgbdt.MGBDTRegressor(interaction_constraints=[["a", "plan"], ["b"]], **QUICK).fit(X, y)
    newer = model.update(recent, later + 3 * recent["b"] * (1 + recent["a"]))
    change = newer.predict(X.assign(b=1)) - newer.predict(X.assign(b=-1))
    assert change.min() > 3
    assert np.ptp(change) < 1e-4


def test_with_a_time_the_trend_and_the_intervals_start_from_the_latest_month(tmp_path):
    def month(number):
        X, y = orders(120, number)
        return X.assign(month=number), y + number + 2 * max(number - 11, 0)

    X, y = map(pd.concat, zip(*map(month, range(12)), strict=True))
    newer = model = mgbdt.MGBDTRegressor(time="month", **QUICK).fit(X, y)
    for number in range(12, 18):
        newer.update(*month(number)).save(tmp_path / "model.mgbdt")
        newer = mgbdt.load(tmp_path / "model.mgbdt")
    X, y = month(18)
    assert rmse(newer, X, y) < 2 < 10 < rmse(model, X, y)
    assert "Training ends at 17 in 'month'" in str(newer.summary())
    with pytest.raises(DataError, match="The time, column 'month', is missing"):
        newer.update(X.assign(month=np.nan), y)


def test_with_a_time_rows_that_it_has_learned_from_do_not_narrow_the_intervals():
    def rows(n_rows, seed, first):
        X, _ = orders(n_rows, seed)
        noise = np.random.default_rng(100 + seed).normal(size=n_rows)
        return X.assign(day=first + np.arange(n_rows)), 5 * np.sin(3 * X["a"] * X["b"]) + noise

    (X, y), (recent, later), (test, truth) = rows(900, 6, 0), rows(200, 7, 900), rows(900, 8, 0)
    model = mgbdt.MGBDTRegressor(time="day", **QUICK).fit(X, y)
    newer = model.update(pd.concat([X, recent]), pd.concat([y, later]))
    inside = truth.between(*newer.predict_interval(test.assign(day=1099)).T)
    assert inside.mean() == pytest.approx(0.8, abs=0.06)
    assert "900 of its rows were no later" in str(newer.summary())
    with pytest.raises(DataError, match="No row is later in 'day'"):
        newer.update(recent, later)


def test_many_rows_are_validated_on_one_fold(model):
    (X, y), (test, truth) = orders(9000, 14), orders(1000, 15)
    newer, truth = model.update(X, y + X["a"] * X["b"]), truth + test["a"] * test["b"]
    assert rmse(newer, test, truth) < 0.45
    assert truth.between(*newer.predict_interval(test).T).mean() == pytest.approx(0.8, abs=0.05)


def test_counts_with_an_exposure_and_weights():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.normal(size=2000), "years": random.uniform(0.1, 3, 2000)})
    rate, counts = np.exp(X["a"] / 2) * X["years"], np.arange(2000) % 2
    model = mgbdt.MGBDTRegressor(loss="poisson", exposure="years", **QUICK)
    newer = model.fit(X, random.poisson(rate)).update(X, random.poisson(30 * rate) * counts, counts)
    assert newer.predict(X).sum() == pytest.approx(30 * rate.sum(), rel=0.03)


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_classes(cuts):
    (X, y), (recent, later), (test, truth) = (orders(600, seed) for seed in range(3))
    model = mgbdt.MGBDTClassifier(**QUICK).fit(X, np.digitize(y, cuts))
    newer = model.update(recent, np.digitize(later - 2, cuts))
    labels = np.digitize(truth - 2, cuts)
    assert newer.score(test, labels) > 0.85 > 0.7 > model.score(test, labels)
    with pytest.raises(DataError, match="label 7 is not among"):
        model.update(recent, np.full(600, 7))


def test_subjects_stay_anonymous_and_a_new_one_is_learned():
    def visits(people, seed):
        X, y = orders(600, seed)
        person = np.resize(people, 600)
        return X.assign(person=[f"person {each}" for each in person]), y + 3 * np.sin(person)

    model = mgbdt.MGBDTRegressor("fast", subject="person", epochs=15, random_state=0, n_jobs=1)
    newer = model.fit(*visits(range(30), 0)).update(*visits(range(20, 50), 1))
    assert newer.model_.known
    assert rmse(newer, *(test := visits(range(30, 50), 2))) < rmse(model, *test) / 3
    assert b"person 4" not in pickle.dumps(newer)


def test_what_can_not_be_done_is_refused_by_name(model, twice):
    X, y = orders(60, 0)
    with pytest.raises(DataError, match="needs 10 rows, but got 9"):
        model.update(X[:9], y[:9])
    with pytest.raises(DataError, match="0 sample"):
        model.update(X[:0], y[:0])
    balanced = mgbdt.MGBDTClassifier(class_weight="balanced", **QUICK).fit(X, y > 0)
    with pytest.raises(DataError, match="have none of True"):
        balanced.update(X, y > 99)
    with pytest.raises(SpecError, match="additive"):
        mgbdt.MGBDTRegressor("additive", epochs=1, n_jobs=1).fit(X, y).update(X, y)
    with pytest.raises(SpecError, match="offset"):
        mgbdt.MGBDTRegressor(**QUICK).fit(X, y, offset=X["b"]).update(X, y)
    with pytest.raises(SpecError, match="constant target"):
        mgbdt.MGBDTRegressor(**QUICK).fit(X, 0 * y).update(X, y)
    with pytest.raises(SpecError, match="can't be trained further"):
        pickle.loads(pickle.dumps(twice)).set_params(warm_start=True).fit(X, y)
