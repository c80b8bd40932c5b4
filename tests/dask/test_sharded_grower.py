from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mgbdt.distributed.rows import ShardRows
from mgbdt.runtime import Key, Rows, thread_budget
from mgbdt.specs import Growth
from mgbdt_backends.native import NativeBackend, NativeSpec, shard_grower
from tests.dask.threads import together

pytestmark = pytest.mark.dask

N_ROWS = 3000
GROWTHS = [
    Growth(rounds=3, max_depth=4),
    Growth(rounds=2, outputs_per_tree="all", row_fraction=0.7, split_noise=0.5, max_bins=3),
    Growth(rounds=2, outputs_per_tree=7, column_fraction=0.5, max_depth=9, min_leaf_weight=90),
    Growth(rounds=2, max_depth=1, row_fraction=0.5),
    Growth(rounds=1, min_leaf_weight=1e6),
]


def problem():
    """Sorted by a column, so that the shards differ in which child of a split is the smaller."""
    random = np.random.default_rng(0)
    X = random.normal(size=(N_ROWS, 11)).astype(np.float32)
    X[:, 0], X[:, 1] = np.sort(X[:, 0]), X[:, 1].round()
    residuals = np.sin(X[:, :9] + X[:, :1]) + np.float32(0.1) * X[:, 2:]
    X[:200, 2], residuals[-1] = np.nan, 500
    return X, residuals, random.uniform(0.01, 3, N_ROWS).astype(np.float32)


def grow(rows, numbers):
    X, residuals, weights = (each[numbers] for each in problem())
    backend = NativeBackend(NativeSpec())
    cases = [(GROWTHS[0], np.arange(11) % 3 - 1), *((growth, None) for growth in GROWTHS)]
    return [
        backend.boost(
            backend.prepare(X, rows, growth), residuals, weights, growth, Key(3), signs
        ).arrays()
        for growth, signs in cases
    ]


def grow_share(n_partitions, comm, link, share=None):
    """Partitions are dealt out in turn, so a shard's rows don't follow one another."""
    own = np.array_split(np.arange(N_ROWS), n_partitions)[comm.rank :: comm.size]
    rows = ShardRows.number(comm, {int(each[0]): len(each) for each in own})
    return grow(rows, np.concatenate([*own, np.empty(0, int)]))


@pytest.fixture(scope="module")
def local():
    return grow(Rows(N_ROWS), np.arange(N_ROWS))


def assert_same_trees(results, local):
    assert [len(arrays["feature"]) > 0 for arrays in local] == [True] * 5 + [False]
    for forests in results:
        for arrays, expected in zip(forests, local, strict=True):
            for name in expected:
                assert_array_equal(arrays[name], expected[name], err_msg=name)


@pytest.mark.parametrize(("n_shards", "n_partitions"), [(1, 1), (7, 7), (4, 3)])
def test_many_shards_grow_the_local_trees(local, n_shards, n_partitions):
    assert_same_trees(together(n_shards, partial(grow_share, n_partitions)), local)


def test_threads_and_batches_change_no_tree(local, monkeypatch):
    def work(comm, link):
        with thread_budget(1 + 2 * comm.rank):
            return grow_share(3, comm, link)

    monkeypatch.setattr(shard_grower, "BATCH_BYTES", 2**22)
    assert_same_trees(together(2, work), local)


@pytest.mark.parametrize("n_partitions", [1, 2, 7])
def test_workers_grow_the_local_trees(client, local, n_partitions):
    from mgbdt.distributed.cluster import Cluster
    from mgbdt.distributed.worker_group import WorkerGroup

    cluster = Cluster(client)
    with WorkerGroup(cluster, cluster.workers()) as group:
        group.start(partial(grow_share, n_partitions), [None, None], n_jobs=1)
        assert_same_trees(cluster.gather(group._tasks), local)
