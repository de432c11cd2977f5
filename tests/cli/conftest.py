"""Runs the brim command as a user would."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import machine

# A sanitized command links its own runtime, and the programs that it starts are not under test.
SANITIZING = {"LD_PRELOAD": "", "LSAN_OPTIONS": f"{os.getenv('LSAN_OPTIONS', '')}:detect_leaks=1"}


class Command:
    def __call__(self, line, *more, status=0, device=None, **settings):
        """Runs the words of `line` and then `more`, and checks the exit status."""
        result = subprocess.run(
            [machine.COMMAND, *line.split(), *more],
            env=machine.environment(device, **SANITIZING | settings),
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def json(self, line, *more, **options):
        return json.loads(self(line, *more, "--json", **options).stdout)

    def refuses(self, line, *more, status=2, **settings):
        """Gives the message, which must be all that is printed."""
        result = self(line, *more, status=status, **settings)
        assert result.stdout == ""
        return result.stderr


@pytest.fixture(scope="session")
def command():
    return Command()


@pytest.fixture
def shape_file(tmp_path):
    def write(content, name="shapes.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def preload(tmp_path_factory):
    """Compiles a C file of this folder, and gives the variables that load it into the command."""

    def build(name, *flags):
        library = tmp_path_factory.mktemp("preload") / f"{name}.so"
        source = Path(__file__).with_name(f"{name}.c")
        include = f"-I{machine.ROOT / 'include'}"
        compiler = [os.environ.get("CC", "cc"), "-D_GNU_SOURCE", "-shared", "-fPIC", include]
        subprocess.run([*compiler, *flags, source, "-o", library, "-ldl"], check=True)
        return {"LD_PRELOAD": library}

    return build


@pytest.fixture(scope="session")
def stand_in_gpu(preload):
    homes = [Path("/usr/local/cuda")]
    homes += machine.ROOT.glob(".venv/lib/*/site-packages/nvidia/cu*")
    if nvcc := shutil.which("nvcc"):
        homes.append(Path(nvcc).resolve().parents[1])
    for home in homes:
        if all((home / "include" / name).exists() for name in ["cublasLt.h", "cuda.h", "crt"]):
            variables = preload("stand_in_gpu", "-isystem", home / "include")
            variables["LSAN_OPTIONS"] = "detect_leaks=0"  # the rig keeps GPU memory until it exits
            return variables | {"BRIM_CUDA_DRIVER": variables["LD_PRELOAD"]}
    return pytest.skip("needs cublasLt.h: make nvcc, then .venv/bin/pip install nvidia-cublas")


@pytest.fixture(scope="session")
def cblas():
    """The OpenBLAS inside NumPy's wheel, or else the system's."""
    bundled = (Path(np.__file__).parents[1] / "numpy.libs").glob("lib*openblas*")
    found = [*bundled, *Path("/usr/lib").glob("*/libopenblas.so.0")]
    if not found:
        pytest.skip("needs OpenBLAS: pip install numpy, or apt-get install libopenblas0")
    return found[0]
