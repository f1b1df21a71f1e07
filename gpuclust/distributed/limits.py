"""What a neighbour search needs on the workers, and how large its batches are.

docs/dask.md states the same figures.
"""

from collections.abc import Sequence

from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.memory import format_bytes, require_memory
from gpuclust.backends.search_protocol import MOST_TREE_COLUMNS
from gpuclust.distributed.rows import DaskRows
from gpuclust.distributed.worker import WorkerFacts
from gpuclust.neighbors import graph

# For each value of the points, an index takes: a tree's leaves and boxes, or in many columns the
# filter's rounded copies.
TREE_VALUE_BYTES = 9
WIDE_VALUE_BYTES = {"cpu": 3, "cuda": 8}

# For each point: its row, its length, its place in the index and back, its rank twice, its group
# twice, its share of the boxes, and keys while the index is built.
SEARCH_POINT_BYTES = 44

# Gathered rows are sorted.
GATHER_ROW_BYTES = 64

# A worker's share of the rows, as chunks, as the parts of its shard, and as that shard.
SHARD_COPIES = 3

# A neighbour's rank and float32 distance, as they wait on its shard's worker.
SENT_ENTRY_BYTES = 8

# A travelling neighbour's rank and float64 distance, before and after a visit.
LISTED_ENTRY_BYTES = 24

# Fitted attributes: those of each row, and beside its coordinates those of each distinct one.
MODEL_ROW_BYTES = 32
MODEL_POINT_BYTES = 56

# The most that a worker's batches of queries take, and the greatest part of its memory.
MOST_SHARE_BYTES = 128 << 20
SHARES_IN_MEMORY = 8

REMEDY = (
    "Give the workers more memory, use fewer rows or columns, or use PathLengthClustering, "
    "which streams its input."
)
SHARD_REMEDY = "Add workers, give them more memory, or use a narrower dtype, such as float32."


def roomiest(workers: Sequence[WorkerFacts]) -> WorkerFacts:
    return max(workers, key=lambda worker: worker.free_bytes)


def search_bytes(device: str, columns: int, value_bytes: int) -> int:
    """For each point that a worker searches. `value_bytes` is the size of a row."""
    per_value = TREE_VALUE_BYTES if columns <= MOST_TREE_COLUMNS else WIDE_VALUE_BYTES[device]
    return value_bytes + per_value * columns + SEARCH_POINT_BYTES


def gather_bytes(device: str, columns: int, value_bytes: int) -> int:
    """For each row that one worker receives, joins to the others, sorts, and then indexes."""
    return max(2 * value_bytes + GATHER_ROW_BYTES, search_bytes(device, columns, value_bytes))


def require_room_to_gather(workers: Sequence[WorkerFacts], rows: DaskRows) -> None:
    worker, (count, columns) = roomiest(workers), rows.shape
    row_bytes = gather_bytes(worker.device, columns, rows.value_bytes)
    _require(worker, count, row_bytes, f"Gathering {count:,} rows on one worker")


def require_room_to_search(workers: Sequence[WorkerFacts], rows: DaskRows, points: int) -> None:
    for worker in workers:
        row_bytes = search_bytes(worker.device, rows.shape[1], rows.value_bytes)
        _require(worker, points, row_bytes, f"Searching {points:,} distinct rows on every worker")


def require_room_for_shards(workers: Sequence[WorkerFacts], rows: DaskRows) -> None:
    share = -(-rows.shape[0] // len(workers))
    for worker in workers:
        row_bytes = search_bytes(worker.device, rows.shape[1], SHARD_COPIES * rows.value_bytes)
        _require(worker, share, row_bytes, f"A shard of {share:,} rows", SHARD_REMEDY)


def require_room_for_table(workers: Sequence[WorkerFacts], queries: DaskRows, k: int) -> None:
    """A worker has its share of `knn`'s answers twice: by shard, and by chunk."""
    share = -(-queries.shape[0] // len(workers))
    row_bytes = queries.value_bytes + k * (2 * queries.dtype.itemsize + 12)
    for worker in workers:
        what = f"A table of {share:,} × {k:,} neighbours"
        _require(worker, share, row_bytes, what, "Add workers, give them more memory, or lower k.")


def require_room_for_graph(
    workers: Sequence[WorkerFacts], rows: DaskRows, points: int, width: int
) -> None:
    """That worker also has its shard."""
    worker = roomiest(workers)
    shared = search_bytes(worker.device, rows.shape[1], rows.value_bytes) + SENT_ENTRY_BYTES * width
    row_bytes = -(-shared // len(workers)) + graph.ENTRY_BYTES * width + graph.POINT_BYTES
    what = f"Clustering {points:,} distinct rows with {width:,} neighbours each on one worker"
    _require(worker, points, row_bytes, what)


def require_room_for_model(rows: DaskRows, points: int, working_bytes: int = 0) -> None:
    """`working_bytes` are those for each point of a method that runs in this process."""
    count = rows.shape[0]
    needed = (
        MODEL_ROW_BYTES * count + (rows.value_bytes + MODEL_POINT_BYTES + working_bytes) * points
    )
    what = f"A model of {count:,} rows, which this process receives,"
    require_memory(CpuBackend(), needed, what, "Use fewer rows, or PathLengthClustering.")


def batch_size(workers: Sequence[WorkerFacts], value_bytes: int, k: int, probes: int) -> int:
    """How many queries go round the shards together. A worker has one batch and sends another."""
    room = min(worker.free_bytes for worker in workers) // SHARES_IN_MEMORY
    query_bytes = value_bytes + LISTED_ENTRY_BYTES * k + 4 * probes + SEARCH_POINT_BYTES
    return max(1, min(MOST_SHARE_BYTES, room) // (2 * query_bytes))


def _require(
    worker: WorkerFacts, count: int, row_bytes: int, what: str, remedy: str = REMEDY
) -> None:
    if count * row_bytes > worker.free_bytes:
        raise MemoryError(
            f"{what} needs {format_bytes(count * row_bytes)} ({row_bytes:,} bytes a row), and "
            f"{worker.address or 'this process'} has {format_bytes(worker.free_bytes)} to spare. "
            f"{remedy}"
        )
