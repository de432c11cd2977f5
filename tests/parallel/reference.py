"""Data on which every order of combination is exact, and what NumPy makes of it."""

import numpy as np

from brim._array import _from_stored, _to_stored

from .common import EXCLUSIVE, INCLUSIVE, REDUCE, Term

INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
REALS = ("fp16", "bf16", "fp32", "fp64")
UFUNCS = {
    "sum": np.add,
    "product": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
OPERATORS = (*UFUNCS, "argmin", "argmax")
CASES = [
    (op, dtype)
    for op in OPERATORS
    for dtype in (INTEGERS if op in ("and", "or", "xor") else INTEGERS + REALS)
]


def data(term, count, seed=0):
    """As memory holds it. Results keep changing along a scan, and extremes have ties."""
    generator = np.random.default_rng([seed, count])
    dtype, shape = term.input_dtype or term.dtype, (count, term.length) if term.length else (count,)
    if dtype in REALS:
        spread = 3 if term.op == "sum" else 200
        values = generator.integers(-spread, spread + 1, shape)
        if term.op == "product":
            values = np.where(generator.random(shape) < 6 / max(count, 1), 2, 1 - values % 2 * 2)
        return _to_stored(values, dtype)
    limits = np.iinfo(dtype)
    values = generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    if term.op in ("and", "or"):
        bits = np.ones(shape, dtype) << (values & (limits.bits - 1))
        bits *= generator.random(shape) < 5 / max(count, 1)
        return ~bits if term.op == "and" else bits
    return values | 1 if term.op == "product" else values


def identity(term):
    op = term.op.removeprefix("arg")
    if op in ("min", "max") and term.dtype in REALS:
        return np.inf if op == "min" else -np.inf
    if op in ("min", "max"):
        return np.iinfo(term.dtype).max if op == "min" else np.iinfo(term.dtype).min
    return np.array(UFUNCS[op].identity).astype(np.float64 if term.dtype in REALS else term.dtype)


def pairs(indices, stored):
    """As brim_indexed."""
    bits = np.ascontiguousarray(stored).view(f"u{stored.itemsize}").astype(np.uint64)
    return np.stack([indices.astype(np.uint64), bits], axis=-1)


def expected(term, pattern, stored, initial=None):
    """The results as memory holds them. `initial` is for an operator with no index."""
    wide = np.float64 if term.dtype in REALS else term.dtype
    values = _from_stored(stored, term.input_dtype or term.dtype).astype(wide)
    start = identity(term) if initial is None else _from_stored(initial, term.dtype)
    first = np.empty((1, *values.shape[1:]), wide)
    first[...] = start
    best = UFUNCS[term.op.removeprefix("arg")].accumulate(np.concatenate([first, values]), 0, wide)
    with np.errstate(over="ignore"):
        results = _to_stored(best, term.dtype)
    if term.op.startswith("arg"):
        positions = np.arange(-1, len(values)).reshape(-1, *[1] * (values.ndim - 1))
        changed = np.ones(best.shape, bool)
        changed[2:] = (best[2:] != best[1:-1]) & (best[1:-1] == best[1:-1])
        results = pairs(np.maximum.accumulate(np.where(changed, positions, -1)), results)
    return results[
        {REDUCE: slice(-1, None), INCLUSIVE: slice(1, None), EXCLUSIVE: slice(-1)}[pattern]
    ]


def assert_same(output_bytes, wanted, what=""):
    got = output_bytes.view(wanted.dtype).reshape(wanted.shape)
    np.testing.assert_array_equal(got, wanted, err_msg=str(what))


def check(plan, count, **options):
    """Runs a plan of built-in operators, and compares every result."""
    inputs = [data(term, count, seed) for seed, term in enumerate(plan.terms)]
    for term, stored, output in zip(plan.terms, inputs, plan.run(*inputs, **options), strict=True):
        assert_same(output, expected(term, plan.pattern, stored), (term, count))


def running(combine, values):
    """An inclusive scan by doubling, for an exact operator on whole arrays."""
    values, step = values.copy(), 1
    while step < len(values):
        values[step:] = combine(values[:-step], values[step:])
        step *= 2
    return values


def compose(first, second):
    scale, shift = second[..., 0], second[..., 1]
    return np.stack([first[..., 0] * scale, first[..., 1] * scale + shift], axis=-1)


def affine_maps(count, *shape):
    """Odd scales, so that no map forgets those before it."""
    return np.random.default_rng(count).integers(0, 2**32, (count, *shape, 2), np.uint32) | 1


def matrices(count):
    """Invertible, for the same reason: odd on the diagonal, and even below it."""
    values = np.random.default_rng(count).integers(0, 2**32, (count, 6, 6), np.uint32)
    return (values & ~np.tril(np.ones((6, 6), np.uint32))) | np.eye(6, dtype=np.uint32)


SUM = Term("sum", "fp32")
AFFINE = Term("compose", value_type="affine", value_bytes=8)
MATRIX = Term("multiply", value_type="matrix", value_bytes=144)
GROW = Term("grow", value_type="float", value_bytes=4, commutative=True)
