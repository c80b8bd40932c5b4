"""The emulator notices the mistakes that a GPU would punish."""

import numpy as np
import pytest

from tests.cuda import emulator

pytestmark = pytest.mark.cuda

CODE = """
struct Job { int* out; long long n_waiting; };
extern "C" __global__ void __launch_bounds__(64)
reverse(const Job job) {
  int* shared = (int*)dynamic_shared();
  shared[threadIdx.x] = threadIdx.x;
  if (threadIdx.x < job.n_waiting) __syncthreads();
  job.out[threadIdx.x] = shared[63 - threadIdx.x];
}
"""


def is_reversed(n_waiting, shared_bytes=256):
    out = emulator.zeros(64, np.int32)
    kernel = emulator.RawModule(CODE).get_function("reverse")
    kernel((1,), (64,), (np.array([out.data.ptr, n_waiting]),), shared_bytes)
    return out.get().tolist() == list(range(63, -1, -1))


def test_threads_see_each_others_writes_only_across_a_barrier():
    assert is_reversed(n_waiting=64)
    assert not is_reversed(n_waiting=0)


def test_a_barrier_that_some_threads_skip():
    with pytest.raises(RuntimeError, match="only some threads"):
        is_reversed(n_waiting=10)


def test_too_little_shared_memory():
    with pytest.raises(RuntimeError, match="past its shared memory"):
        is_reversed(n_waiting=64, shared_bytes=252)


def test_host_and_device_arrays_dont_mix():
    with pytest.raises(TypeError, match="NumPy array"):
        emulator.ones(3) + np.ones(3)
    with pytest.raises(TypeError, match="Implicit conversion"):
        np.asarray(emulator.ones(3))
