import multiprocessing
import os
import signal
import stat
import threading
import zipfile
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import mgbdt
from mgbdt.runtime import parallel_map, thread_budget
from mgbdt.storage import replacing
from tests.data import numbers

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these send signals and fork")

X, y = numbers(120)
MODEL = mgbdt.MGBDTRegressor("fast", hidden=(4,), epochs=3, cv=2, random_state=0, n_jobs=1)
MOMENTS = {
    "between arrays": (zipfile.ZipFile, "writestr", 3),
    "before the flush": (os, "fsync", 1),
    "before the move": (Path, "replace", 1),
}


@pytest.fixture
def press():
    """Sends a real Ctrl-C, even if the tests run in the background, where it is ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    signal.signal(signal.SIGINT, before)


def strike_at(patch, moment, strike):
    owner, name, count = MOMENTS[moment]
    original, calls = getattr(owner, name), []

    def struck(*args):
        calls.append(None)
        if len(calls) == count:
            strike()
        return original(*args)

    patch.setattr(owner, name, struck)


def run_until_killed(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def count_epochs(model):
    seen = []
    model.fit(X, y, callbacks=[seen.append])
    return len(seen)


def test_ctrl_c_does_not_wait_for_a_thread_in_a_long_call(press):
    both_started, release, ended = threading.Barrier(2), threading.Event(), []

    def task(_):
        both_started.wait()
        if threading.current_thread() is not threading.main_thread():
            press()
            ended.append(release.wait(30))

    with thread_budget(2), pytest.raises(KeyboardInterrupt):
        parallel_map(task, range(2))
    assert not ended
    release.set()


def test_ctrl_c_stops_a_threaded_fit_which_then_resumes(press, tmp_path, learned):
    whole = clone(MODEL).set_params(bagged=True, n_jobs=2, epochs=12)
    total, seen = count_epochs(whole), []

    def watch(epoch):
        seen.append(epoch)
        if len(seen) == 3:
            press()

    model = clone(whole).set_params(checkpoint=tmp_path / "checkpoint", checkpoint_seconds=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, callbacks=[watch])
    assert len(seen) < total / 2
    assert count_epochs(model.set_params(checkpoint_seconds=60)) < total
    assert learned(model) == learned(whole)


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("is_killed", [False, True], ids=["ctrl-c", "killed"])
def test_a_checkpoint_cut_short_leaves_the_last(moment, is_killed, press, tmp_path, learned):
    whole, path = clone(MODEL), tmp_path / "checkpoint"
    total, model = count_epochs(whole), clone(MODEL).set_params(checkpoint=path)

    def fit():
        def arm(epoch):
            if (epoch.part, epoch.number) == ("trees 0", 3):
                strike_at(patch, moment, die if is_killed else press)

        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            clone(model).set_params(checkpoint_seconds=0).fit(X, y, callbacks=[arm])

    if is_killed:
        run_until_killed(fit)
    else:
        fit()
        assert list(tmp_path.iterdir()) == [path]
    assert 0 < count_epochs(model) <= total - 2
    assert learned(model) == learned(whole)


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_process_killed_while_saving_leaves_the_earlier_file(moment, tmp_path):
    earlier, later = (clone(MODEL).fit(X, target) for target in (y, -y))
    earlier.save(path := tmp_path / "model")

    def save():
        strike_at(pytest.MonkeyPatch(), moment, die)
        later.save(path)

    run_until_killed(save)
    assert_array_equal(mgbdt.load(path).predict(X), earlier.predict(X))


def test_a_private_file_is_never_open_to_others(tmp_path):
    (path := tmp_path / "model").touch(0o600)
    with replacing(path) as draft:
        draft.write_text("secret")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert (stat.S_IMODE(path.stat().st_mode), path.read_text()) == (0o600, "secret")


def test_only_a_file_is_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(OSError, match="not a file"), replacing(pipe):
        pass
    assert pipe.is_fifo()
