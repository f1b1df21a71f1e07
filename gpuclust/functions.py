"""The neighbour engine's public functions.

Each takes `device` ("auto", "cpu" or "cuda") and `n_jobs` (CPU threads; None is all cores).
Input that is already on a GPU gives CuPy arrays, and any other input gives NumPy arrays.
Distances come as float32 if the input is float32, and otherwise as float64.
"""

from typing import Any

import numpy as np

from gpuclust.backends import Array, Backend, Coordinates, select_backend
from gpuclust.backends.cuda import discovery
from gpuclust.inputs import as_count, as_matrix, is_dask
from gpuclust.neighbors.approximate import check_neighbors
from gpuclust.neighbors.coordinates import load_coordinates
from gpuclust.neighbors.indexing import exact_points
from gpuclust.neighbors.knn import nearest_rows, require_k_fits
from gpuclust.neighbors.natural import NaturalNeighbors, natural_search
from gpuclust.neighbors.pairwise import all_distances
from gpuclust.neighbors.spanning_tree import row_spanning_tree


def knn(
    X: Any,
    k: int,
    *,
    queries: Any = None,
    neighbors: str = "exact",
    device: str = "auto",
    n_jobs: int | None = None,
) -> tuple[Array, Array]:
    """Find each row's k nearest other rows: exactly, unless `neighbors` says otherwise.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        A Dask array or frame, here or as `queries`, spreads the search and gives Dask arrays.
    k : int
        Less than `n_rows`; with `queries`, at most `n_rows`.
    queries : array-like of shape (n_queries, n_columns), optional
        Find the nearest rows of `X` to these instead.
    neighbors : {"exact", "approximate", "auto"}
        "approximate" searches only each row's nearest cells, where that can save time. "auto" does
        so where an exact search would be slow. Neither takes `queries` or Dask input.
    device : {"auto", "cpu", "cuda"}
    n_jobs : int, optional

    Returns
    -------
    distances : array of shape (n_rows or n_queries, k)
        Euclidean.
    indices : int64 array of the same shape
        Rows of `X`, by distance and then by row number.

    Examples
    --------
    >>> import gpuclust
    >>> distances, indices = gpuclust.knn([[0.0], [1.0], [3.0]], 1)
    >>> indices.ravel().tolist(), distances.ravel().tolist()
    ([1, 0, 1], [1.0, 1.0, 2.0])
    """
    k = as_count(k, "k")
    check_neighbors(neighbors)
    if neighbors != "exact" and (queries is not None or is_dask(X)):
        raise ValueError(f"neighbors={neighbors!r} works only without queries, and not on Dask.")
    if is_dask(X) or is_dask(queries):
        from gpuclust.distributed.knn import spread_knn

        return spread_knn(X, k, queries, device, n_jobs)
    matrices = _as_matrices(X, queries, "queries")
    require_k_fits(k, len(matrices[0]), queries is not None)
    backend, points, others = _load(matrices, "queries", device, n_jobs)
    distances, indices = nearest_rows(backend, points, others, k, _precision(matrices), neighbors)
    return _beside(matrices, backend, distances), _beside(matrices, backend, indices)


def reverse_knn_counts(indices: Any, *, device: str = "auto", n_jobs: int | None = None) -> Array:
    """Count how many rows list each row as a neighbour.

    Parameters
    ----------
    indices : integer array-like of shape (n_rows, k)
        Row numbers below `n_rows`, such as `knn` returns.
    device : {"auto", "cpu", "cuda"}
    n_jobs : int, optional

    Returns
    -------
    counts : int64 array of shape (n_rows,)

    Examples
    --------
    >>> import gpuclust
    >>> gpuclust.reverse_knn_counts([[1], [0], [1]]).tolist()
    [1, 2, 0]
    """
    matrix = as_matrix(indices, "indices")
    if matrix.dtype.kind not in "iu":
        raise ValueError(
            f"indices must hold integers, not {matrix.dtype}. knn returns them second."
        )
    backend = select_backend(device, n_jobs, matrix)
    xp = backend.xp
    table = backend.move(matrix)
    rows, k = table.shape
    for extreme in (xp.min(table), xp.max(table)):
        if not 0 <= extreme < rows:
            raise ValueError(f"indices must lie between 0 and {rows - 1}, but include {extreme}.")
    counts = xp.full(rows, 0, np.int32)
    backend.graph.add_reverse_counts(xp.contiguous(table.astype(np.int32)), 0, k, counts)
    return _beside([matrix], backend, counts.astype(np.int64))


