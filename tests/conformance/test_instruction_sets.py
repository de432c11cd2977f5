"""Each value of BRIM_CPU_ISA gives its own kernels, and right answers."""

import re
import subprocess
from pathlib import Path

import pytest

from support import machine

# From the least to the best, with the flags of /proc/cpuinfo that each needs.
NEEDS = {
    "portable": set(),
    "neon": {"asimd"},
    "avx2": {"avx2", "fma"},
    "avx512": {"avx2", "fma", "avx512f"},
    "avx512-bf16": {"avx2", "fma", "avx512f", "avx512bw", "avx512_bf16"},
}


def expected_set(setting):
    """The setting is a cap: a processor that lacks the set gets its best below that."""
    flags, names = set(Path("/proc/cpuinfo").read_text().split()), list(NEEDS)
    allowed = names if setting == "auto" else names[: names.index(setting) + 1]
    return [name for name in allowed if NEEDS[name] <= flags][-1]


def families(isa, dtype):
    """The names, less their tiles, of the best rows for a type."""
    if isa == "avx512-bf16" and dtype == "bf16":
        return {"gemm_avx512_bf16_pairs"}
    name = f"gemm_{isa.removesuffix('-bf16')}_{dtype.replace('-', '_')}"
    return {name, f"{name}_dot"} if dtype in ("fp32", "fp64") else {name}


def family_of(kernel):
    return kernel.rpartition("_")[0]


@pytest.mark.parametrize("setting", [*NEEDS, "auto"])
def test_through_plans(setting):
    source = """
import brim
from support import machine
from support.memory import COLUMN_MAJOR
from support.product import Case, Product
cpu = brim.device("cpu")
print(cpu.architecture)
for dtype in machine.TYPES:
    wide = Case(70, 101, 300, dtype, beta=2)
    for case in wide, Case(2, 2, 9000, dtype, place_b=COLUMN_MAJOR):
        product = Product(cpu, case)
        plan = product.plan()
        product.verify(plan)
        print(dtype, plan.solution.kernel)
"""
    architecture, *lines = machine.run_python(source, BRIM_CPU_ISA=setting).splitlines()
    assert architecture == expected_set(setting)
    assert len(lines) == 2 * len(machine.TYPES)
    for dtype, kernel in map(str.split, lines):
        assert family_of(kernel) in families(architecture, dtype)


@pytest.mark.parametrize("setting", NEEDS)
def test_with_no_plan(setting):
    """Only C reaches this path. The unit test checks the answers, and its log names the kernels."""
    program = machine.BUILD_DIR / "tests" / "unit" / "test_cpu_gemm"
    if not program.exists():
        pytest.skip("needs the unit tests: make build-tests")
    result = subprocess.run(
        [program, "small_products_are_exact_on_both_sides_of_their_limits"],
        env=machine.environment(BRIM_CPU_ISA=setting, BRIM_LOG=1),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout
    ran = set(map(family_of, re.findall(r"gemm with no plan: .* kernel=(\w+)", result.stderr)))
    isa = expected_set(setting)
    assert ran == {name for dtype in machine.TYPES[2:] for name in families(isa, dtype)}
