"""The expression of genes in an .h5ad file, a sparse block at a time."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gpuclust.tables.io.annotated import annotation
from gpuclust.tables.io.background import stop_if_abandoned

# Each matrix with its genes. Scaling hides which cells express a gene, so the first unscaled wins.
_MATRICES = (("raw/X", "raw/var"), ("X", "var"), ("layers/counts", "var"))
# Where the index holds Ensembl's ids, one of these has the names that people know.
_SYMBOLS = ("feature_name", "gene_symbols", "gene_symbol", "symbol", "gene_name", "gene_names")
_BLOCK_VALUES = 2**21
# The usual total to which a cell's counts are scaled.
_CELL_TOTAL = 10_000


class Block(NamedTuple):
    cells: slice
    genes: slice
    values: Any
    """A SciPy sparse array."""


class Expression(NamedTuple):
    stored: Any
    genes: list[str]
    n_cells: int

    @classmethod
    def of(cls, file: Any) -> "Expression | None":
        found = [
            cls(file[matrix], _gene_names(file[genes]), int(_shape(file[matrix])[0]))
            for matrix, genes in _MATRICES
            if matrix in file and len(_shape(file[matrix])) == 2 and all(_shape(file[matrix]))
        ]
        unscaled = (one for one in found if not np.any(one._first_values() < 0))
        return next(unscaled, found[0] if found else None)

    def blocks(self) -> Iterator[Block]:
        """Counts become log(1 + counts per 10,000). Any other values stay as they are."""
        first = self._first_values()
        if np.any(first < 0) or np.any(first % 1 > 0):
            yield from self._stored_blocks()
            return
        totals = np.zeros(self.n_cells)
        for block in self._stored_blocks():
            totals[block.cells] += block.values.sum(axis=1)
        factors = _CELL_TOTAL / np.maximum(totals, 1)
        for block in self._stored_blocks():
            scaled = sparse.diags_array(factors[block.cells]) @ block.values
            yield block._replace(values=scaled.log1p())

    def _first_values(self) -> np.ndarray:
        return next((b.values.data for b in self._stored_blocks() if b.values.nnz), np.empty(0))

    def _stored_blocks(self) -> Iterator[Block]:
        for block in _dense_blocks(self.stored) if _is_dense(self.stored) else _blocks(self.stored):
            stop_if_abandoned()
            np.nan_to_num(block.values.data, copy=False, posinf=0, neginf=0)
            yield block


def _is_dense(stored: Any) -> bool:
    return hasattr(stored, "dtype")


def _shape(stored: Any) -> tuple[int, ...]:
    return (stored.shape or ()) if _is_dense(stored) else tuple(stored.attrs.get("shape", ()))


def _dense_blocks(stored: Any) -> Iterator[Block]:
    size = 1 + _BLOCK_VALUES // stored.shape[1]
    for start in range(0, len(stored), size):
        rows = slice(start, start + size)
        yield Block(rows, slice(None), sparse.csr_array(stored[rows].astype(np.float64)))


def _blocks(stored: Any) -> Iterator[Block]:
    """Whole cells of a CSR matrix, or whole genes of a CSC one."""
    is_by_gene = stored.attrs["encoding-type"] == "csc_matrix"
    starts, width = stored["indptr"][()].astype(np.int64), _shape(stored)[not is_by_gene]
    cuts = np.searchsorted(starts, np.arange(0, starts[-1], _BLOCK_VALUES))
    for first, last in pairwise(np.unique([*cuts, len(starts) - 1]).tolist()):
        held = slice(starts[first], starts[last])
        parts = stored["data"][held].astype(np.float64), stored["indices"][held]
        lines = sparse.csr_array(
            (*parts, starts[first : last + 1] - held.start), (last - first, width)
        )
        lines.check_format()
        part, whole = slice(first, last), slice(None)
        yield Block(whole, part, lines.T) if is_by_gene else Block(part, whole, lines)


def _gene_names(genes: Any) -> list[str]:
    names = list(map(str, annotation(genes[genes.attrs["_index"]]).to_pylist()))
    column = next((name for name in _SYMBOLS if name in genes), None)
    if column is None or not names or not names[0].startswith("ENS"):
        return names
    symbols = annotation(genes[column]).to_pylist()
    return [str(symbol or name) for symbol, name in zip(symbols, names, strict=True)]
