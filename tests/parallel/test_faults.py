"""Kinds of fault that other libraries' reductions and scans have shipped."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import brim
from brim import Policy
from support import machine
from support.memory import POISON, Guarded, HostLab

from .common import (
    DATA,
    FOR,
    INCLUSIVE,
    REDUCE,
    REDUCE_AND_SCAN,
    Plan,
    Term,
    is_slow,
    large_count,
    plan_for,
    strategies,
    upload,
)
from .reference import AFFINE, SUM, assert_same, data, expected

INVALID, UNSUPPORTED = brim.InvalidArgumentError, brim.UnsupportedError


class Job:
    """One sum with memory of its own."""

    def __init__(self, plan, count, seed=0):
        self.plan, self.count, lab = plan, count, HostLab(plan.device)
        stored = data(SUM, count, seed)
        self.wanted = expected(SUM, plan.pattern, stored)
        self.input = upload(plan.device, stored).buffer
        self.output = Guarded(lab, self.wanted.nbytes).buffer
        self.workspace = Guarded(lab, plan.workspace_bytes(count)).buffer

    def submit(self, workspace, **options):
        self.plan.submit(self.count, [self.input], [self.output], workspace, **options)

    def verify(self, queue=None):
        assert_same(self.output.read(queue), self.wanted)
        HostLab(self.plan.device).poison(self.output)


@REDUCE_AND_SCAN
def test_too_little_workspace_is_an_error_before_any_write(device, pattern):
    job = Job(plan_for(device, pattern, SUM, strategy="multi-pass"), 300_007)
    needed = job.workspace.nbytes
    assert (needed == 0) == (device.name == "cpu")
    roomy = brim.Buffer.allocate(needed + 8, device)
    for workspace in (None, roomy[:0], roomy[: needed - 1], roomy[8:]) if needed else ():
        with pytest.raises(brim.WorkspaceError, match=r"must (hold \d+|be aligned to 16) bytes"):
            job.submit(workspace)
    if needed:
        with pytest.raises(INVALID, match="must not overlap input 0"):
            job.submit(job.input)
    assert (job.output.read() == POISON).all()


@REDUCE_AND_SCAN
def test_a_workspace_may_hold_anything(device, pattern):
    plans = [plan_for(device, pattern, SUM, strategy=x) for x in strategies(device, pattern)]
    jobs = [Job(plan, large_count(device) - 999 * i, i) for i, plan in enumerate(plans * 2)]
    nbytes = max(job.workspace.nbytes for job in jobs)
    workspace = brim.Buffer.allocate(nbytes, device)
    for garbage in (np.random.default_rng(0).bytes(nbytes), bytes(nbytes)):
        workspace.write(garbage)
        for job in jobs:  # back to back, each on the leftovers of the last
            job.submit(workspace)
        for job in jobs:
            job.verify()


@REDUCE_AND_SCAN
def test_one_plan_on_eight_queues(device, pattern):
    repeats = 1250 if machine.is_real_gpu(device) else 1 if is_slow(device) else 20
    plan = plan_for(device, pattern, SUM)
    jobs = [Job(plan, large_count(device) // 4, seed) for seed in range(8)]

    def work(job):
        queue = brim.Queue(device)
        for _ in range(repeats):
            job.submit(job.workspace, queue=queue)
        job.verify(queue)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, jobs))


def test_a_scan_of_tenths_repeats_and_is_accurate(device):
    count = 25_000 if is_slow(device) else 250_000
    x = brim.Array.from_numpy(np.full(count, 0.1), device=device)
    repeats = 1000 if machine.is_real_gpu(device) else 2 if is_slow(device) else 50
    first = brim.scan(x).numpy()
    assert all(np.array_equal(brim.scan(x).numpy(), first) for _ in range(repeats))
    np.testing.assert_allclose(first, 0.1 * np.arange(1, count + 1), rtol=256 * 2.0**-53)


def test_sums_lose_little_precision(device):
    """A running fp32 sum of a million tenths is off by 1%."""
    count = large_count(device)
    tenths = np.full(count, 0.1, np.float32)
    exact = np.float64(tenths[0]) * np.arange(1, count + 1)
    for pattern, wanted in ((REDUCE, exact[-1:]), (INCLUSIVE, exact)):
        got = plan_for(device, pattern, SUM).run(tenths)[0].view(np.float32)
        np.testing.assert_allclose(got, wanted, rtol=256 * 2.0**-24)
    cancelling = np.repeat(np.array([60000, -60000, 1], np.float16), [100, 100, 32])
    assert plan_for(device, REDUCE, Term("sum", "fp16")).run(cancelling)[0].view(np.float16) == 32


@pytest.mark.extended
def test_indices_past_32_bits(device):
    count = 2**16 + 1 if is_slow(device) else 2**32 + 1
    terms = (
        Term("sum", "uint64", transform="own_index"),
        Term("argmax", "uint64", transform="own_index"),
    )
    total, last = Plan(device, REDUCE, *terms).run(count=count)
    assert total.view(np.uint64)[0] == count * (count - 1) // 2
    assert last.view(np.int64)[0] == count - 1


@pytest.mark.extended
def test_a_scan_past_32_bits(device):
    """In place, on bytes. OpenCL bounds a buffer at a quarter of the memory."""
    free = os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    room = device.memory_bytes if machine.is_real_gpu(device) else free
    fits = room > 6 * 2**30 and not is_slow(device) and not device.name.startswith("opencl")
    count, piece = (2**32 + 1, 2**24) if fits else (2**16 + 1, 2**12)
    buffer, ones = brim.Buffer.allocate(count, device), np.ones(piece, np.uint8)
    windows = [buffer[first : first + piece] for first in range(0, count, piece)]
    for window in windows:
        window.write(ones[: window.nbytes])
        window[:1].write(b"\2")  # so that no two pieces in a row come out the same
    x = brim.Array(buffer, (count,), "uint8")
    brim.scan(x, out=x)
    ramp = np.cumsum(ones, dtype=np.uint8)
    for index, window in enumerate(windows):
        assert np.array_equal(window.read(), ramp[: window.nbytes] + np.uint8((index + 1) % 256))


def test_a_forked_child_can_sum():
    source = """
