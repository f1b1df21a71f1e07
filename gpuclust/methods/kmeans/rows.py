"""Weighted rows, dense on a backend or sparse on the host, and their distances to centres."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from gpuclust.backends import Array, Backend, Coordinates
from gpuclust.backends.centre_protocol import Survey, TwoNearest
from gpuclust.backends.cpu.centres import key_term
from gpuclust.backends.search_protocol import NO_GROUP
from gpuclust.methods.kmeans.sums import Digits, Totals
from gpuclust.neighbors.space import query_bytes

# A search of an index costs about as much as measuring this many values of centres, and this many
# more centres. In few columns a tree wins from MOST_MEASURED centres on.
SEARCH_VALUES = 1 << 14
SEARCH_CENTRES = 128
MOST_MEASURED = 1500

# A chunk of this many terms of distances takes a few milliseconds, and so is worth a thread.
CHUNK_TERMS = 1 << 26

# The arrays that a step of Lloyd's has for a row.
ROW_BYTES = 64

# A sparse distance below this share of the row's own square is only the products' rounding.
CANCELLED = 2.0**-44


class Finder(NamedTuple):
    """Finds the nearest centres of the rows at some positions, with its terms for `map_chunks`."""

    find: Callable[[Array], TwoNearest]
    item_bytes: int
    most: int


@dataclass(frozen=True)
class Rows(ABC):
    backend: Backend
    values: Any

    weights: Array
    """int64, and positive."""

    def __len__(self) -> int:
        return len(self.weights)

    @abstractmethod
    def survey(self) -> Survey: ...

    @abstractmethod
    def finder(self, centres: np.ndarray) -> Finder: ...

    @abstractmethod
    def distances(self, centres: np.ndarray) -> np.ndarray:
        """Squared, from each row to each centre, on the host."""

    @abstractmethod
    def on_host(self, positions: Array) -> Any:
        """Some rows, as a float64 matrix that is sparse if they are."""

    @abstractmethod
    def _sums(self, positions: Array, labels: Array, weights: Array, k: int, digits: Digits) -> Any:
        """Those of `Totals`."""

    def totals(
        self, positions: Array, labels: Array, weights: Array, k: int, digits: Digits
    ) -> Totals:
        """Of some rows, under these labels and with these weights, which may be negative."""
        xp = self.backend.xp
        sizes = xp.full(k, 0, np.int64)
        xp.add_at(sizes, labels, weights)
        return Totals(xp.to_host(sizes), self._sums(positions, labels, weights, k, digits))

    def nearest(self, centres: np.ndarray) -> TwoNearest:
        xp, finder = self.backend.xp, self.finder(centres)
        everyone, kinds = xp.arange(len(self)), (np.int32, np.float64, np.float64)
        found = TwoNearest(*(xp.empty(len(self), kind) for kind in kinds))

        def fill(start: int, stop: int) -> None:
            for whole, part in zip(found, finder.find(everyone[start:stop]), strict=True):
                whole[start:stop] = part

        self.backend.map_chunks(fill, len(self), item_bytes=finder.item_bytes, most=finder.most)
        return found

    @staticmethod
    def of(backend: Backend, values: Any, weights: Array | None = None) -> "Rows":
        """`values` are `Coordinates`, a float64 matrix on the backend, or sparse in CSR form."""
        xp = backend.xp
        weights = xp.full(values.shape[0], 1, np.int64) if weights is None else weights
        if sparse.issparse(values):
            return SparseRows.with_squares(backend, values, weights)
        return DenseRows(backend, Coordinates.of(xp, values), weights)


@dataclass(frozen=True)
class DenseRows(Rows):
    values: Coordinates

    def survey(self) -> Survey:
        def survey(start: int, stop: int) -> Survey:
            return self.backend.centres.survey(self.values[start:stop])

        parts = self.backend.map_chunks(survey, len(self), item_bytes=24 + self.values.columns)
        return Survey(*map(self.backend.xp.concatenate, zip(*parts, strict=True)))

    def finder(self, centres: np.ndarray) -> Finder:
        backend, xp, (k, columns) = self.backend, self.backend.xp, centres.shape
        placed, most = xp.to_device(centres), max(1, CHUNK_TERMS // centres.size)

        def measure(positions: Array) -> TwoNearest:
            return backend.centres.two_nearest(self.values.take(xp, positions), placed)

        if k <= min(SEARCH_CENTRES + SEARCH_VALUES // columns, MOST_MEASURED):
            return Finder(measure, ROW_BYTES, most)
        index = backend.search.build_index(Coordinates.of(xp, placed), xp.arange(k))

        def search(positions: Array) -> TwoNearest:
            queries = backend.search.widened(self.values.take(xp, positions))
            terms = xp.full(len(queries), NO_GROUP, np.int32), xp.full(len(queries), np.inf, float)
            squared, found = index.nearest(queries, 2, *terms)
            return TwoNearest(xp.take(index.ranks, found[:, 0]), squared[:, 0], squared[:, 1])

        return Finder(search, query_bytes(2, columns), 16 * most)

    def distances(self, centres: np.ndarray) -> np.ndarray:
        xp, search = self.backend.xp, self.backend.search
        placed, squared = xp.to_device(centres), np.empty((len(self), len(centres)))

        def measure(start: int, stop: int) -> None:
            wide = search.widened(self.values[start:stop])
            squared[start:stop] = xp.to_host(search.squared_distances(wide, placed))

        self.backend.map_chunks(measure, len(self), item_bytes=8 * sum(centres.shape))
        return squared

    def on_host(self, positions: Array) -> np.ndarray:
        xp = self.backend.xp
        return xp.to_host(self.backend.search.widened(self.values.take(xp, positions)))

    def _sums(self, positions: Array, labels: Array, weights: Array, k: int, digits: Digits) -> Any:
        backend, xp, columns = self.backend, self.backend.xp, self.values.columns

        def add(start: int, stop: int) -> np.ndarray:
            part, sums = slice(start, stop), xp.full((k, digits.places, columns), 0, np.int64)
            terms = labels[part], weights[part], digits.scale, digits.base
            backend.centres.add_digits(self.values.take(xp, positions[part]), *terms, sums)
            return xp.to_host(sums)

        # Each chunk has sums of its own, so there are no more chunks than threads need.
        most = max(-(-len(labels) // backend.threads), 64 * k, (1 << 18) // columns)
        parts = backend.map_chunks(add, len(labels), item_bytes=1, most=most)
        return sum(parts, np.zeros((k, digits.places, columns), np.int64))


@dataclass(frozen=True)
class SparseRows(Rows):
    """Their distances come from products, and so round otherwise than those of dense rows."""

    values: sparse.csr_array
    squares: np.ndarray

    @classmethod
    def with_squares(cls, backend: Backend, values: Any, weights: np.ndarray) -> Self:
        return cls(backend, values, weights, values.power(2).sum(axis=1))

    def survey(self) -> Survey:
        data, owners = self.values.data, np.repeat(range(len(self)), np.diff(self.values.indptr))
        keys, largest = np.zeros(len(self), np.uint64), np.zeros(len(self))
        terms = key_term(data.view(np.uint64), self.values.indices.astype(np.uint64))
        np.add.at(keys, owners, terms)
        np.maximum.at(largest, owners, abs(data))
        finest = np.full(len(self), np.spacing(abs(data).min(initial=1)))
        return Survey((keys >> 1).view(np.int64), largest, finest)

    def finder(self, centres: np.ndarray) -> Finder:
        measure = self._measurer(centres)

        def find(positions: np.ndarray) -> TwoNearest:
            squared = measure(positions)
            nearest = np.arange(len(squared)), squared.argmin(axis=1)
            first = squared[nearest]
            squared[nearest] = np.inf
            return TwoNearest(nearest[1].astype(np.int32), first, squared.min(axis=1))

        return Finder(find, ROW_BYTES + 8 * len(centres), len(self))

    def distances(self, centres: np.ndarray) -> np.ndarray:
        return self._measurer(centres)(slice(None))

    def on_host(self, positions: np.ndarray) -> sparse.csr_array:
        return self.values[positions]

    def _measurer(self, centres: np.ndarray) -> Callable[[Any], np.ndarray]:
        factors, offsets = np.multiply(centres.T, -2, order="C"), np.square(centres).sum(axis=1)

        def measure(positions: Any) -> np.ndarray:
            own = self.squares[positions, None]
            squared = self.values[positions] @ factors + offsets + own
            return np.where(squared > CANCELLED * own, squared, 0)

        return measure

    def _sums(self, positions: Array, labels: Array, weights: Array, k: int, digits: Digits) -> Any:
        chosen = self.values[positions]
        rest, sums = chosen.data * digits.scale, 0
        for place in range(digits.places):
            rest, whole = np.modf(rest * digits.base)
            chosen.data = whole.astype(np.int64)
            ends = labels * digits.places + place, np.arange(len(labels))
            sums += sparse.csr_array((weights, ends), (k * digits.places, len(labels))) @ chosen
        return sums
