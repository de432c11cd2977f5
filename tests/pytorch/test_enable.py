"""brim.torch.enable, on PyTorch's own operators."""

import threading

import pytest
import torch
from torch.nn import functional

import brim
from brim.torch import _routes

STREAM_K = brim.Preference(schedule="stream-k", workers=5)

CALLS = {
    "mm": lambda t: torch.mm(t(24, 16), t(8, 16).T),
    "mm, out": lambda t: torch.mm(t(24, 16), t(16, 8), out=t(8, 24).T),
    "mm, expanded": lambda t: torch.mm(t(1, 1).expand(24, 16), t(16, 8)),
    "mm, no depth": lambda t: torch.mm(t(24, 0), t(0, 8)),
    "mm, matmul": lambda t: t(2, 12, 16) @ t(16, 9),
    "addmm, linear": lambda t: functional.linear(t(2, 12, 16), t(9, 16), t(9)),
    "addmm, scaled bias": lambda t: torch.addmm(t(8), t(24, 16), t(16, 8), beta=2, alpha=-1),
    "addmm, column": lambda t: torch.addmm(t(24, 1), t(24, 16), t(16, 8)),
    "addmm, scalar": lambda t: torch.addmm(t(1)[0], t(24, 16), t(16, 8)),
    "addmm, unread": lambda t: torch.addmm(t(24, 8) * torch.nan, t(24, 16), t(16, 8), beta=0),
    "addmm, in place": lambda t: t(24, 8).addmm_(t(24, 16), t(16, 8), beta=-1),
    "addmm, out": lambda t: torch.addmm(t(8), t(24, 16), t(16, 8), out=t(24, 8)),
    "bmm": lambda t: torch.bmm(t(3, 16, 24).mT, t(3, 16, 8)),
    "bmm, empty": lambda t: torch.bmm(t(0, 24, 16), t(0, 16, 8)),
    "bmm, einsum": lambda t: torch.einsum("bhqd,bhkd->bhqk", t(2, 3, 5, 16), t(2, 3, 7, 16)),
    "baddbmm": lambda t: torch.baddbmm(t(3, 1, 8), t(3, 24, 16), t(3, 16, 8), alpha=2),
    "baddbmm, in place": lambda t: t(3, 24, 8).baddbmm_(t(3, 24, 16), t(3, 16, 8)),
}


def counts(routing):
    return {(x.operator, x.reason): x.calls for x in routing.report().entries}


@pytest.mark.parametrize("name", CALLS)
def test_results_are_torchs(tensors, name):
    def twice():
        tensors.generator.manual_seed(0)
        return [CALLS[name](tensors) for _ in range(2)]

    expected = twice()
    with brim.torch.enable() as routing:
        results = twice()
    torch.testing.assert_close(results, expected, rtol=0, atol=0, check_stride=True)
    assert counts(routing) == {(name.partition(",")[0], None): 2}


def test_the_preference_reaches_the_planner(cpu_tensors):
    a = cpu_tensors(8, 8)
    with brim.torch.enable(preference=brim.Preference(kernel="absent")) as routing:
        result = a @ a
    cpu_tensors.assert_product(result, a, a)
    assert "absent" in routing.report().entries[0].reason
    a, b = torch.randn(5, 3000), torch.randn(3000, 7)
    preference = brim.Preference(schedule="split-k", splits=5, compute_units=1)
    with brim.torch.enable(preference=preference):
        result = a @ b
    assert torch.equal(result, brim.matmul(a, b, preference=preference))
    assert not torch.equal(result, a @ b)


def test_conjugates_and_complex_scalars():
    a, b, c = (torch.randn(6, 6, dtype=torch.complex128) for _ in range(3))
    calls = [(c, a, b), (c, a.mH, b), (c, a, b.conj()), (c.conj(), a, b), (c, a._neg_view(), b)]
    expected = [torch.addmm(*x, alpha=1 - 2j, beta=1j) for x in calls]
    with brim.torch.enable() as routing:
        torch.testing.assert_close(
            [torch.addmm(*x, alpha=1 - 2j, beta=1j) for x in calls], expected
        )
    assert routing.report().brim_calls >= 4


