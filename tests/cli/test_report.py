"""`mgbdt report` writes the library's page."""

from pathlib import Path

import numpy as np
import pytest

import mgbdt
from tests.data import numbers

pd = pytest.importorskip("pandas")
pytest.importorskip("matplotlib")

VALUES, Y = numbers(80, columns=2)
X, WEIGHTS = pd.DataFrame({"a": VALUES[:, 1]}), np.arange(80) % 3 + 1.0


@pytest.mark.parametrize("y", [Y, np.where(Y > 0, "yes", "no")])
def test_the_page_is_that_of_python(shell, y):
    shell.write("t.csv", **X, cost=y, w=WEIGHTS)
    shell.fit("t.csv --target cost --weight w")
    shell.ok("report m.mgbdt t.csv --target cost --weight w -o r.html")
    summary = mgbdt.load("m.mgbdt").summary(X, pd.Series(y, name="cost"), WEIGHTS)
    assert Path("r.html").read_text("utf-8") == summary.to_html()


def test_what_it_refuses(shell):
    shell.write("t.csv", **X, y=Y)
    shell.write("other.csv", b=Y, y=Y)
    shell.fit("t.csv --target y")
    shell.fails("report m.mgbdt t.csv --target y -o m.mgbdt", "must end in .html")
    shell.fails("report m.mgbdt other.csv --target y -o r.html", "'a'")
    mgbdt.MGBDTAutoencoder("paper", epochs=1).fit(X).save("m.mgbdt")
    shell.fails("report m.mgbdt t.csv -o r.html", "MGBDTAutoencoder takes no test rows")
