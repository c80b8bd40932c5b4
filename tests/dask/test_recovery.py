import os
import threading

import numpy as np
import psutil
import pytest

from mgbdt import MGBDTRegressor
from mgbdt.errors import ClusterError, SpecError
from tests.dask.tables import SMALL, array, assert_idle, da, numbers

pytestmark = pytest.mark.dask

supervisor = pytest.importorskip("mgbdt.distributed.supervisor")

X, Y = numbers()


def killing(client, rank, epoch, delay=0.0):
    """A callback that kills one of the test's own workers, and the epochs that it was told of."""
    process = psutil.Process(sorted(client.run(os.getpid).items())[rank][1])
    seen = []

    def watch(report):
        seen.append(report.number)
        if report.number == epoch:
            threading.Timer(delay, process.kill).start()

    return watch, seen


@pytest.mark.parametrize(("rank", "delay", "rejoin_seconds"), [(0, 0, 0), (1, 0.03, 60)])
def test_a_fit_that_loses_a_worker_gives_the_same_model(
    client, learned, monkeypatch, caplog, rank, delay, rejoin_seconds
):
    monkeypatch.setattr(supervisor, "REJOIN_SECONDS", rejoin_seconds)
    options = SMALL | {"epochs": 8}
    calm = MGBDTRegressor(**options).fit(array(X, 130), array(Y, 130))
    watch, seen = killing(client, rank, 3, delay)
    model = MGBDTRegressor(**options).fit(array(X, 130), array(Y, 130), callbacks=[watch])
    assert "The fit carries on from epoch" in caplog.text
    assert seen == list(range(1, 9))
    assert learned(model) == learned(calm)
    assert model.history_["valid"] == pytest.approx(calm.history_["valid"], rel=1e-12)


@pytest.mark.parametrize("source", ["scattered", "unseeded"])
def test_rows_that_cant_be_had_again_end_the_fit(client, monkeypatch, source):
    monkeypatch.setattr(supervisor, "REJOIN_SECONDS", 0)
    if source == "scattered":
        pairs = zip(np.split(X, 2), client.nthreads(), strict=True)
        futures = [client.scatter(half, workers=[at], hash=False) for half, at in pairs]
        table = da.concatenate([da.from_delayed(each, (450, 5), X.dtype) for each in futures])
    else:
        table = array(X, 225).map_blocks(lambda x: np.random.default_rng().permutation(x))
    with pytest.raises(ClusterError, match="gone" if source == "scattered" else "other rows"):
        MGBDTRegressor(**SMALL).fit(table, Y, callbacks=[killing(client, 1, 1)[0]])


def test_an_interrupted_fit_stops_the_workers_and_resumes_on_other_partitions(
    client, learned, tmp_path
):
    def interrupt(epoch):
        if epoch.number == 3:
            raise KeyboardInterrupt

    options, seen = SMALL | {"checkpoint": tmp_path / "fit", "checkpoint_seconds": 0}, []
    with pytest.raises(KeyboardInterrupt):
        MGBDTRegressor(**options).fit(array(X, 300), Y, callbacks=[interrupt])
    assert_idle(client)
    with pytest.raises(SpecError, match="rows"):
        MGBDTRegressor(**options).fit(array(X, 300), Y[::-1])
    model = MGBDTRegressor(**options).fit(array(X, 130), Y, callbacks=[seen.append])
    assert [epoch.number for epoch in seen] == [3, 4, 5]
    assert learned(model) == learned(MGBDTRegressor(**SMALL).fit(array(X, 300), Y))


def test_a_warm_start_carries_on(client, learned):
    model = MGBDTRegressor(**SMALL | {"epochs": 2}, warm_start=True).fit(array(X, 300), Y)
    model.set_params(epochs=5).fit(array(X, 200), Y)
    assert learned(model) == learned(MGBDTRegressor(**SMALL).fit(array(X, 300), Y))


def test_a_fit_gives_up_on_workers_that_keep_dying(client, monkeypatch):
    def lose(*_):
        raise supervisor.WorkerLostError("Gone.")

    monkeypatch.setattr(supervisor.WorkerGroup, "start", lose)
    with pytest.raises(ClusterError, match="lost 4 times"):
        MGBDTRegressor(**SMALL).fit(array(X, 300), Y)


def test_a_fit_gives_up_on_a_worker_that_never_starts(client, monkeypatch):
    gate = pytest.importorskip("distributed").Event()
    start = supervisor.WorkerGroup.start

    def start_late(group, *args):
        busy = client.submit(gate.wait, workers=min(client.nthreads()), priority=10**6)
        try:
            start(group, *args)
        finally:
            gate.set()
            busy.result()

    monkeypatch.setattr("mgbdt.distributed.cluster.STALL_SECONDS", 0.5)
    monkeypatch.setattr(supervisor.WorkerGroup, "start", start_late)
    with pytest.raises(ClusterError, match="didn't start"):
        MGBDTRegressor(**SMALL).fit(array(X, 300), Y)
