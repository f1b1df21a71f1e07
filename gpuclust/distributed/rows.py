"""A Dask array or data frame, with its weights, as chunks of whole rows at known places."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, Self

import dask.array as da
import numpy as np

from gpuclust.backends.coordinates import stored_dtype
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.distributed.cluster import Cluster
from gpuclust.distributed.order import Fingerprint, fingerprint_chunks
from gpuclust.distributed.scattered import Choice
from gpuclust.distributed.tasks import Tasks, combine, each
from gpuclust.distributed.worker import on_host
from gpuclust.inputs import (
    as_matrix,
    is_dask,
    require_matrix_shape,
    require_valid_weights,
    require_weight_shape,
)


@dataclass(frozen=True)
class DaskRows:
    """Nothing is kept: each pass computes the chunks again, unless the user has persisted them."""

    chunks: Tasks
    """Checked like any matrix, on the host or the GPU where they were. An empty one is None."""

    lengths: tuple[int, ...]

    template: Any
    """An empty array or frame with the input's columns."""

    name: str

    weights: Tasks | None
    """Checked float64 host arrays, one for each chunk."""

    @classmethod
    def open(cls, cluster: Cluster, X: Any, sample_weight: Any = None, name: str = "X") -> Self:
        X = X if is_dask(X) else da.from_array(on_host(as_matrix(X, name)), name=False)
        is_array = isinstance(X, da.Array)
        if X.ndim != 2:
            require_matrix_shape(X.shape if is_array else (len(X),), name)
        if is_array:
            X = _with_whole_rows(X)
        template = np.empty((0, X.shape[1]), X.dtype) if is_array else X._meta
        chunks = Tasks.of_chunks(X)
        fingerprints = fingerprint_chunks(cluster, X, chunks, name)
        lengths = tuple(fingerprint.length for fingerprint in fingerprints)
        require_matrix_shape((sum(lengths), template.shape[1]), name)
        checked = each(partial(_checked_chunk, name=name), chunks, fingerprints)
        weights = (
            None if sample_weight is None else _aligned_weights(cluster, sample_weight, lengths)
        )
        return cls(checked, lengths, template, name, weights)

    @property
    def shape(self) -> tuple[int, int]:
        return sum(self.lengths), self.template.shape[1]

    @property
    def first_rows(self) -> list[int]:
        return first_rows(self.lengths)

    @property
    def dtype(self) -> np.dtype:
        """float32 if all the columns are, and otherwise float64."""
        is_single = all(kind == np.float32 for kind in self._dtypes)
        return np.dtype(np.float32 if is_single else np.float64)

    @property
    def stored_dtype(self) -> np.dtype:
        """That in which a search keeps the values."""
        if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in self._dtypes):
            return stored_dtype(np.result_type(*set(self._dtypes)))
        return self.dtype

    @property
    def value_bytes(self) -> int:
        """Of one row, as a search keeps it."""
        return self.shape[1] * self.stored_dtype.itemsize

    @property
    def _dtypes(self) -> list[Any]:
        is_array = isinstance(self.template, np.ndarray)
        return [self.template.dtype] if is_array else list(self.template.dtypes)

    def host_chunks(self) -> Tasks:
        """The chunks as host arrays of `stored_dtype`."""
        return each(partial(_host_chunk, width=self.shape[1], dtype=self.stored_dtype), self.chunks)

    def gathered(self) -> Tasks:
        """One task that holds all the rows on the host."""
        return combine(np.concatenate, self.host_chunks())

    def fetched(self, cluster: Cluster) -> np.ndarray:
        """Bring all the rows here, with no worker holding them."""
        return np.concatenate(cluster.fetch(self.host_chunks(), "Fetching rows"))

    def take(self, cluster: Cluster, numbers: np.ndarray) -> np.ndarray:
        """Bring some rows here."""
        chosen = Choice.of(self.host_chunks(), self.first_rows, numbers)
        parts = cluster.run(
            each(partial(np.take, axis=0), chosen.holders, chosen.rows), "Fetching rows"
        )
        return chosen.filled(cluster, parts)

    def gathered_weights(self) -> Tasks:
        """One task that holds all the weights, or None."""
        return (
            Tasks.holding(None) if self.weights is None else combine(np.concatenate, self.weights)
        )

    def as_labels(self, labels: Tasks) -> da.Array:
        return labels.as_array((self.lengths,), np.empty(0, np.int32))


def first_rows(lengths: Sequence[int]) -> list[int]:
    return [0, *accumulate(lengths[:-1])]


def labels_in_chunks(labels: np.ndarray, lengths: tuple[int, ...]) -> da.Array:
    """Host labels as a Dask array that needs no cluster. They travel in the fewest bytes."""
    narrow = labels.astype(np.min_scalar_type(-2 - max(0, int(labels.max()))))
    return da.from_array(narrow, (lengths,), name=False).astype(np.int32)


def _with_whole_rows(X: da.Array) -> da.Array:
    if math.isnan(X.shape[1]):
        X = X.copy().compute_chunk_sizes()
    if X.numblocks[1] == 1:
        return X
    # Unlike rechunk, this works with rows of unknown number, and keeps empty chunks.
    return da.blockwise(
        np.hstack, "ik", X, "ij", new_axes={"k": X.shape[1]}, meta=X._meta, align_arrays=False
    )


def _checked_chunk(chunk: Any, expected: Fingerprint, name: str) -> Any:
    expected.require_match(chunk, name)
    return as_matrix(chunk, name) if expected.length else None


def _host_chunk(chunk: Any, width: int, dtype: np.dtype) -> np.ndarray:
    return np.empty((0, width), dtype) if chunk is None else np.asarray(on_host(chunk), dtype)


def _aligned_weights(cluster: Cluster, weights: Any, lengths: tuple[int, ...]) -> Tasks:
    if not is_dask(weights):
        weights = np.asarray(on_host(weights), np.float64)
        weights = np.broadcast_to(weights, weights.shape or sum(lengths))
        weights = da.from_array(weights, name=False)
    if weights.ndim != 1:
        require_weight_shape(weights.shape, sum(lengths))
    chunks = Tasks.of_chunks(weights)
    fingerprints = fingerprint_chunks(cluster, weights, chunks, "sample_weight")
    own_lengths = tuple(fingerprint.length for fingerprint in fingerprints)
    require_weight_shape((sum(own_lengths),), sum(lengths))
    checked = each(_checked_weights, chunks, fingerprints, first_rows(own_lengths))
    return _regrouped(checked, own_lengths, lengths)


def _regrouped(chunks: Tasks, old: tuple[int, ...], new: tuple[int, ...]) -> Tasks:
    if old == new:
        return chunks
    array = chunks.as_array((old,), np.empty(0))
    return Tasks.of_chunks(array.rechunk((new,), method="tasks"))


def _checked_weights(chunk: Any, expected: Fingerprint, first_row: int) -> np.ndarray:
    expected.require_match(chunk, "sample_weight")
    host = CpuBackend(1)
    weights = host.as_float64(chunk)
    require_valid_weights(host.xp, weights, first_row)
    return weights
