"""Sharing a tile costs no precision: parts stay in the accumulator's type, rounded once."""

import numpy as np
import pytest

from faults.common import WAYS, case_on, crowd, pick, plans, verify_ways
from support import machine
from support.machine import EACH_TYPE
from support.numerics import accumulator_type, rms
from support.product import Product


def zero_mean_product(device, **options):
    shape = pick(device, gpu=(4096, 64, 14336), cpu=(256, 64, 14336), model=(128, 64, 896))
    return Product(device, case_on(device, shape, data="normal", **options))


@EACH_TYPE
def test_no_schedule_doubles_the_error_of_data_parallel(device, dtype):
    product = zero_mean_product(device, dtype=dtype, out_dtype=accumulator_type(dtype))
    errors = {
        plan.solution: rms(product.verify(plan) - product.expected)
        for plan in plans(product.problem, device, WAYS, workers=crowd(device))
    }
    whole = {solution: error for solution, error in errors.items() if solution.fixup == "none"}
    assert min(whole.values()) > 0
    for solution, error in errors.items():
        # A dot row keeps a sum in each lane, which about halves its error under any schedule.
        alike = [whole[x] for x in whole if ("_dot_" in x.kernel) == ("_dot_" in solution.kernel)]
        assert error <= 2 * min(alike or whole.values()), solution


@pytest.mark.parametrize(
    ("device", "dtype"), [("cpu", "bf16"), ("cpu", "fp16"), ("cuda", "bf16")], indirect=["device"]
)
def test_a_narrow_result_is_rounded_once(device, dtype):
    """Rounding two halves as well as their sum would raise the error by about 40%."""
    product = zero_mean_product(device, dtype=dtype, beta=1, bias="n", bias_dtype="fp32")
    rounding = rms(product.rounded - product.expected)
    for plan in plans(product.problem, device, WAYS, workers=crowd(device)):
        assert rms(product.verify(plan) - product.expected) <= 1.02 * rounding, plan.solution


@pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)
def test_fp16_partial_sums_beyond_its_range_cancel(device):
    k = pick(device, gpu=8192, cpu=8192, model=640)
    b = np.where(np.arange(k) < k // 2, 64.0, -64.0)[:, None]
    b[0] += 1
    product = Product(device, case_on(device, (136, 72, k), dtype="fp16"), a=64.0, b=b)
    assert bool((product.expected == 64).all())
    verify_ways(product, workers=5)


def test_every_bit_of_an_input_counts(device):
    """B picks single elements of A, so a narrower product, such as tf32's, would show."""
    m, n, k = 72, 40, pick(device, gpu=2048, cpu=2048, model=320)
    b = np.zeros((k, n))
    b[np.arange(n) * (k // n), np.arange(n)] = 1
    for dtype in machine.input_types(device):
        product = Product(device, case_on(device, (m, n, k), dtype=dtype, data="normal"), b=b)
        for plan in plans(product.problem, device, workers=5):
            assert bool((product.run(plan) == product.expected).all()), plan.solution
