"""Group sizes, occupancy and kernels' limits, none of which may change a bit."""

import numpy as np
import pytest

from brim import Policy
from support import machine

from .common import (
    REDUCE,
    REDUCE_AND_SCAN,
    SOURCE,
    Plan,
    Term,
    is_slow,
    large_count,
    plan_for,
    strategies,
)
from .reference import GROW, MATRIX, SUM, assert_same, check, matrices, running


def noise(count):
    return (np.random.default_rng(0).standard_normal(count) / 1000).astype(np.float32)


@REDUCE_AND_SCAN
@pytest.mark.parametrize("term", [SUM, GROW], ids=["sum", "custom"])
def test_bits_follow_from_the_count_and_type_alone(device, pattern, term):
    values = noise(large_count(device))
    results = set()
    for strategy in strategies(device, pattern):
        plan = plan_for(device, pattern, term, strategy=strategy)
        results.add(plan.run(values, shifted=True)[0].tobytes())
        assert plan.report.group_size == plan.info.group_size
        for policy in (
            Policy(group_size=1),
            Policy(0, group_size=97),
            Policy(50, group_size=2**30),
        ):
            results.add(plan.run(values, policy=policy)[0].tobytes())
            assert plan.report.group_size == min(policy.group_size, plan.info.max_group_size)
            assert 0 < plan.report.occupancy <= 1
            assert policy.occupancy != 0 or plan.report.groups_per_unit == 1
    assert len(results) == 1


def test_a_request_does_not_leak_into_the_next_run(device):
    plan, reports = plan_for(device, REDUCE, SUM), []
    for policy in (None, Policy(0, group_size=97), None):
        check(plan, large_count(device), policy=policy)
        reports.append(plan.report)
    assert reports[0] == reports[2] != reports[1]


@REDUCE_AND_SCAN
def test_a_kernel_that_cannot_have_the_largest_group(device, pattern):
    """The comment in the source limits the GPU model's kernel as registers limit a real one."""
    plan = Plan(device, pattern, MATRIX, source=f"{SOURCE}// model registers: 87\n")
    if device.name.startswith("cuda"):
        assert plan.info.max_group_size < device.max_group_size == 1024
    values = matrices(1500 if is_slow(device) else 30_011)
    wanted = running(np.matmul, values)[-1 if pattern == REDUCE else 0 :]
    assert_same(plan.run(values, policy=Policy(group_size=1024))[0], wanted)
    assert plan.report.group_size == min(1024, plan.info.max_group_size)


@REDUCE_AND_SCAN
def test_the_largest_value(device, pattern):
    """Its tiles are the shortest, so that OpenCL's tree gets three levels."""
    plan = Plan(device, pattern, Term("sum", "uint64", length=128), strategy="one-pass")
    count = 66_000 if device.name.startswith("opencl") else 700
    assert plan.info.max_group_size < device.max_group_size or machine.is_model(device)
    check(plan, count, policy=Policy(group_size=device.max_group_size))
    assert plan.report.group_size == plan.info.max_group_size


@REDUCE_AND_SCAN
def test_strategies_launch_as_many_kernels_as_they_say(device, pattern):
    """The CPU has one way. OpenCL has one pass only for a reduction, and PoCL has what it takes."""
    for strategy in strategies(device, pattern):
        plan = plan_for(device, pattern, SUM, strategy=strategy)
        check(plan, large_count(device))
        if device.name.startswith("cuda") or device.model.startswith("pthread"):
            assert (plan.report.kernels == 1) == (strategy == "one-pass")


PREFERRED = """
import brim
from brim import Policy
from parallel.common import REDUCE, Plan
from parallel.reference import SUM, check
plan = Plan(brim.device({name!r}), REDUCE, SUM)
for policy in (None, Policy(group_size=97)):
    check(plan, 20_011, policy=policy)
    print(plan.report.group_size)
print(plan.info.group_size, plan.info.max_group_size)
"""


@pytest.mark.parametrize(
    ("setting", "on_cpu", "on_gpu"),
    [("*:64, GPU:1 ,cpu:97,", 97, 1), ("cpu:16,gpu:256,*:99999999", 99999999, 99999999)],
)
def test_the_preferred_group_size(device, setting, on_cpu, on_gpu):
    source = PREFERRED.format(name=device.name)
    output = machine.run_python(source, device, BRIM_REDUCTION_PREFERRED_WORKGROUP_SIZE=setting)
    preferred, asked, stated, limit = map(int, output.split())
    is_gpu = device.name.startswith("cuda") or "NVIDIA" in device.model
    assert preferred == stated == min(on_gpu if is_gpu else on_cpu, limit)
    assert asked == 97


@pytest.mark.parametrize("setting", ["64", "cpu:0", "tpu:8", "cpu:16;gpu:32", "gpu:"])
def test_a_bad_preference_is_an_error(setting):
    source = "import brim\ntry: brim.device('cpu')\nexcept brim.SettingError as x: print(x)"
    output = machine.run_python(source, BRIM_REDUCTION_PREFERRED_WORKGROUP_SIZE=setting)
    assert f'WORKGROUP_SIZE ("{setting}") must be a list of cpu, gpu or *' in output


DIGEST = """
import hashlib, numpy as np, brim
digest, generator = hashlib.sha256(), np.random.default_rng(0)
for dtype in ("f2", "f4", "f8"):
    x = (1 + generator.standard_normal(700_001) / 1000).astype(dtype)
    digest.update(brim.reduce(x - 1, dtype=np.float32 if dtype == "f2" else x.dtype).tobytes())
    for op in ("sum", "product", "max", "argmin"):
        for result in (brim.reduce(x, op), brim.scan(x, op), brim.scan(x, op, exclusive=True)):
            digest.update(result.tobytes())
for x in np.arange(2**16, dtype="u2").view("f2").reshape(-1, 256):
    digest.update(np.nan_to_num(brim.reduce(x, dtype=np.float32)).tobytes())
for x in generator.integers(0, 256, 100_000, "u1").view("i1"), np.arange(99_999, dtype="i4"):
    digest.update(brim.reduce(x).tobytes())
print(digest.hexdigest())
"""


def test_the_cpu_gives_equal_bits_with_any_threads_and_instruction_set():
    digests = {
        machine.run_python(DIGEST, BRIM_NUM_THREADS=threads, BRIM_CPU_ISA=isa)
        for threads, isa in ((1, "auto"), (3, "avx2"), (7, "portable"))
    }
    assert len(digests) == 1
