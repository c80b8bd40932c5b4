"""What a default model costs to serve, beside default CatBoost. Times are CPU time on one thread.

python -m benchmarks.serving DATA_FOLDER [TABLE]
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from timeit import repeat

import mgbdt
from benchmarks.suite import peers, protocol

OURS = "import mgbdt; model = mgbdt.load('mgbdt.model')"
THEIRS = "import catboost; model = catboost.CatBoostClassifier().load_model('catboost.model')"
PREDICT = "import pandas, time; model.predict_proba(pandas.read_pickle('row')); "
CALLS = 50


def start_up(load, folder, tries=3, **environment):
    """The seconds that a new process takes to load a model and predict one row."""
    command = [sys.executable, "-c", f"{load}; {PREDICT} print(time.process_time())"]
    options = {"cwd": folder, "env": os.environ | environment}
    return min(float(subprocess.check_output(command, **options)) for _ in range(tries))


def one_row(predict):
    return min(repeat(predict, timer=process_time, number=CALLS, repeat=5)) / CALLS * 1e3


def report(what, ours, theirs):
    print(f"{what:32} {ours:.2f} against {theirs:.2f}: {ours / theirs:.1f} times", flush=True)


if __name__ == "__main__":
    split = protocol.split(sys.argv[1], sys.argv[2] if sys.argv[2:] else "credit_g")
    (X, names), y = peers._as_text(split.X_train), split.y_train
    ours, row = mgbdt.MGBDTClassifier(n_jobs=1, random_state=0).fit(X, y), X[:1]
    theirs = peers._catboost_model(split, 1).fit(X, y, cat_features=names)
    calls = (lambda: ours.predict_proba(row), lambda: theirs.predict_proba(row, thread_count=1))
    report("One row of a frame, ms", *map(one_row, calls))
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{name}.model") for name in ("mgbdt", "catboost")]
        ours.save(files[0])
        theirs.save_model(str(files[1]))
        row.to_pickle(Path(folder, "row"))
        report("The file, MB", *(file.stat().st_size / 1e6 for file in files))
        peer = start_up(THEIRS, folder)
        report("Start, load and predict, s", start_up(OURS, folder), peer)
        report(
            "With no compiled kernels, s", start_up(OURS, folder, 1, NUMBA_CACHE_DIR=folder), peer
        )