import os, numpy as np, brim
x = np.ones(2**21, np.float32)
assert brim.reduce(x) == x.size
child = os.fork()
right = brim.reduce(x) == brim.scan(x)[-1] == x.size
if child == 0:
    os._exit(0 if right else 1)
print(right, os.waitpid(child, 0)[1])
"""
    assert machine.run_python(source, BRIM_NUM_THREADS=3).split() == ["True", "0"]


@pytest.mark.parametrize(
    ("pattern", "terms", "options", "error", "message"),
    [
        (9, [SUM], {}, INVALID, r"pattern \(9\)"),
        (REDUCE, [], {}, INVALID, r"reduction_count \(0\) must be from 1 to 8"),
        (REDUCE, [SUM] * 9, {}, INVALID, r"reduction_count \(9\)"),
        (REDUCE, [SUM], {"body": "add_scaled"}, INVALID, "only a for has one"),
        (FOR, [SUM], {"body": "add_scaled"}, INVALID, r"reduction_count \(1\) must be 0"),
        (REDUCE, [SUM], {"parameters": ["int"] * 17}, INVALID, "at most 16"),
        (REDUCE, [SUM, Term("xor", "fp32")], {}, UNSUPPORTED, r"1: type \(fp32\) must be an int"),
        (REDUCE, [Term("sum", "complex-fp32")], {}, UNSUPPORTED, "must be real"),
        (REDUCE, [Term("sum")], {}, INVALID, r"type \(0\) must be an element type"),
        (REDUCE, [Term("sum", "int8", "int32")], {}, UNSUPPORTED, "or widen to it"),
        (REDUCE, [replace(SUM, length=-1)], {}, INVALID, r"array_length \(-1\)"),
        (REDUCE, [replace(SUM, length=257)], {}, UNSUPPORTED, r"\(1028 bytes\) must fit in 1024"),
        (REDUCE, [replace(SUM, length=2**31 - 1)], {}, UNSUPPORTED, "must fit in 1024"),
        (REDUCE, [replace(SUM, identity=np.zeros(1))], {}, INVALID, "must be custom"),
        (REDUCE, [replace(AFFINE, value_bytes=0)], {}, INVALID, r"value_bytes \(0\)"),
        (REDUCE, [AFFINE], {"strategy": "atomic"}, INVALID, "needs a commutative operator"),
        (REDUCE, [Term("argmin", "fp32")], {"strategy": "atomic"}, UNSUPPORTED, "4 or 8"),
        (INCLUSIVE, [SUM], {"strategy": "atomic"}, INVALID, "only for reductions"),
    ],
)
def test_bad_problems(cpu, pattern, terms, options, error, message):
    with pytest.raises(error, match=message):
        Plan(cpu, pattern, *terms, **options)


def test_an_opencl_buffer_must_hold_its_elements():
    device = machine.require_device("opencl")
    plan, memory = plan_for(device, INCLUSIVE, SUM), brim.Buffer.allocate(40, device)
    with pytest.raises(INVALID, match=r"input 0 \(36 bytes from its offset on\) must hold 40"):
        plan.submit(10, [memory[4:]], [memory[4:]])


def test_bad_operands_are_refused_before_any_write(device):
    plan = plan_for(device, INCLUSIVE, SUM)
    memory = Guarded(HostLab(device), 4096).buffer
    x, y = memory[:40], memory[64:104]
    for count, inputs, outputs, options, message in (
        (-1, [x], [y], {}, r"count \(-1\)"),
        (2**63 - 1, [x], [y], {}, "must be from 0 to 2"),
        (10, [], [y], {}, "input 0 must not be NULL"),
        (10, [x], [None], {}, "output 0 must not be NULL"),
        (10, [x[2:]], [y], {}, "input 0 .* must be aligned to 4 bytes"),
        (10, [x], [x[4:]], {}, "must not overlap input 0, unless"),
        (10, [x], [y], {"initials": [y[36:]]}, "must not overlap initial value 0"),
        (10, [x], [y], {"arguments": [x]}, r"argument_count \(1\)"),
        (10, [x], [y], {"policy": Policy(101)}, r"\(101\)"),
        (10, [x], [y], {"policy": Policy(group_size=-2)}, r"\(-2\)"),
    ):
        with pytest.raises(INVALID, match=message):
            plan.submit(count, inputs, outputs, memory[1024:], **options)
    with pytest.raises(INVALID, match=r"argument 2 .* must be a value"):
        plan_for(device, FOR, parameters=DATA, body="add_scaled").submit(10, arguments=[x, y, y])
    assert (memory.read() == POISON).all()
