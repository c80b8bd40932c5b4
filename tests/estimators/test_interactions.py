"""`interaction_constraints` hold for every input, or are refused by name."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mgbdt
from mgbdt.errors import DataError, SpecError
from mgbdt.specs import Interactions

NAMES = ["region", "age", "income", "debt", "visits"]
GROUPS = [["age", "income"], ["income", "region"], ["region", "age"]]
"""They overlap in each pair of three columns, but don't allow all three. Two are unlisted."""
RULES = {
    "groups": (GROUPS, [*GROUPS, ["debt", "visits"]]),
    "pairwise": ("pairwise", list(combinations(NAMES, 2))),
    "none": ("no_interactions", [[name] for name in NAMES]),
}
"""What is passed, and every group that it allows."""
ROUNDING = 2e-5


def table(n_rows=400, seed=0):
    """The target has allowed interactions, and forbidden ones that crosses and trees would find."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=NAMES[1:4])
    X.insert(0, "region", random.choice(list("abcd"), n_rows))
    X["visits"] = random.integers(5, size=n_rows).astype(float)
    y = 2 * X.age + X.income + X.age * X.income + X.debt + X.age * X.debt
    y += (X.visits % 2 == 0) ^ (X.region == "a")
    y += 2 * (X.region == "b") * (X.age > 0) * (X.income > 0) + 0.2 * random.normal(size=n_rows)
    X[["age", "debt"]] = X[["age", "debt"]].mask(random.random((n_rows, 2)) < 0.05)
    return X, y


def interaction(score, X, columns):
    """The largest mixed difference along these columns, as a share of the largest score.

    It is zero if and only if no term of the score depends on all of them.
    """
    random = np.random.default_rng(1)
    ends = [X.sample(120, random_state=seed).reset_index(drop=True) for seed in (0, 1)]
    for rows in ends:
        numbers = rows.select_dtypes(float).columns
        far = random.choice([1, -30, 1e9, np.nan], (40, len(numbers)))
        rows.loc[80:, numbers] *= far
    corners = list(product((0, 1), repeat=len(columns)))
    mixed = [
        ends[0].assign(**{name: ends[end][name] for name, end in zip(columns, corner, strict=True)})
        for corner in corners
    ]
    scores = np.reshape(score(pd.concat(mixed, ignore_index=True)), (len(corners), -1))
    signs = (-1.0) ** np.sum(corners, axis=1)
    return np.abs(signs @ scores).max() / np.abs(scores).max()


def largest_breach(score, X, rule="groups"):
    def is_allowed(columns):
        return any(set(columns) <= set(group) for group in RULES[rule][1])

    tried = [each for size in (2, 3) for each in combinations(NAMES, size) if not is_allowed(each)]
    least = [x for x in tried if all(map(is_allowed, combinations(x, len(x) - 1)))]
    return max(interaction(score, X, columns) for columns in least)


def score_of(model):
    """A regressor's prediction, or the log-odds of each class against the first."""
    if hasattr(model, "predict_proba"):
        return lambda X: log_odds(model.predict_proba(X))
    return model.predict


def log_odds(probabilities):
    logs = np.log(probabilities.astype(float))
    return logs[:, 1:] - logs[:, :1]


def fit(preset="auto", rule="groups", n_classes=0, data=None, **settings):
    X, y = data or table()
    estimator = mgbdt.MGBDTClassifier if n_classes else mgbdt.MGBDTRegressor
    usual = {"interaction_constraints": RULES[rule][0], "n_jobs": 1, "random_state": 0}
    y = np.digitize(y, [1, 3][: n_classes - 1]) if n_classes else y
    return estimator(preset, **usual | settings).fit(X, y)


@pytest.mark.parametrize("preset", sorted(mgbdt.available()["presets"]))
def test_every_preset_keeps_them_and_learns(preset, tmp_path):
    few = {"epochs": 3, "bagged": False} if preset in ("auto", "best") else {"epochs": 15}
    hidden = {"hidden": (4, 4)} if preset == "paper" else {}
    model, (X, y) = fit(preset, **few, **hidden), table(seed=1)
    assert largest_breach(model.predict, X) < ROUNDING
    assert interaction(model.predict, X, ["age", "income"]) > 0.01
    assert model.score(X, y) > 0.5
    model.save(tmp_path / "model")
    loaded = mgbdt.load(tmp_path / "model")
    assert (loaded.interaction_constraints, loaded.spec_) == (GROUPS, model.spec_)
    assert_array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize(("rule", "n_classes"), [("pairwise", 2), ("none", 0), ("groups", 3)])
