"""Subjects that recur: a new row may be of a known subject, or of a new one."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold

import mgbdt
from mgbdt.errors import DataError, SpecError
from mgbdt.storage.archive import read_archive
from tests.states import arrays_in

FAST = {"preset": "fast", "n_jobs": 1, "random_state": 0}
NAMES = {
    "words": "state {}".format,
    "serial numbers": int,
    "sparse numbers": lambda x: x**3 + 10**5,
}


def panel(name=NAMES["words"], n_states=40, seed=0):
    """Eight years of each state. Its size is skewed, and only partly shown by its income."""
    random, state = np.random.default_rng(seed), np.arange(n_states).repeat(8)
    traits = random.normal(size=(2, n_states))[:, state]
    X = pd.DataFrame({"state": list(map(name, state.tolist())), "year": np.arange(len(state)) % 8})
    X["income"] = traits[0] + 0.5 * random.normal(size=len(X))
    y = np.exp(0.4 * traits[0] + traits[1]) * (1 + 0.02 * random.normal(size=len(X)))
    return X, y, state


@pytest.fixture(scope="module")
def fitted():
    X, y, state = panel(n_states=60)
    seen = (state < 40) & (X["year"] < 7)
    return mgbdt.MGBDTRegressor(**FAST).fit(X[seen], y[seen]), X, y, seen


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in NAMES),
        ("sparse numbers", {"subject": "state"}),
        ("words", {"preset": "residual"}),
    ],
)
def test_a_panel_predicts_known_subjects_well_and_new_ones_about_as_a_constant(name, settings):
    X, y, state = panel(NAMES[name], n_states=160)
    is_known, is_last = state % 4 == 0, X["year"] == 7
    seen = is_known & ~is_last
    model = mgbdt.MGBDTRegressor(**FAST | settings).fit(X[seen], y[seen])
    assert model.score(X[is_known & is_last], y[is_known & is_last]) > 0.9
    guesses = model.predict(X[~is_known]), y[seen].mean()
    errors = [np.sqrt(np.mean((y[~is_known] - each) ** 2)) for each in guesses]
    assert errors[0] < 1.05 * errors[1]


def test_intervals_are_narrow_for_known_subjects_and_wide_for_new_ones(fitted):
    model, X, _, seen = fitted
    widths, is_new = np.diff(model.predict_interval(X))[:, 0], np.arange(len(X)) >= 320
    assert np.median(widths[is_new]) > 3 * np.median(widths[~is_new & ~seen])


def test_both_models_are_saved_pickled_and_exported(fitted, tmp_path):
    model, X, *_ = fitted
    model.save(tmp_path / "model")
    for copy in (mgbdt.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(X), model.predict(X))
        assert_array_equal(copy.predict_interval(X), model.predict_interval(X))
        assert str(copy.summary()) == str(model.summary())
    assert_array_equal(
        [model.predict(X[at : at + 1])[0] for at in (0, 400)], model.predict(X)[[0, 400]]
    )


def test_explanations_add_up_for_both_kinds_of_row(fitted):
    model, X, *_ = fitted
    found = model.explain(X[::60])
    assert_allclose(found.values.sum(axis=1) + found.base_values, model.predict(X[::60]), atol=1e-3)


def test_a_correction_reaches_both_kinds_of_row(fitted):
    model, X, y, _ = fitted
    groups = np.arange(len(X)) // 160
    fixed = mgbdt.regularize(model, X, y + groups, "balance", groups=groups, n_jobs=1)
    assert_allclose(
        np.bincount(groups, fixed.predict(X)), np.bincount(groups, y + groups), rtol=0.02
    )


def test_a_constraint_holds_where_subjects_are_near_copies():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 6)).repeat(3, axis=0)
    y = X[:, 0] + random.normal(size=200).repeat(3)
    model = mgbdt.MGBDTRegressor(**FAST, monotone_constraints={0: 1}).fit(X, y)
    assert model.model_.known is not None
    steps = [model.predict(X + np.eye(6)[0] * step) for step in (-0.5, -0.01, 0, 0.01, 0.5)]
    assert np.diff(steps, axis=0).min() >= 0
    assert np.mean(steps[-1] - steps[0]) > 0.3


def test_a_warm_start_and_a_checkpoint_carry_both_models_on(tmp_path):
    X, y, _ = panel()
    settings = FAST | {"preset": "residual", "early_stopping": 50}
    whole = mgbdt.MGBDTRegressor(**settings, epochs=6, checkpoint=tmp_path / "progress").fit(X, y)
    resumed = mgbdt.MGBDTRegressor(**whole.get_params()).fit(X, y)
    warm = mgbdt.MGBDTRegressor(**settings, epochs=3, warm_start=True).fit(X, y)
    assert_array_equal(resumed.predict(X), whole.predict(X))
    assert_allclose(warm.set_params(epochs=6).fit(X, y).predict(X), whole.predict(X), atol=1e-4)


def test_a_declared_subject_needs_no_routing_in_a_search():
    X, y, state = panel(NAMES["sparse numbers"])
    model = mgbdt.MGBDTRegressor(**FAST, subject="state", epochs=5)
    search = GridSearchCV(model, {"l2": [1]}, cv=GroupKFold(2)).fit(X, y, groups=state)
    assert np.isfinite(search.best_score_)
    assert (
        "You named 'state' as the subject" in search.best_estimator_.summary().sections["Folds"][0]
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cv", [GroupKFold(3), KFold(3, shuffle=True, random_state=0)])
def test_a_splitter_gets_the_subjects_if_it_takes_groups(cv):
    X, y, _ = panel()
    model = mgbdt.MGBDTRegressor(**FAST, subject="state", cv=cv, bagged=True).fit(X, y)
    held_out = model.model_.notes.scores[0].value
    assert (held_out > 0.5) == isinstance(cv, GroupKFold)


def test_a_subject_may_be_missing_or_never_recur():
    X, y, _ = panel()
    for names in (X["state"].where(X["year"] > 1), np.arange(len(X))):
        model = mgbdt.MGBDTRegressor(**FAST, subject="state").fit(X.assign(state=names), y)
        assert np.isfinite(model.predict(X.assign(state=None))).all()
        assert r2_score(y, model.predict(X.assign(state=names))) > 0


@pytest.mark.parametrize("kind", [mgbdt.MGBDTRegressor, mgbdt.CensoredRegressor])
def test_an_unknown_subject_is_named(kind):
    with pytest.raises(DataError, match=r"subject names 'stat'.*'state'"):
        kind(subject="stat").fit(*panel()[:2])


def snapshots(months, unit):
    """Customers' recency, orders and spend at some months, and whether they order in the next 3."""
    random = np.random.default_rng(0)
    rates = random.gamma(0.3, 0.6, (1500, 1))
    orders = random.poisson(rates, (1500, 16)) + (np.arange(16) == 0)
    spend = (orders * random.lognormal(3, 0.7, orders.shape)).round(2)
    tables = [
        pd.DataFrame(
            {
                "recency": np.argmax(orders[:, month::-1] > 0, axis=1),
                "count": orders[:, : month + 1].sum(axis=1),
                "total": (spend[:, : month + 1].sum(axis=1) / unit).round(2 if unit == 1 else 0),
                "y": orders[:, month + 1 : month + 4].any(axis=1),
            }
        )
        for month in months
    ]
    table = pd.concat(tables).assign(mean=lambda each: each["total"] / each["count"])
    return table.drop(columns="y"), table["y"]


