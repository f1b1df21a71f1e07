"""Fixtures that run one test body on the CPU, in the emulator and on a real GPU."""

import os
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

from gpuclust.backends import select_backend
from gpuclust.backends.cuda import discovery
from gpuclust.backends.cuda.backend import CudaBackend
from tests import stand_ins
from tests.emulator import EmulatedDevice, is_available
from tests.stand_ins import capsules

# A GPU host may lack the libraries that read files, and needs none of those tests.
collect_ignore = [] if all(map(find_spec, ["chardet", "python_calamine"])) else ["cli"]

REAL_GPU = pytest.param("gpu", marks=pytest.mark.gpu)

# There is no deadline because a first example may compile. Examples can share our fixtures.
settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--stand-ins", action="store_true", help="serve the GPU tests by real CuPy with no card"
    )


def pytest_configure(config):
    if config.getoption("--stand-ins"):
        stand_ins.install()


@pytest.fixture(autouse=True)
def _no_stand_in_failed():
    yield
    failures, capsules.failures[:] = list(capsules.failures), []
    assert failures == []


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            discovery.open_device()
        except discovery.GpuUnavailableError as error:
            if os.environ.get("GPUCLUST_REQUIRE_GPU") == "1":
                raise
            pytest.skip(str(error))


@pytest.fixture(scope="session")
def make_emulator():
    """The class EmulatedDevice, for a test that chooses its options."""
    if not is_available() and os.environ.get("CI") != "true":
        pytest.skip("The kernel emulator needs Linux and g++.")
    return EmulatedDevice


@pytest.fixture
def emulator(make_emulator, monkeypatch):
    """A fresh, fast emulator, which serves as the process's GPU during the test."""
    emulated = make_emulator(checked=False)
    monkeypatch.setattr(discovery, "_outcome", emulated)
    return emulated


@pytest.fixture(params=["cpu", "emulator", REAL_GPU])
def backend(request):
    """A Backend. The emulator checks every access here, so keep to a few hundred points."""
    if request.param == "emulator":
        return CudaBackend(request.getfixturevalue("make_emulator")(checked=True))
    return select_backend("cpu" if request.param == "cpu" else "cuda")


@pytest.fixture(params=["cpu", "emulator", REAL_GPU])
def device(request):
    """The string to pass as `device=`. The fast emulator takes a few thousand points."""
    return _device_string(request)


@pytest.fixture(params=["emulator", REAL_GPU])
def cuda_device(request):
    """Like `device` without the CPU, for tests that compare with it."""
    return _device_string(request)


def _device_string(request):
    if request.param == "emulator":
        request.getfixturevalue("emulator")
    return "cpu" if request.param == "cpu" else "cuda"
