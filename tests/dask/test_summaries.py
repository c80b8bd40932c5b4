"""What is learned about a table that is larger than the samples taken from it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mgbdt import MGBDTRegressor
from mgbdt.data.examples import Examples
from mgbdt.data.hashing import hash_rows
from mgbdt.data.tables import Schema
from mgbdt.runtime import Key
from mgbdt.specs import TaskSpec
from mgbdt.subjects.arranging import Arrangement
from tests.dask.tables import SMALL, frame
from tests.dask.threads import together

pytestmark = pytest.mark.dask

holdout = pytest.importorskip("mgbdt.distributed.holdout")
partitions = pytest.importorskip("mgbdt.distributed.partitions")


def test_rare_values_shape_the_schema_and_the_scaling(client, monkeypatch):
    monkeypatch.setattr("mgbdt.distributed.targets.SAMPLE_VALUES", 10)
    n_rows = 30_000
    X = pd.DataFrame({"kind": ["usual"] * n_rows, "stamp": np.nan, "mixed": 1}).astype(
        {"mixed": object}
    )
    X.loc[7, "kind"], X.loc[20_000, "kind"] = "rare", None
    X.loc[25_000:25_002, "stamp"] = 1.7e9 + np.arange(3)
    X.loc[10_000:, "mixed"] = "many"
    y = np.zeros(n_rows)
    y[11] = 1e200
    options = SMALL | {"epochs": 1, "early_stopping": False}
    local = MGBDTRegressor(**options).fit(X, y)
    with pytest.importorskip("dask").config.set({"dataframe.convert-string": False}):
        sharded = MGBDTRegressor(**options).fit(frame(X, 10_000), y)
    assert sharded.schema_ == local.schema_
    assert_allclose(sharded.predict(X[:20]), local.predict(X[:20]), rtol=1e-4)


def held_out(X, classes, n_shards, groups=None):
    X, groups = X.astype(np.float32), None if groups is None else partitions.fingerprints(groups)

    def work(comm, _):
        own = np.array_split(np.arange(len(X)), n_shards)[comm.rank]
        examples = Examples(X[own], classes[own], None, None if groups is None else groups[own])
        part = partitions.Partition(own[0], examples, hash_rows(X[own].view(np.uint32)))
        sample = holdout.RowSample.gather(comm, [part], Key(0))
        arranged = Arrangement.of(
            sample.examples, Schema.infer(X), TaskSpec.parse("classes").build(), Key(0)
        )
        return holdout.hold_out(
            sample, arranged, [part], TaskSpec.parse("classes").build(), 5, Key(0)
        )[0]

    return np.concatenate(together(n_shards, work))


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(holdout, "SAMPLE_ROWS", 500)


@pytest.mark.usefixtures("small_sample")
class TestHoldout:
    def test_copies_stay_together_on_any_number_of_shards(self):
        X = np.tile(np.random.default_rng(0).normal(size=(2000, 2)), (3, 1))
        classes = (X[:, 0] > 0).astype(int)
        held = held_out(X, classes, 3)
        assert_array_equal(held, np.tile(held[:2000], 3))
        assert_array_equal(held, held_out(X, classes, 7))
        assert held.mean() == pytest.approx(0.2, abs=0.03)

    def test_rows_that_recur_by_nature_are_on_both_sides(self):
        X = np.random.default_rng(0).integers(3, size=(6000, 2))
        held = held_out(X, X[:, 0], 2)
        shares = pd.Series(held).groupby(3 * X[:, 0] + X[:, 1]).mean()
        assert_allclose(shares, 0.2, atol=0.06)

    @pytest.mark.parametrize("n_groups", [2, 1500])
    def test_groups_stay_together(self, n_groups):
        random = np.random.default_rng(0)
        groups = random.integers(n_groups, size=6000).astype(str)
        held = held_out(random.normal(size=(6000, 2)), np.zeros(6000, int), 3, groups)
        assert set(pd.Series(held).groupby(groups).mean()) == {0, 1}

    def test_a_class_of_one_row_trains(self):
        classes = np.append(np.zeros(6000, int), np.arange(1, 41))
        held = held_out(np.random.default_rng(0).normal(size=(6040, 2)), classes, 2)
        assert held.any()
        assert not held[6000:].any()