def test_what_brim_lacks_goes_to_torch_and_both_are_counted():
    whole, real = torch.arange(24 * 24).view(24, 24), torch.ones(4, 6)
    expected = torch.bmm(whole[None], whole[None])
    with brim.torch.enable() as routing:
        assert torch.equal(torch.bmm(whole[None], whole[None]), expected)
        assert torch.mm(real, real.T, out=torch.empty(0)).shape == (4, 4)
        square = real @ real.T
        torch.mm(square, square, out=square)
    report = routing.report()
    assert counts(routing) == {
        ("bmm", "Brim does not multiply this type"): 1,
        ("mm", "out must be resized"): 1,
        ("mm", "the operands overlap, or are misaligned"): 1,
        ("mm", None): 1,
    }
    assert (report.brim_calls, report.brim_flops) == (1, 2 * 4 * 4 * 6)
    assert (report.torch_calls, report.torch_flops) == (3, 2 * (24**3 + 4 * 4 * 6 + 4**3))
    assert report.brim_share == 192 / (192 + report.torch_flops)
    assert "PyTorch: out must be resized" in str(report)


@pytest.mark.parametrize(
    "call",
    [
        lambda t: torch.mm(t(3, 4), t(5, 6)),
        lambda t: torch.mm(t(2, 3, 4), t(4, 6)),
        lambda t: torch.mm(t(3, 4), t(4)),
        lambda t: torch.mm(t(3, 4), t(4, 6).double()),
        lambda t: torch.bmm(t(2, 3, 4), t(1, 4, 6)),
        lambda t: torch.addmm(t(5), t(3, 4), t(4, 6)),
        lambda t: t(6).addmm_(t(3, 4), t(4, 6)),
    ],
)
def test_errors_are_torchs(tensors, call):
    with pytest.raises(RuntimeError) as expected:
        call(tensors)
    with brim.torch.enable() as routing, pytest.raises(RuntimeError) as raised:
        call(tensors)
    assert str(raised.value) == str(expected.value)
    assert not routing.report().entries


def test_backward_under_autocast(tensors):
    inputs = [tensors(*shape).float().requires_grad_() for shape in ((8, 16), (24, 16), (24,))]

    def gradients():
        with torch.autocast(inputs[0].device.type, torch.bfloat16):
            loss = functional.linear(*inputs).sum()
        return torch.autograd.grad(loss, inputs)

    expected = gradients()
    with brim.torch.enable() as routing:
        torch.testing.assert_close(gradients(), expected, rtol=0, atol=0)
    assert counts(routing) == {("addmm", None): 1, ("mm", None): 2}
    assert {entry.dtype for entry in routing.report().entries} == {"bfloat16"}


def test_inference_mode_subclasses_and_other_layouts(tensors):
    class Marked(torch.Tensor):
        pass

    a, b = tensors(8, 16), tensors(16, 8)
    with brim.torch.enable() as routing:
        with torch.inference_mode():
            inferred = a @ b
        marked, mapped = a.as_subclass(Marked) @ b, torch.vmap(torch.mm)(a[None], b[None])
        assert (a.to("meta") @ b.to("meta")).shape == (8, 8)
        with torch.device("meta"):
            placed = a @ b
    assert routing.report().brim_calls == 4
    assert inferred.is_inference()
    assert type(marked) is Marked
    for result in (inferred, marked, mapped[0], placed):
        tensors.assert_product(result, a, b)


