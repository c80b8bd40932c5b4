"""The preset "additive": its tables are the model."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import mgbdt
from mgbdt.errors import SpecError

pd = pytest.importorskip("pandas")
pytest.importorskip("pyarrow")

QUICK = {"cv": 2, "n_jobs": 1, "random_state": 0}


def policies(n_rows, seed=0):
    """Every kind of column, with missing values and rare categories; and a score with one pair."""
    random = np.random.default_rng(seed)
    age, power = random.integers(18, 80, n_rows), random.normal(size=n_rows)
    town, days = random.zipf(1.5, n_rows) % 60, random.integers(900, size=n_rows)
    plan = random.choice(["=1+1", "007", "missing", None], n_rows)
    plan[:2] = f"secret {seed}"
    X = pd.DataFrame(
        {
            "age": np.where(random.random(n_rows) < 0.1, np.nan, age),
            "power": power,
            "stamp": 1.7e9 + random.integers(99, size=n_rows),
            "plan": plan,
            "town": [f"town {each}" for each in town],
            "key": [f"key {seed} {row if row % 3 else 0}" for row in range(n_rows)],
            "start": pd.Timestamp("2020-01-01", tz="Europe/Paris") + pd.to_timedelta(days, "D"),
            "urban": random.random(n_rows) < 0.5,
            "years": random.uniform(0.5, 2, n_rows),
        }
    )
    score = np.sin(age / 12) + power * (plan == "007") + town % 2 + days / 900 + X["urban"]
    return X, (score + (X["stamp"] - 1.7e9) / 99).to_numpy() - 2


def matches(line, suffix, listed, X):
    values, kind = X[line["column" + suffix]], line["kind" + suffix]
    if kind == "range":
        parse = pd.Timestamp if values.dtype.kind == "M" else float
        lower, upper = line["lower" + suffix], line["upper" + suffix]
        is_above = values > parse(lower) if lower else True
        return values.notna() & is_above & (values <= parse(upper) if upper else True)
    if kind == "other":
        return values.notna() & ~values.isin(listed)
    return values.isna() if kind == "missing" else values == line["category" + suffix]


def rebuild(path, X):
    """The predictions, from the file and the guide's rules alone."""
    with path.open(newline="", encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    unit, tables = list(lines[0])[-1], {}
    head = {line["kind"]: line for line in lines if not line["share"]}
    for line in lines[len(head) :]:
        tables.setdefault((line["column"], line["column_2"]), []).append(line)
    result = np.full(len(X), float(head["base"][unit]))
    for (_, second), table in tables.items():
        sides = {
            x: {line["category" + x] for line in table} for x in ["", "_2"][: 1 + bool(second)]
        }
        found, count = {}, np.zeros(len(X))
        for line in table:
            rows = True
            for x, listed in sides.items():
                key = x, *(line[name + x] for name in ("kind", "lower", "upper", "category"))
                if key not in found:
                    found[key] = matches(line, x, listed, X).to_numpy()
                rows = rows & found[key]
            count += rows
            result[rows] = (np.multiply if unit == "multiplier" else np.add)(
                result[rows], float(line[unit])
            )
        assert (count == 1).all()
    if "exposure" in head:
        result *= X[head["exposure"]["column"]].to_numpy()
    if "floor" in head:
        result = result.clip(float(head["floor"][unit]))
    if "ceiling" in head:
        result = result.clip(max=float(head["ceiling"][unit]))
    return expit(result) if unit == "log_odds" else result


X, SCORE = policies(1500)
NEW = pd.concat([X[:200], policies(300, 1)[0]], ignore_index=True)
NEW.loc[::9, ["power", "town", "key", "start"]] = None
RANDOM = np.random.default_rng(2)
Y = SCORE + RANDOM.normal(size=len(X)) / 4
COUNTS = RANDOM.poisson(np.exp(SCORE) * X["years"])


@pytest.fixture(scope="module")
def fitted():
    return mgbdt.MGBDTRegressor("additive", **QUICK).fit(X, Y)


@pytest.mark.parametrize(
    ("y", "settings", "unit"),
    [
        (Y.clip(0), {}, "effect"),
        (COUNTS, {"loss": "poisson", "exposure": "years"}, "multiplier"),
        (np.where(Y > 0, "yes", "no"), {"monotone_constraints": {"stamp": 1}}, "log_odds"),
        (-Y.clip(0), {"epochs": 2}, "effect"),
        (Y, {"loss": "absolute", "subject": "town", "bagged": False}, "effect"),
        (Y, {"regularizer": "general"}, "effect"),
    ],
)
def test_the_csv_alone_gives_the_predictions(y, settings, unit, fitted, tmp_path):
    kind = mgbdt.MGBDTClassifier if unit == "log_odds" else mgbdt.MGBDTRegressor
    if "regularizer" in settings:
        model = mgbdt.regularize(fitted, X, y, settings["regularizer"], n_jobs=1).model_
    else:
        model = kind("additive", **settings, **QUICK).fit(X, y, sample_weight=X["years"])
    model.save(tmp_path / "model.mgbdt")
    terms = mgbdt.load(tmp_path / "model.mgbdt").terms_
    terms.to_csv(tmp_path / "terms.csv", text="exact")
    expected = model.predict_proba(NEW)[:, 1] if unit == "log_odds" else model.predict(NEW)
    assert (terms.unit, ("power", "plan") in terms) == (unit, True)
    assert_allclose(rebuild(tmp_path / "terms.csv", NEW), expected, rtol=3e-6, atol=3e-6)


def test_it_finds_the_shapes_and_only_the_true_pair(fitted):
    terms = fitted.terms_
    assert list(terms) == [*X.columns, ("power", "plan")]
    ages = terms["age"].dropna()
    error = ages["effect"] - np.sin((ages["lower"] + ages["upper"]) / 24)
    assert np.ptp(error) < 0.25
    assert (np.diff(np.sign(np.diff(ages["effect"]))) != 0).sum() <= 4  # The sine turns twice.
    assert np.ptp(terms["years"]["effect"]) < 0.1
    assert len(terms["years"]) < len(terms["age"]) / 3  # A flat shape's ranges are merged.
    for table in terms.values():
        assert_allclose([table["share"].sum(), table["share"] @ table["effect"]], [1, 0], atol=1e-5)
    assert set(terms["plan", "power"]["category"].dropna()) == {"=1+1", "007", "missing"}
    assert "A table of 'power' by 'plan'" in str(fitted.summary())


def test_text_stays_text_and_rare_names_stay_out(fitted, tmp_path):
    fitted.terms_.to_csv(path := tmp_path / "terms.csv")
    assert '"\'=1+1"' in path.read_text()
    assert '"=1+1"' not in path.read_text()
    assert "secret" not in path.read_text()
    with pytest.raises(SpecError, match="text is"):
        fitted.terms_.to_csv(path, text="raw")


def test_monotone_tables_of_numbers_and_ordered_categories():
    grades = pd.cut(X["power"], [-9, -1, 0, 1, 9], labels=["d", "c", "b", "a"])
    table, signs = X[["age", "plan"]].assign(grade=grades), {"age": -1, "grade": 1}
    model = mgbdt.MGBDTRegressor("additive", monotone_constraints=signs, **QUICK).fit(table, Y)
    terms = model.terms_
    assert terms["grade"]["category"][:4].tolist() == ["d", "c", "b", "a"]
    for name, sign in signs.items():
        steps = sign * np.diff(terms[name].query("kind in ('range', 'category')")["effect"])
        assert steps.min() >= 0
        assert steps.sum() > 0.3
    assert list(terms) == ["age", "plan", "grade"]
    table["grade"] = grades.cat.add_categories("top").mask(X.index == 0, "top")
    with pytest.raises(SpecError, match="'grade' has a category that under five rows hold"):
        model.fit(table, Y)


def test_weak_pairs_join_only_where_several_columns_interact():
    random = np.random.default_rng(0)
    x, noise = random.integers(-2, 3, (600, 5)), random.normal(size=600)
    model = mgbdt.MGBDTRegressor("additive", **QUICK)
    assert len(model.fit(x, x[:, 0] * x[:, 1] + noise).terms_) == 5 + 1
    weak = (x.sum(axis=1) ** 2) / 40  # Every pair has a little of it.
    assert len(model.fit(x, x[:, 0] * x[:, 1:4].sum(axis=1) + weak + noise).terms_) == 5 + 10


@pytest.mark.parametrize(
    ("first", "step"),
    [
        (pd.Timestamp("2020-01-01"), pd.Timedelta(days=1)),
        (pd.Timestamp("1931-05-07"), pd.Timedelta(days=1001)),
        (pd.Timestamp("2020-01-01 05:00"), pd.Timedelta(hours=1)),
        (pd.Timedelta(0), pd.Timedelta(days=1)),
        (2**60, 1),
    ],
)
def test_bounds_are_whole_days_hours_and_integers(first, step):
    counts = np.arange(120) % 12
    table = pd.DataFrame({"x": [first + step * count for count in counts.tolist()]})
    model = mgbdt.MGBDTRegressor("additive", epochs=1, **QUICK).fit(table, counts)
    lines = model.terms_["x"]
    bounds = lines["upper"].dropna().tolist()
    assert [(bound - first) // step for bound in bounds] == list(range(11))
    unit = step if step == 1 else min(step, pd.Timedelta(days=1))
    assert not any((bound - first) % unit for bound in bounds)
    assert_allclose(model.terms_.base + lines["effect"][counts], model.predict(table), atol=1e-5)


def test_missing_categories_show_their_share_as_missing(fitted):
    shares = fitted.terms_["plan"].set_index("kind")["share"]
    assert shares["other"] == 0
    assert shares["missing"] == pytest.approx(X["plan"].isna().mean(), abs=0.002)


def test_weights_count():
    x, weights = np.tile([[0.0], [1.0]], (200, 1)), np.repeat([3.3, 1.1], 200)
    y = x[:, 0] * np.repeat([1, 5], 200)
    model = mgbdt.MGBDTRegressor("additive", **QUICK).fit(x, y, sample_weight=weights)
    assert_allclose(model.predict([[0], [1]]), [0, 2], atol=0.05)


def test_explanations_are_the_tables():
    table = X[["power", "urban"]]
    model = mgbdt.MGBDTRegressor({"kind": "additive", "pairs": 0, "ranges": 5}, **QUICK)
    lines = model.fit(table, Y).terms_["power"]
    assert 3 < len(lines) <= 6
    effects = lines["effect"].to_numpy()[lines["upper"].dropna().searchsorted(table["power"])]
    assert np.ptp(model.explain(table).values[:, 0] - effects) < 1e-6


def test_onnx():
    from tests.onnx_export.running import assert_close, run

    table = X.drop(columns="start")
    model = mgbdt.MGBDTRegressor("additive", **QUICK).fit(table, Y, eval_set=(table, Y))
    assert ("power", "plan") in model.terms_
    (found,) = run(model, NEW).values()
    assert_close(found.ravel(), model.predict(NEW))


def test_plots(fitted):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    steps, bars, pair = mgbdt.plot.terms(fitted, ["age", "plan", ("plan", "power")])
    assert_array_equal(steps.lines[1].get_ydata(), fitted.terms_["age"]["effect"][:-1])
    assert X["age"].min() <= steps.dataLim.x0 < steps.dataLim.x1 <= X["age"].max()
    labels = {label.get_text() for label in bars.get_yticklabels()}
    assert labels == {"=1+1", "007", "missing", "(missing)"}
    assert (pair.get_xlabel(), pair.get_ylabel()) == ("plan", "power")
    assert mgbdt.plot.terms(fitted, top=1)[0].get_title("left") == "age"
    pyplot.close("all")


@pytest.mark.parametrize(
    ("kind", "y", "settings", "words"),
    [
        (mgbdt.MGBDTClassifier, np.arange(len(X)) % 3, {}, "two classes or one numeric target"),
        (mgbdt.MGBDTRegressor, np.column_stack([Y, Y]), {}, "two classes or one numeric target"),
        (mgbdt.MGBDTRanker, COUNTS % 3, {"query": "town"}, "'ranking' task"),
        (mgbdt.MGBDTRegressor, Y, {"hidden": 4}, "no hidden layer"),
        (mgbdt.MGBDTRegressor, Y, {"time": "start"}, "takes no time="),
        (mgbdt.MGBDTRegressor, X["start"].dt.day_of_week, {"features": ["calendar"]}, "is derived"),
    ],
)
def test_refusals(kind, y, settings, words):
    with pytest.raises(SpecError, match=words):
        kind("additive", **settings, **QUICK).fit(X, y)


def test_other_models_have_no_terms():
    model = mgbdt.MGBDTRegressor("trees", epochs=1, **QUICK).fit(X[["power"]], Y)
    with pytest.raises(AttributeError, match="preset='additive'"):
        _ = model.terms_
