"""Tables of over 2³¹ entries, and launches of over 65,535 blocks.

The large table is untouched zero pages but for two columns, so it takes little real memory.
"""

import mmap

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust.backends import select_backend
from gpuclust.backends.cuda.device import BLOCK_THREADS
from tests.emulator.arrays import DeviceArray

ROWS, WIDTH = 33_000, 65_535


@pytest.mark.skipif(
    not hasattr(mmap, "MAP_PRIVATE"), reason="Needs pages that are free until used."
)
@pytest.mark.parametrize("chosen", ["cpu", "cuda"])
def test_passes_reach_entries_beyond_32_bits(emulator, chosen):
    pages = mmap.mmap(-1, 4 * ROWS * WIDTH, mmap.MAP_PRIVATE)
    table = np.frombuffer(pages, np.int32).reshape(ROWS, WIDTH)
    listed = np.random.default_rng(0).integers(0, ROWS, (ROWS, 2))
    table[:, :2] = listed
    assert table.size > 2**31

    backend = select_backend(chosen)
    xp = backend.xp
    indices = table if chosen == "cpu" else DeviceArray(table)
    counts = xp.full(ROWS, 0, np.int32)
    backend.graph.add_reverse_counts(indices, 0, 2, counts)
    sums = backend.graph.neighbor_sums(indices, 2, xp.arange(ROWS, np.int64))
    assert_array_equal(xp.to_host(counts), np.bincount(listed.ravel(), minlength=ROWS))
    assert_array_equal(xp.to_host(sums), listed.sum(axis=1))


def test_more_than_65535_blocks(cuda_device):
    backend = select_backend(cuda_device)
    values = np.arange(65_600 * BLOCK_THREADS, dtype=np.float32)
    assert_array_equal(backend.xp.to_host(backend.as_float64(values)), values)
