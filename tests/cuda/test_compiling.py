"""NVIDIA's compiler builds every kernel, as CuPy asks it to. That needs no GPU."""

import re
from functools import cache

import pytest

from mgbdt_backends.cuda.source import OPTIONS, source
from tests.cuda.emulator.modules import kernel_names

pytestmark = [pytest.mark.cuda, pytest.mark.parametrize("target", ["sm_75", "sm_80", "sm_90"])]


@cache
def compile_for(target):
    """The assembler's report, and the PTX."""
    from cuda.bindings import nvrtc

    def read(get_size, get):
        buffer = bytearray(get_size(program)[1])
        get(program, buffer)
        return buffer.decode()

    options = [*OPTIONS, "-ftz=true", f"-arch={target}", "--ptxas-options=-v"]
    _, program = nvrtc.nvrtcCreateProgram(source().encode(), b"kernels.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
    report = read(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, report
    return report, read(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)


def test_no_kernel_spills_registers(target):
    report, _ = compile_for(target)
    pattern = r"properties for (\w+)\n.*? (\d+) bytes spill stores, (\d+) bytes spill loads"
    spills = {name: int(stores) + int(loads) for name, stores, loads in re.findall(pattern, report)}
    assert {"build_histograms", "add_bands", "add_narrow_bands"} < spills.keys()
    assert spills == dict.fromkeys(kernel_names(source()), 0)


def test_there_are_no_warnings(target):
    assert "warning" not in compile_for(target)[0]


def test_no_instruction_flushes_to_zero_or_fuses(target):
    _, ptx = compile_for(target)
    assert "div.rn.f64" in ptx
    assert not re.findall(r"\S*\.ftz\S*|\b(?:fma|mad)\.\S*f(?:32|64)", ptx)
