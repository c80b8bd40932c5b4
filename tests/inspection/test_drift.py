import re

import numpy as np
import pytest

import mgbdt
from mgbdt.errors import DataError, SpecError

pd = pytest.importorskip("pandas")
QUICK = {"preset": "fast", "epochs": 8, "random_state": 0, "n_jobs": 1}


def customers(n_rows, seed, start="2022-01-01"):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": random.lognormal(3, 0.3, n_rows),
            "age": random.normal(40, 10, n_rows),
            "plan": random.choice(["free", "pro", "team"], n_rows, p=[0.6, 0.3, 0.1]),
            "shop": [f"s{each}" for each in random.zipf(1.3, n_rows)],
            "date": pd.Timestamp(start) + pd.to_timedelta(random.integers(365, size=n_rows), "D"),
            "years": random.uniform(0.5, 1, n_rows),
        }
    )
    rate = X["income"] + 0.2 * X["age"] + 5 * (X["plan"] == "pro") + random.normal(size=n_rows)
    return X, rate * X["years"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("drift") / "model.mgbdt"
    mgbdt.MGBDTRegressor(exposure="years", **QUICK).fit(*customers(1000, 0)).save(path)
    return mgbdt.load(path)


def test_rows_like_those_of_training_raise_no_alarm_even_with_later_dates(model):
    for seed, n_rows in enumerate([1, 30, 300, 3000], 1):
        found = model.drift(customers(n_rows, seed, "2024-01-01")[0])
        assert (found.columns, str(found)) == ([], "No column has moved.")


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("income", lambda x: x * 100, "in 100.0% of the rows"),
        ("age", lambda x: x * np.nan, "is missing in 100.0% of the rows, against 0.0%"),
        ("plan", lambda x: x.replace("pro", "plus"), "is a new category in"),
        ("plan", lambda x: x.replace("free", "team"), "is 'team' in"),
        ("years", lambda x: x * 365, "in 100.0% of the rows"),
    ],
)
def test_a_damaged_column_is_named_alone(model, name, damage, words):
    X, _ = customers(400, 5)
    (move,) = model.drift(X.assign(**{name: damage(X[name])})).moves
    assert move.column == name
    assert words in move.change


def test_columns_are_ranked_by_their_effect_in_the_units_of_the_target(model):
    X, _ = customers(1000, 6)
    moved = X.assign(age=X["age"] + 10, income=X["income"] + 5)
    found = model.drift(moved)
    assert found.columns == ["income", "age"]
    assert [x.effect for x in found.moves] == pytest.approx([5 * 0.75, 0.2 * 10 * 0.75], rel=0.35)
    assert model.drift(moved, min_effect=2.5).columns == ["income"]


def test_later_times_and_a_long_tail_of_new_categories_are_no_change():
    def visits(first, seed):
        random = np.random.default_rng(seed)
        pages = [f"p{each}" for each in random.integers(3000, size=1500)]
        X = pd.DataFrame({"week": first + random.integers(50, size=1500), "page": pages})
        X.loc[::3, "page"] = "home"
        return X, X["week"] + 30 * (X["page"] == "home")

    model = mgbdt.MGBDTRegressor("trees", time="week", random_state=0, n_jobs=1).fit(*visits(0, 0))
    assert model.drift(visits(50, 1)[0]).columns == []
    assert model.drift(visits(-50, 1)[0]).columns == ["week"]


def test_dates_before_training_are_named():
    X, _ = customers(100, 0)
    model = mgbdt.MGBDTRegressor("trees", n_jobs=1).fit(X[["date"]], X["date"].dt.month)
    (move,) = model.drift(X[["date"]] - pd.Timedelta(days=999)).moves
    assert re.match(r"is below 2022-01-\d\d in 100.0%", move.change)


def test_a_classifier_on_an_array():
    X = np.random.default_rng(0).normal(size=(600, 3))
    model = mgbdt.MGBDTClassifier(**QUICK).fit(X[:300], X[:300, 1] > 0)
    (move,) = model.drift(X[300:] + np.array([0, 10, 0])).moves
    assert (move.column, move.effect) == ("x1", pytest.approx(0.5, abs=0.15))


def test_the_plot_has_a_bar_for_each_column(model):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    X, _ = customers(300, 7)
    ax = mgbdt.plot.drift(model.drift(X.assign(income=0)), ax=figure.add_subplot())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["income"]
    assert not mgbdt.plot.drift(model.drift(X), ax=figure.add_subplot()).patches


def test_bad_input_is_refused(model):
    X, _ = customers(10, 8)
    with pytest.raises(DataError, match="0 sample"):
        model.drift(X[:0])
    with pytest.raises(SpecError, match="min_effect"):
        model.drift(X, min_effect=-1)
    state = model._state()
    del state["schema"]["histograms"]
    with pytest.raises(SpecError, match="saved before drift"):
        type(model)._from_state(state).drift(X)
