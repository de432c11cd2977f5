"""Each command of the manual runs in bash, in a folder that has the files that it names.

Commands are matched by pattern, so a page may change their arguments with no change here.
"""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from blas.common import debian_file
from support import machine

from . import manual

pytestmark = pytest.mark.plain_build

# The first of these three that matches decides.
NOT_RUN = {
    r"^(make|cmake|pip|sudo apt-get)\b": "builds or installs",
    r"-m pytest\b|^ctest\b|/fuzz_\w+ ": "runs the tests",
    r"\$\(pkg-config ": "is run by tests/packages/test_install.py",
    r"^torchrun .* examples/tensor_parallel.py": "is run by tests/pytorch/test_examples.py",
}
ON_A_GPU = r"^(BRIM_CUDA_ISA|CUBLASLT_LOG_LEVEL)="
ANYWHERE = r"\bbrim (info|plan|bench|occupancy|tune)\b|\./program\b|\bprogram\.c\b|\bscript\.py\b"

# Products of thousands each way, several suites, budgets of many seconds, and OpenCL's compiler.
SLOW = r"\bbench (\d{4}|\S+\{|--device opencl)|--budget"

# A failed preload is only a warning, and a tool that is ignored is silent.
PRINTS = {r"BRIM_LOG=1": "brim: gemm plan", r"BRIM_TOOLS_LIBS=": "finalize"}

COMMANDS = {
    f"{x.page}: {command}": command
    for x in manual.snippets("sh")
    for line in x.text.replace("\\\n", "").splitlines()
    if (command := re.sub(r"(^|\s)# .*", "", line).strip())
}
LISTED = {name: x for name, x in COMMANDS.items() if re.search("|".join(NOT_RUN), x)}


def parameters():
    for name, command in COMMANDS.items():
        if name not in LISTED:
            marks = [pytest.mark.extended] if re.search(SLOW, command) else []
            yield pytest.param(command, id=name, marks=marks)


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    """A checkout, with one small shape in each suite, and the files of a user."""
    folder = tmp_path_factory.mktemp("given")
    (folder / "build").symlink_to(machine.BUILD_DIR)
    (folder / "examples").symlink_to(machine.ROOT / "examples")
    (folder / "bench/shapes").mkdir(parents=True)
    suites = [x.relative_to(machine.ROOT) for x in machine.ROOT.glob("bench/shapes/*.csv")]
    for name in [*suites, "shapes.csv"]:
        (folder / name).write_text("m,n,k\n96,64,200\n")

    log = (machine.ROOT / "tests/cli/logs/cublaslt.log").read_text().splitlines()
    call = next(line for line in log if "cublasLtSSSMatmul" in line) + "\n"
    (folder / "gemm.log").write_text(call)
    (folder / "rank0.log.gz").write_bytes(gzip.compress(call.encode()))
    for name in ("tuned.txt", "h100.txt"):
        shutil.copy(machine.ROOT / "tests/tuning/records-0.1.txt", folder / name)

    (folder / "script.py").write_text(
        "import numpy as np; np.ones((200, 300)) @ np.ones((300, 99))"
    )
    (folder / "train.py").write_text(
        "import torch; x = torch.ones(64, 64).bfloat16().cuda(); torch.addmm(x[0], x, x).cpu()"
    )
    shutil.copy(Path(__file__).with_name("programs") / "program.c", folder)
    compiler = os.environ.get("CC", "cc")
    blas = ["-Lbuild", f"-Wl,-rpath,{machine.BUILD_DIR}", "-lbrim_blas"]
    tool = ["-shared", "-fPIC", machine.ROOT / "tests/tuning/kokkos_tool.c"]
    subprocess.run([compiler, "program.c", *blas, "-o", "program"], cwd=folder, check=True)
    subprocess.run([compiler, *tool, "-o", "tool.so"], cwd=folder, check=True)
    return folder


def needs(command, request):
    """Skips if a part that the command needs is missing, and gives the variables that find it."""
    path = [machine.BUILD_DIR, Path(sys.executable).parent, os.environ["PATH"]]
    variables = {"PATH": os.pathsep.join(map(str, path))}
    if re.search(ON_A_GPU, command):
        request.getfixturevalue("torch" if "train.py" in command else "real_gpu")
    if "opencl" in command:
        machine.require_device("opencl")
    if re.search(r"\.cu\b", command):
        variables["BRIM_NVRTC"] = machine.real_nvrtc()
    if "-llapack" in command:
        debian_file("liblapack.so", "liblapack-dev")
    if "--peer" in command:  # OpenBLAS stands in for each
        for name in re.findall(r"--peer (lib\S+)", command):
            Path(name).symlink_to(debian_file("libopenblas.so.0", "libopenblas0"))
        variables["LD_LIBRARY_PATH"] = f"{Path.cwd()}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    if "mpirun" in command:  # the settings of examples/pdgemm.sh, for a container with few cores
        if not shutil.which("mpirun"):
            pytest.skip("needs Open MPI: apt-get install openmpi-bin")
        variables |= {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1}
        variables |= {"OMPI_MCA_rmaps_base_oversubscribe": 1, "OMPI_MCA_plm_rsh_agent": "false"}
        variables |= {"OMPI_MCA_hwloc_base_binding_policy": "none"}
    return variables


@pytest.mark.parametrize("command", list(parameters()))
def test_the_command_runs(command, given, request, tmp_path, monkeypatch):
    assert re.search(f"{ON_A_GPU}|{ANYWHERE}", command), "add it to ANYWHERE, ON_A_GPU or NOT_RUN"
    monkeypatch.chdir(shutil.copytree(given, tmp_path / "work", symlinks=True))
    outputs = re.findall(r"(?:--svg |--html |--records |LOG_FILE=)(\S+)", command)
    for name in outputs:
        Path(name).unlink(missing_ok=True)

    result = subprocess.run(
        ["bash", "-o", "pipefail", "-ec", re.sub(r"/path/to/\S+", "$PWD/tool.so", command)],
        env=machine.environment(**needs(command, request)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout
    assert "cannot be preloaded" not in result.stdout
    for pattern, words in PRINTS.items():
        assert words in result.stdout or not re.search(pattern, command)
    for name in outputs:
        assert Path(name).stat().st_size > 0


def test_the_commands_that_are_not_run_name_real_targets_and_files():
    makefile = (machine.ROOT / "Makefile").read_text()
    targets = " ".join(re.findall(r"^\.PHONY:(.*)", makefile, re.M)).split()
    for name, command in LISTED.items():
        if made := re.match(r"make((?: +[a-z][\w-]*)*)", command):
            assert set(made[1].split()) <= set(targets), name
        for path in re.findall(r"(?<= )(?:bench|examples|scripts|tests)/[\w./-]+", command):
            assert (machine.ROOT / path).exists(), name


@pytest.mark.parametrize("pattern", [*NOT_RUN, *PRINTS])
def test_each_pattern_is_still_needed(pattern):
    assert any(re.search(pattern, command) for command in COMMANDS.values())
