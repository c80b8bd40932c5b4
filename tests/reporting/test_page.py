"""The page stands alone, keeps names as text, and shows no row and no rare value."""

import re
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor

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
