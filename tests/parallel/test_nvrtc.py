"""The GPU model has a compiler of its own, so NVIDIA's gets the same texts here, with no GPU."""

import ctypes
import re

import pytest

from support import machine

PLAN = """
import brim
from parallel.common import *
from parallel.reference import AFFINE
Plan(brim.device({name!r}), {problem})
"""


def text_in(entry):
    """A cache entry's key has each part after its length."""
    found = re.search(rb"brim_parallel\n(\d+) ", entry)
    return entry[found.end() :][: int(found[1])]


def complaints(text, architecture):
    """Brim compiles only for a device that it has, so this calls NVRTC itself."""
    nvrtc, program = ctypes.CDLL(machine.real_nvrtc()), ctypes.c_void_p()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, None, 0, None, None) == 0
    options = (ctypes.c_char_p * 1)(f"-arch={architecture}".encode())
    status, size = nvrtc.nvrtcCompileProgram(program, 1, options), ctypes.c_size_t()
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return f"error {status}: {log.value.decode()}" if status else ""


@pytest.mark.parametrize(
    "problem",
    [
        "FOR, parameters=DATA, body='add_scaled'",
        "REDUCE, Term('min', 'int32'), Term('sum', 'fp64', 'fp32'), strategy='atomic'",
        "EXCLUSIVE, AFFINE",
    ],
    ids=["for", "reduce", "scan"],
)
def test_a_programs_own_code_compiles_with_and_without_clusters(cuda, tmp_path, problem):
    machine.run_python(PLAN.format(name=cuda.name, problem=problem), cuda, BRIM_CACHE_DIR=tmp_path)
    (entry,) = tmp_path.glob("kernels/*")
    for architecture in ("sm_80", "sm_90a"):
        assert complaints(text_in(entry.read_bytes()), architecture) == ""
