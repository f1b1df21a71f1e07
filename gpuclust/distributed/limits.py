"""What a neighbour search needs on the workers, and how it is cut into shares.

docs/dask.md states the same figures.
"""

from collections.abc import Sequence

from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.memory import format_bytes, require_memory
from gpuclust.distributed.worker import WorkerFacts
from gpuclust.neighbors import graph

# A float64 coordinate and the index's copy of it. For each point: its place in the index and
# back, its rank twice, its group twice, its share of the boxes, and keys while the index is built.
SEARCH_VALUE_BYTES = 17
SEARCH_POINT_BYTES = 32

# A value as a chunk, gathered, and as a float64 coordinate. Each row is then sorted.
GATHER_VALUE_BYTES = 24
GATHER_ROW_BYTES = 64

# A neighbour's rank and float32 distance, as the worker of the graph stages receives them.
SENT_ENTRY_BYTES = 8

# Fitted attributes: those of each row, and beside its coordinates those of each distinct one.
MODEL_ROW_BYTES = 32
MODEL_POINT_BYTES = 56

# With more than two shares for each thread, Dask deals them out as threads fall free. Many more
# would only make each share's queries sparser, and so slower.
SHARES_PER_THREAD = 3

# This many make the search only a few per cent slower, and let a small cluster finish evenly.
FEWEST_SHARES = 12

# The most that a share's queries and answers take, and the least part of a thread's memory.
MOST_SHARE_BYTES = 128 << 20
SHARES_IN_MEMORY = 8

_REMEDY = (
    "Give the workers more memory, use fewer rows or columns, or use PathLengthClustering, "
    "which streams its input."
)


def roomiest(workers: Sequence[WorkerFacts]) -> WorkerFacts:
    return max(workers, key=lambda worker: worker.free_bytes)


def search_bytes(columns: int) -> int:
    """For each distinct row, on every worker."""
    return SEARCH_VALUE_BYTES * columns + SEARCH_POINT_BYTES


def gather_bytes(columns: int) -> int:
    """For each row, on the worker that finds the distinct ones."""
    return GATHER_VALUE_BYTES * columns + GATHER_ROW_BYTES


def graph_bytes(columns: int, width: int) -> int:
    """For each distinct row, on the worker of the graph stages. The model copies the rows."""
    entries = (graph.ENTRY_BYTES + SENT_ENTRY_BYTES) * width
    return search_bytes(columns) + 8 * columns + entries + graph.POINT_BYTES


def require_room_to_gather(workers: Sequence[WorkerFacts], rows: int, columns: int) -> None:
    what = f"Gathering {rows:,} rows on one worker"
    _require(roomiest(workers), rows, gather_bytes(columns), what)


def require_room_to_search(workers: Sequence[WorkerFacts], points: int, columns: int) -> None:
    smallest = min(workers, key=lambda worker: worker.free_bytes)
    what = f"Searching {points:,} distinct rows on every worker"
    _require(smallest, points, search_bytes(columns), what)


def require_room_for_graph(
    workers: Sequence[WorkerFacts], points: int, columns: int, width: int
) -> None:
    what = f"Clustering {points:,} distinct rows with {width:,} neighbours each on one worker"
    _require(roomiest(workers), points, graph_bytes(columns, width), what)


def require_room_for_model(rows: int, points: int, columns: int) -> None:
    needed = MODEL_ROW_BYTES * rows + (8 * columns + MODEL_POINT_BYTES) * points
    what = f"A model of {rows:,} rows, which this process receives,"
    require_memory(CpuBackend(), needed, what, "Use fewer rows, or PathLengthClustering.")


def share_lengths(
    workers: Sequence[WorkerFacts], queries: int, query_bytes: int
) -> tuple[int, ...]:
    """Cut the queries into nearly equal shares that keep every thread busy and fit its memory."""
    threads = sum(worker.threads for worker in workers)
    room = min(worker.free_bytes // worker.threads for worker in workers) // SHARES_IN_MEMORY
    longest = max(1, min(MOST_SHARE_BYTES, room) // query_bytes)
    needed = max(FEWEST_SHARES, -(-queries // longest))
    rounds = max(SHARES_PER_THREAD, -(-needed // threads))
    count = min(queries, rounds * threads)
    return tuple((queries + share) // count for share in range(count))


def _require(worker: WorkerFacts, count: int, row_bytes: int, what: str) -> None:
    if count * row_bytes > worker.free_bytes:
        raise MemoryError(
            f"{what} needs {format_bytes(count * row_bytes)} ({row_bytes:,} bytes a row), and "
            f"{worker.address or 'this process'} has {format_bytes(worker.free_bytes)} to spare. "
            f"{_REMEDY}"
        )
