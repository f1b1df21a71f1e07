"""Where rows come from. The method reads them only through `RowSource`, a chunk at a time."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from gpuclust.backends import Array, Backend
from gpuclust.inputs import RowWeights

Summary = TypeVar("Summary")

# 16 MB of float64. Smaller chunks repeat more of the same cells, and merging then dominates.
BLOCK_VALUES = 1 << 21

# A pass holds a block about four times over: as given, as float64, as cells, and in a table.
BLOCK_BYTES = 4 * 8 * BLOCK_VALUES

# Summaries wait until there are this many, since a merge also rereads all that came before.
MERGE_BATCH = 8


class Chunk(NamedTuple):
    """One or more consecutive rows, on the backend's device."""

    values: Array
    """C-contiguous float64. Only read it."""

    weights: Array | None
    """int64 in the source's fixed point, or None if every row weighs 1."""

    first_row: int

    def weighted_part(self, backend: Backend) -> "Chunk":
        """The rows of positive weight, which may be none."""
        xp = backend.xp
        if self.weights is None or xp.min(self.weights) > 0:
            return self
        rows = xp.flatnonzero(self.weights > 0)
        return Chunk(xp.take(self.values, rows), xp.take(self.weights, rows), self.first_row)


class RowSource(Protocol):
    """Rows that can be read any number of times, in chunks of any size and in any order."""

    n_columns: int

    weight_unit: float
    """What a weight of 1 is in `Chunk.weights`; 1 if there are no weights."""

    def reduce(
        self,
        summarize: Callable[[Backend, Chunk], Summary],
        merge: Callable[[Sequence[Summary]], Summary],
        stage: str,
    ) -> Summary:
        """Summarize each chunk, and merge the summaries in any order and grouping.

        Both functions can be pickled, and summaries are on the host. An exception from either
        ends the pass and reaches the caller.
        """

    def label(self, labeller: Callable[[Backend, Chunk], Array]) -> Any:
        """The int32 labels of all rows, from a picklable function that gives a chunk's."""


class ArrayRows:
    """Implements `RowSource` for one array on the host or a GPU, or for a memory map."""

    def __init__(self, backend: Backend, matrix: Any, weights: RowWeights | None = None) -> None:
        self._backend = backend
        self._n_rows, self.n_columns = matrix.shape
        # Rows that leave room to work cross to the device once, and others once for each pass.
        fits = 4 * self._n_rows * self.n_columns * matrix.dtype.itemsize < backend.free_bytes()
        self._matrix = backend.move(matrix) if fits else matrix
        self._weights = None if weights is None else weights.values
        self.weight_unit = 1.0 if weights is None else weights.unit

    def reduce(
        self,
        summarize: Callable[[Backend, Chunk], Summary],
        merge: Callable[[Sequence[Summary]], Summary],
        stage: str,
    ) -> Summary:
        summaries: list[Summary] = []
        lock = threading.Lock()

        def add(chunk: Chunk) -> None:
            summary = summarize(self._backend, chunk)
            with lock:
                summaries.append(summary)
                if len(summaries) >= MERGE_BATCH:
                    summaries[:] = [merge(summaries)]

        self._visit(add, stage)
        return summaries[0] if len(summaries) == 1 else merge(summaries)

    def label(self, labeller: Callable[[Backend, Chunk], Array]) -> np.ndarray:
        labels = np.empty(self._n_rows, np.int32)

        def fill(chunk: Chunk) -> None:
            part = self._backend.xp.to_host(labeller(self._backend, chunk))
            labels[chunk.first_row : chunk.first_row + len(part)] = part

        self._visit(fill, "Labelling rows")
        return labels

    def _visit(self, action: Callable[[Chunk], None], stage: str) -> None:
        block_rows = max(1, BLOCK_VALUES // self.n_columns)

        def visit_blocks(first_block: int, stop_block: int) -> None:
            rows = slice(first_block * block_rows, min(stop_block * block_rows, self._n_rows))
            weights = None if self._weights is None else self._weights[rows]
            action(Chunk(self._backend.as_float64(self._matrix[rows]), weights, rows.start))

        n_blocks = -(-self._n_rows // block_rows)
        self._backend.map_chunks(visit_blocks, n_blocks, item_bytes=BLOCK_BYTES, stage=stage)
