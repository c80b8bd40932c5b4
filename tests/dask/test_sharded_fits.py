import gc
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mgbdt import MGBDTAutoencoder, MGBDTClassifier, MGBDTRegressor
from tests.dask.tables import SMALL, array, da, dd, eventually, frame, numbers

pytestmark = [pytest.mark.dask, pytest.mark.usefixtures("client")]

PAPER = {"preset": "paper", "hidden": (3, 3), "epochs": 2, "max_depth": 2, "random_state": 0}


def assert_same_course(sharded, local):
    assert sharded.history_.keys() == local.history_.keys()
    for name, losses in local.history_.items():
        assert_allclose(sharded.history_[name], losses, rtol=1e-3)


def mixed_table(n_rows=600):
    """Sorted, so that partitions lack a class, a category, gaps, or any value of a column."""
    random = np.random.default_rng(0)
    early = np.arange(n_rows) < 100
    X = pd.DataFrame(
        {
            "size": random.normal(size=n_rows),
            "town": np.where(early, "Liège", random.choice(["Gent", "Mons", "Spa"], n_rows)),
            "grade": pd.Categorical(np.where(early, None, random.choice(["a", "b"], n_rows))),
            "late": np.where(early, np.nan, random.random(n_rows)),
            "day": random.choice(["2024-01-05", "2024-03-01", "2025-01-01"], n_rows),
            "zone": random.integers(4, size=n_rows),
        }
    )
    return X, pd.Series(np.where(early, "early", np.where(X["size"] > 0, "big", "small")))


def test_a_frame_trains_as_it_would_locally():
    X, y = mixed_table()
    X = X.drop(columns="day")  # Only a local fit tests which of a date's features matter.
    options = SMALL | {"categorical": ["zone"], "class_weight": "balanced"}
    local = MGBDTClassifier(**options).fit(X, y)
    sharded = MGBDTClassifier(**options).fit(frame(X, 0, 100, 100, 350), frame(y, 17, 400))
    assert sharded.schema_ == local.schema_
    assert_array_equal(sharded.schema_.quantiles, local.schema_.quantiles)
    assert_array_equal(sharded.classes_, ["big", "early", "small"])
    assert_same_course(sharded, local)

    lazy = sharded.predict(frame(X, 0, 250))
    assert isinstance(lazy, da.Array)
    assert_array_equal(lazy.compute(), sharded.predict(X))
    assert_array_equal(sharded.predict_proba(frame(X, 9)).compute(), sharded.predict_proba(X))
    assert sharded.score(frame(X, 9), frame(y, 9)) == sharded.score(X, y)


@pytest.mark.parametrize("options", [SMALL | {"loss": "huber"}, PAPER], ids=["residual", "paper"])
def test_the_partitioning_changes_no_bit_of_the_model(options, learned):
    X, y = numbers()
    y, weights = np.column_stack([y, 1e9 * X[:, 0]]), np.arange(len(y)) % 4

    def fit(X, y):
        return MGBDTRegressor(**options).fit(X, y, sample_weight=weights)

    models = [fit(array(X, chunks), array(y, 200)) for chunks in (900, 450, 130)]
    assert learned(models[0]) == learned(models[1]) == learned(models[2])
    assert_same_course(models[0], fit(X, y))


def test_linear_layers_on_the_table_and_ridge_inverses_train_on_shards():
    X, y = numbers()
    spec = {
        "layers": [{"kind": "linear", "width": 3}, {"kind": "trees", "width": 2}, "linear"],
        "strategy": {"kind": "difference_target_propagation", "inverse": "ridge"},
        "epochs": 2,
    }
    # The second worker holds only rows that don't count.
    weights = np.arange(900) < 450
    local = MGBDTRegressor(spec=spec, random_state=0).fit(X, y, weights)
    sharded = MGBDTRegressor(spec=spec, random_state=0).fit(array(X, 450), y, weights)
    assert_same_course(sharded, local)


def test_an_autoencoder_stays_lazy():
    X = mixed_table()[0].drop(columns="day")
    options = PAPER | {"hidden": (3,)}
    model = MGBDTAutoencoder(**options)
    codes = model.fit_transform(frame(X, 100, 100))
    assert_same_course(model, MGBDTAutoencoder(**options).fit(X))
    rebuilt = model.inverse_transform(codes)
    assert isinstance(rebuilt, dd.DataFrame)
    assert_array_equal(codes.compute(), model.transform(X))
    expected = model.inverse_transform(model.transform(X))
    pd.testing.assert_frame_equal(rebuilt.compute().reset_index(drop=True), expected, False)
    assert_array_equal(model.score_samples(frame(X, 50)).compute(), model.score_samples(X))


