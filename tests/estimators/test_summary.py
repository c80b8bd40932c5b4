import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

import mgbdt
from mgbdt.censored import from_causes, from_survival
from tests.storage.specimens import FORMATS

FAST = {"preset": "fast", "n_jobs": 1, "random_state": 0}
RANDOM, N = np.random.default_rng(0), 600
X = pd.DataFrame(
    {
        "size": RANDOM.normal(size=N),
        "plan": RANDOM.choice(["free", "pro", None], N),
        "day": pd.Timestamp("2024") + pd.to_timedelta(RANDOM.integers(700, size=N), "D"),
        "noise": [f"code {each}" for each in RANDOM.integers(40, size=N)],
    }
)
Y = 100 * (X["size"] + (X["plan"] == "pro") + 2 * (X["day"].dt.dayofweek > 4))
Y += 20 * RANDOM.normal(size=N)


def test_it_shows_what_was_read_derived_weighed_and_scored():
    model = mgbdt.MGBDTRegressor(**FAST).fit(X, Y)
    sections = model.summary().sections
    assert [" ".join(line.split()) for line in sections["Columns"]] == [
        "'size' numbers",
        "'plan' 2 categories, with missing values",
        "'day' dates and times",
        "'noise' 40 categories",
    ]
    assert any(line.startswith("'day' ") for line in sections["Derived"])
    assert "6 folds of single rows" in sections["Folds"][0]
    trees, dense = model.model_.head.layers[0].shares
    assert sections["Weights of the branches"][0] == f"trees {trees:.2f}, dense {dense:.2f}"
    rmse = model.model_.notes.scores[1]
    assert 18 < rmse.value < 45
    assert rmse.constant == pytest.approx(Y.std(), rel=0.2)
    assert f"RMSE {rmse.value:.4g}" in str(model.summary())
    assert "Check first" not in sections


@pytest.mark.parametrize(
    "leak",
    [np.exp(Y / 100), np.where(Y > 50, "closed", "open"), np.where(Y > 50, X["size"], np.nan)],
)
def test_it_points_out_a_column_that_gives_the_target_away(leak):
    model = mgbdt.MGBDTClassifier(**FAST, epochs=1).fit(X.assign(leak=leak), Y > 50)
    (line,) = model.summary().sections["Check first"]
    assert line.startswith("'leak' gives the target away")


