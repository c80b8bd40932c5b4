"""Separators in a file's numbers, and labels that look like numbers."""

from pathlib import Path

import numpy as np
import pytest

import mgbdt
from mgbdt.data.tables import Schema
from mgbdt.errors import DataError

pd = pytest.importorskip("pandas")


def save(values, delimiter, name="t.csv"):
    frame = pd.DataFrame({"x": values, "y": pd.factorize(np.array(values))[0] + 0.5})
    frame.to_csv(name, sep=delimiter, index=False)


def seen(path="m.mgbdt"):
    return np.unique(mgbdt.load(path).schema_.quantiles[:, 0]).tolist()


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_a_point_that_may_separate_thousands_is_asked_about(shell, delimiter):
    rows = [f"{rent}{delimiter}{n % 2}\n" for n, rent in enumerate(["2.581", "955"] * 10)]
    Path("t.csv").write_text("".join([f"x{delimiter}y\n", *rows]))
    words = "'x'", "'2.581'", "--decimal-comma", "--decimal-point"
    shell.fails("fit t.csv --target y -o m.mgbdt", *words)
    shell.fails("fit t.csv --target x --estimator regressor -o m.mgbdt", *words)
    shell.fit("t.csv --target y --decimal-point")
    assert seen() == pytest.approx([2.581, 955])
    shell.fit("t.csv --target y --decimal-comma")
    assert seen() == [955, 2581]
    shell.fails("predict m.mgbdt t.csv", *words)


@pytest.mark.parametrize(
    ("values", "delimiter"),
    [
        (["2.581", "955"], ","),
        (["2.581", "9.5"], ";"),
        (["0.581", "2.581"], ";"),
        (["2.581", "3.125"], "\t"),
    ],
)
def test_a_point_that_plainly_marks_decimals_is_read(shell, values, delimiter):
    save(values * 10, delimiter)
    shell.fit("t.csv --target y")
    assert seen() == pytest.approx(list(map(float, values)))


@pytest.mark.parametrize(
    "labels",
    [
        ["0", "1", "2", "3+"],
        ["1,5", "2,5", "3,5", "4,5", "5+"],
        ["1,000", "2,000", "3,000", "4,000", "more"],
        ["1,000.5", "007"],
    ],
)
def test_a_short_list_is_read_as_in_python(shell, labels):
    save(labels * 10, ";")
    shell.fit("t.csv --target y --estimator regressor")
    model = mgbdt.load("m.mgbdt")
    assert set(model.schema_.columns[0].levels) == set(labels)
    result = shell.ok("predict m.mgbdt t.csv")
    assert not result.err
    expected = model.predict(pd.read_csv("t.csv", sep=";"))
    np.testing.assert_allclose(result.numbers("prediction"), expected, rtol=1e-6)


SPELLINGS = {
    "1,234.5": 1234.5,
    "1,234,567": 1234567,
    "12,34,567": 1234567,
    "1 000": 1000,
    "1\N{NO-BREAK SPACE}000": 1000,
    "1'000.5": 1000.5,
    "−2.5": -2.5,
    "−1,234.5": -1234.5,
    "１２．５": 12.5,
}


@pytest.mark.parametrize(("text", "number"), SPELLINGS.items())
def test_a_number_is_the_same_in_python_in_a_feature_and_in_a_target(shell, text, number):
    texts, numbers = [text, "3", "4"] * 10, [number, 3, 4] * 10
    written, plain = (pd.DataFrame({"x": each}) for each in (texts, numbers))
    schema = Schema.infer(plain)
    assert Schema.infer(written).read(written).tolist() == schema.read(plain).tolist()
    assert schema.read(written[:1]).tolist() == schema.read(plain[:1]).tolist()
    found = []
    for values in (texts, numbers):
        shell.write("t.csv", x=values, y=values)
        shell.fit("t.csv --target y --estimator regressor")
        found.append(shell.ok("predict m.mgbdt t.csv").out)
    assert found[0] == found[1]


@pytest.mark.parametrize("code", [7, -1, 1.5])
def test_any_number_among_words_is_refused_as_in_python(shell, code):
    save(["north", "south"] * 10, ",")
    shell.fit("t.csv --target y")
    with pytest.raises(DataError, match="'x' had words"):
        mgbdt.load("m.mgbdt").predict({"x": code})
    shell.write("new.csv", x=[code])
    shell.fails("predict m.mgbdt new.csv", "'x' had words")