def pairwise_distances(
    X: Any, Y: Any = None, *, device: str = "auto", n_jobs: int | None = None
) -> Array:
    """Compute the Euclidean distance from each row of `X` to each row of `Y`.

    Distances come from coordinate differences in float64, so they are right to the precision of
    the result even far from the origin.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
    Y : array-like of shape (n_others, n_columns), optional
        By default, `X`.
    device : {"auto", "cpu", "cuda"}
    n_jobs : int, optional

    Returns
    -------
    distances : array of shape (n_rows, n_others)

    Examples
    --------
    >>> import gpuclust
    >>> gpuclust.pairwise_distances([[0, 0], [3, 4]]).tolist()
    [[0.0, 5.0], [5.0, 0.0]]
    """
    matrices = _as_matrices(X, Y, "Y")
    backend, first, second = _load(matrices, "Y", device, n_jobs)
    distances = all_distances(
        backend, first, first if second is None else second, _precision(matrices)
    )
    return _beside(matrices, backend, distances)


def natural_neighbors(
    X: Any, *, device: str = "auto", n_jobs: int | None = None
) -> NaturalNeighbors:
    """Run the natural-neighbour search.

    k rises from 1 until every point is among some other's k nearest, or until the number of
    points that are not stays the same for a step. Equal rows count as one point, and ties go by
    the rows' content.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
    device : {"auto", "cpu", "cuda"}
    n_jobs : int, optional

    Returns
    -------
    eigenvalue : int
        λ, the k at which the search stopped; 0 if all rows are equal.
    counts : int64 array of shape (n_rows,)
        How many points list each row among their λ nearest.

    Examples
    --------
    >>> import gpuclust
    >>> eigenvalue, counts = gpuclust.natural_neighbors([[0], [1], [5], [6]])
    >>> eigenvalue, counts.tolist()
    (1, [1, 1, 1, 1])
    """
    matrix = as_matrix(X)
    backend = select_backend(device, n_jobs, matrix)
    points = exact_points(backend, matrix)
    eigenvalue, counts = natural_search(points)
    row_counts = backend.xp.take(counts, points.point_of_row).astype(np.int64)
    return NaturalNeighbors(eigenvalue, _beside([matrix], backend, row_counts))


def minimum_spanning_tree(
    X: Any, *, device: str = "auto", n_jobs: int | None = None
) -> tuple[Array, Array]:
    """Find the exact Euclidean minimum spanning tree.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
    device : {"auto", "cpu", "cuda"}
    n_jobs : int, optional

    Returns
    -------
    edges : int64 array of shape (n_rows - 1, 2)
        Pairs of rows, the lower first. They are sorted by length and then by row numbers, and
        that order also settles which of several minimal trees this is.
    lengths : array of shape (n_rows - 1,)

    Examples
    --------
    >>> import gpuclust
    >>> edges, lengths = gpuclust.minimum_spanning_tree([[0.0], [3.0], [1.0]])
    >>> edges.tolist(), lengths.tolist()
    ([[0, 2], [1, 2]], [1.0, 2.0])
    """
    matrices = [as_matrix(X)]
    backend, points, _ = _load(matrices, "", device, n_jobs)
    edges, lengths = row_spanning_tree(backend, points)
    lengths = lengths.astype(_precision(matrices), copy=False)
    return _beside(matrices, backend, edges), _beside(matrices, backend, lengths)


def _as_matrices(X: Any, other: Any, other_name: str) -> list[Any]:
    first = as_matrix(X)
    if other is None:
        return [first]
    second = as_matrix(other, other_name)
    if second.shape[1] != first.shape[1]:
        raise ValueError(f"{other_name} has {second.shape[1]} columns, but X has {first.shape[1]}.")
    return [first, second]


def _load(
    matrices: list[Any], other_name: str, device: str, n_jobs: int | None
) -> tuple[Backend, Coordinates, Coordinates | None]:
    weightiest = max(matrices, key=lambda matrix: (discovery.is_on_gpu(matrix), len(matrix)))
    backend = select_backend(device, n_jobs, weightiest)
    first = load_coordinates(backend, matrices[0])
    second = load_coordinates(backend, matrices[1], name=other_name) if len(matrices) > 1 else None
    return backend, first, second


def _precision(matrices: list[Any]) -> type:
    return np.float32 if all(matrix.dtype == np.float32 for matrix in matrices) else np.float64


def _beside(matrices: list[Any], backend: Backend, result: Array) -> Array:
    """Return `result` on a GPU if any input was there, and otherwise on the host."""
    if not any(discovery.is_on_gpu(matrix) for matrix in matrices):
        return backend.xp.to_host(result)
    gpu = select_backend("cuda")
    return gpu.export(gpu.move(result))
