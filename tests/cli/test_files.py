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
from mgbdt.cli.arguments import build_parser
from mgbdt.errors import DataError
from mgbdt.estimators.config import read_config

pd = pytest.importorskip("pandas")
read_table = pytest.importorskip("mgbdt.cli.reading").read_table
read_labels = pytest.importorskip("mgbdt.cli.labels").read_labels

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
    "cp1252": (CLEAN.encode("cp1252"), "--encoding cp1252"),
    "utf-16 without a mark": (CLEAN.encode("utf-16-be"), "--encoding utf-16-be"),
    "sep line": ("\ufeffsep=;\r\n" + SEMICOLONS, ""),
    "sep line, skipped": ("sep=;\n" + SEMICOLONS, "--skip 1"),
    "sep line of another delimiter": ("sep=^\n" + CLEAN.replace(",", "^"), ""),
    "a long delimiter": (CLEAN.replace(",", "::"), "--delimiter ::"),
    "tabs by name": (CLEAN.replace(",", "\t"), r"--delimiter '\t'"),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 5).replace("\n#", "\r#", 4), ""),
    "labels in any case": (CLEAN.replace("high", "HIGH", 1).replace("high", "High.", 2), ""),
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
    "units of dashes": (CLEAN.replace("\n", "\n-,-,-,-\n", 1), ["units"]),
    "a table's rule": (CLEAN.replace("\n", "\n---,---,---,---\n", 1), ["dashes"]),
    "open quote in the last column": (among('a,1,2024-01-01,"high'), ["line 12", "quote"]),
    "no header": ("3,1.5,2\n4,5,6\n", ["Add a header"]),
    "long row": (among("a,1,2024-01-01,high,more"), ["line 12 has more"]),
    "short row": (among("a,1"), ["line 12 has fewer"]),
    "long last row": (f"{HEADER}\n{ROWS[0]}\n{ROWS[1]},more\n", ["line 3 has more"]),
    "footer": (CLEAN + "Exported today\n", ["line 32 has fewer"]),
    "totals": (CLEAN + "Total,41.25,,\n", ["row 31", "'Total'", "'town'", "remove it"]),
    "totals in every column": (CLEAN + "SUM: ,41.25,2024-04-28,high\n", ["row 31", "'SUM:'"]),
    "totals labelled further right": (CLEAN + ",41.25,,Totals\n", ["row 31", "'y'"]),
    "totals under subtotals": (among("Total,9,,") + "Grand total,41.25,,\n", ["row 32"]),
    "header again": (among(HEADER), ["header appears again"]),
    "same name twice": (CLEAN.replace("joined", "size"), ["2 columns are named 'size'"]),
    "open quote": (among('"a,1,2024-01-01,high'), ["quote"]),
    "latin-1": (CLEAN.encode("latin-1"), ["isn't utf-8", "--encoding"]),
    "utf-16": (CLEAN.encode("utf-16"), ["--encoding"]),
    "empty": ("", ["is empty"]),
    "only a header": (HEADER, ["no rows"]),
    "header's case": (CLEAN.replace(HEADER, HEADER.upper()), ["Did you mean"]),
    "decimal commas": (SEMICOLONS.replace(".", ","), ["'size'", "--decimal-comma"]),
    "spreadsheet error": (among("a,#DIV/0!,2024-01-01,high"), ["'size'", "'#DIV/0!'"]),
    "trailing minus": (re.sub(r",-([\d.]+)", r",\1-", CLEAN), ["'size'", "'2.25-'"]),
}


@pytest.mark.filterwarnings("ignore:.*categories that training")
@pytest.mark.parametrize(("content", "words"), REFUSED.values(), ids=REFUSED)
def test_an_error_that_names_the_cause(shell, clean, content, words):
    save(content)
    shell.fails("fit t.csv --target y --config quick.toml -o m.mgbdt", *words)
    shell.fails("predict m.mgbdt t.csv -o p.csv", *words)


def test_total_may_be_an_ordinary_value(shell):
    save(CLEAN.replace("#1", "Total"))
    shell.fit("t.csv --target y")
    expected = predictions(shell, "t.csv").splitlines()[:4]
    save("\n".join([HEADER, *ROWS[:3]]).replace("#1", "Total"))  # Only the model knows it now.
    assert predictions(shell, "t.csv").splitlines() == expected


def cells(content, options="", name="t.csv"):
    """The table as the commands read it."""
    save(content, name)
    return read_table(build_parser().parse_args(["predict", "m", name, *options.split()]))


@pytest.mark.parametrize("encoding", ["cp1252", "windows-1252", "latin-1"])
def test_excel_on_windows(shell, encoding):
    table = cells("a,b\r\n5 €,1–2\r\n".encode("cp1252"), f"--encoding {encoding}")
    assert table.cells.to_pydict() == {"a": ["5 €"], "b": ["1–2"]}
    shell.fails("fit t.csv --target a -o m.mgbdt --encoding nope", "no text encoding")


@pytest.mark.parametrize(
    ("written", "options", "expected"),
    [
        (["2,066.9", "3", "-1,000"], "", [2066.9, 3, -1000]),
        (["1,234,567", "2,066"], "", [1234567, 2066]),
        (["12,34,567", "1'000.5", "1\u202f000"], "", [1234567, 1000.5, 1000]),
        (["2,066", "7"], "--decimal-point", [2066, 7]),
        (["2,066", "7"], "--decimal-comma", [2.066, 7]),
        (["2.066,9", "1 000,5", "1,5e3"], "--decimal-comma", [2066.9, 1000.5, 1500]),
        (["2,066", "7"], "", "--decimal-point if the comma separates thousands"),
        (["0,066", "7.5"], "", "If the comma marks decimals"),
        (["2.066,9", "7"], "", "If the comma marks decimals"),
        (["2,5", "12.5"], "--decimal-comma", "'12.5', but with --decimal-comma"),
    ],
)
def test_separators_in_numbers(shell, written, options, expected):
    table = cells("x,y\n" + "".join(f'"{each}",1\n' for each in written), options)
    if isinstance(expected, str):
        with pytest.raises(DataError, match=expected):
            table.numbers("x")
    else:
        assert table.numbers("x").tolist() == expected


