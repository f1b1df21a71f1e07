"""An allocator like RMM's default one, which asks the driver for every array."""

import weakref

import cupy


class ForeignAllocator:
    def __init__(self, limit=float("inf")):
        self.allocations = 0
        self.held = 0
        self._limit = limit

    def __call__(self, size):
        if self.held + size > self._limit:
            raise MemoryError("std::bad_alloc")
        self.allocations += 1
        self.held += size
        owner = _Owner(cupy.cuda.Memory(size))
        weakref.finalize(owner, self._release, size)
        return cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(owner.memory.ptr, size, owner, 0), 0)

    def _release(self, size):
        self.held -= size


class _Owner:
    def __init__(self, memory):
        self.memory = memory
