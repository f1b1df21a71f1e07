"""The lowest modes of a weighted graph's normalised Laplacian, with no arbitrary choice left.

For a graph G with unit diagonal and populations w, A = w wᵀ ∘ G has row sums d. The modes are the
eigenvectors of M = d^(-1/2) A d^(-1/2), by falling eigenvalue.
"""

import inspect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import LinearOperator, eigsh

Product = Callable[[np.ndarray], np.ndarray]
"""G times a matrix of columns."""

# The techniques use modes 1 to 3.
N_MODES = 3

# Eigenpairs asked of Lanczos: the last mode may be one of several with the same eigenvalue.
N_SOLVED = 6
LANCZOS_VECTORS = 48
LANCZOS_TOLERANCE = 1e-11

# Up to here a dense solver is as quick, and it finds every repeated eigenvalue.
MOST_DENSE_CELLS = 300

SAME_EIGENVALUE = 1e-8

# Pivoted Cholesky stops at this error, or at this rank, which only many dimensions reach.
FACTOR_TOLERANCE = 1e-8
MOST_RANK = 400

# Before SciPy 1.17, ARPACK seeded its restarts itself.
_SEEDED = {"rng": 0} if "rng" in inspect.signature(eigsh).parameters else {}


class Modes(NamedTuple):
    vectors: np.ndarray
    """N_MODES columns. A mode that the graph is too small or too plain to have is zero."""

    degrees: np.ndarray


def graph_modes(product: Product, weights: np.ndarray, components: np.ndarray) -> Modes:
    """The modes of a graph whose `components` are numbered heaviest first."""
    degrees = weights * product(weights[:, None])[:, 0]
    known = _component_modes(degrees, components)
    if known.shape[1] == N_MODES:
        return Modes(known, degrees)
    scale = (weights / np.sqrt(degrees))[:, None]

    def deflated(columns: np.ndarray) -> np.ndarray:
        # Adding the identity keeps Lanczos's relative tolerance meaningful at eigenvalue 0.
        columns = columns.reshape(len(weights), -1)
        return scale * product(scale * columns) - known @ (known.T @ columns) + columns

    values, vectors = _leading_eigenpairs(deflated, len(weights))
    return Modes(_completed(known, values - 1, vectors), degrees)


def radial_modes(points: np.ndarray, weights: np.ndarray) -> Modes:
    """The modes of the Gaussian graph whose width is the points' diameter. It has low rank."""
    factor = _gaussian_factor(points, _diameter(points) or 1.0)
    degrees = weights * (factor @ (factor.T @ weights))
    known = _component_modes(degrees, np.zeros(len(points), np.int32))
    factor *= (weights / np.sqrt(degrees))[:, None]
    factor -= known @ (known.T @ factor)
    vectors, singular_values, _ = scipy.linalg.svd(factor, full_matrices=False)
    return Modes(_completed(known, singular_values**2, vectors), degrees)


def _component_modes(degrees: np.ndarray, components: np.ndarray) -> np.ndarray:
    """The Laplacian's zero modes. A solver would return an arbitrary mixture of them."""
    leading = np.arange(min(N_MODES, components.max() + 1))
    modes = np.sqrt(degrees)[:, None] * (components[:, None] == leading)
    return modes / np.linalg.norm(modes, axis=0)


def _leading_eigenpairs(product: Product, size: int) -> tuple[np.ndarray, np.ndarray]:
    if size <= MOST_DENSE_CELLS:
        values, vectors = scipy.linalg.eigh(product(np.eye(size)), driver="evd")
    else:
        operator = LinearOperator((size, size), matvec=product, dtype=np.float64)
        values, vectors = eigsh(
            operator,
            N_SOLVED,
            which="LA",
            v0=_probes(size)[0],
            ncv=LANCZOS_VECTORS,
            tol=LANCZOS_TOLERANCE,
            **_SEEDED,
        )
    order = np.argsort(-values, kind="stable")
    return values[order], vectors[:, order]


def _probes(size: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((N_MODES, size))


def _completed(known: np.ndarray, values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Add modes to the `known` ones, from eigenpairs in falling order.

    Projecting a fixed vector on each eigenspace settles both signs and repeated eigenvalues.
    """
    modes = np.zeros((len(known), N_MODES))
    modes[:, : known.shape[1]] = known
    groups = np.cumsum(np.diff(values, prepend=values[0]) < -SAME_EIGENVALUE)
    probes = _probes(len(known))
    informative = np.flatnonzero(values > SAME_EIGENVALUE)
    for number, pair in zip(range(known.shape[1], N_MODES), informative, strict=False):
        space = vectors[:, groups == groups[pair]]
        mode = space @ (space.T @ probes[number])
        mode -= modes @ (modes.T @ mode)
        modes[:, number] = mode / np.linalg.norm(mode)
    return modes


def _squared_distances(points: np.ndarray, point: np.ndarray) -> np.ndarray:
    return np.square(points - point).sum(axis=1)


def _diameter(points: np.ndarray) -> float:
    """The greatest distance. Points are tried from the outside in, until none can exceed it."""
    radii = np.sqrt(_squared_distances(points, (points.min(axis=0) + points.max(axis=0)) / 2))
    order = np.argsort(-radii, kind="stable")
    points, radii = points[order], radii[order]
    diameter = 0.0
    for place, radius in enumerate(radii):
        partners = points[place : np.searchsorted(-radii, radius - diameter)]
        if len(partners) == 0:
            break
        diameter = max(diameter, np.sqrt(_squared_distances(partners, points[place]).max()))
    return diameter


def _gaussian_factor(points: np.ndarray, width: float) -> np.ndarray:
    """F with F Fᵀ ≈ exp(-distance² / 2 width²), by pivoted Cholesky one column at a time."""
    columns = np.empty((min(MOST_RANK, len(points)), len(points)))
    residuals = np.ones(len(points))
    rank = 0
    while rank < len(columns) and residuals.max() > FACTOR_TOLERANCE:
        pivot = residuals.argmax()
        column = np.exp(_squared_distances(points, points[pivot]) / (-2 * width**2))
        column -= columns[:rank, pivot] @ columns[:rank]
        columns[rank] = column / np.sqrt(residuals[pivot])
        residuals -= columns[rank] ** 2
        rank += 1
    return columns[:rank].T
