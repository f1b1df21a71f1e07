"""Keeping the numbers of the clusters that persist from one fit to the next."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from gpuclust.inputs import is_dask


class Move(NamedTuple):
    """Rows that are in another cluster than the earlier model gives them. Noise is -1."""

    before: int
    after: int
    rows: float


class _Numbers(NamedTuple):
    numbers: np.ndarray
    """Each cluster's number, indexed by the label that it had."""

    kept: list[int]
    new: list[int]

    retired: list[int]
    """The earlier model's numbers that no cluster has now."""


class Renumbering(_Numbers):
    """What `renumber_like` did."""

    moves: list[Move]
    """The largest first."""

    def apply(self, labels: Any) -> Any:
        """Renumber labels that the model gave before. Negative ones stay as they are."""
        if is_dask(labels):
            return labels.map_blocks(self.apply, dtype=np.int32, meta=np.empty(0, np.int32))
        labels = np.asarray(labels, np.int32)
        # Noise looks up the last entry, so there must be one even with no cluster.
        found = np.append(self.numbers, np.int32(-1))[np.maximum(labels, -1)]
        return np.where(labels < 0, labels, found)


def renumber_like(
    model: Any,
    earlier: Any,
    earlier_labels: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Renumbering:
    """Give a model's clusters the numbers that they had in an earlier model.

    A cluster persists if it and an earlier one each have over half of their rows in the other.
    The rest get numbers that neither `earlier` nor the models before it have used. `model` is
    changed in place, so that `labels_`, `predict` and a saved file all follow. A cluster that
    persists also takes its earlier name, unless it has one.

    Parameters
    ----------
    model, earlier : fitted estimators of gpuclust's, or pipelines that end in them
    earlier_labels : array-like of shape (n_rows,)
        What `earlier` predicts for the rows that `model` was fitted on.
    labels : array-like of shape (n_rows,), optional
        To compare on other rows, such as a sample: what `model` gives for them.
    weights : array-like of shape (n_rows,), optional
        How many rows each stands for.

    Returns
    -------
    Renumbering
        With the lists of numbers `kept`, `new` and `retired`, and the `moves`: how many `rows` have
        gone from a number `before` to another `after`.

    Examples
    --------
    >>> import gpuclust
    >>> from gpuclust.storage import renumber_like
    >>> earlier = gpuclust.DBSCAN(eps=1.5, min_samples=2).fit([[1], [2], [3], [8], [9]])
    >>> X = [[8], [9], [10], [20], [21]]
    >>> model = gpuclust.DBSCAN(eps=1.5, min_samples=2).fit(X)
    >>> renumber_like(model, earlier, earlier.predict(X)).retired, model.labels_.tolist()
    ([0], [1, 1, 1, 2, 2])
    """
    model, earlier = _estimator_of(model), _estimator_of(earlier)
    own, old = model.cluster_numbers_, earlier.cluster_numbers_
    places = _places(model.labels_ if labels is None else labels, own, "labels")
    old_places = _places(earlier_labels, old, "earlier_labels")
    weights = np.ones(len(places)) if weights is None else np.asarray(weights, np.float64)
    if not places.shape == old_places.shape == weights.shape:
        raise ValueError(
            f"There are labels for {len(places):,} rows, so earlier_labels and weights need as "
            "many entries."
        )
    if not np.all((weights >= 0) & (weights < np.inf)):
        raise ValueError("weights must be finite, and not negative.")
    shared = sparse.csr_array((weights, (places, old_places)), shape=(len(own) + 1, len(old) + 1))
    heirs, ancestors = _mutual_majorities(shared.tocoo())

    unused = earlier._first_unused_number()
    others = np.delete(own, heirs)
    new = np.arange(unused, unused + len(others))
    numbers = np.full(own.max(initial=-1) + 1, -1, np.int32)
    numbers[own[heirs]], numbers[others] = old[ancestors], new
    kept, retired = np.sort(old[ancestors]), np.delete(old, ancestors)
    renumbering = Renumbering(numbers, kept.tolist(), new.tolist(), retired.tolist())
    renumbering.moves = _moves(shared.tocoo(), np.append(numbers[own], -1), np.append(old, -1))
    model._renumber(renumbering)
    if hasattr(model, "rename"):
        names = getattr(earlier, "names_", {})
        model.rename({n: names[n] for n in kept.tolist() if n in names} | model.names_)
    model._numbers_used = unused + len(new)
    return renumbering


def _estimator_of(model: Any) -> Any:
    estimator = model[-1] if isinstance(model, Pipeline) else model
    check_is_fitted(estimator)
    return estimator


def _places(labels: Any, numbers: np.ndarray, name: str) -> np.ndarray:
    """Each label's position in `numbers`. Noise comes after them."""
    labels = np.asarray(labels)
    if labels.ndim != 1 or labels.dtype.kind not in "iu":
        raise ValueError(f"{name} must be one integer a row, not {labels.dtype} {labels.shape}.")
    if len(unknown := labels[(labels >= 0) & ~np.isin(labels, numbers)]):
        raise ValueError(f"{name} holds {unknown[0]}, but its model has no such cluster.")
    return np.where(labels < 0, len(numbers), np.searchsorted(numbers, labels))


def _moves(shared: sparse.coo_array, after: np.ndarray, before: np.ndarray) -> list[Move]:
    rows, columns = shared.coords
    cells = map(Move, before[columns].tolist(), after[rows].tolist(), shared.data.tolist())
    moves = (move for move in cells if move.before != move.after and move.rows > 0)
    return sorted(moves, key=lambda move: (-move.rows, move))


def _mutual_majorities(shared: sparse.coo_array) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of clusters. No cluster has two majorities, so none needs to be chosen among."""
    rows, columns = shared.coords
    larger = np.maximum(shared.sum(axis=1)[rows], shared.sum(axis=0)[columns])
    is_noise = (rows == shared.shape[0] - 1) | (columns == shared.shape[1] - 1)
    persists = (2 * shared.data > larger) & ~is_noise
    return rows[persists], columns[persists]
