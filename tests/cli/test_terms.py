"""An additive model's tables on the command line are the library's."""

from pathlib import Path

import mgbdt


def test_terms(shell):
    shell.write("t.csv", size=range(90), plan=["=a", "b", "c"] * 30, y=[0, 5, 9.5] * 30)
    shell.ok("fit t.csv --target y --preset additive --estimator regressor -o additive.mgbdt")
    found = shell.ok("terms additive.mgbdt")
    assert "'=a" in found.column("category")
    mgbdt.load("additive.mgbdt").terms_.to_csv("terms.csv")
    assert Path("terms.csv").read_text() == found.out
    shell.fit("t.csv --target y")
    shell.fails("terms m.mgbdt", "--preset additive")
