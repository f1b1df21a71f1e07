"""Results are matched to rows by position, so the input's rows must have one order.

After a merge, a shuffle or a grouping they have none. The shuffle of Dask's local scheduler
returns rows as its threads finish. On any scheduler, Dask plans each selection of columns anew,
with its own partitions, so `frame[["x"]]` and `frame[["y"]]` can list the same rows differently.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.utils import key_split

from gpuclust.distributed.cluster import Cluster
from gpuclust.distributed.tasks import Tasks, combine, each
from gpuclust.distributed.worker import on_host

_REMEDY = (
    "Call persist first, as in `frame = frame.persist()`, or save the table and read it again. "
    "Take the columns, weights and labelled rows all from that."
)

# A fingerprint has up to this many rows and columns, evenly spaced. It travels in the task graph.
_FINGERPRINT_SIDE = 16
# Workers may round a computed column differently, even in single precision.
_ROUNDING = 1e-5


class Fingerprint(NamedTuple):
    """Enough of a chunk to notice if the user's own tasks make it differently another time."""

    length: int
    values: np.ndarray | None = None

    @classmethod
    def of(cls, chunk: Any) -> "Fingerprint":
        spaced = tuple(slice(None, None, size // _FINGERPRINT_SIDE + 1) for size in chunk.shape)
        part = getattr(chunk, "iloc", chunk)[spaced]
        try:
            return cls(len(chunk), np.array(on_host(part), np.float64))
        except (TypeError, ValueError):  # The next pass says what is no number.
            return cls(len(chunk))

    def require_match(self, chunk: Any, name: str) -> None:
        if chunk.shape[0] != self.length:
            raise ValueError(
                f"A chunk of {name} has {chunk.shape[0]:,} rows, where {self.length:,} were "
                "expected. Its chunks must have the declared sizes, and be the same each time "
                f"they are computed. {_REMEDY}"
            )
        if self.values is None:
            return
        values = Fingerprint.of(chunk).values
        if values is None or not np.allclose(values, self.values, _ROUNDING, 0, equal_nan=True):
            raise ValueError(
                f"A chunk of {name} was computed again, and came back with other rows or in "
                f"another order. {_REMEDY}"
            )


def fingerprint_chunks(
    cluster: Cluster, collection: Any, chunks: Tasks, name: str
) -> list[Fingerprint]:
    """What to expect of each chunk. Those of unknown length are computed once to find out."""
    _require_fixed_order(cluster, collection, name)
    is_array = isinstance(collection, da.Array)
    if is_array and not math.isnan(collection.shape[0]):
        return [Fingerprint(length) for length in collection.chunks[0]]
    fingerprints = cluster.fetch(each(Fingerprint.of, chunks), "Counting rows")
    if not is_array:
        _require_same_when_joined(cluster, collection, [one.length for one in fingerprints], name)
    return fingerprints


def _require_fixed_order(cluster: Cluster, collection: Any, name: str) -> None:
    """Raise ValueError if the steps that make a Dask array or frame leave its order open."""
    if isinstance(collection, da.Array):
        # An array has one plan. This key is the store of the local scheduler's shuffle.
        is_open = any(key_split(key) == "zpartd" for key in collection.dask)
    else:
        is_open = _has_open_order(cluster, collection.expr)
    if is_open:
        raise ValueError(
            f"{name} comes from a merge, a shuffle, a grouping or a sort with ties, whose rows "
            "Dask may return in another order each time, so results would land on the wrong rows. "
            f"{_REMEDY}"
        )


def _require_same_when_joined(
    cluster: Cluster, frame: Any, lengths: Sequence[int], name: str
) -> None:
    """Raise ValueError if a frame's rows depend on whether Dask joins its partitions.

    It joins those of Parquet files when it reads only some columns, which changes what a sample
    or the user's own function sees. The first joined partition stands for all.
    """
    from dask.dataframe.dask_expr import _expr
    from dask.dataframe.dispatch import concat

    if not list(frame.expr.find_operations((_expr.MapPartitions, _expr.Sample, _expr.Split))):
        return
    joined = frame.optimize(fuse=False)
    if joined.npartitions == len(lengths):
        return
    (first,) = cluster.fetch(each(Fingerprint.of, Tasks.of_chunks(joined)[:1]), None)

    def compare(parts: list[Any]) -> None:
        first.require_match(concat(parts).iloc[: first.length], name)

    count = int(np.searchsorted(np.cumsum(lengths), first.length)) + 1
    cluster.run(combine(compare, Tasks.of_chunks(frame)[:count]), None)


def _has_open_order(cluster: Cluster, frame: Any) -> bool:
    """Search a frame's expression, down to its sources or to a sort that settles the order."""
    from dask.dataframe.dask_expr import _expr, _groupby, _merge, _reductions, _shuffle

    reordering = (
        *(_merge.Merge, _merge.JoinRecursive, _shuffle.ShuffleBase, _reductions.Unique),
        *(_groupby.GroupByApplyConcatApply, _groupby.GroupByReduction, _groupby.GroupByApply),
    )
    waiting, seen = [frame], set()
    while waiting:
        step = waiting.pop()
        if step._name in seen:
            continue
        seen.add(step._name)
        if isinstance(step, reordering):
            return True
        if isinstance(step, _shuffle.BaseSetIndexSortValues):
            if _has_ties(cluster, step):
                return True
        elif isinstance(step, _expr.MaybeAlignPartitions):
            waiting.append(step._lower())  # This shows whether aligning takes a shuffle.
        else:
            waiting += _row_sources(step)
    return False


def _row_sources(step: Any) -> Iterator[Any]:
    """A step's inputs, less those that every partition only looks up, such as a mean."""
    is_shared = getattr(step, "_broadcast_dep", lambda _: False)
    for source in step.dependencies():
        if source.ndim > 0 and not (is_shared(source) and step.npartitions > 1):
            yield source


def _has_ties(cluster: Cluster, sort: Any) -> bool:
    """A sort brings equal keys into one partition."""
    from dask.dataframe.dask_expr import new_collection

    frame = new_collection(sort)
    keys = frame[sort.by] if "by" in sort._parameters else frame.index.to_frame()
    return any(cluster.fetch(each(_has_repeats, Tasks.of_chunks(keys)), "Checking the order"))


def _has_repeats(keys: Any) -> bool:
    return bool(keys.duplicated().any())