@pytest.mark.parametrize("unit", [1, 0.01])
def test_snapshots_without_an_id_are_not_memorised_by_their_totals(unit):
    model = mgbdt.MGBDTClassifier(**FAST).fit(*snapshots([5, 6, 7, 8], unit))
    X, y = snapshots([11], unit)
    chances = model.predict_proba(X)[:, 1]
    assert roc_auc_score(y, chances) > roc_auc_score(y, X["count"]) - 0.01
    dearer = X.assign(total=X["total"] + 0.01 / unit, mean=X["mean"] + 0.01 / unit / X["count"])
    assert np.abs(model.predict_proba(dearer)[:, 1] - chances).max() < 0.15


@pytest.mark.parametrize("n_twice", [120, 1200])
def test_a_file_holds_no_cell_keyed_by_a_salary(n_twice, tmp_path):
    random, rows = np.random.default_rng(0), np.append(np.arange(1200), np.arange(n_twice))
    X = pd.DataFrame(random.normal(size=(1200, 3)), columns=["a", "b", "c"])
    X["salary"] = random.lognormal(10, 0.5, 1200).round(2)
    y = random.random(1200) < expit(X["a"])
    mgbdt.MGBDTClassifier(**FAST).fit(X.iloc[rows], y[rows]).save(tmp_path / "model")
    with read_archive(tmp_path / "model") as contents:
        numbers = np.concatenate([each.ravel() for each in arrays_in(contents)])
    assert np.isin(X["salary"].astype(np.float32), numbers).sum() < 12  # A few match by chance.


