import io
from pathlib import Path

import numpy as np
import pytest

import mgbdt

CONFIG = 'preset = "fast"\nrandom_state = 0\nn_jobs = 1\n'


@pytest.mark.parametrize("spelling", ["{:04d}", "1{:03d}"])
@pytest.mark.parametrize(("flag", "setting"), [("--subject id", ""), ("", 'subject = "id"')])
def test_a_subject_that_looks_like_a_number_is_known_again(shell, spelling, flag, setting):
    random, ids = np.random.default_rng(0), [spelling.format(each) for each in range(60)]
    levels = random.normal(size=40)
    shell.write("train.csv", id=ids[:40] * 6, x=random.random(240), y=np.tile(levels, 6))
    shell.write("new.csv", id=ids, x=[0.5] * 60)
    Path("fast.toml").write_text(CONFIG + setting)
    printed = shell.ok(f"fit train.csv --target y {flag} --config fast.toml -o m.mgbdt").out
    assert "You named 'id' as the subject, and 40 subjects recur" in printed
    assert printed == f"{mgbdt.load('m.mgbdt').summary()}\n"
    predicted = shell.ok("predict m.mgbdt new.csv").numbers("prediction")
    assert np.std(predicted[:40] - levels) < 0.3
    assert np.ptp(predicted[40:]) == 0


def test_a_subject_has_no_other_role(shell):
    shell.write("t.csv", id=[1, 1, 2, 2], x=range(4), y=[0.5, 1, 2, 3])
    shell.fails("fit t.csv --target y --subject id --drop id -o m.mgbdt", "'id' is the subject")


def test_the_summary_suits_a_terminal_without_the_letters_of_a_name(shell, monkeypatch):
    shell.write("t.csv", größe=range(30), y=np.arange(30) / 7)
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii")
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdout", terminal)
        shell.fit("t.csv --target y")
    assert rb"'gr\xf6\xdfe'" in terminal.buffer.getvalue()
