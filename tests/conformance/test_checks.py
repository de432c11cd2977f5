"""The suite's own checks catch the faults that they are there for."""

import numpy as np
import pytest

import brim
from support import numerics
from support.memory import Guarded, HostLab, Operand, Placement
from support.product import Case, Product


@pytest.mark.parametrize("data", ["integers", "normal"])
@pytest.mark.parametrize("fault", [0.01, np.nan])
def test_one_wrong_element_fails(cpu, data, fault):
    product = Product(cpu, Case(20, 30, 40, "fp32", data=data))
    result = product.verify()
    result[19, 3] += fault
    with pytest.raises(AssertionError, match=r"1 of 600 elements are wrong, from \(19, 3\)"):
        product.check(result)


def test_the_bound_rejects_16_bit_partial_sums(cpu):
    product = Product(cpu, Case(20, 30, 200, "fp32", data="normal"))
    a, b = product.values["a"], product.values["b"]
    first_half = numerics.round_to(a[:, :100] @ b[:100], "bf16")
    with pytest.raises(AssertionError, match="elements are wrong"):
        product.check(first_half + a[:, 100:] @ b[100:])


@pytest.mark.parametrize("data", ["integers", "normal"])
@pytest.mark.parametrize(("dtype", "fault"), [("complex-fp32", 0.01), ("complex-fp64", 1e-10)])
@pytest.mark.parametrize("part", [1, 1j])
def test_one_wrong_part_of_a_complex_element_fails(cpu, data, dtype, fault, part):
    product = Product(cpu, Case(20, 30, 40, dtype, data=data))
    result = product.verify()
    assert result.imag.any()
    result[19, 3] += fault * part
    with pytest.raises(AssertionError, match=r"1 of 600 elements are wrong, from \(19, 3\)"):
        product.check(result)


@pytest.mark.parametrize("dtype", ["fp32", "complex-fp64"])
@pytest.mark.parametrize("element", [-1, 3, 7], ids=["before", "between", "after"])
def test_a_stray_write_near_an_operand_fails(cpu, dtype, element):
    operand = Operand(HostLab(cpu), (2, 3), dtype, Placement(padding=1))
    operand.write(1)
    operand.assert_guards_intact()
    offset_bytes = operand.array.offset_bytes + brim.itemsize(dtype) * (element + 1) - 4
    brim.Array(operand.array.buffer, (), "fp32", offset_bytes=offset_bytes).write(0)
    with pytest.raises(AssertionError, match="were written"):
        operand.assert_guards_intact()


@pytest.mark.parametrize("byte", [-1, 48], ids=["before", "after"])
def test_a_stray_write_near_a_workspace_fails(cpu, byte):
    workspace = Guarded(HostLab(cpu), 48)
    workspace.buffer.write(bytes(48))
    workspace.assert_guards_intact()
    workspace.whole[workspace.start + byte :][:1].write(b"\0")
    with pytest.raises(AssertionError, match="were written"):
        workspace.assert_guards_intact()
