"""The workspaces: with many callers, across forks, and when memory is short."""

import pytest

from blas.common import LINK_FLAGS, LOOP, compile_program, planned_workspaces, run, run_scenario
from support import machine


@pytest.mark.parametrize("scenario", ["many_callers", "forks_during_calls"])
def test_callers_keep_out_of_each_others_workspace(scenario):
    workspaces = planned_workspaces(run_scenario(scenario, BRIM_NUM_THREADS=3, BRIM_LOG=1))
    assert workspaces
    assert all(workspaces)


@pytest.mark.parametrize("log", [0, 1])
def test_a_small_product_takes_no_workspace_when_first_or_logged(log):
    result = run_scenario("first_small_product", BRIM_NUM_THREADS=1, BRIM_LOG=log)
    assert int(result.stdout) < 4 << 20


def test_threads_that_exit_leave_no_workspace_behind():
    result = run_scenario("short_lived_threads", BRIM_NUM_THREADS=2, MALLOC_ARENA_MAX=1)
    assert int(result.stdout) < 64 << 20  # one each would be 800 MiB


@pytest.fixture(scope="module")
def starved(tmp_path_factory):
    """Runs starved.c, which checks its own results, and keeps the log of the shortage."""
    flags = [f"-I{machine.ROOT / 'include'}", *LINK_FLAGS, "-lbrim"]
    program = compile_program("starved", tmp_path_factory.mktemp("starved"), *flags)

    def starve(kibibytes, mode):
        command = [program, str(kibibytes), mode]
        result = run(command, preload=False, may_loop=True, BRIM_NUM_THREADS=2, BRIM_LOG=1)
        result.stderr, afterwards = result.stderr.split("memory is back\n")
        if mode != "cold":  # which had no memory even to keep the settings
            assert "brim: dgemm_:" in afterwards
            assert LOOP not in afterwards
        return result

    return starve


@pytest.mark.parametrize("mode", ["cold", "open"])
@pytest.mark.plain_build
def test_with_no_memory_the_loop_serves(starved, mode):
    assert LOOP in starved(0, mode).stderr


@pytest.mark.plain_build
def test_with_no_memory_a_spare_workspace_makes_room(starved):
    result = starved(0, "warm")
    assert LOOP not in result.stderr
    assert planned_workspaces(result)[-1] == 0


@pytest.mark.plain_build
def test_with_less_and_less_memory(starved):
    results = [starved(kibibytes, "open") for kibibytes in range(1024, 16384, 1536)]
    plans = {bool(planned_workspaces(x)[-1]) for x in results if LOOP not in x.stderr}
    assert plans == {True, False}, "the library should run both with and without a workspace"


@pytest.mark.plain_build
def test_overlap_with_no_memory_is_reported(starved):
    assert "C overlaps A or B, and there is no memory" in starved(0, "overlap").stderr
