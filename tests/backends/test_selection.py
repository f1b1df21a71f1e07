"""The choice of device: quiet with no GPU, loud with one that cannot be used."""

import ctypes
import multiprocessing
import sys
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust.backends import select_backend, selection
from gpuclust.backends.cuda import discovery

ROWS = np.random.default_rng(0).normal(size=(12_000, 2))


@pytest.fixture
def driver(monkeypatch):
    """Installs a stand-in for the NVIDIA driver: absent, or answering cuInit with a status."""
    monkeypatch.setattr(discovery, "_outcome", None)
    monkeypatch.setattr(selection, "_warned", set())

    def install(status, version=12080, capability=(8, 6)):
        def set_version(pointer):
            pointer._obj.value = version

        def set_attribute(pointer, attribute, gpu):
            pointer._obj.value = capability[attribute - 75]

        def load(name):
            if status is None:
                raise OSError(name)
            return SimpleNamespace(
                cuInit=lambda flags: status,
                cuDriverGetVersion=set_version,
                cuDeviceGet=lambda pointer, ordinal: 0,
                cuDeviceGetAttribute=set_attribute,
            )

        stand_in = SimpleNamespace(CDLL=load, c_int=ctypes.c_int, byref=ctypes.byref)
        monkeypatch.setattr(discovery, "ctypes", stand_in)

    return install


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("status", "cause"), [(None, "no NVIDIA driver"), (100, "CUDA_VISIBLE_DEVICES")]
)
def test_with_no_gpu_auto_is_quiet_and_cuda_raises(driver, status, cause):
    driver(status)
    assert select_backend("auto", data=ROWS).name == "cpu"
    with pytest.raises(RuntimeError, match=cause):
        gpuclust.MSTDC(device="cuda").fit(ROWS)


def _broken_cupy():
    raise RuntimeError("libnvrtc not found")


@pytest.mark.parametrize(
    ("status", "adapter", "cure"),
    [
        (0, None, r'CuPy cannot be imported.*pip install "\.\[cuda12\]"'),
        (0, SimpleNamespace(CupyDevice=_broken_cupy), r"libnvrtc not found.*cuda12"),
        (803, None, "error 803.*reboot"),
    ],
)
def test_an_unusable_gpu_warns_once_with_cause_and_cure(driver, monkeypatch, status, adapter, cure):
    driver(status)
    monkeypatch.setitem(sys.modules, "gpuclust.backends.cuda.cupy_device", adapter)
    with pytest.warns(RuntimeWarning, match=cure) as caught:
        assert [select_backend("auto", data=ROWS).name for _ in range(2)] == ["cpu", "cpu"]
    assert len(caught) == 1
    with pytest.raises(RuntimeError, match=cure):
        select_backend("cuda")


@pytest.mark.parametrize(
    ("capability", "cure"),
    [
        ((7, 5), r"\[cuda13\]"),
        ((7, 0), r"sm_70.*\[cuda12\]"),
        ((6, 1), "sm_61.*needs sm_70.*'cpu'"),
    ],
)
def test_the_cure_suits_the_age_of_the_gpu(driver, monkeypatch, capability, cure):
    driver(0, version=13000, capability=capability)
    monkeypatch.setitem(sys.modules, "gpuclust.backends.cuda.cupy_device", None)
    with pytest.raises(RuntimeError, match=cure):
        select_backend("cuda")


@pytest.mark.filterwarnings("error")
def test_volta_quietly_does_without_tensor_cores(emulator, monkeypatch):
    monkeypatch.setattr(emulator, "architecture", lambda: 70)
    gpuclust.knn(ROWS[:600].reshape(60, 20), 3, device="cuda")
    assert emulator.launches["search_tiles"] > emulator.launches["filter_tiles"] == 0


def test_auto_keeps_small_host_input_on_the_cpu(cuda_device):
    small = ROWS[:100]
    assert select_backend("auto", data=small).name == "cpu"
    assert select_backend("auto", data=ROWS).name == "cuda"
    assert select_backend("auto", data=discovery.open_device().xp.to_device(small)).name == "cuda"


def _use_after_fork():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        indices = gpuclust.knn(ROWS, 3)[1]
    with pytest.raises(RuntimeError) as refusal:
        select_backend("cuda")
    return indices, [str(warning.message) for warning in caught], str(refusal.value)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_fork_auto_warns_and_uses_the_cpu(cuda_device):
    expected = gpuclust.knn(ROWS, 3, device="cpu")[1]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        indices, messages, refusal = pool.apply_async(_use_after_fork).get(timeout=120)
    assert_array_equal(indices, expected)
    assert any("spawn" in message for message in messages)
    assert "spawn" in refusal
