"""From the caller's arrays to matrices with the same batch axes, by numpy.matmul's rules."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from ._errors import InvalidArgumentError, UnsupportedError
from ._frameworks import view_of
from ._view import Shape, View

Axis = Literal["m", "n"]

# Views under the names of the C API: "a", "b" and "d", with "c" and "bias" if there are any.
Operands = dict[str, View]


def result_shape(a: View, b: View) -> Shape:
    """The shape of the product. A vector adds no axis to it."""
    if not a.shape or not b.shape:
        raise InvalidArgumentError(f"a {a.shape} and b {b.shape} must each have at least one axis")
    depth, columns = (b.shape[0], ()) if len(b.shape) == 1 else (b.shape[-2], b.shape[-1:])
    if a.shape[-1] != depth:
        raise InvalidArgumentError(f"a {a.shape} must have as many columns as b {b.shape} has rows")
    batch = a.shape[:-2]
    if batch != b.shape[:-2]:
        try:
            batch = np.broadcast_shapes(batch, b.shape[:-2])
        except ValueError:
            raise InvalidArgumentError(
                f"the batch axes of a {a.shape} and b {b.shape} must broadcast together"
            ) from None
    return batch + a.shape[-2:-1] + columns


def gather(a: View, b: View, out: Any, c: Any, bias: Any, bias_axis: Axis | None) -> Operands:
    """Checks the arrays against each other. All come back with the same batch axes."""
    shape = result_shape(a, b)
    d = view_of(out, "out", written=True)
    if d.shape != shape:
        raise InvalidArgumentError(f"the shape of out {d.shape} must be the product's {shape}")

    def as_matrices(view: View) -> View:
        view = view.with_axis(0) if len(b.shape) == 1 else view
        return view.with_axis(1) if len(a.shape) == 1 else view

    d = as_matrices(d)
    left = a.with_axis(1) if len(a.shape) == 1 else a
    right = b.with_axis(0) if len(b.shape) == 1 else b
    operands = {
        "a": left.broadcast(d.shape[:-2] + left.shape[-2:], "a"),
        "b": right.broadcast(d.shape[:-2] + right.shape[-2:], "b"),
        "d": d,
    }
    if c is not None:
        operands["c"] = as_matrices(view_of(c, "c").broadcast(shape, "c"))
    if bias_axis not in (None, "m", "n"):
        raise InvalidArgumentError(f"bias_axis ({bias_axis!r}) must be 'm', 'n' or None")
    if bias is not None and bias_axis is None:
        operands["bias"] = as_matrices(view_of(bias, "bias").broadcast(shape, "bias"))
    elif bias is not None:
        vectors = view_of(bias, "bias").with_axis(0 if bias_axis == "m" else 1)
        operands["bias"] = vectors.broadcast(d.shape, "bias")
    for name, view in operands.items():
        if view.device is not d.device:
            raise InvalidArgumentError(
                f"{name} (on {view.device.name}) and out (on {d.device.name}) must be on one device"
            )
        if view.conjugated and name not in ("a", "b"):
            raise UnsupportedError(
                f"{'out' if name == 'd' else name} must have no pending conjugation, which only"
                " a and b may have: use resolve_conj()"
            )
    return _merge_batch_axes(operands)


def check_out_is_apart(operands: Operands) -> None:
    """For a product that takes several runs, since the C library checks each run only by itself."""
    d = operands["d"]
    if 0 not in d.shape and any(n > 1 and not s for n, s in zip(d.shape, d.strides, strict=True)):
        raise InvalidArgumentError(f"out (strides {d.strides}) must not overlap itself")
    for name, view in operands.items():
        in_place = name in ("c", "d") and view == d
        if not in_place and view.overlaps(d):
            exception = ", unless it is out itself" if name == "c" else ""
            raise InvalidArgumentError(f"out must not overlap {name}{exception}")


def _merge_batch_axes(operands: Operands) -> Operands:
    """Leaves as few batch axes as strides allow, and at least one."""
    batch = operands["d"].shape[:-2]
    sizes: list[int] = []
    axes: list[int] = []  # the innermost of each merged run, whose stride the run takes
    for axis, size in enumerate(batch):
        if size == 1:
            continue
        if axes and all(v.strides[axes[-1]] == v.strides[axis] * size for v in operands.values()):
            sizes[-1] *= size
            axes[-1] = axis
        else:
            sizes.append(size)
            axes.append(axis)
    if not sizes or 0 in batch:
        sizes, axes = [0 if 0 in batch else 1], []
    return {
        name: view._replace(
            shape=(*sizes, *view.shape[-2:]),
            strides=(*([view.strides[axis] for axis in axes] or [0]), *view.strides[-2:]),
        )
        for name, view in operands.items()
    }


def fold_batch_into_rows(operands: Operands) -> Operands:
    """Makes one tall product of a batch that shares B, where its rows are evenly spaced."""
    count, rows, _ = operands["d"].shape[-3:]
    stacked = {name: view for name, view in operands.items() if name != "b"}
    even = rows == 1 or all(v.strides[-3] == v.strides[-2] * rows for v in stacked.values())
    if count < 2 or operands["b"].strides[-3] != 0 or not even:
        return operands
    folded = {
        name: view._replace(
            shape=(*view.shape[:-3], 1, count * rows, view.shape[-1]),
            strides=(
                *view.strides[:-3],
                0,
                view.strides[-3 if rows == 1 else -2],
                view.strides[-1],
            ),
        )
        for name, view in stacked.items()
    }
    b = operands["b"]
    return {**folded, "b": b._replace(shape=(*b.shape[:-3], 1, *b.shape[-2:]))}


def resolve_beta(beta: complex | None, c: object) -> complex:
    """Beta is 1 by default if there is a C, and must be 0 if there is none."""
    if beta is None:
        return 0.0 if c is None else 1.0
    if beta != 0 and c is None:
        raise InvalidArgumentError(f"beta ({beta}) needs c; to add to the result pass c=out")
    return beta