def test_the_default_autoencoder_learns_a_narrow_code():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 1)) * random.normal(size=4)
    model = MGBDTAutoencoder(epochs=12, random_state=0).fit(array(X, 300))
    assert model.transform(X).shape == (600, 2)
    assert model.score(array(X, 300)) > -0.2


@pytest.mark.parametrize("is_lazy", [True, False])
def test_an_eval_set_may_be_a_collection_or_a_local_table(is_lazy):
    X, y = numbers()
    held = (array(X[800:], 100), array(y[800:], 30)) if is_lazy else (X[800:], y[800:])
    local = MGBDTRegressor(**SMALL).fit(X[:800], y[:800], eval_set=(X[800:], y[800:]))
    sharded = MGBDTRegressor(**SMALL).fit(da.from_array(X[:800], (300, 2)), y[:800], eval_set=held)
    assert_same_course(sharded, local)


def test_the_default_model_learns_and_loads_without_dask(tmp_path):
    X, y = numbers()
    model = MGBDTClassifier(epochs=8, max_depth=4).fit(array(X, 300), array(y > 0, 300))
    assert model.score(X, y > 0) > 0.8
    model.save(tmp_path / "model.mgbdt")
    np.savez(tmp_path / "rows.npz", X=X, expected=model.predict_proba(X))
    script = """
import sys
sys.modules["dask"] = sys.modules["distributed"] = None
import mgbdt, numpy as np
rows = np.load("rows.npz")
assert (mgbdt.load("model.mgbdt").predict_proba(rows["X"]) == rows["expected"]).all()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_predictions_compute_nothing_until_asked_and_outlive_a_refit():
    X, y = numbers()
    model = MGBDTRegressor(**SMALL).fit(X, y)
    unreadable = array(X, 300).map_blocks(lambda _: 1 / 0, meta=X[:0])
    assert model.transform(unreadable).shape == (900, 8)
    lazy, expected = model.predict(array(X, 300)), model.predict(X)
    model.fit(X, -y)
    assert_array_equal(lazy.compute(), expected, strict=True)


def test_callbacks_run_on_the_client_and_can_stop_the_fit():
    X, y = numbers()
    scores = []

    def watch(epoch):
        scores.append(epoch.network.forward(X))
        return epoch.number == 3

    model = MGBDTRegressor(**SMALL, early_stopping=False).fit(array(X, 300), y, callbacks=[watch])
    assert len(scores) == len(model.history_["train"]) == 3
    assert_array_equal(
        scores[-1] + model.model_.finishers[1].shift, model.layer_outputs(X, layer=-1)
    )
    hurried = MGBDTRegressor(**SMALL, time_limit=1e-9).fit(array(X, 300), y)
    assert len(hurried.history_["train"]) == 1


def test_a_fit_leaves_nothing_on_the_cluster(client, cluster):
    queues = cluster.scheduler.extensions["queues"].queues
    before, (X, y) = set(queues), numbers()

    def only_read_rows_are_held(_):
        tasks = cluster.scheduler.tasks
        eventually(lambda: sum(bool(t.who_has) and not t.actor for t in list(tasks.values())) == 3)

    slow = array(X, 300).map_blocks(lambda block: time.sleep(0.3) or block, meta=X[:0])
    gc.disable()  # Or it might hide a cycle that keeps a second copy of the rows.
    try:
        MGBDTRegressor(**SMALL).fit(slow, y, callbacks=[only_read_rows_are_held])
    finally:
        gc.enable()
    eventually(lambda: set(queues) <= before and not cluster.scheduler.tasks)


def test_two_fits_can_share_workers_of_one_thread(learned):
    X, y = numbers()
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda n: MGBDTRegressor(**SMALL).fit(array(X, n), y), [300, 200])
    assert learned(one) == learned(other)


def test_a_shuffled_frame_keeps_each_row_with_its_target():
    def scramble(part):
        return part.sample(frac=1).reset_index(drop=True)

    X, _ = numbers()
    table = frame(pd.DataFrame({"a": X[:, 0], "y": X[:, 0] > 0}), 400)
    table = table.map_partitions(scramble, meta=table._meta)
    model = MGBDTClassifier(**SMALL).fit(table[["a"]], table["y"])
    assert model.score(pd.DataFrame({"a": X[:, 0]}), X[:, 0] > 0) > 0.95


def test_fits_can_start_inside_tasks_that_hold_every_thread(client, learned):
    X, y = numbers()

    def fit(n_rows, options):
        import dask.array as da

        return MGBDTRegressor(**options).fit(da.from_array(X, (n_rows, -1)), y)

    tasks = [client.submit(fit, 300, SMALL, workers=[at], pure=False) for at in client.nthreads()]
    expected = [learned(task.result(timeout=300)) for task in tasks]
    assert expected == 2 * [learned(fit(300, SMALL))]
