"""Files as people save them give the clean file's model, or an error that names the cause."""

import csv
import gzip
import json
import re
import unicodedata
from pathlib import Path

import numpy as np
import pytest

import mgbdt

pd = pytest.importorskip("pandas")

TOWNS = ["Zürich", "New York", "#1"]
ROWS = [
    f"{TOWNS[n % 3]},{(n * 7 % 30 - 9) / 4},2024-04-{n * 11 % 28 + 1:02},{['high', 'élevé'][n % 2]}"
    for n in range(30)
]
HEADER = "town,size,joined,y"
CLEAN = "\n".join([HEADER, *ROWS, ""])
SEMICOLONS = CLEAN.replace(",", ";")


def among(line):
    return "\n".join([HEADER, *ROWS[:10], line, *ROWS[10:], ""])


def save(content, name="t.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def predictions(shell, options):
    return shell.ok(f"predict m.mgbdt {options} --probabilities").out


@pytest.fixture
def clean(shell):
    save(CLEAN, "clean.csv")
    shell.fit("clean.csv --target y")
    return predictions(shell, "clean.csv")


SAME = {
    "semicolons": (SEMICOLONS, ""),
    "tabs": (CLEAN.replace(",", "\t"), ""),
    "another delimiter": (CLEAN.replace(",", "^"), "--delimiter ^"),
    "byte-order mark": (CLEAN.encode("utf-8-sig"), ""),
    "windows line ends": (CLEAN.replace("\n", "\r\n"), ""),
    "old mac line ends": (CLEAN.replace("\n", "\r"), ""),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding utf-16"),
    "latin-1": (CLEAN.encode("latin-1"), "--encoding latin-1"),
    "all quoted": (re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN), ""),
    "spaces": (CLEAN.replace(",", " , "), ""),
    "trailing separator": (CLEAN.replace("\n", ",\n"), ""),
    "empty rows": ("\n" + among("\n,,,\n  ") + "\n\n", ""),
    "row index": (
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
        "",
    ),
    "title": ("Members\n\n" + CLEAN, "--skip 2"),
    "padded title": ("Members,,,\n,,,\n" + CLEAN, "--skip 1"),
    "decimal commas": (SEMICOLONS.replace(".", ","), "--decimal-comma"),
    "no-break space": (CLEAN.replace("New York", "New\xa0York", 3), ""),
    "decomposed accents": (CLEAN[:200] + unicodedata.normalize("NFD", CLEAN[200:]), ""),
}


@pytest.mark.parametrize(("content", "options"), SAME.values(), ids=SAME)
def test_the_same_result(shell, clean, content, options):
    save(content)
    assert predictions(shell, f"t.csv {options}") == clean
    shell.fit(f"t.csv --target y {options}")
    assert predictions(shell, "clean.csv") == clean


REFUSED = {
    "title": ("Members\n\n" + CLEAN, ["line 3", "--skip 2"]),
    "padded title": ("Members,,,\n" + CLEAN, ["title", "--skip"]),
    "sep line": ("sep=;\n" + SEMICOLONS, ["--skip 1"]),
    "long row": (among("a,1,2024-01-01,high,more"), ["line 12 has more"]),
    "short row": (among("a,1"), ["line 12 has fewer"]),
    "long last row": (f"{HEADER}\n{ROWS[0]}\n{ROWS[1]},more\n", ["line 3 has more"]),
    "footer": (CLEAN + "Exported today\n", ["line 32 has fewer"]),
    "totals": (CLEAN + "Total,41.25,,\n", ["totals"]),
    "header again": (among(HEADER), ["header appears again"]),
    "same name twice": (CLEAN.replace("joined", "size"), ["2 columns are named 'size'"]),
    "open quote": (among('"a,1,2024-01-01,high'), ["quote"]),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 5), ["line endings"]),
    "latin-1": (CLEAN.encode("latin-1"), ["isn't utf-8", "--encoding"]),
    "utf-16": (CLEAN.encode("utf-16"), ["--encoding"]),
    "empty": ("", ["is empty"]),
    "only a header": (HEADER, ["no rows"]),
    "header's case": (CLEAN.replace(HEADER, HEADER.upper()), ["Did you mean"]),
    "decimal commas": (SEMICOLONS.replace(".", ","), ["'size'", "--decimal-comma"]),
    "spreadsheet error": (among("a,#DIV/0!,2024-01-01,high"), ["'size'", "'#DIV/0!'"]),
    "trailing minus": (re.sub(r",-([\d.]+)", r",\1-", CLEAN), ["'size'", "'2.25-'"]),
    "day first": (re.sub(r"2024-04-(..)", r"\1/04/2024", CLEAN), ["'joined'", "'01/04/2024'"]),
    "month's name": (re.sub(r"2024-04-(..)", r"\1 Apr 2024", CLEAN), ["'joined'", "'01 Apr 2024'"]),
}


@pytest.mark.filterwarnings("ignore:.*categories that training")
@pytest.mark.parametrize(("content", "words"), REFUSED.values(), ids=REFUSED)
def test_an_error_that_names_the_cause(shell, clean, content, words):
    save(content)
    shell.fails("fit t.csv --target y --config quick.toml -o m.mgbdt", *words)
    shell.fails("predict m.mgbdt t.csv -o p.csv", *words)


def test_a_point_is_refused_beside_decimal_commas(shell, clean):
    save(SEMICOLONS.replace(".", ",").replace(";-2,25;", ";1.234;"))
    shell.fails("predict m.mgbdt t.csv --decimal-comma", "'1.234'", "thousands")


