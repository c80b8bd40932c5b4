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
