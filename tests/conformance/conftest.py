import pytest

import brim
from support import machine

from .rows import Row


def pytest_generate_tests(metafunc):
    """A test that takes `row` runs on each row of each catalogue."""
    if "row" not in metafunc.fixturenames:
        return
    rows = []
    for backend in machine.BACKENDS:
        if reason := machine.absent_reason(backend):
            rows.append(pytest.param(None, id=backend, marks=pytest.mark.skip(reason=reason)))
        else:
            kernels = brim.catalogue(backend)
            rows += [pytest.param((backend, x), id=f"{backend}-{x.name}") for x in kernels]
    metafunc.parametrize("row", rows, indirect=True)


@pytest.fixture
def row(request):
    backend, kernel = request.param
    return Row(brim.device(backend), kernel)
