"""The command on an OpenCL device."""

import ctypes.util

import pytest

from support import machine

LAYOUTS = "m,n,k,trans_a,trans_b\n20,9,33,N,N\n21,9,33,N,T\n22,9,33,T,N\n23,9,33,T,T\n"


@pytest.fixture(autouse=True)
def opencl():
    return machine.require_device("opencl")


def test_info_lists_the_device_but_never_as_the_default(command):
    report = command.json("info")
    (device,) = [x for x in report["devices"] if x["name"] == "opencl:0"]
    assert device["kernels"]
    assert "opencl" not in report["default_device"]


def test_bench_verifies_brim_with_an_epilogue(command):
    report = command.json(
        "bench --device opencl:0 --rounds 1 --peer none --bias n --batch 3 70 50 90"
    )
    assert report["suites"][0]["shapes"][0]["brim"]["verified"]


@pytest.mark.extended  # CLBlast takes many seconds to compile
def test_bench_verifies_clblast_in_each_layout(command, shape_file):
    if not ctypes.util.find_library("clblast"):
        pytest.skip("needs CLBlast: apt-get install libclblast1")
    report = command.json("bench --device opencl:0 --rounds 1", shape_file(LAYOUTS))
    assert report["peer"]["name"] == "CLBlast"
    assert [x["peer"]["verified"] for x in report["suites"][0]["shapes"]] == [True] * 4


def test_a_peer_that_is_not_clblast_is_refused(command):
    assert "lacks CLBlastSgemm" in command.refuses("bench --device opencl --peer libm.so.6 8 8 8")