@pytest.mark.parametrize(
    ("settings", "arguments", "words"),
    [
        ({}, {"groups": np.arange(N) // 5}, "each of your groups"),
        ({}, {"eval_set": (X, Y)}, "Your eval_set"),
        ({"cv": KFold(2)}, {}, "a KFold"),
        ({"preset": "paper"}, {}, "No row was held out"),
        ({"subject": "noise"}, {}, "You named 'noise'"),
    ],
)
def test_it_says_which_folds_were_used(settings, arguments, words):
    model = mgbdt.MGBDTRegressor(**FAST | settings, epochs=1).fit(X, Y, **arguments)
    assert words in model.summary().sections["Folds"][0]


def test_it_lists_the_columns_that_were_left_out():
    model = mgbdt.MGBDTRegressor(**FAST, epochs=1).fit(X[["size", "noise"]], X["size"] + Y / 900)
    assert model.summary().sections["Left out"] == ["'noise': no held-out test found a use for it."]


def test_a_name_cannot_forge_a_line():
    table = X[["size"]].set_axis(["a\nFolds\x1b[2J"], axis=1)
    text = str(mgbdt.MGBDTRegressor(**FAST, epochs=1).fit(table, Y).summary())
    assert text.splitlines().count("Folds") == 1
    assert "\x1b" not in text


def test_it_needs_a_fit():
    with pytest.raises(NotFittedError):
        mgbdt.MGBDTRegressor().summary()


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*/auto.mgbdt")))
def test_a_saved_model_of_any_format_has_one(path):
    assert "'town'   18 categories" in str(mgbdt.load(path).summary())


@pytest.mark.parametrize("path", sorted(FORMATS.glob("[12]/*.mgbdt")), ids=lambda path: path.stem)
def test_an_old_file_of_any_kind_shows_its_columns_and_claims_no_score(path):
    model = mgbdt.load(path)
    assert len(model.summary().sections["Columns"]) == model.n_features_in_
    assert "against a constant" not in str(model.summary())


@pytest.fixture
def kept(tmp_path):
    """A model's sections, which a file and a pickle must give too."""

    def sections(model):
        model.save(tmp_path / "model")
        for copy in (mgbdt.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert copy.summary() == model.summary()
        return model.summary().sections

    return sections


def figures(line):
    """The score, and the constant's."""
    return tuple(map(float, re.search(r"(\S+), against a constant's (\S+),", line).groups()))


def lives(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(400, 2))
    return X, random.exponential(np.exp(X[:, 0])), random.exponential(3, 400)


def test_a_censored_model_gives_the_concordance_that_new_rows_have(kept):
    (X, y), new = (
        (X, from_survival(np.minimum(life, end), life < end)) for X, life, end in map(lives, (0, 1))
    )
    model = mgbdt.CensoredRegressor(cv=3, n_jobs=1, random_state=0).fit(X, y)
    sections = kept(model)
    whole, hazards = map(figures, sections["Held-out score"])
    assert whole == pytest.approx((model.score(*new), 0.5), abs=0.04)
    assert 0.1 < hazards[1] - hazards[0] < 0.5
    mixture, branches = sections["Weights of the branches"][:2]
    assert mixture.endswith(f"hazards {model.hazard_share_:.2f}")
    assert branches.startswith("Within the hazards: additive")


@pytest.mark.parametrize(("is_noise", "least", "most"), [(False, 0.1, 0.7), (True, -0.05, 0.03)])
def test_competing_risks_gain_on_a_constant_only_with_a_signal(is_noise, least, most, kept):
    X, first, second = lives(0)
    y = from_causes(np.minimum(first, second), 1 + (second < first))
    model = mgbdt.CompetingRisks(cv=3, n_jobs=1, random_state=0).fit(X[:, int(is_noise) :], y)
    sections = kept(model)
    value, constant = figures(sections["Held-out score"][0])
    assert least < constant - value < most
    assert sections["Weights of the branches"][0].startswith("additive")


def test_a_semi_supervised_model_gives_the_error_of_its_trials(kept):
    table, y = X[["size"]], 100 * X["size"] + 20 * np.random.default_rng(1).normal(size=N)
    model = mgbdt.SemiSupervisedRegressor(n_jobs=1, random_state=0).fit(
        table, y.where(y.index < 90)
    )
    (line,) = kept(model)["Held-out score"]
    assert line.startswith("RMSE")
    assert line.endswith("on 90 rows")
    assert figures(line) == pytest.approx((25, y[:90].std()), rel=0.25)


def test_it_says_that_labels_were_spread(kept):
    table, moon = make_moons(400, noise=0.05, random_state=0)
    model = mgbdt.SemiSupervisedClassifier(n_jobs=1, random_state=0)
    sections = kept(model.fit(table, [*moon[:20], *[-1] * 380]))
    assert sections["Unlabelled rows"][0].startswith("Labels were spread")
    value, constant = figures(sections["Held-out score"][0])
    assert value < 0.05 < 0.4 < constant < 0.6


@pytest.mark.parametrize(("form", "why"), [("safe", "has a label"), ("published", "no trials")])
def test_a_semi_supervised_model_says_if_it_held_nothing_out(form, why):
    model = mgbdt.SemiSupervisedRegressor(form=form, n_jobs=1).fit(X[["size"]][:50], Y[:50])
    sections = model.summary().sections
    assert why in sections["Folds"][0]
    assert sections["Held-out score"] == ["None was recorded."]


def test_an_imputer_gives_its_error_on_hidden_cells(kept):
    # Two of the three columns predict each other, so a third of the variance is left.
    table = np.random.default_rng(0).normal(5, size=(N, 2))[:, [0, 0, 1]]
    sections = kept(mgbdt.MGBDTImputer(cv=3, epochs=10, n_jobs=1, random_state=0).fit(table))
    assert sections["Folds"][0].startswith("3 folds")
    assert figures(sections["Held-out score"][0]) == pytest.approx((1 / 3, 1), abs=0.12)


def test_a_corrected_model_marks_what_was_measured_before_the_correction(kept):
    model, groups = mgbdt.MGBDTRegressor(**FAST, epochs=3).fit(X, Y), np.arange(N) % 2
    fixed = mgbdt.regularize(model, X, Y + 50 * groups, "balance", groups=groups, n_jobs=1)
    before, after = model.summary().sections, kept(fixed)
    assert after["Columns"] == before["Columns"]
    assert after["Held-out score, before the correction"] == before["Held-out score"]
    loss, *constraints = after["Correction, on the rows that it was given"]
    assert loss.endswith(f"{fixed.report_.loss_after:.5g} after")
    assert len(constraints) == len(fixed.report_.constraints) > 0


def test_a_corrected_model_of_another_library_shows_its_columns(kept):
    forest = RandomForestRegressor(3, max_depth=3, random_state=0).fit(X[["size"]], Y)
    sections = kept(mgbdt.regularize(forest, X[["size"]], Y, n_jobs=1))
    assert sections["Columns"] == ["'size'  numbers"]
