"""The one call that plans, caches and runs."""

from __future__ import annotations

import functools
import itertools
import operator
from typing import Any, TypeVar

from ._dtypes import ITEMSIZES, as_dtype
from ._errors import InvalidArgumentError
from ._frameworks import factors_of, framework_of
from ._library import library
from ._operands import (
    Axis,
    check_out_is_apart,
    fold_batch_into_rows,
    gather,
    resolve_beta,
    result_shape,
)
from ._plan import Plan, submit, take_workspace
from ._problem import Activation, problem_of
from ._search import Preference

ArrayT = TypeVar("ArrayT")

# What the online tuner's candidates may use, unless the planner's own choice needs more.
_TUNING_WORKSPACE_BYTES = 32 << 20

_cached_plan = functools.lru_cache(maxsize=1024)(Plan)


@functools.cache
def _tunes_online() -> bool:
    return bool(library.tuning_get_internals())


def forget_plans() -> None:
    """Makes later calls see the records and the tuning settings as they now are."""
    _cached_plan.cache_clear()
    _tunes_online.cache_clear()


def matmul(
    a: ArrayT,
    b: ArrayT,
    out: ArrayT | None = None,
    *,
    alpha: complex = 1.0,
    beta: complex | None = None,
    conjugate_a: bool = False,
    conjugate_b: bool = False,
    c: ArrayT | None = None,
    bias: ArrayT | None = None,
    bias_axis: Axis | None = None,
    activation: Activation | None = None,
    out_dtype: Any = None,
    invariant_axis: Axis | None = None,
    preference: Preference | None = None,
) -> ArrayT:
    """Computes activation(alpha * a @ b + beta * c + bias), where the operands are.

    Operands are NumPy arrays, torch tensors or `brim.Array`s of any strides, and are not copied.
    Batch axes and vectors follow `numpy.matmul`. CUDA tensors use torch's current stream and its
    allocator, so the call can be captured in a graph.

    Args:
        a: The left operand, (..., m, k).
        b: The right operand, (..., k, n), of the same type.
        out: Takes the result, and is returned. It must overlap no operand, but may be `c`.
        alpha: With 0, `a` and `b` are not read. It may be complex if they are, as may beta.
        beta: 1 by default if there is a `c`. With 0, `c` is not read.
        conjugate_a: Multiplies the complex conjugate of `a`.
        conjugate_b: Likewise of `b`.
        c: Of the result's type, and broadcast to its shape.
        bias: Of the type of `a`, the result or the accumulator, and broadcast to the result.
        bias_axis: "m" or "n" takes the bias's last axis to run along the rows or the columns.
        activation: "relu", "gelu", "gelu-tanh" or "silu"; not for complex types.
        out_dtype: The result's type; by default that of `out`, or else of `a`.
        invariant_axis: The axis that counts tokens, "m" or "n". A token's results then have the
            same bits whatever the token count, its position, the alignment or the preference.
        preference: Limits or forces the planner's choices.
    """
    framework = framework_of(a, "a")
    left, right = factors_of(a, b, conjugate_a, conjugate_b)
    beta = resolve_beta(beta, c)
    dtype = left.dtype if out_dtype is None else as_dtype(out_dtype)
    result: ArrayT = framework.empty(a, result_shape(left, right), dtype) if out is None else out
    operands = gather(left, right, result, c, bias, bias_axis)
    if out_dtype is not None and operands["d"].dtype != dtype:
        raise InvalidArgumentError(
            f"out_dtype ({dtype}) must be the type of out ({operands['d'].dtype})"
        )
    if invariant_axis != "n":  # there the order of summation depends on m
        operands = fold_batch_into_rows(operands)
    outer_batch = operands["d"].shape[:-3]  # the C library takes one batch axis
    if outer_batch:
        check_out_is_apart(operands)

    queue = framework.queue(a)
    plan = _cached_plan(problem_of(operands, activation, invariant_axis), preference, queue)
    tunes = preference is None and _tunes_online()
    workspace = take_workspace(plan, a, _TUNING_WORKSPACE_BYTES if tunes else 0)
    for index in itertools.product(*map(range, outer_batch)):
        addresses = {
            name: view.address + sum(map(operator.mul, index, view.strides)) * ITEMSIZES[view.dtype]
            for name, view in operands.items()
        }
        submit(plan, queue, addresses, alpha, beta, workspace, tunes)
    return result
