import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mgbdt import Forest
from mgbdt.distributed.reports import ReportCodec, StopQuery
from mgbdt.distributed.rows import ShardRows
from mgbdt.forest.forest import Tree
from mgbdt.runtime import Key, Rows
from tests.dask.threads import together

pytestmark = pytest.mark.dask


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 8, 13])
@pytest.mark.parametrize("shape", [(), (0,), (3, 2), (100_003,)])
def test_every_shard_gets_the_same_bits_of_the_sum(size, shape):
    values = np.random.default_rng(0).normal(size=(size, *shape))
    found = together(size, lambda comm, _: (comm.reduce(values[comm.rank]), comm.gather(comm.rank)))
    for total, ranks in found:
        assert_array_equal(total, found[0][0], strict=True)
        assert ranks == list(range(size))
    assert_allclose(found[0][0], values.sum(axis=0), atol=1e-12, strict=True)


def test_a_large_sum_costs_at_most_thrice_its_size_among_100_shards():
    histogram = np.ones(2**19, np.int64)

    def work(comm, link):
        assert (comm.reduce(histogram) == 100).all()
        return link.n_bytes / histogram.nbytes

    assert 2.5 < max(together(100, work)) < 3.1


def test_scattered_shards_see_what_one_process_would():
    random = np.random.default_rng(0)
    values, weights = random.normal(size=(60, 3)).astype(np.float32), random.random(60)
    held = [{0: 10, 10: 5, 40: 20}, {}, {15: 25}]

    def look(rows, own):
        return rows.mean(own), rows.spread(own), rows.mean_outer(own, own), rows.maximum(own, 0)

    def work(comm, _):
        own = [
            row for first, count in held[comm.rank].items() for row in range(first, first + count)
        ]
        rows = ShardRows.number(comm, held[comm.rank], weights[own])
        assert_array_equal(rows.normal(Key(1), 5), Rows(60).normal(Key(1), 5)[own])
        return look(rows, values[own])

    expected = look(Rows(60, (weights / weights.mean()).astype(np.float32)), values)
    for found in together(3, work):
        for mine, whole in zip(found, expected, strict=True):
            assert_allclose(mine, whole, rtol=1e-5)


def test_reports_carry_each_forest_once():
    def leaf(value):
        return Forest.from_trees([Tree([], [], [], [], np.full((1, 5000), value))], 1, [0] * 5000)

    writer, reader, forests = ReportCodec(), ReportCodec(), []
    for epoch in range(5):
        forests = [*forests[-2:], leaf(epoch)]
        message = writer.write(StopQuery(epoch, {}, (), {"forests": forests}))
        received = reader.read(message).state["forests"]
        assert [each.values[0] for each in received] == [each.values[0] for each in forests]
        assert len(message) < 45_000
