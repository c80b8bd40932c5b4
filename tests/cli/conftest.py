import csv
import io
import shlex
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from mgbdt.cli import main

QUICK = 'preset = "paper"\nhidden = [4]\nepochs = 4\nrandom_state = 0\nn_jobs = 1\n'


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def column(self, name):
        return [row[name] for row in csv.DictReader(io.StringIO(self.out))]

    def numbers(self, *names):
        return np.array([self.column(name) for name in names], float).T.squeeze()


class Shell:
    """Runs commands in an empty folder that has a config for quick fits."""

    def __init__(self, capture):
        self._capture = capture

    def run(self, command):
        return Result(main(shlex.split(command)), *self._capture.readouterr())

    def ok(self, command):
        result = self.run(command)
        assert result.status == 0, result.err
        return result

    def fit(self, options):
        return self.ok(f"fit {options} --config quick.toml -o m.mgbdt")

    def fails(self, command, *words):
        """With one line that has all the words, and with no file changed."""
        before = self._files()
        status, out, err = self.run(command)
        assert status in (1, 2)
        assert (out, err.count("\n")) == ("", 1)
        assert err.startswith("mgbdt: error: ")
        assert "MGBDT_TRACEBACK" not in err
        assert all(word in err for word in words), err
        assert self._files() == before

    @staticmethod
    def write(name, **columns):
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])

    @staticmethod
    def _files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
    Path("quick.toml").write_text(QUICK)
    return Shell(capsys)
