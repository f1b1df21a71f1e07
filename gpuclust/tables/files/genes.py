"""The marker genes of the clusters in one .h5ad file, or in many."""

import math
import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from gpuclust.tables.files.outcomes import NO_PART, Outcome
from gpuclust.tables.files.runners import Runner
from gpuclust.tables.io.annotated import is_h5ad, opened_h5ad
from gpuclust.tables.io.expression import Expression
from gpuclust.tables.io.paths import InputFile
from gpuclust.tables.markers import MOST_MARKED_CLUSTERS, GeneSums, Marker
from gpuclust.tables.memory import require_room
from gpuclust.wording import counted

Markers = dict[int, list[Marker]]


def marker_genes(path: str | os.PathLike[str], labels: Any) -> Markers:
    """Find each cluster's marker genes in an .h5ad file, which is read a sparse block at a time.

    Parameters
    ----------
    path : str or path-like
    labels : array-like of shape (n_cells,)
        Integers, with -1 for noise. A cell with a lower label is ignored.

    Returns
    -------
    dict of int to list of Marker
        Up to 10 for each of the 500 largest clusters, the strongest first. Each has its `gene`,
        `mean`, `mean_elsewhere`, `share` and `share_elsewhere`. It is empty if there is no `X`.
    """
    labels = np.asarray(labels)
    numbers = _largest(Counter(labels.tolist()))
    return _by_number(numbers, [_sums(Path(path), labels, numbers)], ())


def markers_in_files(
    runner: Runner,
    files: Sequence[InputFile],
    outcomes: list[Any],
    sizes: Mapping[int, int],
    hidden: Collection[str],
) -> Markers:
    """Empty for other kinds of file. `sizes` are the clusters', and no `hidden` gene is named."""
    if not all(is_h5ad(file.path) for file in files):
        return {}
    numbers = _largest(sizes)
    parts = runner.fetch("Finding marker genes", partial(_file_sums, numbers), files, outcomes)
    return _by_number(numbers, parts, hidden)


def _largest(sizes: Mapping[int, int]) -> list[int]:
    clusters = sorted((number for number in sizes if number >= 0), key=lambda n: (-sizes[n], n))
    return sorted(clusters[:MOST_MARKED_CLUSTERS])


def _by_number(numbers: list[int], parts: list[Any], hidden: Collection[str]) -> Markers:
    if any(part is None for part in parts):
        return {}
    return dict(zip(numbers, GeneSums.joined(parts).markers(hidden), strict=True))


def _file_sums(numbers: list[int], file: InputFile, outcome: Outcome) -> GeneSums | None:
    with file.opened():
        return _sums(file.path, outcome.cluster, numbers)


def _sums(path: Path, labels: np.ndarray, numbers: list[int]) -> GeneSums | None:
    with opened_h5ad(path) as file:
        if (expression := Expression.of(file)) is None:
            return None
        if labels.shape != (expression.n_cells,):
            wanted = counted(expression.n_cells, "cell")
            raise ValueError(f"There are {counted(labels.size, 'label')} for {wanted}.")
        shape = (3, len(numbers) + 1, len(expression.genes))
        require_room(8 * math.prod(shape), "Finding marker genes", "Keep fewer genes in the file.")
        cells = np.flatnonzero(labels > NO_PART)
        groups = np.where(np.isin(labels, numbers), np.searchsorted(numbers, labels), len(numbers))
        members = sparse.csc_array(
            (np.ones(len(cells)), (groups[cells], cells)), (shape[1], len(labels))
        )
        sums = np.zeros(shape)
        for block in expression.blocks():
            some, values = members[:, block.cells].tocsr(), block.values.tocsr()
            for total, terms in zip(sums, (values, values.power(2), values > 0), strict=True):
                total[:, block.genes] += (some @ terms).toarray()
    return GeneSums(expression.genes, np.bincount(groups[cells], minlength=shape[1]), sums)
