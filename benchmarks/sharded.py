"""Training on two Dask workers of one thread each, against training in one process.

python -m benchmarks.sharded DATA_FOLDER [--parts memory speed traffic adult]

Made-up tables have 28 columns and two classes. Traffic is for one epoch, with any validation rows.
An exchange between two workers is one message each way, and the first worker also sends the
scheduler one report.

The manual's estimate for 100 workers assumes 10 Gbit/s links and 1 ms for a message. The number of
exchanges stays the same. Each takes 8 messages in turn, or up to 13 if it is large and so is summed
in halves. The busiest worker sends about three times the bytes: 74 MB for "residual", and 490 MB
for "paper". Transfer counts four times the bytes, as the workers beyond the 64th first hand theirs
to a neighbour. So an epoch waits 0.5 to 0.8 s for messages and 0.1 s for transfer with "residual",
and 1.0 to 1.7 s and 0.5 s with "paper".
"""

import argparse
import logging
import os
import resource
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import psutil
from distributed import Client, wait
from sklearn.metrics import log_loss

from benchmarks import datasets
from mgbdt import MGBDTClassifier

N_COLUMNS = 28
PARTITION_ROWS = 125_000


def made_on_workers(n_rows):
    random = da.random.default_rng(0)
    X = random.standard_normal(
        (n_rows, N_COLUMNS), dtype=np.float32, chunks=(min(PARTITION_ROWS, n_rows // 2), -1)
    )
    noise = random.standard_normal(n_rows, chunks=X.chunks[:1])
    X, y = dask.persist(X, X[:, 0] * X[:, 1] + da.sin(2 * X[:, 2]) + X[:, 3:9].mean(axis=1) > noise)
    wait([X, y])
    return X, y


def timed_fit(X, y, preset="residual", callbacks=(), **options):
    began = time.perf_counter()
    model = MGBDTClassifier(preset, random_state=0, verbose=False, **options)
    return model.fit(X, y, callbacks=callbacks), time.perf_counter() - began


def memory(client, args):
    """The peak never falls, so this part comes first. It includes the scheduler's memory."""
    for n_rows in (500_000, 5_000_000):
        _, seconds = timed_fit(*made_on_workers(n_rows), epochs=2)
        peaks = [peak_megabytes(), max(client.run(peak_megabytes).values())]
        print(f"{n_rows:,} rows, {seconds:.0f} s. Peak MB of the client and a worker: {peaks}")


def peak_megabytes():
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)


def speed(client, args):
    for n_rows, epochs in [(20_000, 1), (1_000_000, args.epochs)]:  # The first loads the kernels.
        X, y = made_on_workers(n_rows)
        sharded, slow = timed_fit(X, y, epochs=epochs)
        local, fast = timed_fit(X.compute(), y.compute(), epochs=epochs, n_jobs=2)
    print(f"{epochs} epochs: {slow:.1f} s sharded, {fast:.1f} s local, ratio {slow / fast:.2f}")
    print("Training loss:", *(f"{each.history_['train'][-1]:.5f}" for each in (sharded, local)))


def traffic(client, args):
    """Histograms don't grow with the rows, and at this many the sample for the bins is full."""
    totals, logger = [], logging.getLogger("mgbdt.distributed")
    handler = logging.Handler()
    handler.emit = lambda record: totals.append(record.args[1:])
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    for preset, n_rows in [("residual", 100_000), ("residual", 400_000), ("paper", 100_000)]:
        timed_fit(*made_on_workers(n_rows), preset, epochs=3)
        n_bytes, n_exchanges = np.subtract(totals[-1], totals[-3]) / 2
        print(f"{preset}, {n_rows:,} rows: {n_bytes / 1e6:.1f} MB, {n_exchanges:g} exchanges")
    logger.removeHandler(handler)
    logger.setLevel(logging.NOTSET)


def adult(client, args):
    X, X_test, y, y_test = datasets.adult(args.data)
    lazy = dd.from_pandas(X, npartitions=7), dd.from_pandas(y, npartitions=7)
    victim = psutil.Process(min(client.run(os.getpid).values()))

    def kill(epoch):
        if epoch.number == 3:
            victim.kill()

    for name, table, options in [
        ("trees, local", (X, y), {"preset": "trees", "n_jobs": 2}),
        ("trees, sharded", lazy, {"preset": "trees"}),
        ("residual, local", (X, y), {"n_jobs": 2}),
        ("residual, sharded", lazy, {}),
        ("paper, local", (X, y), {"preset": "paper", "epochs": args.epochs, "n_jobs": 2}),
        ("paper, sharded", lazy, {"preset": "paper", "epochs": args.epochs}),
        ("trees, a worker killed", lazy, {"preset": "trees", "callbacks": [kill]}),
    ]:
        model, seconds = timed_fit(*table, **options)
        loss, epochs = log_loss(y_test, model.predict_proba(X_test)), len(model.history_["train"])
        print(f"{name}: test log loss {loss:.6f}, {epochs} epochs, {seconds:.1f} s")


PARTS = {part.__name__: part for part in (memory, speed, traffic, adult)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--epochs", type=int, default=10, help="where a fit isn't run to its end")
    args = parser.parse_args()
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        for name in args.parts:
            PARTS[name](client, args)
