"""The reported size is exact, nothing is allocated in a run, and too little is an error."""

import gc

import pytest

import brim
from faults.common import WAYS, case_on, plans, ragged_shape, workspace_for
from support.machine import EACH_TYPE
from support.memory import POISON, ROW_MAJOR, Guarded, Placement
from support.product import Product

# Operands off the grid may be copied to the workspace, which must be counted too.
PLACEMENTS = pytest.mark.parametrize(
    "placement", [ROW_MAJOR, Placement(on_grid=False, offset=1)], ids=["aligned", "unaligned"]
)


def product_and_plans(device, dtype, placement):
    case = case_on(device, ragged_shape(device), dtype=dtype, place_a=placement, place_b=placement)
    product = Product(device, case)
    made = plans(product.problem, device, WAYS, workers=7)
    needy = [plan for plan in made if plan.solution.workspace_bytes > 0]
    assert len(needy) >= 5
    return product, needy


@PLACEMENTS
@EACH_TYPE
def test_a_bad_workspace_is_an_error_before_any_write(device, dtype, placement):
    product, made = product_and_plans(device, dtype, placement)
    for plan in made:
        needed = plan.solution.workspace_bytes
        room = Guarded(product.lab, needed + 8)
        bad = {
            "null": brim.Buffer(device, 0, needed),
            "null and empty": brim.Buffer(device, 0, 0),
            "empty": room.buffer[:0],
            "one byte short": room.buffer[: needed - 1],
            "off by one byte": room.buffer[1:],
            "off by eight bytes": room.buffer[8:],
        }
        for workspace in bad.values():
            with pytest.raises(brim.WorkspaceError, match=f"hold {needed} bytes"):
                product.submit(plan, workspace)
        product.d.assert_untouched()
        assert bool((product.lab.bytes_of(room.whole) == POISON).all())


@PLACEMENTS
@EACH_TYPE
def test_the_exact_size_at_the_least_alignment_is_enough(device, dtype, placement):
    product, made = product_and_plans(device, dtype, placement)
    for plan in made:
        workspace = Guarded(product.lab, plan.solution.workspace_bytes, offset_bytes=16)
        product.reset()
        product.submit(plan, workspace.buffer)
        workspace.assert_guards_intact()
        product.check(product.result(), plan.solution)
    product.assert_inputs_intact()


@PLACEMENTS
@EACH_TYPE
def test_with_no_workspace_there_is_a_plan_that_takes_none(device, dtype, placement):
    product, _ = product_and_plans(device, dtype, placement)
    for preference in (
        brim.Preference(workspace_limit_bytes=0),
        brim.Preference(schedule="stream-k", launch="dynamic", data_parallel=True),
    ):
        product.reset()
        product.submit(product.plan(preference), brim.Buffer(device, 0, 0))
        product.check(product.result(), preference)


def test_a_forced_schedule_does_not_fall_back(device):
    product = Product(device, case_on(device, ragged_shape(device)))
    with pytest.raises(brim.NoSolutionError, match=r"needs \d+ bytes"):
        product.matmul(brim.Preference(schedule="stream-k", workers=7, workspace_limit_bytes=0))
    product.d.assert_untouched()


@PLACEMENTS
def test_the_first_run_of_a_plan_neither_allocates_nor_waits(real_gpu, torch, placement):
    """The driver refuses both during a capture."""
    product, made = product_and_plans(real_gpu, "bf16", placement)
    workspace = workspace_for(product, *made)
    graph = torch.cuda.CUDAGraph()
    gc.collect()  # freeing device memory during the capture would break it
    with torch.cuda.graph(graph):
        for plan in made:
            product.submit(plan, workspace.buffer)
    product.d.assert_untouched()
    graph.replay()
    product.check(product.result())