def test_each_form_with_classes_and_in_onnx(rule, n_classes):
    from tests.onnx_export.running import run

    model, X = fit("fast", rule, n_classes, epochs=6), table()[0]

    def exported(rows):
        found = run(model, rows, threads=1)
        return log_odds(found["probabilities"]) if n_classes else found["prediction"]

    assert largest_breach(score_of(model), X, rule) < ROUNDING
    assert largest_breach(exported, X, rule) < ROUNDING
    assert (interaction(score_of(model), X, ["age", "income"]) > 0.01) == (rule != "none")


def test_the_same_table_breaks_a_free_model():
    model = fit("trees", interaction_constraints=None, epochs=6)
    for rule in RULES:
        assert largest_breach(model.predict, table()[0], rule) > 0.02


@pytest.mark.parametrize(
    "backend",
    [pytest.param(x, marks=getattr(pytest.mark, x)) for x in ("xgboost", "lightgbm", "catboost")],
)
@pytest.mark.parametrize(
    ("preset", "rule"), [("trees", "groups"), ("fast", "groups"), ("paper", "pairwise")]
)
def test_library_backends(preset, rule, backend):
    pytest.importorskip(backend)
    model = fit(preset, rule, backend=backend, hidden=None if preset == "trees" else (2,), epochs=3)
    assert largest_breach(model.predict, table()[0], rule) < ROUNDING
    assert interaction(model.predict, table()[0], ["age", "income"]) > 1e-3


def test_with_monotone_constraints_weights_and_a_correction():
    X, y = table()
    settings = {"monotone_constraints": {"income": 1}, "epochs": 6, "random_state": 0, "n_jobs": 1}
    model = mgbdt.MGBDTRegressor("fast", interaction_constraints=GROUPS, **settings)
    model.fit(X, y, sample_weight=np.linspace(0.5, 2, len(y)))
    corrected = mgbdt.regularize(model, X, y, "balance")
    for each in (model, corrected):
        assert largest_breach(each.predict, X) < ROUNDING
        assert (each.predict(X.assign(income=X.income + 1)) >= each.predict(X)).all()


def test_corrected_leaves_keep_them():
    X, y = table()
    model = fit(epochs=1, cv=2)
    corrected = mgbdt.regularize(model, X, y + X.age.fillna(0) * X.visits, "general")
    assert np.abs(corrected.predict(X) - model.predict(X)).max() > 0.1
    assert largest_breach(corrected.predict, X) < ROUNDING


def test_known_subjects_get_no_second_model():
    X, y = table()
    X["customer"] = np.arange(len(X)) // 5
    data = X, y + 3 * np.sin(X.customer)
    free = fit("fast", data=data, subject="customer", epochs=3, interaction_constraints=None)
    model = fit("fast", "none", data=data, subject="customer", epochs=3)
    assert free.model_.known
    assert "second model for known subjects was left out" in str(model.summary())
    X["customer"] *= 2  # Half of them are now strangers.
    assert interaction(model.predict, X, ["customer", "age"]) < ROUNDING


def test_days_between_two_dates_need_their_group():
    days = np.random.default_rng(0).integers(700, size=(400, 2))
    X = pd.DataFrame(np.datetime64("2020-01-01") + days, columns=["start", "end"]).assign(x=0.0)
    data = X, np.sin((days[:, 1] - days[:, 0]) / 100)
    for groups, is_derived in (([["start", "end"]], True), ([["start"]], False)):
        model = fit("fast", data=data, interaction_constraints=groups, epochs=2)
        assert ("days since" in str(model.summary())) == is_derived


def test_the_summary_states_them_and_what_was_left_out():
    sections = fit(epochs=1, bagged=False).summary().sections
    assert "May interact: 'debt', 'visits'" in sections["Constraints"]
    assert "directions that guide the 'guided' branch were left out" in sections["Method"][0]
    assert "'residual_trees' layers were left out" in str(fit("residual", epochs=1).summary())


def test_the_summary_states_a_floor_and_lists_no_exposure():
    X, y = table()
    data = X.assign(years=0.5), abs(y)
    lines = fit("trees", data=data, exposure="years", epochs=1).summary().sections["Constraints"]
    assert "May interact: 'debt', 'visits'" in lines
    assert lines[-1] == "The terms are added, and then the sum is cut off at 0."
    for model in (fit("trees", epochs=1), fit("trees", data=data, loss="poisson", epochs=1)):
        assert "cut off" not in str(model.summary())


