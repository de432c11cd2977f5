"""The OpenCL kernels under Oclgrind, which reports on stderr and exits with 0 whatever it finds."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import brim
from brim import Policy
from support import machine

from .common import EXCLUSIVE, FOR, INCLUSIVE, REDUCE, Plan, Term, upload
from .reference import AFFINE, SUM, affine_maps, assert_same, check, compose, running

OCLGRIND = Path("/usr/lib/oclgrind/liboclgrind-rt.so")
MAX_GROUP_SIZE = 24


def complaints(scenario, **settings):
    """Runs a function of this file on Oclgrind's device."""
    if not OCLGRIND.exists():
        pytest.skip("needs Oclgrind: apt-get install oclgrind")
    source = f"import brim, parallel.test_oclgrind as x; x.{scenario.__name__}(brim.device())"
    environment = machine.environment(
        BRIM_DEVICE="opencl:0",
        BRIM_OPENCL_LIBRARY=OCLGRIND,
        BRIM_CACHE_LIMIT=0,
        OCLGRIND_DATA_RACES=1,
        OCLGRIND_UNIFORM_WRITES=1,
        OCLGRIND_CHECK_API=1,
        OCLGRIND_MAX_WGSIZE=MAX_GROUP_SIZE,
        **settings,
    )
    result = subprocess.run(
        [sys.executable, "-c", source], env=environment, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    return result.stderr


POLICIES = (Policy(group_size=1), Policy(0, group_size=7), Policy(group_size=1024))


def reductions(device):
    for strategy in ("one-pass", "atomic"):
        plan = Plan(device, REDUCE, SUM, strategy=strategy)
        for policy in POLICIES:
            check(plan, 16_500, policy=policy)
            assert plan.report.group_size == min(policy.group_size, MAX_GROUP_SIZE)
        assert plan.report.kernels == 2  # it cannot order memory across groups
    maps = affine_maps(16_500)
    (folded,) = Plan(device, REDUCE, AFFINE).run(maps[1:], initials=[maps[0]], in_place=True)
    assert_same(folded, running(compose, maps)[-1])


def scans(device):
    plan = Plan(device, EXCLUSIVE, SUM)
    for policy in POLICIES:
        check(plan, 16_500, policy=policy, in_place=True)
    check(Plan(device, INCLUSIVE, Term("argmin", "int8", length=16)), 1100)


def planted_race(device):
    source = "BRIM_FUNCTION void bump(int64_t i, BRIM_GLOBAL int *x) { x[i / 2] += 1; }"
    plan = Plan(device, FOR, parameters=["int *"], body="bump", source=source)
    memory = upload(device, np.zeros(2, np.int32))
    plan.submit(4, arguments=[memory.buffer])
    memory.assert_guards_intact()


def too_little_local_memory(device):
    with pytest.raises(brim.UnsupportedError, match=r"cannot run on opencl:0: .*local memory"):
        Plan(device, REDUCE, SUM)


@pytest.mark.parametrize("scenario", [reductions, scans])
def test_no_race_and_no_stray_access(scenario):
    assert complaints(scenario) == ""


def test_a_race_would_be_seen():
    assert "data race" in complaints(planted_race)


def test_a_kernel_that_cannot_fit_says_why():
    complaints(too_little_local_memory, OCLGRIND_LOCAL_MEM_SIZE=1024)
