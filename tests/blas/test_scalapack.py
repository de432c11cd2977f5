"""The example that runs pdgemm on four MPI ranks."""

import re
import shutil

import pytest

from blas.common import debian_file, run
from support import machine

pytestmark = pytest.mark.plain_build

FINDINGS = r"rank \d: wrong_elements=(\d+) brim_calls=(\d+) threads=(\d+) (\w+)"


@pytest.fixture
def example(monkeypatch):
    debian_file("libscalapack-openmpi.so", "libscalapack-openmpi-dev")
    if not shutil.which("mpirun.openmpi"):
        pytest.skip("needs Open MPI: apt-get install openmpi-bin")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def run_example(*arguments, **options):
        result = run([machine.ROOT / "examples/pdgemm.sh", *arguments], preload=False, **options)
        return re.findall(FINDINGS, result.stdout)

    return run_example


def assert_passed(ranks, threads):
    assert [(x[0], x[1] != "0", int(x[2]), x[3]) for x in ranks] == [("0", True, threads, "ok")] * 4


def test_ranks_divide_the_machine(example):
    alone = machine.run_python("import brim; print(brim.device('cpu').compute_units)")
    assert_passed(example(), max(int(alone) // 4, 1))


@pytest.mark.parametrize(
    ("variables", "threads"),
    [({"OMP_NUM_THREADS": 3}, 3), ({"OMP_NUM_THREADS": 3, "BRIM_NUM_THREADS": 2}, 2)],
)
def test_ranks_take_the_threads_asked_for(example, variables, threads):
    assert_passed(example(**variables), threads)


def test_example_notices_that_brim_was_not_called(example):
    ranks = example("env", "-u", "LD_PRELOAD", status=1)
    assert [(x[0], x[1], x[3]) for x in ranks] == [("0", "0", "FAILED")] * 4