def visits(n_subjects, n_visits, seed=0):
    random, subject = np.random.default_rng(seed), np.arange(n_subjects).repeat(n_visits)
    X = pd.DataFrame({"id": subject, "a": random.normal(size=len(subject))})
    return X, X["a"] + 2 * random.normal(size=n_subjects)[subject] + 0.3 * random.normal(
        size=len(X)
    )


def test_serial_numbers_that_say_nothing_are_read_as_names():
    X, y = visits(200, 4)
    X["id"], is_last = X["id"].replace(0, 99_999), X.index % 4 == 3
    model = mgbdt.MGBDTRegressor(**FAST).fit(X[~is_last], y[~is_last])
    assert np.std(y[is_last] - model.predict(X[is_last])) < 0.8
    assert model.schema_.columns[0].is_categorical


def test_a_year_with_a_trend_stays_a_number():
    X, y = visits(40, 10)
    model = mgbdt.MGBDTRegressor(**FAST).fit(X, y + X["id"] / 2)
    assert model.predict(X.assign(id=40)).mean() > 15


@pytest.mark.parametrize("subject", ["id", None])
def test_no_subject_is_spelled_out_however_many_rows_it_has(subject, tmp_path):
    X, y = visits(40, 8)
    X["id"] = [f"person{each}@example.org" for each in X["id"]]
    model = mgbdt.MGBDTRegressor(**FAST, subject=subject).fit(X, y)
    model.save(tmp_path / "model")
    assert b"example.org" not in (tmp_path / "model").read_bytes()
    assert mgbdt.load(tmp_path / "model").score(X, y) > 0.9


def test_a_tally_of_subjects_counts_as_repeated_rows():
    yes = np.random.default_rng(0).integers(20, 180, 40)
    X = pd.DataFrame({"id": np.tile(np.arange(40), 2)})
    model = mgbdt.MGBDTClassifier(**FAST, subject="id")
    model.fit(X, [0] * 40 + [1] * 40, sample_weight=np.r_[200 - yes, yes])
    assert_allclose(model.predict_proba(X[:40])[:, 1], yes / 200, atol=0.1)


def test_a_class_of_a_few_subjects_is_in_every_fold():
    random = np.random.default_rng(0)
    groups = np.r_[np.arange(4).repeat(30), np.arange(4, 64).repeat(3)]
    X = random.normal(size=(300, 1)) + 2 * (groups[:, None] < 4)
    model = mgbdt.MGBDTClassifier(**FAST).fit(X, groups < 4, groups=groups)
    assert model.predict_proba([[2.5]])[0, 1] > 0.6


def test_what_two_models_cannot_do_is_refused():
    X, y = visits(40, 5)
    ordered = X.assign(id=pd.Categorical(X["id"], ordered=True))
    with pytest.raises(DataError, match="subject's column can't have a monotone"):
        mgbdt.MGBDTRegressor(subject="id", monotone_constraints={"id": 1}).fit(ordered, y)
    model = mgbdt.MGBDTRegressor("residual", subject="id", epochs=2, warm_start=True).fit(X, y)
    with pytest.raises(SpecError, match="second one for known subjects"):
        model.set_params(epochs=3, early_stopping=False).fit(X, y)


@pytest.mark.parametrize("has_eval_set", [False, True])
def test_validation_on_known_subjects_lets_one_model_learn_them(has_eval_set):
    X, y = visits(200, 6)
    train, valid, test = (X.index % 6 < 4), (X.index % 6 == 4), (X.index % 6 == 5)
    cv = None if has_eval_set else KFold(5, shuffle=True, random_state=0)
    model = mgbdt.MGBDTRegressor(**FAST, subject="id", cv=cv)
    model.fit(X[train], y[train], eval_set=(X[valid], y[valid]) if has_eval_set else None)
    assert np.std(y[test] - model.predict(X[test])) < 0.8  # Without the subject it is 2.
