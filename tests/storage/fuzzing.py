"""Load damaged copies of the model files in a folder, under a memory cap, and list every fault.

python -m tests.storage.fuzzing tests/storage/formats/1 [--seed 0] [--edits 2]
"""

import argparse
import faulthandler
import json
import resource
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

import mgbdt
from mgbdt.errors import DataError, ModelFileError, PluginError, SpecError
from tests.storage import damage
from tests.storage.specimens import answers, as_table, make_columns

SPARE_BYTES = 2**29
HANG_SECONDS = 120
TABLE = as_table(make_columns())[:8]


def outcome(path, may_load):
    """Wrong contents may still describe a model. That must then work like any other."""
    try:
        model = mgbdt.load(path)
    except PluginError as error:
        assert may_load and "not among the installed" in str(error), error  # noqa: PT017, PT018
        return "refused"
    except ModelFileError as error:
        message, cause = str(error), error.__cause__
    else:
        assert may_load, "it loaded"
        return use(model, path)
    assert not isinstance(cause, MemoryError), "only the cap stopped it"
    assert str(path) in message, message
    assert len(message) < 1000, "the message is too long to read"
    return "refused"


def use(model, path):
    model.save(path)
    try:
        found = answers(model, TABLE)
    except DataError:
        return "a model of other columns"
    except SpecError as error:
        if "needs offset=" not in str(error):
            raise
        return "a model with an offset"
    assert all(len(values) == len(TABLE) for values in found.values()), "rows are missing"
    return "another model"


def cases(files, random, n_edits):
    """Each role that a value has in some file is tried in one of the files that have it."""
    by_role = {}
    for name, data in files.items():
        for case, damaged in damage.broken_bytes(data, random, 5 * (n_edits or 20)):
            yield f"{name}: {case}", damaged, False
        entries = damage.unzip(data)
        for path in damage.places(json.loads(entries["model.json"])):
            by_role.setdefault(damage.role(path), []).append((name, entries, path))
    for case, damaged in damage.bombs(min(files.values(), key=len)):
        yield case, damaged, False
    for found in by_role.values():
        odds = np.array([len(entries) ** -2 for _, entries, _ in found])  # Small files are quick.
        name, entries, path = found[random.choice(len(found), p=odds / odds.sum())]
        for case, damaged in damage.wrong_contents(entries, path, random, n_edits):
            yield f"{name}: {case}", damaged, True


def fuzz(folder, scratch, seed, n_edits):
    files = {path.stem: path.read_bytes() for path in sorted(folder.glob("*.mgbdt"))}
    (scratch / f"{damage.CANARY}.py").write_text("def sing(): pass")
    sys.path.append(str(scratch))
    path, counts, faults = scratch / "model.mgbdt", Counter(), []
    for data in files.values():  # Kernels are loaded or compiled before the cap.
        path.write_bytes(data)
        assert outcome(path, True) == "another model"
    cap = psutil.Process().memory_info().vms + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

    def check(case, may_load):
        print(case, file=sys.stderr, flush=True)  # After a crash, the last line is its cause.
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        try:
            counts[outcome(path, may_load)] += 1
        except Exception as error:
            faults.append(f"{case}: {error!r:.200}")
        if sys.modules.pop(damage.CANARY, None):
            faults.append(f"{case}: code ran")

    for case, damaged, may_load in cases(files, np.random.default_rng(seed), n_edits):
        path.write_bytes(damaged)
        check(case, may_load)
    for size in (2 * SPARE_BYTES, 2**40):
        with path.open("wb") as file:
            file.write(next(iter(files.values())))
            file.truncate(size)  # A hole, which takes no room on the disk.
        check(f"padded to {size} bytes", False)
    return {"outcomes": counts, "faults": faults}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--edits", type=int, help="for each role; by default, all of them")
    options = parser.parse_args()
    faulthandler.enable()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        report = fuzz(options.folder, Path(scratch), options.seed, options.edits)
    print(json.dumps(report, indent=1))
