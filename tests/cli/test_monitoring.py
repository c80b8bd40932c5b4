import numpy as np


def test_drift_has_an_exit_status_of_its_own(shell):
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    shell.write("train.csv", a=a, b=b, y=a + b)
    shell.write("new.csv", a=a, b=[""] * 200)
    shell.fit("train.csv --target y")
    assert shell.ok("drift m.mgbdt train.csv").out == "No column has moved.\n"
    status, out, _ = shell.run("drift m.mgbdt new.csv")
    assert status == 3
    assert "'b'" in out
    assert "is missing in 100.0%" in out
    shell.ok("drift m.mgbdt new.csv --min-effect 100")


def test_update_writes_a_new_model_that_knows_a_new_category(shell):
    a = np.random.default_rng(0).normal(size=200)
    shell.write("train.csv", a=a, shop=["north", "south"] * 100, y=a)
    shell.write("recent.csv", a=a, shop=["north", "east"] * 100, y=a + np.tile([0, 10], 100))
    shell.fit("train.csv --target y")
    shell.fails("update m.mgbdt recent.csv --target y -o m.mgbdt", "m.mgbdt")
    _, out, err = shell.ok("update m.mgbdt recent.csv --target y -o newer.mgbdt")
    assert "An update on 200 rows" in out
    assert "warning" not in err
    found = shell.ok("predict newer.mgbdt recent.csv").numbers("prediction")
    assert 9.5 < found[1::2].mean() - found[::2].mean() < 10.5
