import pytest

from launch.common import Driver
from support import machine


@pytest.fixture
def driver(cuda):
    with Driver().in_context() as entered:
        yield entered


@pytest.fixture(scope="session")
def model():
    """For what would hang a real GPU, or what only the model can be made to do."""
    if not machine.GPU_MODEL.exists() or not machine.is_model(machine.require_device("cuda")):
        pytest.skip("needs the GPU model: make nvcc test, on a machine with no GPU")
    return machine.require_device("cuda")