@pytest.mark.parametrize("options", ["", "--decimal-comma"])
@pytest.mark.parametrize(("delimiter", "name"), [(";", "t.csv"), ("\t", "t.tsv"), ("\t", "t.csv")])
def test_commas_lose_a_tie_for_the_delimiter(shell, delimiter, name, options):
    table = cells("mass, kg;size, m\n1,5;2,5\n3,5;4,5\n".replace(";", delimiter), options, name)
    assert table.cells.to_pydict() == {"mass, kg": ["1,5", "3,5"], "size, m": ["2,5", "4,5"]}


def test_one_column_of_decimal_commas(shell):
    assert cells("x\n1,5\n2,5\n", "--decimal-comma").numbers("x").tolist() == [1.5, 2.5]


def test_a_row_of_units_is_told_from_a_row_with_gaps(shell):
    rows = "a,1,2\nb,3,4\n"
    for units in ("-,kg,m", ",-,m", "text,-,-"):
        with pytest.raises(DataError, match="units"):
            cells(f"k,x,y\n{units}\n{rows}")
    for first in ("a,-,-", "c,NA,NA", "-,-,5"):
        assert len(cells(f"k,x,y\n{first}\n{rows}").cells) == 3


def labels(written, is_partial=False, is_exact=False):
    table = cells("x,y\n" + "".join(f"1,{each}\n" for each in written.split()))
    return " ".join(map(str, read_labels(table, "y", [], is_partial, is_exact)))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Yes yes yes no NO no", "yes yes yes no no no"),
        ("Y y N", "Y Y N"),
        ("ｈｉｇｈ high high low", "high high high low"),
        ("1 1.0 1 0", "1 1 1 0"),
        ("None Mild Severe", "None Mild Severe"),
    ],
)
def test_spellings_of_a_label_are_one_class(shell, written, expected):
    assert labels(written) == expected
    assert labels(written, is_exact=True) == written


@pytest.mark.parametrize("written", ["a A b", "AA Aa aa", "AaBb AABB", "007 7", "1.1 1.10"])
def test_labels_that_may_differ_are_refused(shell, written):
    with pytest.raises(DataError, match=r"one class or two.*--exact-labels"):
        labels(written)


@pytest.mark.parametrize(
    "written", ["yes no NA", "YES NO NA", "yes no None", "0 1 NA", "cat dog NA", "cat dog #N/A"]
)
def test_a_word_for_a_gap_is_a_missing_label(shell, written):
    with pytest.raises(DataError, match="in row 3 below the header, but needs a label"):
        labels(written)
    assert labels(written, is_partial=True).split() == [*written.split()[:2], "None"]


def test_evaluate_knows_other_spellings_of_the_labels(shell, clean):
    save(CLEAN.replace("high", "HIGH"))
    found, expected = (shell.ok(f"evaluate m.mgbdt {n}.csv --target y") for n in ("t", "clean"))
    assert found == expected


@pytest.mark.parametrize("missing", [1, 8, 60])
def test_a_gzip_file_that_was_cut_off_is_refused(shell, missing):
    save(gzip.compress(CLEAN.encode())[:-missing], "t.csv.gz")
    shell.fails("fit t.csv.gz --target y -o m.mgbdt", "Can't read t.csv.gz", "Truncated")


def test_parquet_gives_the_result_of_its_frame(shell):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "wait": pd.to_timedelta(rng.integers(1, 99, 40), "h"),
            "month": pd.period_range("2020-01", periods=40, freq="M").where(np.arange(40) != 3),
            "a": rng.normal(size=40),
            "A": rng.normal(size=40),
            "code": pd.Categorical(rng.choice([30, 10, 20], 40)),
            "band": pd.IntervalIndex.from_breaks([0, 1, 2]).repeat(20),
            "when": pd.date_range("2024-03-20", periods=40, tz="Europe/Paris"),
        },
        index=pd.Index(rng.permutation(40), name="key"),
    )
    y = frame["a"] - frame["A"] + np.arange(40) / 10
    frame.assign(y=y).to_parquet("t.parquet")
    shell.fit("t.parquet --target y")
    model = mgbdt.from_config({**read_config(Path("quick.toml")), "estimator": "regressor"})
    expected = model.fit(frame, y).predict(frame)
    found = shell.ok("predict m.mgbdt t.parquet --id key")
    np.testing.assert_array_equal(found.numbers("prediction"), expected)
    np.testing.assert_array_equal(mgbdt.load("m.mgbdt").predict(frame), expected)
    assert found.numbers("key").tolist() == frame.index.tolist()


@pytest.mark.parametrize("name", ["t[1].csv", "t*.csv", "t?.csv", "it's ü.CSV", "size=9/t.csv"])
def test_a_file_name_means_that_file(shell, clean, name):
    save(among(ROWS[0]), "t1.csv")
    save(CLEAN, name)
    assert predictions(shell, f'"{name}"') == clean


def test_a_url_is_only_a_path(shell, clean):
    shell.fails("predict m.mgbdt file://clean.csv", "no such file")
    save(CLEAN, "file:/t.csv")
    assert predictions(shell, "file://t.csv") == clean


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


def test_many_digits_with_leading_zeros_must_be_named_as_categories(shell):
    shell.write("t.csv", code=[f"{n:03}" for n in range(7, 27)], y=range(20))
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
