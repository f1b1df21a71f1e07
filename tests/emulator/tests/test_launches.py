"""The emulator's checks on arguments, and its counters."""

import numpy as np
import pytest

from gpuclust.backends import select_backend
from gpuclust.backends.cuda.backend import CudaBackend
from gpuclust.backends.cuda.discovery import is_on_gpu
from tests.emulator import KernelError
from tests.emulator.fixtures import PATTERNS, READS

TEN = np.int32(10)


def count_values(device, *arguments):
    device.launch(PATTERNS, "count_values", 1, 32, *arguments)


@pytest.mark.parametrize(
    ("position", "wrong", "message"),
    [
        (0, lambda xp: xp.arange(10, np.int64), "an array of int64, but .* an array of int32"),
        (0, lambda xp: xp.arange(10, np.uint32), "an array of uint32"),
        (0, lambda xp: xp.arange(20)[::2], "C-contiguous"),
        (0, lambda xp: np.arange(10, dtype=np.int32), "device array"),
        (0, lambda xp: TEN, "a scalar int32, but .* an array of int32"),
        (1, lambda xp: 10, "NumPy scalar"),
        (1, lambda xp: np.int64(10), "a scalar int64"),
        (1, lambda xp: np.float32(10), "a scalar float32"),
        (1, lambda xp: xp.full(1, 10, np.int32), "an array of int32, but .* a scalar"),
    ],
)
def test_a_wrong_argument_is_refused(emulator, position, wrong, message):
    arguments = [emulator.xp.arange(10), TEN, emulator.xp.full(10, 0, np.int32)]
    arguments[position] = wrong(emulator.xp)
    with pytest.raises(TypeError, match=message):
        count_values(emulator, *arguments)


def test_a_missing_argument_is_refused(emulator):
    with pytest.raises(TypeError, match="takes 3 arguments, not 2"):
        count_values(emulator, emulator.xp.arange(10), TEN)


def test_an_output_may_adjoin_an_input_but_not_overlap_it(emulator):
    both = emulator.xp.full(20, 0, np.int32)
    with pytest.raises(TypeError, match="output 2 overlaps argument 0"):
        count_values(emulator, both[:10], TEN, both[9:])
    count_values(emulator, both[:10], TEN, both[10:])
    assert emulator.xp.item(both, 10) == 10


@pytest.mark.parametrize("length", [0, 9])
def test_a_slice_is_bounded_by_itself_and_not_by_its_base(make_emulator, length):
    device = make_emulator()
    values = device.xp.full(30, 0, np.int32)[5 : 5 + length]
    counts = device.xp.full(1, 0, np.int32)
    count_values(device, values, np.int32(length), counts)
    assert device.xp.item(counts, 0) == length
    with pytest.raises(KernelError, match="out-of-bounds read"):
        count_values(device, values, np.int32(length + 1), counts)


def test_launches_and_transfers_are_counted(emulator):
    values = emulator.xp.to_device(np.zeros(10, np.int32))
    counts = emulator.xp.full(3, 0, np.int32)
    count_values(emulator, values, TEN, counts)
    count_values(emulator, values, TEN, counts)
    emulator.xp.to_host(counts)
    emulator.xp.item(counts, 0)
    emulator.xp.sum(counts)
    assert emulator.launches == {"count_values": 2}
    assert (emulator.uploads.count, emulator.uploads.bytes) == (1, 40)
    assert (emulator.downloads.count, emulator.downloads.bytes) == (3, 12 + 4 + 8)


def test_the_fixture_serves_as_the_gpu_and_keeps_its_arrays_there(emulator):
    backend = select_backend("cuda")
    array = emulator.xp.arange(5, np.float32)
    assert is_on_gpu(array)
    wide = backend.as_float64(array)
    assert emulator.launches == {"widen": 1}
    assert emulator.uploads.count == emulator.downloads.count == 0
    assert backend.xp.to_host(wide).tolist() == [0, 1, 2, 3, 4]


def test_less_free_memory_makes_more_chunks(emulator):
    def chunks():
        return CudaBackend(emulator).map_chunks(range, 100, item_bytes=1000)

    assert len(chunks()) == 1
    emulator.set_free_bytes(50_000)
    assert len(chunks()) > 1


@pytest.mark.parametrize(
    ("dtype", "lane_step", "round_step", "coalescing"),
    [
        pytest.param(np.float32, 1, 128, 1, id="adjacent lanes"),
        pytest.param(np.float32, 0, 1, 1, id="one address"),
        pytest.param(np.float32, 2, 256, 1 / 2, id="every other item"),
        pytest.param(np.float32, 8, 1, 1 / 8, id="a row of floats a lane"),
        pytest.param(np.float64, 8, 1, 1 / 4, id="a row of doubles a lane"),
        pytest.param(np.float32, 1, 129, 12 / 14, id="two of three rounds off the sectors"),
    ],
)
def test_traffic_of_strided_reads(make_emulator, dtype, lane_step, round_step, coalescing):
    device = make_emulator(measure_traffic=True)
    name = "strided_reads<float>" if dtype == np.float32 else "strided_reads<double>"
    steps = np.int32([lane_step, round_step, 3])
    device.launch(
        READS, name, 2, 64, device.xp.arange(1024, dtype), *steps, device.xp.empty(128, dtype)
    )
    [(kernel, arguments)] = device.traffic
    assert kernel == name
    assert {place: traffic.bytes_read for place, traffic in arguments.items()} == {
        0: 128 * 3 * dtype().itemsize,
        4: 0,
    }
    assert arguments[0].coalescing == pytest.approx(coalescing)


def test_lanes_are_back_in_step_after_a_warp_operation(make_emulator):
    device = make_emulator(measure_traffic=True)
    arguments = (device.xp.arange(64, np.float32), np.int32(2), device.xp.empty(32, np.float32))
    device.launch(READS, "uneven_reads", 1, 32, *arguments)
    traffic = device.traffic[0].arguments[0]
    assert (traffic.sectors_touched, traffic.fewest_sectors) == (4 + 4, 2 + 4)


def test_fast_mode_cannot_measure_traffic(make_emulator):
    with pytest.raises(ValueError, match="checked mode"):
        make_emulator(checked=False, measure_traffic=True)
