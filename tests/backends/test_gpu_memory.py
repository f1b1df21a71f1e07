"""What counts as free on a GPU, whichever allocator CuPy has been given."""

import pytest

from gpuclust.backends.cuda import discovery
from gpuclust.backends.cuda.device import largest_pooled_block


@pytest.mark.parametrize(("pooled", "least"), [(0, 0), (9e8, 0), (3e9, 2.3e9), (7e9, 5.5e9)])
def test_a_foreign_pool_is_measured_without_making_it_grow(pooled, least):
    unallocated, total = 10**9, 8 * 10**9

    def allocate(size):
        assert size > unallocated
        if size > pooled:
            raise MemoryError

    assert least <= largest_pooled_block(allocate, unallocated, total) <= pooled


@pytest.mark.gpu
def test_a_limit_on_the_pool_and_a_foreign_pool_are_counted(monkeypatch):
    import cupy

    device, size = discovery.open_device(), 1 << 26
    pool = cupy.cuda.MemoryPool()
    pool.set_limit(size)
    with cupy.cuda.using_allocator(pool.malloc):
        assert device.free_bytes() == size

    pool.malloc(size)
    monkeypatch.setattr(cupy.cuda.runtime, "memGetInfo", lambda: (1000, 4 * size))
    with cupy.cuda.using_allocator(lambda count: pool.malloc(count)):
        assert 0.75 * size < device.free_bytes() <= size + 1000
