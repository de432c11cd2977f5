"""The exported names, the log, the settings and overlapping operands."""

import subprocess

import pytest

from blas.common import (
    FAMILIES,
    LIBRARY,
    LOOP,
    PRECISIONS,
    logged_calls,
    planned_workspaces,
    run_scenario,
)


def test_exports_these_names_and_no_others():
    command = ["nm", "--dynamic", "--defined-only", "--format=posix", LIBRARY]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    exported = {line.split()[0] for line in listing.splitlines()} - {"_init", "_fini"}
    assert exported == {family.format(x) for family in FAMILIES for x in PRECISIONS}


@pytest.mark.parametrize("precision", PRECISIONS)
def test_every_name_multiplies_in_silence(precision):
    assert run_scenario("every_family", precision).stderr == ""


@pytest.mark.parametrize("symbol", ["cblas_sgemm64_", "scipy_cblas_dgemm64_"])
def test_integers_have_64_bits(symbol):
    run_scenario("wide_stride", symbol)


def test_c_is_not_written_if_it_would_not_change():
    run_scenario("untouched", "dgemm_")


@pytest.mark.parametrize("precision", PRECISIONS)
def test_overlapping_inputs_are_read_before_c_is_written(precision):
    run_scenario("overlaps", f"{precision}gemm_")


def test_log_shows_the_call_and_its_plan():
    result = run_scenario("one_product", "cblas_dgemm", 300, 200, 150, "TN", "C", BRIM_LOG=1)
    call = "layout=R trans=TN m=300 n=200 k=150 lda=302 ldb=203 ldc=204 alpha=2 beta=-3"
    assert f"brim: cblas_dgemm: {call}\n" in result.stderr
    assert "brim: gemm plan: device=cpu" in result.stderr


def test_log_shows_a_small_call_that_needs_no_plan():
    log = run_scenario("one_product", "dgemm_", 20, 9, 7, BRIM_LOG=1).stderr
    assert "brim: gemm with no plan: device=cpu m=20 n=9 k=7 in=fp64 kernel=gemm_" in log
    assert "gemm plan:" not in log


def test_log_shows_every_call():
    assert logged_calls(run_scenario("untouched", "dgemm_", BRIM_LOG=1)) == ["dgemm_"] * 6


@pytest.mark.parametrize("device", ["cuda:0", "h100", ""])
def test_uses_the_cpu_and_never_looks_for_the_driver(device):
    result = run_scenario(
        "one_product", "dgemm_", 200, 9, 150, BRIM_DEVICE=device, BRIM_LOG=1, LD_DEBUG="files"
    )
    assert "gemm plan: device=cpu" in result.stderr
    assert "file=libbrim.so" in result.stderr  # so the loader did report
    assert "libcuda" not in result.stderr


@pytest.mark.parametrize("precision", PRECISIONS)
def test_bad_setting_warns_once_and_still_multiplies(precision):
    symbols = f"{precision}gemm_", f"cblas_{precision}gemm"
    result = run_scenario("products", *symbols, may_loop=True, BRIM_NUM_THREADS="many")
    [warning] = result.stderr.splitlines()
    assert 'BRIM_NUM_THREADS ("many") must be a whole number' in warning
    assert LOOP in warning


def test_bad_setting_with_overlapping_operands():
    assert LOOP in run_scenario("overlaps", "dgemm_", may_loop=True, BRIM_LOG="yes").stderr


def test_settings_that_no_plan_fits():
    settings = {"BRIM_GEMM_SCHEDULE": "split-k", "BRIM_GEMM_WORKSPACE_LIMIT": 0}
    result = run_scenario(
        "one_product", "dgemm_", 8, 8, 50_000, may_loop=True, BRIM_NUM_THREADS=4, **settings
    )
    assert LOOP in result.stderr
    assert "workspace" in result.stderr


def test_threads_share_a_deep_k():
    result = run_scenario("one_product", "sgemm_", 8, 8, 100_000, BRIM_NUM_THREADS=4, BRIM_LOG=1)
    [workspace_bytes] = planned_workspaces(result)
    assert workspace_bytes > 0