def test_nesting_and_undoing():
    a = torch.ones(4, 4)
    stock = torch._C._dispatch_dump("aten::mm")
    with brim.torch.enable() as outer:
        a @ a
        with brim.torch.enable(preference=brim.Preference(kernel="absent")) as inner:
            a @ a
        with brim.torch.enable(devices="cuda") as elsewhere:
            a @ a
        later = brim.torch.enable()
    a @ a
    later.disable()
    later.disable()
    with pytest.raises(KeyError), brim.torch.enable():
        raise KeyError
    a @ a
    reports = [routing.report() for routing in (outer, inner, elsewhere, later)]
    assert [(x.brim_calls, x.torch_calls) for x in reports] == [(2, 1), (0, 1), (0, 0), (1, 0)]
    assert torch._C._dispatch_dump("aten::mm") == stock


def test_threads_share_a_stream_but_no_workspace(tensors):
    pairs = [(tensors(24, 2048), tensors(2048, 16)) for _ in range(4)]
    results = [[] for _ in pairs]

    def multiply(index):
        results[index] += [torch.mm(*pairs[index]) for _ in range(25)]

    fixup = "second-kernel" if pairs[0][0].is_cuda else None  # two launches, which may interleave
    preference = brim.Preference(schedule="split-k", splits=4, fixup=fixup)
    with brim.torch.enable(preference=preference) as routing:
        threads = [threading.Thread(target=multiply, args=(i,)) for i in range(len(pairs))]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert routing.report().brim_calls == 100
    for pair, products in zip(pairs, results, strict=True):
        tensors.assert_product(torch.stack(products), pair[0].expand(25, -1, -1), pair[1])


def test_batch_invariance_is_one_argument(tensors):
    shapes = ((300, 4096), (64, 4096), (64,))
    x, weight, bias = (torch.randn(s).to(tensors.device.name, tensors.dtype) for s in shapes)
    with brim.torch.enable(batch_invariant=True) as routing:
        whole = functional.linear(x, weight, bias)
        for rows in (1, 2, 17, 130):
            assert torch.equal(functional.linear(x[-rows:], weight, bias), whole[-rows:])
    assert routing.report().brim_calls == 5
    few, many = (brim.torch.linear(y, weight, bias, batch_invariant=True) for y in (x[:3], x))
    assert torch.equal(few, many[:3])


def test_a_bias_is_invariant_whether_or_not_the_input_is_contiguous(tensors):
    shapes = ((4, 6, 512), (64, 512), (64,))
    x, weight, bias = (torch.randn(s).to(tensors.device.name, torch.bfloat16) for s in shapes)
    with brim.torch.enable(batch_invariant=True):
        many, one = (functional.linear(y[:, -1:], weight, bias) for y in (x, x[:1]))
        assert torch.equal(many[:1], one)
        assert torch.equal(one, x[:1, -1:] @ weight.T + bias)


def test_the_cpu_keeps_to_torchs_thread_count(cpu, monkeypatch):
    if cpu.compute_units < 2:
        pytest.skip("needs two processors")
    plans, prepare = [], _routes.prepare
    monkeypatch.setattr(_routes, "prepare", lambda *x: plans.append(prepare(*x)) or plans[-1])
    a = torch.ones(500, 500)
    for threads in (1, cpu.compute_units):
        monkeypatch.setattr(torch, "get_num_threads", lambda count=threads: count)
        with brim.torch.enable():
            a @ a
    assert [call.plan.solution.workers > 1 for call in plans] == [False, True]


@pytest.mark.extended
def test_routing_may_come_and_go_while_other_threads_multiply():
    a, done, right = torch.ones(8, 8), threading.Event(), []

    def multiply():
        while not done.is_set():
            right.append(bool((torch.addmm(a, a, a) == 9).all()))

    threads = [threading.Thread(target=multiply) for _ in range(3)]
    for thread in threads:
        thread.start()
    for _ in range(300):
        brim.torch.enable().disable()
    done.set()
    for thread in threads:
        thread.join()
    assert set(right) == {True}


