import faulthandler
import os

import pytest

from support import machine


@pytest.fixture(scope="session")
def terminal(pytestconfig):
    """A descriptor for stderr that pytest does not capture."""
    with pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        descriptor = os.dup(2)
    yield descriptor
    os.close(descriptor)


@pytest.fixture(autouse=True)
def watchdog(terminal):
    """A wait inside the library cannot be interrupted, so an endless one ends the process."""
    on_hardware = not machine.absent_reason("cuda") and "BRIM_CUDA_DRIVER" not in os.environ
    faulthandler.dump_traceback_later(60 if on_hardware else 600, exit=True, file=terminal)
    yield
    faulthandler.cancel_dump_traceback_later()