@pytest.mark.parametrize("twin", ["HIGH", "high.", "ｈｉｇｈ"])
def test_labels_that_nearly_match_are_pointed_out(shell, twin):
    save(CLEAN.replace("high", twin, 1))
    assert f"both {twin!r} and 'high'" in shell.fit("t.csv --target y").err


@pytest.mark.parametrize("name", ["t[1].csv", "t*.csv", "t?.csv", "it's ü.CSV", "size=9/t.csv"])
def test_a_file_name_means_that_file(shell, clean, name):
    save(among(ROWS[0]), "t1.csv")
    save(CLEAN, name)
    assert predictions(shell, f'"{name}"') == clean


def test_a_url_is_only_a_path(shell, clean):
    shell.fails("predict m.mgbdt file://clean.csv", "no such file")
    save(CLEAN, "file:/t.csv")
    assert predictions(shell, "file://t.csv") == clean


def test_duckdb_can_reach_only_the_table(shell, clean, monkeypatch):
    monkeypatch.setattr("mgbdt.cli.reading._REJECTS", "FROM read_text('quick.toml')")
    shell.fails("predict m.mgbdt clean.csv", "disabled by configuration")


def test_other_formats(shell, clean):
    save(gzip.compress(CLEAN.encode()), "t.csv.gz")
    assert predictions(shell, "t.csv.gz") == clean
    pd.read_csv("clean.csv").set_axis(np.arange(30) ** 2).to_parquet("t.parquet")
    shell.fit("t.parquet --target y")
    assert predictions(shell, "clean.csv") == predictions(shell, "t.parquet") == clean
    for name in ("t.xlsx", "damaged.parquet"):
        save(CLEAN, name)
        shell.fails(f"predict m.mgbdt {name}", f"Can't read {name}")


def test_a_code_is_the_same_category_in_any_file(shell):
    codes, y = ["007", "7", "1e3", "x"] * 10, [0.0, 10.0, 20.0, 30.0] * 10
    shell.write("t.csv", code=codes, y=y)
    shell.fit("t.csv --target y --categorical code --estimator regressor")
    expected = shell.ok("predict m.mgbdt t.csv").column("prediction")[:4]
    assert len(set(expected)) == 4
    for code, prediction in zip(codes, expected, strict=False):
        shell.write("one.csv", code=[code])
        assert shell.ok("predict m.mgbdt one.csv").column("prediction") == [prediction]
    shell.write("one.csv", code=["new"])
    assert "such as 'new'" in shell.ok("predict m.mgbdt one.csv").err


def test_digits_with_leading_zeros_must_be_named_as_categories(shell):
    shell.write("t.csv", code=["007", "010"] * 10, y=range(20))
    shell.fails("fit t.csv --target y -o m.mgbdt", "'007'", "--categorical")


def test_a_model_from_python_keeps_its_spaces(shell):
    save("n, job, y\n" + "1, cook, a\n2, nurse, b\n1, pilot, b\n" * 10)
    frame = pd.read_csv("t.csv")
    model = mgbdt.MGBDTClassifier("paper", epochs=2).fit(frame[["n", " job"]], frame[" y"])
    model.save("m.mgbdt")
    found = shell.ok("predict m.mgbdt t.csv --probabilities").numbers("probability_ a")
    np.testing.assert_allclose(found, model.predict_proba(frame)[:, 0], rtol=1e-6)
    scores = json.loads(shell.ok("evaluate m.mgbdt t.csv --target y").out)
    assert scores["accuracy"] == model.score(frame, frame[" y"])


@pytest.mark.parametrize(
    "labels",
    [
        ["007", "010"],
        ["1.50", "2.0"],
        ["TRUE", "FALSE"],
        ["-1", "1"],
        ["NA", "EU"],
        ["+", "-"],
        ['a "b", c', "two\nlines"],
        ["2024-01-01", "e\N{COMBINING ACUTE ACCENT}"],
    ],
)
def test_labels_come_back_as_they_were_written(shell, labels):
    shell.write("t.csv", x=[0, 1] * 20, y=labels * 20)
    Path("quick.toml").write_text('preset = "residual"\nepochs = 10\nrandom_state = 0')
    shell.fit("t.csv --target y")
    assert shell.ok("predict m.mgbdt t.csv").column("prediction") == labels * 20
    assert json.loads(shell.ok("evaluate m.mgbdt t.csv --target y").out)["accuracy"] == 1


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ["'=1+1", "'@a", "'-2+3", "-2", "007"]),
        ("--text exact", ["=1+1", "@a", "-2+3", "-2", "007"]),
        ("--text excel", ['="=1+1"', '="@a"', '="-2+3"', '="-2"', '="007"']),
    ],
)
def test_text_stays_text_in_a_spreadsheet(shell, options, expected):
    texts = ["=1+1", "@a", "-2+3", "-2", "007"]
    shell.write("t.csv", x=list(range(5)) * 8, y=texts * 8)
    Path("quick.toml").write_text('preset = "residual"\nepochs = 20\nrandom_state = 0')
    shell.fit("t.csv --target y")
    shell.ok(f"predict m.mgbdt t.csv --id y -o p.tsv {options}")
    lines = Path("p.tsv").read_text(encoding="utf-8-sig").splitlines()
    assert list(csv.reader(lines[1:6], delimiter="\t")) == [[each, each] for each in expected]
    shell.ok(f"predict m.mgbdt t.csv -o p.parquet {options}")
    assert pd.read_parquet("p.parquet")["prediction"].tolist() == texts * 8
