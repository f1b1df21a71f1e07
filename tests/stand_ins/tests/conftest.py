import pytest

from tests import stand_ins


@pytest.fixture
def driver(request):
    """The state of the stand-ins. A real GPU has none to show."""
    if not request.config.getoption("--stand-ins"):
        pytest.skip("It needs --stand-ins.")
    return stand_ins.install()


@pytest.fixture
def no_kernel_of_cupy(request):
    """Over the stand-ins, fails a test that has CuPy compile a kernel for itself."""
    driver = stand_ins.install() if request.config.getoption("--stand-ins") else None
    before = len(driver.cupy_kernels) if driver else 0
    yield
    assert driver is None or driver.cupy_kernels[before:] == []
