"""brim.matmul on torch tensors: on a GPU, and on the CPU too wherever torch is installed."""

import importlib
import importlib.util

import pytest

import brim
from support import machine
from support.memory import COLUMN_MAJOR, TorchLab
from support.product import Case, Product

STREAM_K = brim.Preference(schedule="stream-k", workers=5)


class Tensors:
    """Makes small-integer tensors of the device's usual type."""

    def __init__(self, torch, device):
        self.torch, self.device = torch, device
        self.dtype = torch.float32 if device.name == "cpu" else torch.bfloat16
        self.generator = torch.Generator().manual_seed(0)

    def __call__(self, *shape):
        values = self.torch.randint(-3, 4, shape, generator=self.generator)
        return values.to(self.device.name, self.dtype)

    def assert_product(self, result, a, b, addend=0):
        expected = (a.double() @ b.double() + addend).to(result.dtype)
        assert self.torch.equal(result, expected)


@pytest.fixture(params=["cuda", "cpu"] if importlib.util.find_spec("torch") else ["cuda"])
def tensors(request):
    if request.param == "cpu":
        return Tensors(importlib.import_module("torch"), brim.device("cpu"))
    return Tensors(request.getfixturevalue("torch"), brim.device("cuda"))


def test_strides_and_broadcasting(tensors):
    pairs = [
        (tensors(200, 136), tensors(136, 72)),
        (tensors(136, 200).T, tensors(72, 136).T),
        (tensors(201, 139)[1:, 3:], tensors(272, 216)[::2, ::3]),
        (tensors(2, 1, 40, 64), tensors(3, 64, 24)),
        (tensors(3, 5, 4, 64).transpose(1, 2), tensors(64, 24)),
        (tensors(1, 64).expand(40, 64), tensors(64)),
        (tensors(8, 0), tensors(0, 8)),
        (tensors(0, 8), tensors(8, 8)),
    ]
    for a, b in pairs:
        result = brim.matmul(a, b)
        assert (result.dtype, result.device) == (a.dtype, a.device)
        tensors.assert_product(result, a, b)


def test_epilogue_into_out(tensors):
    a, b, bias = tensors(100, 520), tensors(520, 72), tensors(72)
    out = tensors(72, 100).float().T
    addend = 2 * out.double() + bias.double()
    assert brim.matmul(a, b, out, beta=2, c=out, bias=bias, preference=STREAM_K) is out
    tensors.assert_product(out, a, b, addend)
    wide = brim.matmul(a, b, out_dtype=tensors.torch.float32)
    assert wide.dtype == tensors.torch.float32
    tensors.assert_product(wide, a, b)


def test_gradients_are_not_dropped_silently(tensors):
    a, b = tensors(8, 8), tensors(8, 8).requires_grad_()
    with pytest.raises(brim.UnsupportedError, match="b requires a gradient"):
        brim.matmul(a, b)
    with tensors.torch.no_grad():
        tensors.assert_product(brim.matmul(a, b), a, b)


def test_checks_made_with_torch_can_fail(tensors):
    dtype = machine.usual_type(tensors.device)
    options = {"beta": 1, "bias": "m", "activation": "gelu", "place_d": COLUMN_MAJOR}
    case = Case(37, 20, 300, dtype, data="normal", **options)
    product = Product(tensors.device, case, TorchLab(tensors.device, tensors.torch))
    result = product.verify(STREAM_K)
    product.assert_inputs_intact()
    result[5, 7] += 1
    with pytest.raises(AssertionError, match=r"1 of 740 elements are wrong, from \(5, 7\)"):
        product.check(result)
    d = product.d.array
    d.as_strided((1,), (1,), d.storage_offset() + 37).zero_()
    with pytest.raises(AssertionError, match="between the elements"):
        product.result()


if importlib.util.find_spec("torch"):  # as with `tensors`, these are not missed without it

    @pytest.mark.parametrize("name", ["bfloat16", "float16", "complex64", "complex128"])
    def test_other_types_on_the_cpu(cpu, name):
        tensors = Tensors(importlib.import_module("torch"), cpu)
        a, b = (tensors(*x).to(getattr(tensors.torch, name)) for x in ((20, 24), (24, 9)))
        a, b = (x + 1j * x.flip(0) if x.is_complex() else x for x in (a, b))
        result = brim.matmul(a, b)
        assert result.dtype == a.dtype
        assert tensors.torch.equal(result.cdouble(), a.cdouble() @ b.cdouble())

    def test_the_conjugate_bit_is_honoured_or_refused(cpu):
        tensors = Tensors(importlib.import_module("torch"), cpu)
        equal = tensors.torch.equal
        a, b, c, out = (tensors(6, 6) + 1j * tensors(6, 6) for _ in range(4))
        assert a.mH.is_conj()
        assert equal(brim.matmul(a.mH, b), a.mH @ b)
        assert equal(brim.matmul(a, b.conj()[0]), a @ b.conj()[0])
        assert equal(brim.matmul(a.conj(), b.conj(), conjugate_a=True), a @ b.conj())

        plan = brim.Plan(brim.describe(a.conj(), b, out), device=cpu)
        plan.run(a.conj(), b, out)
        assert equal(out, a.conj() @ b)
        for left, right in ((a, b), (a.conj(), b.conj())):
            with pytest.raises(brim.InvalidArgumentError, match="the conjugation of"):
                plan.run(left, right, out)
        for name in ("out", "c", "bias"):
            with pytest.raises(brim.UnsupportedError, match=f"{name} must have no pending conj"):
                brim.matmul(a, b, **{name: c.conj()})
        with pytest.raises(brim.UnsupportedError, match="pending negation"):
            brim.matmul(a.conj().imag, b.real)


def test_the_current_stream_is_used(torch):
    tensors = Tensors(torch, brim.device("cuda"))
    source, b = tensors(256, 512), tensors(512, 128)
    a = torch.zeros_like(source)
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        brim.matmul(a, b, preference=STREAM_K)  # loading the kernel may wait for the device
        torch.cuda._sleep(100_000_000)  # on any other stream, the product would overtake the copy
        a.copy_(source)
        result = brim.matmul(a, b, preference=STREAM_K)
    stream.synchronize()
    tensors.assert_product(result, source, b)


@pytest.mark.parametrize("preference", [None, STREAM_K], ids=["default", "stream-k"])
def test_a_graph_replays_with_new_inputs(torch, preference):
    """No call has had this shape, so planning too happens during the capture."""
    tensors = Tensors(torch, brim.device("cuda"))
    a, b = tensors(136, 1032), tensors(1032, 88)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = brim.matmul(a, b, preference=preference)
    for _ in range(3):
        a.copy_(tensors(*a.shape))
        result.fill_(float("nan"))
        graph.replay()
        tensors.assert_product(result, a, b)


def test_the_workspace_comes_from_torch_and_goes_back(torch):
    tensors = Tensors(torch, brim.device("cuda"))
    a, b, out = tensors(128, 2048), tensors(2048, 128), tensors(128, 128)
    needed = brim.Plan(brim.describe(a, b, out), STREAM_K, "cuda").solution.workspace_bytes
    before = torch.cuda.memory_stats()
    brim.matmul(a, b, out, preference=STREAM_K)
    after = torch.cuda.memory_stats()
    taken, freed = (
        after[name] - before[name]
        for name in ("allocated_bytes.all.allocated", "allocated_bytes.all.freed")
    )
    assert freed >= taken >= needed > 0
    tensors.assert_product(out, a, b)
