import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from mgbdt.runtime import HOST, Key, available_threads, parallel_map, thread_budget
from mgbdt.runtime.threads import check_cancelled, count_threads


def test_noise_is_gaussian_and_independent():
    noise = np.hstack([HOST.normal(Key(0).child(part), 0, (20_000, 5)) for part in "ab"])
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01
    assert np.abs(np.corrcoef(noise[1:].T, noise[:-1].T) - np.eye(20)).max() < 0.03


def test_noise_belongs_to_the_row_not_to_the_batch():
    with thread_budget(3):
        whole = HOST.normal(Key(1), 0, (100_000, 7))
    assert_array_equal(HOST.normal(Key(1), 70_000, (10, 7)), whole[70_000:70_010])


def test_nested_work_shares_the_budget():
    with thread_budget(6):
        assert parallel_map(lambda _: available_threads(), range(2)) == [3, 3]
        assert parallel_map(lambda item: item**2, range(50)) == [item**2 for item in range(50)]
        assert available_threads() == 6


@pytest.mark.parametrize("main_fails", [True, False])
def test_a_failure_stops_the_other_tasks_and_is_raised(main_fails):
    both_started, finished = threading.Barrier(2), []

    def task(_):
        both_started.wait()
        if (threading.current_thread() is threading.main_thread()) == main_fails:
            raise KeyError("the cause")
        for _ in range(2000):
            check_cancelled()
            time.sleep(0.005)
        finished.append(True)

    with thread_budget(2), pytest.raises(KeyError, match="the cause"):
        parallel_map(task, range(2))
    assert not finished


def test_all_cores_means_a_joblib_workers_share(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert [count_threads(n_jobs) for n_jobs in (-1, -5, None, 3)] == [1, 1, 1, 3]
