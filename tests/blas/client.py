"""Calls the exported names as a C or Fortran program would, on small integers."""

import ctypes

import numpy as np

from blas.common import LIBRARY

DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
ROW_MAJOR, COLUMN_MAJOR = 101, 102
TRANSPOSES = {"N": 111, "T": 112, "C": 113}

library = ctypes.CDLL(str(LIBRARY))


def dtype_of(symbol):
    return np.dtype(DTYPES[symbol[symbol.index("gemm") - 1]])


def integers(random, shape, dtype):
    """Sums of their products are exact in every precision."""
    real, imaginary = random.integers(-3, 4, (2, *shape))
    return (real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)


def operate(matrix, letter):
    return {"N": matrix, "T": matrix.T, "C": matrix.conj().T}[letter.upper()]


def gemm(symbol, trans, alpha, a, b, beta, c, order="F"):
    """The matrices are views, as stored, whose strides give the leading dimensions."""
    integer = ctypes.c_int64 if symbol.endswith("64_") else ctypes.c_int32
    m, n, k = map(integer, (*c.shape, a.shape[trans[0] in "Nn"]))
    lda, ldb, ldc = (integer(x.strides[order == "F"] // x.itemsize or 1) for x in (a, b, c))
    scalars = np.array([[alpha], [beta]], c.dtype)
    alpha, beta, a, b, c = (ctypes.c_void_p(x.ctypes.data) for x in (*scalars, a, b, c))
    if "cblas" in symbol:
        first = [COLUMN_MAJOR if order == "F" else ROW_MAJOR, *map(TRANSPOSES.get, trans)]
        if scalars.dtype.kind != "c":
            alpha, beta = map(np.ctypeslib.as_ctypes_type(scalars.dtype), scalars.ravel())
    else:
        first = [letter.encode() for letter in trans]
        m, n, k, lda, ldb, ldc = map(ctypes.byref, (m, n, k, lda, ldb, ldc))
    function = library[symbol]
    function.restype = None
    function(*first, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)


def expected(trans, alpha, a, b, beta, c):
    """By einsum, which calls no BLAS."""
    result = np.zeros_like(c) if beta == 0 else beta * c
    if alpha != 0 and a.size:
        result += alpha * np.einsum("ik,kj->ij", operate(a, trans[0]), operate(b, trans[1]))
    return result


def check(symbol, m, n, k, trans="NN", order="F", alpha=None, beta=None, seed=0):
    """One product, with NaN around every matrix and in whatever must not be read."""
    dtype, random = dtype_of(symbol), np.random.default_rng([seed, m, n, k])
    alpha = (2 - 1j if dtype.kind == "c" else 2) if alpha is None else alpha
    beta = (-1 + 3j if dtype.kind == "c" else -3) if beta is None else beta

    def place(rows, columns, letter, margin, is_read):
        shape = (rows, columns) if letter in "Nn" else (columns, rows)
        whole = np.full((shape[0] + margin, shape[1] + margin), np.nan, dtype, order)
        view = whole[1 : shape[0] + 1, 1 : shape[1] + 1]
        if is_read:
            view[...] = integers(random, shape, dtype)
        return whole, view

    _, a = place(m, k, trans[0], 2, alpha != 0)
    _, b = place(k, n, trans[1], 3, alpha != 0)
    whole, c = place(m, n, "N", 4, beta != 0)
    wanted = whole.copy()
    wanted[1 : m + 1, 1 : n + 1] = expected(trans, alpha, a, b, beta, c)
    gemm(symbol, trans, alpha, a, b, beta, c, order)
    message = f"{symbol} {m}x{n}x{k} {trans} {order} alpha={alpha} beta={beta}"
    np.testing.assert_array_equal(whole, wanted, message)
