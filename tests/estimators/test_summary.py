import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

import mgbdt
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


def test_it_shows_what_was_read_derived_left_out_weighed_and_scored():
    model = mgbdt.MGBDTRegressor(**FAST).fit(X, Y)
    sections = model.summary().sections
    assert [" ".join(line.split()) for line in sections["Columns"]] == [
        "'size' numbers",
        "'plan' 2 categories, with missing values",
        "'day' dates and times",
        "'noise' 40 categories",
    ]
    assert sections["Left out"][0].startswith("'noise'")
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
