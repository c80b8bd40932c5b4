from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mgbdt
from tests.convex.libraries import GROUPS, TARGETS, X, fitted

RISING = """'{"kind": "monotone", "columns": {"1": 1}}'"""


def write(task):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=TARGETS[task], region=GROUPS)
    frame.to_csv("rows.csv", index=False)
    frame[:200].to_csv("held.csv", index=False)


@pytest.mark.parametrize(
    ("library", "suffix"),
    [
        pytest.param(library, suffix, marks=getattr(pytest.mark, library))
        for library, suffix in (("xgboost", "json"), ("lightgbm", "txt"), ("catboost", "cbm"))
    ],
)
def test_a_librarys_file_is_corrected_in_its_own_format(shell, library, suffix):
    write("binary")
    model = fitted(library, "binary")
    getattr(model, "booster_", model).save_model(f"old.{suffix}")
    options = f"--target y --group region --drop region -r balance -r {RISING}"
    printed = shell.ok(f"regularize old.{suffix} rows.csv {options} -o new.{suffix}").out
    assert "mean of north" in printed
    # Read back, the new file needs no further change.
    shell.ok(f"regularize new.{suffix} rows.csv {options} -o new.mgbdt")
    constraints = mgbdt.load("new.mgbdt").report_.constraints
    assert len(constraints) == 3
    for row in constraints:
        assert row.lower - 1e-5 <= row.before <= row.upper + 1e-5
    chances = shell.ok("predict new.mgbdt rows.csv --drop y,region --probabilities")
    assert chances.numbers("probability_1").mean() == pytest.approx(TARGETS["binary"].mean(), 1e-3)


def test_our_own_file_is_corrected_and_measured_on_held_out_rows(shell):
    write("numbers")
    frame = pd.read_csv("rows.csv")
    mgbdt.MGBDTRegressor("residual", epochs=3).fit(frame[list("abcd")], frame["y"]).save("old")
    options = "--target y --group region -r balance"
    printed = shell.ok(f"regularize old rows.csv {options} --test held.csv -o new").out
    error = np.mean((mgbdt.load("new").predict(frame[list("abcd")]) - frame["y"])[:200] ** 2)
    assert printed.split()[-1] == f"{error:.5g}"
    for more, message in (("-o new.json", "Only a model of xgboost"), ("-o x -r {", "JSON")):
        assert message in shell.run(f"regularize old rows.csv {options} {more}").err
    assert not Path("new.json").exists()
