"""Fixtures and options for every pytest suite; docs/testing.md describes them."""

from collections import Counter

import hypothesis
import pytest

import brim
from support import machine

hypothesis.settings.register_profile(
    "brim",
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("brim")


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips",
        action="store_true",
        help="fail every test that skips, unless what it lacks is a real GPU",
    )


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist's workers inherit the choice
        machine.keep_caches_in_the_build()
        machine.choose_cuda_driver()


def _forbid_skip(report, config):
    if report.skipped and config.getoption("--no-skips") and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if machine.NEEDS_REAL_GPU not in reason:
            report.outcome, report.longrepr = "failed", f"--no-skips forbids this. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _forbid_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _forbid_skip((yield), collector.config)


def pytest_terminal_summary(terminalreporter):
    """Says once what each missing part is, however many tests lack it."""
    skipped = terminalreporter.stats.get("skipped", [])
    for reason, count in Counter(report.longrepr[2] for report in skipped).items():
        terminalreporter.write_line(f"{count} skipped: {reason.removeprefix('Skipped: ')}")


@pytest.fixture(scope="session", params=machine.BACKENDS)
def device(request):
    """The first device of each back end in turn."""
    return machine.require_device(request.param)


@pytest.fixture
def dtype(device):
    """The device's usual input type; `machine.EACH_TYPE` gives the others."""
    return machine.usual_type(device)


@pytest.fixture(scope="session")
def cpu():
    return machine.require_device("cpu")


@pytest.fixture(scope="session")
def cuda():
    """A real GPU, or else the GPU model."""
    return machine.require_device("cuda")


@pytest.fixture(scope="session")
def real_gpu():
    if machine.absent_reason("cuda") or machine.is_model(brim.device("cuda")):
        pytest.skip(f"{machine.NEEDS_REAL_GPU}: run this on a machine with an H100")
    return brim.device("cuda")


@pytest.fixture(scope="session")
def torch(real_gpu):
    """PyTorch, with a GPU that it can use."""
    module = machine.torch_with_cuda()
    if module is None:
        pytest.skip("needs PyTorch built for CUDA: pip install torch")
    return module
