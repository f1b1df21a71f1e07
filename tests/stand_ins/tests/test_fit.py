"""A whole fit over real CuPy: its calls, what it compiles, and what it allocates."""

from contextlib import ExitStack
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust.backends import Arrays
from gpuclust.backends.cuda import discovery
from tests.emulator.arrays import DeviceArray, contents
from tests.kernels.costs import FITS, fit_over_foreign_allocator

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore::gpuclust.WeakAgreementWarning")]

FUNCTIONS = [name for name in vars(Arrays) if not name.startswith("_")]
METHODS = [
    name
    for name, member in vars(DeviceArray).items()
    if callable(member) and not name.startswith(("__init", "__repr", "__dlpack", "__array"))
]


def form_of(result):
    if not discovery.is_on_gpu(result):
        return type(result), getattr(result, "dtype", None), getattr(result, "shape", None)
    flags = (contents(result) if isinstance(result, DeviceArray) else result).flags
    return result.dtype, result.shape, flags.c_contiguous


def traced_fit(device, X, options):
    """A fit's labels, and the name and outcome of each array operation that it made."""
    trace, open_calls = [], []

    def traced(name, operation):
        def call(*arguments, **keywords):
            open_calls.append(name)
            try:
                result = operation(*arguments, **keywords)
                outcome = form_of(result)
            except Exception as error:
                outcome = type(error)
                raise
            finally:
                open_calls.pop()
                if not open_calls:
                    trace.append((name, outcome))
            return result

        return call

    array_class = type(device.xp.arange(1))
    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(discovery, "_outcome", device))
        patches.enter_context(mock.patch.object(device, "free_bytes", return_value=1 << 30))
        patches.enter_context(mock.patch.object(device, "tensor_verdicts", {0: True}))
        for owner, names in ((device.xp, FUNCTIONS), (array_class, METHODS)):
            for name in names:
                if hasattr(owner, name):
                    patches.enter_context(
                        mock.patch.object(owner, name, traced(name, getattr(owner, name)))
                    )
        return gpuclust.AutoCluster(device="cuda", **options).fit_predict(X), trace


@pytest.mark.usefixtures("no_kernel_of_cupy")
@pytest.mark.parametrize("fit", ["3 columns", "cells"])
def test_a_fit_makes_the_emulators_calls_with_the_same_outcomes(driver, make_emulator, fit):
    X, options = FITS[fit]
    labels, trace = traced_fit(discovery.open_device(), X, options)
    expected_labels, expected = traced_fit(make_emulator(checked=False), X, options)
    assert len(expected) > 500
    for number, (found, wanted) in enumerate(zip(trace, expected, strict=True)):
        assert found == wanted, f"After {expected[max(0, number - 5) : number]}"
    assert_array_equal(labels, expected_labels)


def test_a_kernel_that_cupy_compiles_would_be_noticed(driver):
    import cupy

    before = len(driver.cupy_kernels)
    cupy.sin(discovery.open_device().xp.full(3, 1.0, np.float64))
    assert driver.cupy_kernels[before:] == ["cupy_sin__float64_float64"]


def test_a_fit_pools_what_a_foreign_allocator_gives_and_returns_it():
    allocator = fit_over_foreign_allocator("3 columns")
    assert 0 < allocator.allocations < 200
    assert allocator.held == 0


def test_the_pool_gives_up_its_spare_blocks_before_it_fails():
    import cupy

    from tests.stand_ins.foreign import ForeignAllocator

    device, allocator = discovery.open_device(), ForeignAllocator(limit=1 << 20)
    with cupy.cuda.using_allocator(allocator), device.pooled():
        device.xp.empty(600_000, np.uint8)
        device.xp.empty(900_000, np.uint8)
        with pytest.raises(MemoryError):
            device.xp.empty(2_000_000, np.uint8)
        device.xp.empty(900_000, np.uint8)
        kept = device.export(device.xp.arange(100))
    assert type(kept) is cupy.ndarray
    assert allocator.held == 400
    assert_array_equal(kept.get(), np.arange(100))


@pytest.mark.parametrize("arrange", [np.asarray, np.asfortranarray, lambda X: X.astype(">f4")])
def test_a_large_upload_goes_in_pieces_and_pins_nothing(driver, monkeypatch, arrange):
    from tests.stand_ins.driver import held

    monkeypatch.setattr("gpuclust.backends.cuda.cupy_arrays.UPLOAD_BYTES", 50_000)
    xp, X = discovery.open_device().xp, np.random.default_rng(0).random((100_001, 7), np.float32)
    pinned = held(driver.pinned)
    placed = xp.to_device(arrange(X))
    assert held(driver.pinned) == pinned
    assert placed.flags.c_contiguous
    assert_array_equal(xp.to_host(placed), X, strict=True)


class Tensor:
    """What `adopt` uses of a PyTorch tensor."""

    def __init__(self, array, dtype):
        self.dtype = dtype
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__
        self.element_size = lambda: array.itemsize
        self.is_floating_point = lambda: True
        self.detach = lambda: self
        self.float = lambda: Tensor(array.astype(np.float32), "torch.float32")


def test_a_float16_tensor_is_not_copied():
    device = discovery.open_device()
    halves = device.xp.full((4, 3), 1.5, np.float16)
    adopted = device.adopt(Tensor(halves, "torch.float16"))
    assert (adopted.dtype, adopted.data.ptr) == (np.float16, halves.data.ptr)
    assert device.adopt(Tensor(halves, "torch.bfloat16")).dtype == np.float32


def test_the_functions_return_plain_cupy_arrays():
    import cupy

    xp = discovery.open_device().xp
    X, labels = xp.to_device(FITS["3 columns"][0][:50]), xp.full((2, 9), 0, np.int32)
    for result in (*gpuclust.knn(X, 2), gpuclust.consensus(labels)):
        assert type(result) is cupy.ndarray
