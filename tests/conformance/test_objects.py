"""The package's devices, buffers, arrays, queues and plans."""

import copy
import ctypes
import dataclasses
import gc
import pickle
import re
import subprocess

import numpy as np
import pytest

import brim
from brim import _structs
from brim._frameworks import in_order
from support import machine, numerics
from support.memory import COLUMN_MAJOR
from support.product import Case, Product

STREAM_K = brim.Preference(schedule="stream-k", workers=3)


def test_structs_match_the_headers():
    checks = ["#include <brim/brim.h>"]
    for name, struct in vars(_structs).items():
        is_struct = isinstance(struct, type) and issubclass(struct, ctypes.Structure)
        if is_struct and name not in ("Struct", "Sized"):
            c_name = "brim" + re.sub("[A-Z]", lambda match: "_" + match[0].lower(), name)
            facts = [f"sizeof({c_name}) == {ctypes.sizeof(struct)}"]
            for field, _ in struct._fields_:
                facts.append(f"offsetof({c_name}, {field}) == {getattr(struct, field).offset}")
            checks += [f'_Static_assert({fact}, "{fact}");' for fact in facts]
    assert len(checks) > 100
    command = ["cc", "-fsyntax-only", "-I", machine.ROOT / "include", "-x", "c", "-"]
    result = subprocess.run(command, input="\n".join(checks), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_device_is_one_object(device):
    assert device in brim.devices()
    assert device.backend == device.name.partition(":")[0]
    assert brim.device(device.name) is brim.device(device) is device
    assert device.compute_units == device.default_queue.compute_units > 0


def test_no_copy_outlives_what_it_stands_for(cpu):
    plan = brim.Plan(Case(4, 4, 4, "fp32").problem(), device=cpu)
    array = brim.Array.empty((4,), "fp32", cpu)
    handles = (cpu, brim.Queue(cpu), plan, brim.Kernel.describe("sm_90", 32))
    assert all(copy.copy(x) is copy.deepcopy(x) is x for x in handles)
    for holder in (*handles, array):
        with pytest.raises(brim.UnsupportedError, match="cannot be pickled"):
            pickle.dumps(holder)
    with pytest.raises(brim.UnsupportedError, match="Buffer holds an address"):
        copy.deepcopy(array)


def test_an_absent_device_is_an_error():
    with pytest.raises(brim.NoDeviceError, match="cuda:63"):
        brim.device("cuda:63")


def test_a_device_in_the_place_of_a_preference_is_named():
    with pytest.raises(brim.InvalidArgumentError, match=r"preference \('cpu'\)"):
        brim.Plan(Case(4, 4, 4, "fp32").problem(), "cpu")


def test_the_package_runs_the_command_of_a_checkout():
    source = "import sys, brim.__main__ as command; sys.argv[1:] = ['--help']; command.main()"
    assert "bench" in machine.run_python(source)


def test_a_missing_library_says_how_to_build_it(tmp_path):
    source = "import brim\ntry: brim.version()\nexcept brim.Error as error: print(error)"
    assert "run `make`" in machine.run_python(source, BRIM_BUILD_DIR=tmp_path)


def test_a_window_keeps_its_buffer_alive(device):
    buffer = brim.Buffer.allocate(100, device)
    buffer.write(bytes(range(100)))
    window = buffer[10:20]
    window[2:4].write(b"\xff\xfe")
    del buffer
    gc.collect()
    assert window.read().tolist() == [10, 11, 255, 254, 14, 15, 16, 17, 18, 19]
    with pytest.raises(brim.InvalidArgumentError, match=r"data \(3 bytes\).*buffer \(10\)"):
        window.write(b"abc")


@pytest.fixture
def finished(monkeypatch):
    """The queues that are waited for."""
    gc.collect()
    queues, finish = [], brim.Queue.finish
    monkeypatch.setattr(brim.Queue, "finish", lambda queue: (queues.append(queue), finish(queue)))
    return queues


def test_memory_is_freed_after_the_default_streams_work(cuda, finished):
    buffer = brim.Buffer.allocate(100, cuda)
    assert finished == []
    del buffer
    assert finished == [cuda.default_queue]


def test_an_array_stays_in_order_with_another_librarys_stream(cuda, finished):
    array, theirs = brim.Array.empty((4,), "fp32", cuda), brim.Queue(cuda)
    with in_order(cuda.default_queue, [array]):
        pass
    with in_order(theirs, [array]):
        assert finished == [cuda.default_queue]
    assert finished == [cuda.default_queue, theirs]


@pytest.mark.parametrize("dtype", ["bf16", "fp16", "fp32", "fp64"])
def test_an_array_rounds_to_nearest_even(device, dtype):
    ties = 1 + numerics.EPSILON[dtype] * np.array([0.5, 1.5])
    values = np.concatenate([ties, [np.inf, np.nan], np.random.default_rng(0).normal(size=200)])
    stored = brim.Array.from_numpy(values, dtype, device).numpy()
    assert stored[:2].tolist() == [1, 1 + 2 * numerics.EPSILON[dtype]]
    np.testing.assert_array_equal(stored, numerics.round_to(values, dtype))


@pytest.mark.parametrize(
    ("dtype", "spacing"), [("bf16", 2**-7), ("fp16", 2**-10), ("fp8-e4m3", 2**-3)]
)
def test_an_array_rounds_fp64_once(cpu, dtype, spacing):
    near_ties = np.array([1 + spacing / 2 + 2**-40, 1 + 3 * spacing / 2 - 2**-40])
    for sign in (1, -1):
        stored = brim.Array.from_numpy(sign * near_ties, dtype, cpu).numpy()
        assert stored.tolist() == [sign * (1 + spacing)] * 2
    assert brim.Array.from_numpy(near_ties[0], dtype, cpu).numpy() == 1 + spacing


def test_an_array_rounds_integers_once_and_takes_objects(cpu):
    assert brim.Array.from_numpy([2**60 + 2**52 + 1], "bf16", cpu).numpy() == 2**60 + 2**53
    stored = brim.Array.from_numpy([1.5, "2", None], "bf16", cpu).numpy()
    np.testing.assert_array_equal(stored, [1.5, 2, np.nan])


@pytest.mark.parametrize(
    "index", [1, (-1, 2, 3), np.s_[:, 1:, ::2], np.s_[::-1, :, 3:0:-2], np.s_[:, 2:2]], ids=str
)
def test_array_views_follow_numpy(device, index):
    values = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    array = brim.Array.from_numpy(values, "bf16", device)
    np.testing.assert_array_equal(array[index].numpy(), values[index], strict=True)
    array[index].write(-values[index])
    values[index] *= -1
    np.testing.assert_array_equal(array.mT.numpy(), values.swapaxes(1, 2))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_an_array_holds_complex_values(cpu, dtype):
    values = (np.arange(12).reshape(3, 4) * (1 - 2j) + 1j).astype(dtype)
    array = brim.Array.from_numpy(values, device=cpu)
    np.testing.assert_array_equal(array[::-1, 1::2].numpy(), values[::-1, 1::2], strict=True)
    gram = brim.matmul(array.mT, array, conjugate_a=True).numpy()
    np.testing.assert_array_equal(gram, values.T.conj() @ values, strict=True)
    with pytest.raises(brim.InvalidArgumentError, match=r"type \(fp64\) must be complex"):
        brim.Array.from_numpy(values, "fp64", cpu)


def test_an_array_must_lie_in_its_buffer():
    buffer = brim.Buffer.allocate(48, "cpu")
    assert brim.Array(buffer, (3, 4), "fp32", (-4, 1), offset_bytes=32).shape == (3, 4)
    for strides, offset_bytes in (((4, 1), 4), ((-4, 1), 28), ((5, 1), 0)):
        with pytest.raises(brim.InvalidArgumentError, match="must lie in its buffer of 48 bytes"):
            brim.Array(buffer, (3, 4), "fp32", strides, offset_bytes)


def test_matmul_broadcasts_device_arrays(device, dtype):
    generator = np.random.default_rng(1)
    a, b = generator.integers(-3, 4, (2, 1, 9, 200)), generator.integers(-3, 4, (3, 11, 200))
    left, right = (brim.Array.from_numpy(x, dtype, device) for x in (a, b))
    result = brim.matmul(left, right.mT, out_dtype="fp32", preference=STREAM_K)
    assert (result.device, result.dtype) == (device, "fp32")
    np.testing.assert_array_equal(result.numpy(), a @ b.swapaxes(1, 2))


def test_operands_must_share_a_device(cuda):
    a = brim.Array.empty((4, 4), "fp16", cuda)
    with pytest.raises(brim.InvalidArgumentError, match=r"b \(on cpu\) and out \(on cuda:0\)"):
        brim.matmul(a, np.zeros((4, 4), np.float16))


def test_a_plan_runs_on_a_queue_of_its_own(device, dtype):
    product = Product(device, Case(20, 24, 300, dtype))
    queue = brim.Queue(device)
    plan = brim.Plan(product.problem, STREAM_K, queue)
    workspace = brim.Buffer.allocate(plan.solution.workspace_bytes, device)
    device.default_queue.finish()
    with pytest.raises(brim.WorkspaceError):
        product.submit(plan, queue=queue)
    product.submit(plan, workspace, queue)
    queue.finish()
    product.check(product.result())


@pytest.mark.parametrize(
    "changes",
    [{"m": 19}, {"k": 31}, {"batch": 2}, {"place_b": COLUMN_MAJOR}, {"bias": "n"}],
    ids=str,
)
def test_a_plan_refuses_other_arrays(device, dtype, changes):
    case = Case(20, 24, 32, dtype)
    other = Product(device, dataclasses.replace(case, **changes))
    with pytest.raises(brim.InvalidArgumentError, match="problem"):
        other.submit(Product(device, case).plan())
    other.d.assert_untouched()


@pytest.mark.parametrize(("planned", "given"), [("a", ""), ("", "b")])
def test_a_plan_refuses_another_conjugation(cpu, planned, given):
    first, other = (
        Product(cpu, Case(4, 5, 6, "complex-fp32", conjugate=x)) for x in (planned, given)
    )
    with pytest.raises(brim.InvalidArgumentError, match=f"conjugation of {planned}{given}"):
        other.submit(first.plan())
    other.d.assert_untouched()


def test_solutions_are_ranked_and_fit(device, dtype):
    problem = Case(300, 200, 5000, dtype).problem()
    solutions = brim.find_solutions(problem, brim.Preference(workers=5), device, limit=50)
    seconds = [solution.predicted_seconds for solution in solutions]
    assert seconds == sorted(seconds)
    assert brim.Plan(problem, solutions[-1], device).solution == solutions[-1]

    needed = min(
        x.workspace_bytes for x in brim.find_solutions(problem, STREAM_K, device, limit=9999)
    )
    short = dataclasses.replace(STREAM_K, workspace_limit_bytes=needed - 1)
    with pytest.raises(brim.NoSolutionError, match=f"needs {needed} bytes"):
        brim.find_solutions(problem, short, device)
    limited = brim.Preference(workers=5, workspace_limit_bytes=0)
    assert any("workspace" in reason for _, reason in brim.rejections(problem, limited, device))
