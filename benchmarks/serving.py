"""What a default model costs to serve, beside default CatBoost. Times are CPU time on one thread.

python -m benchmarks.serving DATA_FOLDER [TABLE]
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from timeit import timeit

import mgbdt
from benchmarks.suite import peers, protocol

OURS = "import mgbdt; model = mgbdt.load('mgbdt.model')"
THEIRS = "import catboost; model = catboost.{}().load_model('catboost.model')"
PREDICT = "import pandas, time; model.{}(pandas.read_pickle('row')); print(time.process_time())"
CALLS, TURNS = 50, 7


def start_up(script, folder, has_kernels=True):
    """The seconds that a new process takes to load a model and predict one row."""
    with TemporaryDirectory() as empty:
        # Every library runs from bytecode, as it does once pip has installed it.
        settings = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        settings |= {} if has_kernels else {"NUMBA_CACHE_DIR": empty, "XDG_CACHE_HOME": empty}
        command = [sys.executable, "-c", script]
        return float(subprocess.check_output(command, cwd=folder, env=os.environ | settings))


def milliseconds(predict, row):
    return timeit(lambda: predict(row), timer=process_time, number=CALLS) / CALLS * 1e3


def report(what, ours, theirs):
    print(f"{what:32} {ours:.2f} against {theirs:.2f}: {ours / theirs:.2f} times", flush=True)


def compare(what, *measures):
    """The best of several turns."""
    turns = [[measure() for measure in measures] for _ in range(TURNS)]
    report(what, *map(min, zip(*turns, strict=True)))


if __name__ == "__main__":
    split = protocol.split(sys.argv[1], sys.argv[2] if sys.argv[2:] else "credit_g")
    (X, names), y = peers.as_text(split.X_train), split.y_train
    kind = mgbdt.MGBDTClassifier if split.is_class else mgbdt.MGBDTRegressor
    method, row = "predict_proba" if split.is_class else "predict", X[:1]
    ours = kind(n_jobs=1, random_state=0).fit(X, y)
    theirs = peers._catboost_model(split, 1).fit(X, y, cat_features=names)
    our_time = partial(milliseconds, getattr(ours, method))
    their_time = partial(milliseconds, partial(getattr(theirs, method), thread_count=1))
    compare("One row of a frame, ms", partial(our_time, row), partial(their_time, row))
    record = row.to_dict("records")[0]  # CatBoost takes no dict, so it gets the values as a list.
    values = list(record.values())
    compare("A dict against a list, ms", partial(our_time, record), partial(their_time, values))
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{name}.model") for name in ("mgbdt", "catboost")]
        ours.save(files[0])
        theirs.save_model(str(files[1]))
        row.to_pickle(Path(folder, "row"))
        report("The file, MB", *(file.stat().st_size / 1e6 for file in files))
        own, peer = (
            partial(start_up, f"{load}; {PREDICT.format(method)}", folder)
            for load in (OURS, THEIRS.format(type(theirs).__name__))
        )
        compare("Start, load and predict, s", own, peer)
        compare("With no compiled kernels, s", partial(own, has_kernels=False), peer)
