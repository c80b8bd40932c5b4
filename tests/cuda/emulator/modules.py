"""`cupy.RawModule`, compiled for the CPU with `shim.hpp`."""

import ctypes
import re
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from mgbdt_backends.cuda import source

FAULTS = {
    1: "its argument has the wrong size",
    2: "only some threads of a block reached a barrier",
    3: "it wrote past its shared memory",
}
FLAGS = (
    "-std=c++20", "-O2", "-ffp-contract=off", "-fno-strict-aliasing", "-fno-math-errno",
    "-U_FORTIFY_SOURCE", "-fvisibility=hidden", "-fPIC", "-shared",
)  # fmt: skip


def kernel_names(code):
    return re.findall(r'^(?:KERNEL|extern "C" __global__ .*)\s(\w+)\(const', code, re.MULTILINE)


@cache
def build(code):
    shim = Path(__file__).with_name("shim.hpp").read_text()
    launchers = "".join(f"LAUNCHER({name})\n" for name in kernel_names(code))
    text = shim + code.replace(source.read(source.INTRINSICS), "") + launchers
    with TemporaryDirectory() as folder:
        library = Path(folder, "kernels.so")
        command = ["g++", *FLAGS, "-x", "c++", "-", "-o", library]
        subprocess.run(command, input=text, text=True, check=True)
        # Calls hold the GIL, so launches from several threads take turns, as on one stream.
        return ctypes.PyDLL(str(library))


class RawModule:
    def __init__(self, code, options=()):
        self.library = build(code)

    def get_function(self, name):
        return RawKernel(name, getattr(self.library, f"launch_{name}"))


class RawKernel:
    max_dynamic_shared_size_bytes = 48 * 1024

    def __init__(self, name, launcher):
        self.name, self.launcher = name, launcher

    def __call__(self, grid, block, args, shared_mem=0):
        (blocks,), (threads,), (job,) = grid, block, args
        assert 0 < blocks < 2**31
        assert threads in {2**power for power in range(11)}
        assert shared_mem <= self.max_dynamic_shared_size_bytes
        if fault := self.launcher(job.tobytes(), job.nbytes, blocks, threads, shared_mem):
            raise RuntimeError(f"{self.name} failed: {FAULTS[fault]}.")