def test_texts_and_calendars_stay_in_their_groups():
    random, words = np.random.default_rng(0), ["late", "calm", "sorry", "angry", "fine", "paid"]
    X = pd.DataFrame({x: list(map(" ".join, random.choice(words, (400, 4)))) for x in "ab"})
    X["day"] = np.datetime64("2020-01-01") + random.integers(700, size=400)
    late, is_weekend = X.a.str.contains("late"), X.day.dt.day_of_week > 4
    data = X, (1 + 2 * late) * (1 + 2 * is_weekend + 2 * X.b.str.contains("angry")) - 5
    model = fit("fast", data=data, text=["a", "b"], interaction_constraints=[["b"]], epochs=4)
    assert interaction(model.predict, X, ["a", "day"]) > 0.01
    assert max(interaction(model.predict, X, ["b", x]) for x in ("a", "day")) < ROUNDING


def test_names_positions_and_sets_mean_the_same():
    expected = Interactions(groups=[[0, 3, 4], [1, 2]])
    for form in ([["age", "income"]], [{1, -3}], ((2, "age"), []), np.array([[1, 2]])):
        assert fit("trees", interaction_constraints=form, epochs=1).spec_.interactions == expected
    for form in ([], [NAMES]):
        assert fit("trees", interaction_constraints=form, epochs=1).spec_.interactions is None


@pytest.mark.parametrize(
    ("constraints", "error", "message"),
    [
        ([["age", "dept"]], DataError, "interaction_constraints names 'dept'.*Did you mean 'debt'"),
        ([[0, 5]], DataError, "position 5, but X has 5 columns"),
        ([[0.5]], DataError, "names and positions, not 0.5"),
        (["age", "debt"], SpecError, "a list of groups"),
        ("pairs", SpecError, '"pairwise"'),
        ({"age": ["debt"]}, SpecError, "a list of groups"),
    ],
)
def test_bad_constraints_are_named(constraints, error, message):
    with pytest.raises(error, match=message):
        fit(interaction_constraints=constraints)


DENSE = {"name": "one", "layers": ["dense"], "strategy": "gradient"}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"layers": [{"kind": "trees", "width": 2}, "trees"]}, "'trees' can't keep.*layers.1"),
        ({"branches": [DENSE], "layers": ["dense"]}, "'dense' can't keep.*layers.0"),
        ({"layers": [{"kind": "dense", "activate_outputs": True}]}, "activate_outputs can't keep"),
        ({"layers": ["trees"], "finishers": ["row_effects"]}, "'row_effects' can't keep"),
        (
            {
                "branches": [DENSE, DENSE | {"name": "two", "after": "one", "directions": 2}],
                "layers": ["blend"],
            },
            "directions of 'two' can't keep",
        ),
    ],
)
def test_a_spec_that_would_mix_columns_is_refused(spec, message):
    with pytest.raises(SpecError, match=message):
        fit(spec=spec)


def test_a_ranker_keeps_them():
    X, y = table()
    X["search"] = np.arange(len(X)) // 10
    settings = {"query": "search", "epochs": 3, "n_jobs": 1, "random_state": 0}
    model = mgbdt.MGBDTRanker("fast", interaction_constraints=GROUPS, **settings)
    assert largest_breach(model.fit(X, np.digitize(y, [0, 3])).predict, X) < ROUNDING


def test_an_estimator_that_would_not_keep_them_refuses_the_ensemble():
    X, y = table()
    ensemble = mgbdt.MGBDTRegressor("trees", epochs=2, interaction_constraints=GROUPS)
    with pytest.raises(SpecError, match="interaction_constraints wouldn't hold"):
        mgbdt.SemiSupervisedRegressor(ensemble).fit(X, y.mask(y.index % 2 == 0))


def test_a_warm_start_keeps_them_and_cannot_change_them():
    model = fit("paper", epochs=2, warm_start=True, hidden=(2,))
    model.set_params(epochs=4).fit(*table())
    assert largest_breach(model.predict, table()[0]) < ROUNDING
    for other in (None, "pairwise"):
        with pytest.raises(SpecError, match="interaction_constraints"):
            model.set_params(epochs=6, interaction_constraints=other).fit(*table())
    free = fit("paper", epochs=2, warm_start=True, interaction_constraints=None, hidden=(2,))
    with pytest.raises(SpecError, match="another shape"):
        free.set_params(epochs=4, interaction_constraints=GROUPS).fit(*table())


def test_crosses_can_be_turned_off():
    X, y = table()
    data = X.assign(shop=[f"s{at % 40}" for at in range(len(X))]), y + np.arange(len(X)) % 40 / 9
    on, off = (
        fit("fast", data=data, interaction_constraints=None, epochs=2, crosses=each)
        for each in (True, False)
    )
    assert {"age * debt", "mean by shop"} & set(on.crosses_)
    assert off.crosses_ == {}
    with pytest.raises(SpecError, match="another shape"):
        off.set_params(warm_start=True, epochs=4, crosses=True).fit(*data)
