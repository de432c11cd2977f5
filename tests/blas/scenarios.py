"""What the tests run in child processes."""

import itertools
import mmap
import os
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from blas.client import check, dtype_of, expected, gemm, integers
from blas.common import FAMILIES

DEEP = (8, 8, 100_000)


def products(*symbols):
    """Sizes on both sides of the short path's limit, in every layout, and BLAS's corners."""
    for symbol in symbols:
        orders, letters = ("FC", "NTC") if "cblas" in symbol else ("F", "NTCntc")
        for order, *trans in itertools.product(orders, letters, letters):
            check(symbol, 5, 3, 7, trans, order)
            check(symbol, 131, 6, 9, trans, order)
        for order, m in itertools.product(orders, (4, 130)):
            for alpha, beta in (None, 0), (None, 1), (0, None), (0, 1), (0, 0):
                check(symbol, m, 3, 5, "NT", order, alpha, beta)
            check(symbol, m, 3, 0, "NN", order, alpha=np.inf)
            check(symbol, m, 0, 5, "NN", order)


def every_family(precision):
    products(*(family.format(precision) for family in FAMILIES))


def one_product(symbol, *arguments):
    check(symbol, *arguments)


def wide_stride(symbol):
    """A leading dimension that 32 bits cannot hold, in pages that are never touched."""
    dtype, ld, no_reserve = dtype_of(symbol), 2**32 + 3, 0x4000
    pages = mmap.mmap(-1, (ld + 6) * dtype.itemsize, mmap.MAP_PRIVATE | no_reserve)
    whole = np.ndarray((6, 2), dtype, pages, strides=(dtype.itemsize, ld * dtype.itemsize))
    whole[...] = integers(np.random.default_rng(0), (6, 2), dtype)
    a, b, c = np.split(whole, 3)
    wanted = expected("NN", 1, a, b, 2, c)
    gemm(symbol, "NN", 1, a, b, 2, c)
    np.testing.assert_array_equal(c, wanted)


def untouched(symbol):
    """With nothing to add and beta = 1, C is not written: here that would be a fault."""
    pages = mmap.mmap(-1, 4096, prot=mmap.PROT_READ)
    c = np.ndarray((3, 3), dtype_of(symbol), pages, order="F")
    for _ in range(2):
        gemm(symbol, "NN", 0, c, c, 1, c)
        gemm(symbol, "NN", 1, c[:, :0], c[:0], 1, c)
        check(symbol, 3, 3, 3)  # opens the short path


def view(array, shape, offset, ld):
    size = array.itemsize
    return np.ndarray(shape, array.dtype, array, offset * size, (size, ld * size))


def overlaps(symbol):
    """Matrices at random places in one array, with equal and with unequal strides."""
    dtype, random = dtype_of(symbol), np.random.default_rng(0)
    overlapping = 0
    for trial in range(400):
        most = 160 if trial % 10 == 0 else 7
        m, n, k = random.integers(1, most, 3)
        trans, beta = random.choice(list("NTC"), 2), trial % 3
        shapes = [(m, k) if trans[0] == "N" else (k, m), (k, n) if trans[1] == "N" else (n, k)]
        lds = random.integers(most, 3 * most, 3) if trial % 4 < 2 else [3 * most] * 3
        offsets = random.integers(0, 2 * most * most, 3)
        memory = integers(random, (6 * most * most,), dtype)
        wanted = memory.copy()

        places = list(zip([*shapes, (m, n)], offsets, lds, strict=True))
        a, b, c = (view(memory, *place) for place in places)
        overlapping += np.shares_memory(a, c) or np.shares_memory(b, c)
        view(wanted, *places[2])[...] = expected(trans, 2, a, b, beta, c)
        gemm(symbol, trans, 2, a, b, beta, c)
        np.testing.assert_array_equal(memory, wanted, f"trial {trial}")
    assert 40 < overlapping < 360, overlapping

    for size in 3, 200:
        x = np.asfortranarray(integers(random, (size, size), dtype))
        square = expected("NN", 1, x, x, 1, x)
        gemm(symbol, "NN", 1, x, x, 1, x)
        np.testing.assert_array_equal(x, square)


def deep_product(seed):
    """Gives a function that repeats it, and spends most of its time inside the call."""
    m, n, k = DEEP
    random, dtype = np.random.default_rng(seed), np.dtype(np.float32)
    a, b = (np.asfortranarray(integers(random, shape, dtype)) for shape in ((m, k), (k, n)))
    wanted = np.einsum("ik,kj->ij", a, b)

    def repeat():
        c = np.full((m, n), np.nan, dtype, "F")
        gemm("sgemm_", "NN", 1, a, b, 0, c)
        assert (c == wanted).all()

    return repeat


def many_callers():
    """More at once than there are spare workspaces, and all racing for the first call."""
    callers = 96
    repeats, barrier = [deep_product(seed) for seed in range(3)], threading.Barrier(callers)

    def work(index):
        barrier.wait()
        for _ in range(10):
            repeats[index % 3]()

    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(work, range(callers)))


def address_space_bytes():
    return int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE


def first_small_product():
    """Prints how many bytes of address space it took."""
    a, c = np.ones((4, 128), order="F"), np.zeros((4, 4), order="F")
    before = address_space_bytes()
    gemm("dgemm_", "NT", 1, a, a, 0, c)
    print(address_space_bytes() - before)
    np.testing.assert_array_equal(c, 128)


def short_lived_threads():
    """Prints how many bytes of address space 200 threads left behind."""
    repeat, sizes = deep_product(0), []
    for threads in 10, 200:
        for _ in range(threads):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(repeat).result()
        sizes.append(address_space_bytes())
    print(sizes[1] - sizes[0])


def forks_during_calls():
    warnings.simplefilter("ignore", DeprecationWarning)  # Python's own, on forking with threads
    theirs, ours, done = deep_product(0), deep_product(1), threading.Event()
    ours()

    def work():
        while not done.is_set():
            theirs()

    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(work)
        try:
            for _ in range(20):
                if (child := os.fork()) == 0:
                    signal.alarm(60)
                    try:
                        ours()
                        os._exit(0)
                    finally:
                        os._exit(1)
                ours()
                assert os.waitpid(child, 0)[1] == 0
        finally:
            done.set()
        worker.result()


def numpy_products(precision):
    """Under errstate, a stray floating-point flag from the library is an error too."""
    dtype, random = dtype_of(f"{precision}gemm"), np.random.default_rng(0)
    for m, n, k in (3, 4, 5), (150, 70, 200), (6, 5, 20_000):
        a, b = integers(random, (m, k), dtype), integers(random, (k, n), dtype)
        wanted = np.einsum("ik,kj->ij", a, b)
        with np.errstate(all="raise"):
            for x, y in (a, b), (np.asfortranarray(a), b), (a, np.asfortranarray(b)):
                np.testing.assert_array_equal(x @ y, wanted)
                np.testing.assert_array_equal(np.dot(x, y), wanted)
    print(18)


def scipy_products(precision):
    from scipy.linalg import blas

    dtype, random = dtype_of(f"{precision}gemm"), np.random.default_rng(0)
    for m, n, k in (3, 4, 5), (150, 70, 200), (6, 5, 20_000):
        a, b, c = (integers(random, shape, dtype) for shape in ((k, m), (k, n), (m, n)))
        result = getattr(blas, f"{precision}gemm")(2, a, b, 3, c, trans_a=2)
        np.testing.assert_array_equal(result, expected("CN", 2, a, b, 3, c))
    print(3)
