from pathlib import Path

import numpy as np
import pytest

CONFIG = 'preset = "trees"\nrandom_state = 0\nn_jobs = 1\n'


@pytest.mark.parametrize(("flag", "setting"), [("--time day", ""), ("", 'time = "day"')])
def test_a_trend_carries_on(shell, flag, setting):
    days = (np.datetime64("2024-01-01") + np.arange(330)).astype(str)
    shell.write("train.csv", day=days[:300], y=np.arange(300) + 0.5)
    shell.write("new.csv", day=days[-1:])
    Path("trees.toml").write_text(CONFIG + setting)
    printed = shell.ok(f"fit train.csv --target y {flag} --config trees.toml -o m.mgbdt").out
    assert "Training ends at 2024-10-26 in 'day'" in printed
    assert "gives the target away" not in printed
    assert shell.ok("predict m.mgbdt new.csv").numbers("prediction") == pytest.approx(329, abs=10)
