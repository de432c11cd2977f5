"""brim.reduce and brim.scan."""

import threading

import numpy as np
import pytest

import brim

from .reference import UFUNCS

INVALID, UNSUPPORTED = brim.InvalidArgumentError, brim.UnsupportedError
X = np.random.default_rng(0).integers(-9, 10, (6, 50, 7))


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_values_and_types_are_numpys(dtype):
    for x in (X.astype(dtype), X.astype(dtype).T[::2, ::-1], X.astype(dtype)[0, 0, :1].reshape(())):
        for op, ufunc in UFUNCS.items():
            if x.dtype.kind == "f" and op not in ("sum", "min", "max"):
                continue
            total, wanted = brim.reduce(x, op), ufunc.reduce(x, None)
            assert (total, type(total)) == (wanted, type(wanted))
            np.testing.assert_array_equal(
                brim.scan(x, op), ufunc.accumulate(x.ravel()), strict=True
            )
        assert (brim.reduce(x, "argmin"), brim.reduce(x, "argmax")) == (x.argmin(), x.argmax())


def test_options():
    x = np.array([100, 100, -7, 100], np.int8)
    assert brim.reduce(x) == brim.reduce(x, policy=brim.Policy(50, group_size=3)) == 293
    assert brim.reduce(x, dtype=np.int8) == 293 - 256
    assert brim.reduce(np.full(4096, 100, np.float16), dtype="fp32") == 409600
    assert brim.scan(x, exclusive=True).tolist() == [0, 100, 200, 193]
    assert brim.scan(x, "argmin").tolist() == [0, 0, 2, 2]
    assert brim.scan(x, out=x) is x
    assert x.tolist() == [100, -56, -63, 37]


def test_a_true_counts_as_one():
    flags = np.array([True, False, True])
    assert brim.reduce(np.array([2, 0, 255], np.uint8).view(bool)) == 2
    for op in ("and", "min"):
        assert brim.scan(flags, op, exclusive=True).view(np.uint8).tolist() == [1, 1, 0]
    assert brim.reduce(flags[:0], "and", dtype=bool) is np.True_
    assert brim.scan(flags, "xor", out=flags) is flags
    assert flags.tolist() == [True, True, False]


@pytest.mark.parametrize("dtype", [">i4", ">f4"])
def test_big_endian_input(dtype):
    assert brim.reduce(X.astype(dtype)) == X.sum()
    np.testing.assert_array_equal(brim.scan(X.astype(dtype)), X.cumsum())


def test_empty_input():
    empty = np.empty((3, 0), np.float32)
    assert (brim.reduce(empty), brim.reduce(empty, "product")) == (0, 1)
    assert brim.scan(empty, "max").shape == (0,)
    with pytest.raises(INVALID, match=r"x \(3, 0\) must not be empty, for argmax"):
        brim.reduce(empty, "argmax")


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        (X, {"op": "mean"}, INVALID, r"op \('mean'\) must be one of sum, product"),
        (X, {"policy": brim.Policy(101)}, INVALID, r"\(101\)"),
        (X, {"policy": 50}, INVALID, r"policy \(50\) must be a brim.Policy"),
        (X, {"policy": brim.Policy(group_size="auto")}, INVALID, "must be 'automatic' or a whole"),
        ([1, 2], {}, UNSUPPORTED, r"x \(a list\) must be a NumPy array"),
        (X * 1j, {}, UNSUPPORTED, "must be real"),
        (X * 1.0, {"op": "or"}, UNSUPPORTED, "must be an integer"),
        (np.ma.masked_less(X, 0), {}, UNSUPPORTED, "masked"),
        (X, {"dtype": "int8"}, UNSUPPORTED, "or widen to it"),
        (X, {"out": X[0]}, INVALID, "the shape of out"),
        (X, {"out": X.copy("F")}, INVALID, "must be dense"),
        (X, {"out": X.copy(), "dtype": "fp32"}, INVALID, "must be the type of out"),
        (X, {"out": np.broadcast_to(X, X.shape)}, INVALID, "writeable"),
        (X.ravel()[1:], {"out": X.ravel()[:-1]}, INVALID, "must not overlap"),
    ],
)
def test_bad_calls(x, options, error, message):
    with pytest.raises(error, match=message):
        brim.scan(x, **options)


def test_brims_own_arrays(device):
    x = brim.Array.from_numpy(X, "fp32", device)
    assert brim.reduce(x).numpy() == X.sum()
    assert brim.reduce(x[2], "argmin").numpy() == X[2].argmin()
    assert brim.scan(x, out=x) is x
    np.testing.assert_array_equal(x.numpy().ravel(), X.cumsum())
    with pytest.raises(UNSUPPORTED, match="must be dense"):
        brim.reduce(x.mT)


@pytest.mark.parametrize("where", ["cuda", "cpu"])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "int64", "float16", "float32"])
def test_tensors(torch, where, dtype):
    x = torch.as_tensor(X).to(where, getattr(torch, dtype)).transpose(0, 2)
    for got, wanted in (
        (brim.reduce(x), x.sum()),
        (brim.reduce(x, "max"), x.max()),
        (brim.reduce(x, "argmin"), x.double().argmin()),
        (brim.scan(x), x.flatten().cumsum(0)),
    ):
        torch.testing.assert_close(got, wanted, rtol=0, atol=0)


def test_a_graph_replays_with_new_inputs_after_its_thread_has_ended(torch):
    x, graph, results = torch.zeros(3_000_001, device="cuda"), torch.cuda.CUDAGraph(), []

    def capture():
        with torch.cuda.graph(graph):
            results.extend((brim.reduce(x), brim.scan(x)))

    thread = threading.Thread(target=capture)
    thread.start()
    thread.join()
    for _ in range(20):
        x.random_(-3, 4)
        graph.replay()
        assert results[0] == x.sum()
        assert torch.equal(results[1], x.cumsum(0))
