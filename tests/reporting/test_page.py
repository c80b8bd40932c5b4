"""The page stands alone, keeps names as text, and shows no row and no rare value."""

import re
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor

import mgbdt

pytest.importorskip("matplotlib")

NAME, LEVEL, LABEL = '"><i>R&D</i> $a_$ 年齢\x1b', "<b>$5 or $\\x\n", "<u>late</u>"
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        NAME: RANDOM.choice([LEVEL, "plain"], 400),
        "income": RANDOM.integers(10**6, 10**7, 400) * 10 + 7,
        "opened": np.datetime64("2020-01-01") + RANDOM.integers(0, 900, 400).astype("m8[D]"),
    }
)
X.loc[:3, NAME] = "Ada Lovelace"
SIGNAL = (X[NAME] == LEVEL) + X["income"] / 5e7 + (X["opened"] > "2021-03-01")
Y = np.where(SIGNAL > 2.4, LABEL, "paid")


class Page(HTMLParser):
    """Its tags and their attributes, and all its text, with that of its charts."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, given := dict(attributes)))
        if tag == "img":
            chart = ElementTree.fromstring(b64decode(given["src"].partition("base64,")[2]))
            self.texts += [each.text for each in chart.iter() if each.tag.endswith("}text")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def model():
    return mgbdt.MGBDTClassifier("fast", epochs=10, n_jobs=1, random_state=0).fit(X, Y)


@pytest.fixture(scope="module")
def page(model, tmp_path_factory):
    model.summary(X, Y).to_html(path := tmp_path_factory.mktemp("page") / "report.html")
    return Page(path.read_text("utf-8"))


def test_it_refers_to_nothing_outside_itself(page):
    links = [x[key] for _, x in page.tags for key in ("src", "href") if key in x]
    assert len(links) == 7
    assert all(link.startswith("data:") for link in links)
    assert not re.search(r"url\(|@import", "".join(page.texts))


def test_names_stay_text(page):
    assert not {tag for tag, _ in page.tags} & {"i", "b", "u", "script"}
    assert page.texts.count(NAME.replace("\x1b", r"\x1b")) == 2  # A heading, and a bar.
    assert page.texts.count(LEVEL.replace("\n", r"\n")) == 2  # A tick, and a table's cell.
    assert f"Calibration and lift of class {LABEL!r}" in page.texts


def test_it_shows_no_rare_value(page, model):
    text = " ".join(page.texts).replace(",", "")
    assert "Lovelace" not in text
    assert not [income for income in X["income"] if str(income) in text]
    assert re.search(r"\d0000 to <\d+0000 ", text)
    assert re.search(r"2020-\d\d-\d\d to <2020-", text)
    # Nor does it name a category that training lacked or had few of, however often it comes now.
    later = X.assign(**{NAME: np.resize(["Ada Lovelace", "Alan Turing", "plain", LEVEL], 400)})
    (output,) = model.summary(later, Y).evaluation.outputs.values()
    assert not re.search("Ada|Alan", str(output.columns[NAME].labels))


@pytest.mark.parametrize("subject", ["email", None])
def test_no_group_is_one_subjects_rows(subject, tmp_path):
    who, random = np.arange(600) // 10, np.random.default_rng(0)
    salaries = random.integers(3000, 9000, 60) * 10 + 7
    rows = pd.DataFrame({"email": [f"p{at}@example.org" for at in who], "salary": salaries[who]})
    rows["job"] = np.where(who < 2, "mayor", np.where(who % 2, "clerk", "nurse"))
    y = salaries[who] / 1e4 + 3 * (who % 2) + random.normal(size=60)[who] + random.random(600)
    settings = {"epochs": 5, "n_jobs": 1, "random_state": 0, "subject": subject}
    mgbdt.MGBDTRegressor("fast", **settings).fit(rows, y).save(tmp_path / "model")
    model = mgbdt.load(tmp_path / "model")
    summary = model.summary(rows[:140], y[:140])
    ranked, columns = summary.evaluation.outputs["the target"]
    assert min(each.rows.min() for each in (ranked, *columns.values())) >= 50
    assert ranked.rows.sum() == columns["salary"].rows.sum() == 140
    assert not re.search(r"mayor|@|\d7'", str([each.labels for each in columns.values()]))
    assert model.summary(rows[:20], y[:20]).evaluation.outputs["the target"].ranked.rows.sum() == 20


def test_another_librarys_ids_are_not_named():
    emails = np.where(X.index < 40, "none given", [f"p{at // 3}@example.org" for at in X.index])
    rows = pd.DataFrame({"email": pd.Categorical(np.tile(emails, 4))})
    y = rows["email"].cat.codes % 2
    model = HistGradientBoostingRegressor(max_iter=3).fit(rows, y)
    fixed = mgbdt.regularize(model, rows, y, "balance", n_jobs=1)
    (output,) = fixed.summary(rows, y).evaluation.outputs.values()
    assert output.columns["email"].labels == ["none given", "(other)"]
    assert "No chart is shown for 'email'" in str(fixed.summary(rows[40:400], y[40:400]))


def test_a_correction_names_no_small_group():
    rows, groups = X[["income"]], np.where(X.index < 2, "Ada Lovelace", "everyone else")
    model = GradientBoostingRegressor(n_estimators=3).fit(rows, SIGNAL)
    html = mgbdt.regularize(model, rows, SIGNAL, "balance", groups=groups).summary().to_html()
    assert "everyone else" in html
    assert "Lovelace" not in html


def test_a_notebook_gets_a_fragment_whose_styles_stay_inside(model):
    fragment = Page(model.summary()._repr_html_())
    assert fragment.tags[0] == ("article", {"class": "mgbdt-report"})
    selectors = re.findall(r"^ *([^@\s].*?) \{", "".join(fragment.texts), re.MULTILINE)
    assert len(selectors) > 10
    assert all(each.startswith(".mgbdt-report") for each in selectors)
    assert "Columns" in fragment.texts


def test_a_model_that_learned_nothing_has_a_page_too():
    model = mgbdt.MGBDTRegressor("fast", epochs=1).fit(X, np.full(400, -3.0))
    assert "No column moves" in model.summary(X[:5], np.full(5, -3.0)).to_html()