def test_a_product_that_cannot_be_invariant_is_named():
    a = torch.ones(4, 4)
    warning = pytest.warns(RuntimeWarning, match="mm .* not batch invariant: out must be resized")
    with brim.torch.enable(batch_invariant=True), warning:
        torch.mm(a, a, out=torch.empty(0))


@pytest.mark.parametrize("devices", ["gpu", (), ["cpu", "mps"]])
def test_bad_devices_are_named(devices):
    with pytest.raises(brim.InvalidArgumentError, match="must be 'cpu', 'cuda' or both"):
        brim.torch.enable(devices=devices)


@pytest.mark.parametrize(
    "backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.extended)]
)
def test_a_compiled_model(tensors, backend):
    def model(x, weight):
        return functional.linear(x, weight).relu() @ weight

    torch.compiler.reset()
    inputs = [tensors(*shape).sign().requires_grad_() for shape in ((8, 16), (24, 16))]
    expected = torch.autograd.grad(model(*inputs).sum(), inputs)
    compiled = torch.compile(model, fullgraph=True, backend=backend)
    with brim.torch.enable():
        compiled(*inputs).sum().backward()
        with brim.torch.enable() as routing:
            gradients = torch.autograd.grad(compiled(*inputs).sum(), inputs)
    torch.testing.assert_close(gradients, expected)
    assert (routing.report().brim_calls, routing.report().torch_calls) == (6, 0)


def test_the_compiler_does_not_trace_brim_after_a_graph_break(cpu_tensors):
    eager_mm = torch.compiler.disable(lambda a, b: torch.mm(a, b), recursive=False)
    a, graphs = cpu_tensors(11, 11), []
    compiled = torch.compile(lambda x: eager_mm(x, x), backend=lambda x, _: graphs.append(x) or x)
    with brim.torch.enable() as routing:
        result = compiled(a)
    cpu_tensors.assert_product(result, a, a)
    assert (routing.report().brim_calls, graphs) == (1, [])


def test_graphs_on_two_streams_keep_their_own_workspaces(cuda_tensors):
    runs = []
    with brim.torch.enable(preference=STREAM_K) as routing:
        for _ in range(2):
            a, b, graph = cuda_tensors(136, 8192), cuda_tensors(8192, 88), torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                runs.append((graph, torch.cuda.Stream(), a, b, a @ b))
    assert routing.report().brim_calls == 2
    torch.cuda.empty_cache()
    for _ in range(3):
        for _, _, a, _, _ in runs:
            a.copy_(cuda_tensors(*a.shape))
        torch.cuda.synchronize()
        for graph, stream, *_ in runs * 20:
            with torch.cuda.stream(stream):
                graph.replay()
        torch.cuda.synchronize()
        for _, _, a, b, result in runs:
            cuda_tensors.assert_product(result, a, b)


def test_a_product_whose_workspace_does_not_fit_goes_to_torch(cuda_tensors):
    a, b = cuda_tensors(4096, 4096), cuda_tensors(4096, 4096)
    expected = a @ b
    wasteful = brim.Preference(schedule="split-k", splits=32, fixup="second-kernel")  # 2 GiB
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + (256 << 20)
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        with brim.torch.enable(preference=wasteful) as routing:
            result = a @ b
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.equal(result, expected)
    assert counts(routing) == {("mm", "there is no memory for the workspace"): 1}


def test_tf32_only_if_torch_permits_it(cuda_tensors, monkeypatch):
    a, identity = torch.randn(1024, 1024, device="cuda"), torch.eye(1024, device="cuda")
    with brim.torch.enable() as routing:
        for precision in ("ieee", "tf32", "ieee"):
            monkeypatch.setattr(torch.backends.cuda.matmul, "fp32_precision", precision)
            for multiply in (torch.mm, brim.torch.matmul):
                assert torch.equal(multiply(a, identity), a) == (precision == "ieee")
    assert routing.report().brim_calls == 3
