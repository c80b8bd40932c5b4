"""Small tables, ways to partition them, and a check that a fit left nothing running."""

import time
from itertools import pairwise

import numpy as np
import pytest

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

SMALL = {"preset": "residual", "hidden": (8, 8), "epochs": 5, "max_depth": 3, "random_state": 0}


def numbers(n_rows=900):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 5)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2] + 0.1 * random.normal(size=n_rows)
    X[random.random(n_rows) < 0.1, 3] = np.nan
    return X, y


def array(values, chunks):
    return da.from_array(values, chunks=(chunks, *values.shape[1:]))


def frame(table, *cuts):
    """A frame or a series, cut before these rows. A repeated cut makes an empty partition."""
    parts = [table.iloc[start:stop] for start, stop in pairwise([0, *cuts, len(table)])]
    return dd.from_map(lambda at: parts[at], range(len(parts)), meta=table.iloc[:0])


def eventually(holds):
    for _ in range(300):
        if holds():
            return
        time.sleep(0.1)
    pytest.fail("The cluster didn't come to rest.")


def assert_idle(client):
    eventually(lambda: not any(client.run(_count_running).values()))


def _count_running(dask_worker):
    return len(dask_worker.active_threads)
