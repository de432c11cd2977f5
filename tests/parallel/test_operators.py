"""The built-in operators."""

import random

import numpy as np
import pytest

import brim
from brim._array import _from_stored, _to_stored
from support import machine

from .common import EXCLUSIVE, INCLUSIVE, REDUCE, Term, counts, large_count, plan_for
from .reference import CASES, SUM, assert_same, check, data, expected, pairs

PATTERNS = pytest.mark.parametrize(
    "pattern", [REDUCE, INCLUSIVE, EXCLUSIVE], ids=["reduce", "inclusive", "exclusive"]
)
SHUFFLED = [Term(*case) for case in random.Random(0).sample(CASES, len(CASES))]
EIGHTS = [tuple(SHUFFLED[i : i + 8]) for i in range(0, len(SHUFFLED), 8)]


@PATTERNS
def test_each_operator_and_type_alone(device, pattern):
    """Where kernels are slow to compile or to run, a sample."""
    everything = device.name == "cpu" or machine.is_real_gpu(device)
    for term in SHUFFLED if everything else SHUFFLED[pattern::48]:
        for count in (0, 1, 77, 70_001 if everything else 5003):
            check(plan_for(device, pattern, term), count, shifted=count == 77)


@pytest.mark.parametrize(
    "index", [pytest.param(i, marks=[pytest.mark.extended] * (i > 2)) for i in range(len(EIGHTS))]
)
def test_eight_reductions_in_one_pass(device, index):
    plan = plan_for(device, (REDUCE, INCLUSIVE, EXCLUSIVE)[index % 3], *EIGHTS[index])
    for count in (0, 3, 2500):
        check(plan, count, shifted=True)


@PATTERNS
def test_counts(device, pattern):
    for count in counts(device):
        check(plan_for(device, pattern, SUM), count)
        check(plan_for(device, pattern, SUM), count, shifted=True, in_place=pattern != REDUCE)


@PATTERNS
def test_initial_values(device, pattern):
    plan, initial = plan_for(device, pattern, SUM), np.array([1000], np.float32)
    for count in (0, 5, large_count(device)):
        for in_place in (False, True):
            stored = data(SUM, count)
            (output,) = plan.run(stored, initials=[initial], in_place=in_place)
            assert_same(output, expected(SUM, pattern, stored, initial))


WIDENING = (
    Term("sum", "int64", "int8"),
    Term("sum", "uint64", "uint32"),
    Term("min", "int64", "uint16"),
    Term("product", "int64", "int32"),
    Term("sum", "fp32", "fp16"),
    Term("argmax", "fp32", "bf16"),
    Term("sum", "fp64", "fp32"),
)
ARRAYS = (
    Term("sum", "fp16", length=5),
    Term("argmin", "int8", length=3),
    Term("xor", "uint64", length=1),
)


@pytest.mark.parametrize("pattern", [REDUCE, EXCLUSIVE], ids=["reduce", "exclusive"])
@pytest.mark.parametrize("terms", [WIDENING, ARRAYS], ids=["widening", "arrays"])
def test_widening_and_arrays(device, pattern, terms):
    for count in (0, 1, 3001):
        check(plan_for(device, pattern, *terms), count)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32"])
def test_widening_sums_of_extremes(cpu, dtype):
    """The CPU adds a block of them in lanes that are just wide enough."""
    for wide in ("int64", dtype):
        for extreme in (np.iinfo(dtype).min, np.iinfo(dtype).max):
            stored = np.full(1_100_000, extreme, dtype)
            (output,) = plan_for(cpu, REDUCE, Term("sum", wide, dtype)).run(stored)
            assert_same(output, stored.sum(dtype=wide, keepdims=True))


ORDER = tuple(Term(op, "fp32") for op in ("min", "max", "argmin", "argmax"))


def test_a_nan_wins_and_then_the_lowest_index(device):
    values = np.full(5000, np.inf, np.float32)
    for plan in [
        plan_for(device, REDUCE, *ORDER),
        *(plan_for(device, REDUCE, x) for x in ORDER[1:3]),
    ]:
        for places in ([], [0], [4999], [3000, 31, 4100]):
            stored = values.copy()
            stored[places] = np.nan
            for term, output in zip(plan.terms, plan.run(*[stored] * len(plan.terms)), strict=True):
                if term.op.startswith("arg"):
                    assert output.view(np.int64)[0] == min(places, default=0)
                    output = output[8:12]
                assert_same(output, np.array([np.nan if places else np.inf], np.float32))


def test_some_reductions_fold_and_others_start_afresh(device):
    stored = np.array([4, 2, 9, 2], np.float32)
    better, worse = (pairs(np.array([70]), np.array([x], np.float32)) for x in (1, 8))
    initials = [np.array([-5], np.float32), None, better, worse]
    outputs = plan_for(device, REDUCE, *ORDER).run(*[stored] * 4, initials=initials)
    wanted = [initials[0], stored[2:3], better, pairs(np.array([2]), stored[2:3])]
    for output, result in zip(outputs, wanted, strict=True):
        assert_same(output, result)


@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
def test_halves_are_read_exactly_and_rounded_once(device, dtype):
    """Each finite value plus a random one, in arrays of 128: ties, subnormals and overflow."""
    bits = np.arange(2**16, dtype=np.uint16)
    stored = bits if dtype == "bf16" else bits.view(np.float16)
    stored = stored[np.isfinite(_from_stored(stored, dtype))]
    stored = stored[:: 1 if device.name == "cpu" else 31]
    partners = np.random.default_rng(0).permutation(stored)
    plan = plan_for(device, REDUCE, Term("sum", dtype, length=128))
    for first in range(0, len(stored) - 127, 128):
        rows = np.stack(
            [x[first : first + 128] for x in (stored, (stored, partners)[first % 3 > 0])]
        )
        with np.errstate(over="ignore"):
            wanted = _to_stored(_from_stored(rows, dtype).astype(np.float32).sum(0), dtype)
        got = plan.run(rows)[0].view(wanted.dtype)
        np.testing.assert_array_equal(_from_stored(got, dtype), _from_stored(wanted, dtype))


def test_gemm_refuses_integers(device):
    a = brim.Array.from_numpy(np.ones((4, 4), np.int32), device=device)
    with pytest.raises(brim.UnsupportedError, match=r"\(int32\) must be a floating-point type"):
        brim.matmul(a, a)
