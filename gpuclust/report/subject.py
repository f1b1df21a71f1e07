"""What a report is about: a table, its labels, and as much of the model as is at hand."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from gpuclust.inputs import as_matrix, host_rows
from gpuclust.plot.palette import NOISE
from gpuclust.plot.view import as_labels
from gpuclust.tables import Prepared, Profile, TableError, TablePreparer, frames, profile_clusters
from gpuclust.tables.column import Column, Kind
from gpuclust.tables.profiles import shown_columns
from gpuclust.wording import counted


@dataclass(frozen=True)
class Subject:
    table: Any
    columns: frames.Columns
    labels: np.ndarray
    estimator: Any

    preparer: TablePreparer | None
    """The model's, or else one that says which columns to describe, if any can be used."""

    has_own_preparer: bool

    prepared: Prepared | None
    """The nearest thing to the matrix that was clustered."""

    has_own_matrix: bool
    """Whether that was given, and owes nothing to the preparer."""

    weights: np.ndarray | None = None
    """What each row stands for, if the rows do not count alike."""

    @classmethod
    def of(cls, table: Any, labels: Any, model: Any, X: Any) -> Self:
        steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
        if model is not None:
            check_is_fitted(steps[-1])
        has_own_preparer = isinstance(steps[0], TablePreparer)
        columns = shown_columns(table, steps[0] if has_own_preparer else None)
        labels = as_labels(labels)
        if len(labels) != (n_rows := frames.length_of(columns)):
            raise ValueError(
                f"There are {counted(len(labels), 'label')} for {counted(n_rows, 'row')}."
            )
        if not np.any(labels >= NOISE):
            raise ValueError("No row has a label of -1 or more, so there is nothing to report.")
        preparer = steps[0]
        if not has_own_preparer:
            copies = [name for name, column in columns.items() if _holds(column, labels)]
            preparer = _guessed_preparer(table, steps[-1], copies)
        if X is None and len(steps) > 1 + has_own_preparer:
            X = model[:-1].transform(table)
        prepared = None if X is None else _as_prepared(X, n_rows)
        if prepared is None and preparer is not None:
            prepared = preparer.prepare(table)
        is_given = X is not None
        return cls(
            table, columns, labels, steps[-1], preparer, has_own_preparer, prepared, is_given
        )

    def profiles(
        self, labels: np.ndarray, wanted: list[int], markers: Any = None
    ) -> dict[int, Profile]:
        """The other clusters count only as the rest, and rows labelled below noise not at all."""
        masked = np.ma.MaskedArray(np.where(np.isin(labels, wanted), labels, NOISE), labels < NOISE)
        is_map = self.preparer is not None and self.preparer.metric_ == "haversine"
        prepared = None if is_map and self.has_own_matrix else self.prepared  # Places need radians.
        found = profile_clusters(
            self.columns, masked, self.preparer, prepared, "m", markers, self.weights
        )
        return {profile.cluster: profile for profile in found}

    def readable(self, has_markers: bool) -> frames.Columns:
        """Beside marker genes, the components that were clustered say nothing."""
        mute = set(self.preparer.columns_ if has_markers and self.preparer else ())
        return {name: column for name, column in self.columns.items() if name not in mute}

    def fitted_places(self) -> np.ndarray | None:
        """Each row's place among the estimator's, if it was fitted on those that took part."""
        took_part = self.labels >= NOISE
        for fitted in (took_part, np.ones_like(took_part)):
            if np.array_equal(self.estimator.labels_, self.labels[fitted]):
                return np.cumsum(fitted) - 1
        return None

    def as_fitted(self, rows: np.ndarray) -> np.ndarray:
        """These rows as the estimator takes them."""
        if self.prepared is not None and (self.has_own_preparer or self.has_own_matrix):
            return self.prepared.matrix[rows]
        return host_rows(as_matrix(self.table, "table"), rows)


def _guessed_preparer(table: Any, estimator: Any, copies: list[str]) -> TablePreparer | None:
    """`copies` are columns of the labels, which would part the clusters in any picture."""
    # An estimator takes latitude and longitude in radians, which must not be read as degrees.
    given = str(getattr(estimator, "metric", None))
    metric = {"cosine": "cosine", "haversine": "euclidean"}.get(given, "auto")
    names = getattr(estimator, "feature_names_in_", None) if frames.has_names(table) else None
    was_fitted_on = estimator is not None and (names is not None or not frames.has_names(table))
    scale = False if was_fitted_on else "auto"
    with suppress(TableError):  # Texts alone, whose embeddings were clustered elsewhere.
        return TablePreparer(names, exclude=copies, scale=scale, metric=metric).fit(table)
    return None


def _holds(column: Column, labels: np.ndarray) -> bool:
    if column.kind != Kind.NUMBERS:
        return False
    return bool(np.all((column.numbers == labels) | (labels < 0)) and labels.max() > 0)


def _as_prepared(X: Any, n_rows: int) -> Prepared:
    matrix = as_matrix(X)
    if len(matrix) != n_rows:
        raise ValueError(f"X has {counted(len(matrix), 'row')}, but the table has {n_rows:,}.")
    if not isinstance(matrix, np.ndarray):
        matrix = host_rows(matrix, np.arange(n_rows))
    matrix = matrix.astype(np.result_type(matrix.dtype, np.float32), copy=False)
    is_whole = np.isfinite(matrix).all(axis=1)
    return Prepared(matrix, ~is_whole, is_whole)
