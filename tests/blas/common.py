"""Runs programs on top of libbrim_blas.so, and tells whether Brim did their work."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import machine

LIBRARY = machine.BUILD_DIR / "libbrim_blas.so"
LINK_FLAGS = [f"-L{machine.BUILD_DIR}", f"-Wl,-rpath,{machine.BUILD_DIR}", "-lbrim_blas"]
PRECISIONS = "sdcz"
FAMILIES = ("{}gemm_", "scipy_{}gemm_", "cblas_{}gemm", "cblas_{}gemm64_", "scipy_cblas_{}gemm64_")
LOOP = "using a plain loop"


def run(command, *, preload=True, stdin=None, cwd=None, may_loop=False, status=0, **variables):
    """The last resort gives right answers too, so it fails the test unless `may_loop` is set."""
    if preload:
        variables["LD_PRELOAD"] = f"{os.environ.get('LD_PRELOAD', '')} {LIBRARY}"
    result = subprocess.run(
        command,
        env=machine.environment(**variables),
        input=stdin,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=900,
    )
    if status is not None:
        assert result.returncode == status, result.stdout[-2000:] + result.stderr[-4000:]
    if not may_loop:
        loops = [line for line in result.stderr.splitlines() if LOOP in line]
        assert not loops, loops[0]
    return result


def run_python(source, **options):
    return run([sys.executable, "-W", "error", "-c", source], **options)


def run_scenario(name, *arguments, **options):
    """Calls a function of scenarios.py in a new process, as settings are read only once."""
    source = f"from blas import scenarios; scenarios.{name}(*{arguments!r})"
    return run_python(source, preload=False, **options)


def compile_program(name, folder, *flags):
    source, program = Path(__file__).with_name(f"{name}.c"), folder / name
    compiler = [os.environ.get("CC", "cc"), "-O1", "-D_GNU_SOURCE"]
    subprocess.run([*compiler, source, "-o", program, *flags], check=True)
    return program


def debian_file(pattern, package):
    found = sorted(Path("/usr/lib").glob(f"*/{pattern}"))
    if not found:
        pytest.skip(f"needs {package}: apt-get install {package}")
    return found[0]


def logged_calls(result):
    return re.findall(r"^brim: (\w+): layout=", result.stderr, re.MULTILINE)


def planned_workspaces(result):
    return [int(x) for x in re.findall(r"gemm plan: .* workspace_bytes=(\d+)", result.stderr)]
