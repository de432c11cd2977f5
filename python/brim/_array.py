"""Brim's own device array, for programs that have no other."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _dlpack as dlpack
from . import _fp8 as fp8
from ._device import Buffer, Device, Queue
from ._dtypes import ITEMSIZES, LONG_NAMES, DType, as_dtype, is_complex, is_numpys
from ._errors import InvalidArgumentError
from ._view import Shape, View, row_major_strides


def _round_to_odd(values: ArrayLike) -> NDArray[np.float32]:
    """To fp32, with the last bit set if any were lost: rounding again then meets no false tie."""
    exact = np.asarray(values)
    if np.can_cast(exact.dtype, np.float32):
        return exact.astype(np.float32, copy=False)
    if exact.dtype.kind != "f":
        exact = exact.astype(np.longdouble)  # which holds any 64-bit integer
    single = exact.astype(np.float32)
    bits = (single.view(np.uint32) - (abs(single) > abs(exact))) | (single != exact)
    return np.asarray(bits, np.uint32).view(np.float32)


def _to_stored(values: ArrayLike, dtype: DType) -> NDArray[Any]:
    """Rounds to nearest even. NumPy has no bf16 or fp8, so those are stored as their bits."""
    if np.iscomplexobj(values) and not is_complex(dtype):
        raise InvalidArgumentError(f"the type ({dtype}) must be complex to hold complex values")
    if fp8.is_fp8(dtype):
        return fp8.encode(_round_to_odd(values), dtype)
    if dtype != "bf16":
        return np.asarray(values, LONG_NAMES[dtype])
    single = _round_to_odd(values)
    bits = np.where(np.isnan(single), np.float32("nan"), single).view(np.uint32)
    return np.asarray((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16, np.uint16)


def _from_stored(stored: NDArray[Any], dtype: DType) -> NDArray[Any]:
    if fp8.is_fp8(dtype):
        return fp8.decode(stored, dtype)
    if dtype != "bf16":
        return stored.copy()
    bits = stored.astype(np.uint32, order="C")
    bits <<= 16
    return bits.view(np.float32)


class Array:
    """A strided view of a buffer. Strides count elements; slicing and transposing copy nothing."""

    def __init__(
        self,
        buffer: Buffer,
        shape: Sequence[int],
        dtype: Any,
        strides: Sequence[int] | None = None,
        offset_bytes: int = 0,
    ) -> None:
        self.buffer = buffer
        shape = tuple(map(operator.index, shape))
        steps = row_major_strides(shape) if strides is None else tuple(map(operator.index, strides))
        if min(shape, default=0) < 0 or len(steps) != len(shape):
            raise InvalidArgumentError(
                f"the shape {shape} must have no negative size, and as many axes as {steps}"
            )
        address = buffer.address + operator.index(offset_bytes)
        self._view = View(buffer.device, address, as_dtype(dtype), shape, steps)
        low, high = self._window()
        if low < high and (low < 0 or high > buffer.nbytes):
            raise InvalidArgumentError(
                f"the array (bytes {low} to {high}) must lie in its buffer of {buffer.nbytes} bytes"
            )

    @staticmethod
    def empty(shape: Sequence[int], dtype: Any, device: Device | str | None = None) -> Array:
        """A dense, row-major array that holds anything."""
        nbytes = math.prod(shape) * ITEMSIZES[as_dtype(dtype)]
        return Array(Buffer.allocate(nbytes, device), shape, dtype)

    @staticmethod
    def from_numpy(
        values: ArrayLike, dtype: Any = None, device: Device | str | None = None
    ) -> Array:
        """A dense, row-major copy of the values, rounded to `dtype`."""
        values = np.asarray(values)
        array = Array.empty(values.shape, values.dtype if dtype is None else dtype, device)
        array.buffer.write(_to_stored(values, array.dtype))
        return array

    @property
    def device(self) -> Device:
        """Where the elements are."""
        return self._view.device

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._view.dtype

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self._view.shape

    @property
    def strides(self) -> Shape:
        """The step along each axis, in elements."""
        return self._view.strides

    @property
    def address(self) -> int:
        """That of the first element, in the terms of `Buffer.address`."""
        return self._view.address

    @property
    def offset_bytes(self) -> int:
        """Where the first element is in the buffer."""
        return self.address - self.buffer.address

    @property
    def mT(self) -> Array:  # noqa: N802 - the array API's name
        """The view with the last two axes exchanged."""
        shape, strides = ((*x[:-2], *x[-2:][::-1]) for x in (self.shape, self.strides))
        return Array(self.buffer, shape, self.dtype, strides, self.offset_bytes)

    def __getitem__(self, index: int | slice | tuple[int | slice, ...]) -> Array:
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) > len(self.shape):
            raise IndexError(f"{len(indices)} indices are too many for the shape {self.shape}")
        indices += (slice(None),) * (len(self.shape) - len(indices))
        shape, strides, offset = [], [], 0
        for item, size, stride in zip(indices, self.shape, self.strides, strict=True):
            picked = range(size)[item]
            if isinstance(picked, range):
                shape.append(len(picked))
                strides.append(stride * picked.step)
            offset += stride * (picked.start if isinstance(picked, range) else picked)
        offset_bytes = self.offset_bytes + offset * ITEMSIZES[self.dtype]
        return Array(self.buffer, shape, self.dtype, strides, offset_bytes)

    def numpy(self, queue: Queue | None = None) -> NDArray[Any]:
        """A copy on the host, after the queue's earlier work. bf16 and fp8 come as float32."""
        window = self.buffer[slice(*self._window())]
        return _from_stored(self._elements_of(window.read(queue)), self.dtype)

    def write(self, values: ArrayLike, queue: Queue | None = None) -> None:
        """Stores the values, broadcast and rounded. Bytes between elements are kept."""
        window = self.buffer[slice(*self._window())]
        host = window.read(queue)
        self._elements_of(host)[...] = _to_stored(values, self.dtype)
        window.write(host, queue)

    def __dlpack_device__(self) -> tuple[int, int]:
        """DLPack's type of device, and its ordinal."""
        return dlpack.device_code(self.device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Lends the memory to another library, once the device's default stream has finished.

        It lends a copy, made by way of the host, if asked for one or for the CPU's memory.
        """
        moves = dl_device == dlpack.HOST and self.device.name != "cpu"
        if not moves and dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(
                f"dl_device {dl_device} must be the CPU or the array's own ({self.device.name})"
            )
        if moves and copy is False:
            raise BufferError(f"copy (False) must allow a copy from {self.device.name} to the CPU")
        lent = self._copy_to("cpu" if moves else self.device) if copy or moves else self
        if stream != -1:
            self.device.default_queue.finish()
        return dlpack.export(lent._view._replace(owner=lent), max_version, copied=lent is not self)

    def __repr__(self) -> str:
        return f"brim.Array({self.shape}, {self.dtype}, {self.device.name}, strides={self.strides})"

    def _copy_to(self, device: Device | str) -> Array:
        copy = Array.empty(self.shape, self.dtype, device)
        copy.buffer.write(self._elements_of(self.buffer[slice(*self._window())].read()))
        return copy

    def _window(self) -> tuple[int, int]:
        span = self._view.span()
        return span.start - self.buffer.address, span.stop - self.buffer.address

    def _elements_of(self, window: NDArray[np.uint8]) -> NDArray[Any]:
        stored = LONG_NAMES[self.dtype] if is_numpys(self.dtype) else f"u{ITEMSIZES[self.dtype]}"
        if 0 in self.shape:
            return np.empty(self.shape, stored)
        strides = [stride * ITEMSIZES[self.dtype] for stride in self.strides]
        first = self.offset_bytes - self._window()[0]
        return np.ndarray(self.shape, stored, window, first, strides)
