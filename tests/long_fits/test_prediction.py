import multiprocessing
import os
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

import mgbdt
from tests.data import numbers
from tests.storage.specimens import answers, as_table, fit_specimens, log_for, make_columns

TABLE = as_table({name: values * 80 for name, values in make_columns().items()})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, model in fit_specimens().items():
        if hasattr(model, "n_jobs"):
            model.n_jobs = 2
        model.save(folder / name)
    return sorted(folder.iterdir())


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("preset", ["fast", "residual"])
def test_memory_does_not_grow_with_the_layers_width(preset):
    X, y = numbers(100_000)
    model = mgbdt.MGBDTRegressor(preset, hidden=(256,), epochs=1, n_jobs=1).fit(X[:100], y[:100])
    model.predict(X[:100])
    few, many = (peak_bytes(lambda rows=rows: model.predict(rows)) for rows in (X[:20_000], X))
    assert (many - few) / 80_000 < 64  # One layer's outputs are 1,024 bytes for each row.


def test_chunks_change_no_prediction(files):
    for model in map(mgbdt.load, files):
        once = answers(model, TABLE[:60])
        assert answers(model, TABLE) == {method: found * 80 for method, found in once.items()}


def test_many_threads_may_share_a_model_from_its_first_use(files):
    starts, together = range(0, 40, 10), threading.Barrier(4)

    def ask(model, start):
        together.wait()
        method = getattr(model, "transform", None) or model.predict
        return method(TABLE[start:], **log_for(model, TABLE))

    with ThreadPoolExecutor(4) as pool:
        for model in map(mgbdt.load, files):
            found = list(pool.map(ask, [model] * 4, starts))
            for start, each in zip(starts, found, strict=True):
                assert_array_equal(each, found[0][start:])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system can't fork")
def test_a_worker_forked_while_threads_predict_gives_the_same_answers(files):
    models = [mgbdt.load(path) for path in files]
    expected, done = [answers(model, TABLE) for model in models], threading.Event()

    def keep_busy():
        while not done.is_set():
            models[0].predict(TABLE)

    def work():
        assert [answers(model, TABLE) for model in models] == expected

    busy = threading.Thread(target=keep_busy)
    busy.start()
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    done.set()
    busy.join()
    child.join(120)
    assert child.exitcode == 0
