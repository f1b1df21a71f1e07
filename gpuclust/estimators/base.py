"""What the estimators share: input checks, the device, the progress bar, and their stored form."""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gpuclust import progress
from gpuclust.backends import Backend, select_backend
from gpuclust.backends.cuda.discovery import GpuUnavailableError
from gpuclust.estimators.migration import from_first_release
from gpuclust.inputs import RowWeights, as_matrix, as_weights, is_dask, is_plain_matrix
from gpuclust.marked_rows import prepared_metric
from gpuclust.neighbors.undefined import naming_rows
from gpuclust.storage import Renumbering, models
from gpuclust.storage.atomic import AnyPath
from gpuclust.storage.fields import INTEGER, TEXT, Array, Entries, Entry, Length, ListOf, Record

if TYPE_CHECKING:
    from gpuclust.distributed.job import Job

_STATE_KEY = "_gpuclust_model"

Answer = TypeVar("Answer")


class Clusterer(ClusterMixin, BaseEstimator, metaclass=ABCMeta):
    """A scikit-learn clusterer that runs on a backend. Its public attributes are on the host."""

    assign_noise: bool
    device: str
    n_jobs: int | None
    verbose: bool

    labels_: Any
    """A NumPy array, or a Dask array if the rows came from Dask."""

    n_clusters_: int
    device_: str

    _prepared_metric = "euclidean"
    """During a fit: that for which a `TablePreparer` made the rows. It replaces the default."""

    _numbers_used: int
    """After `renumber_like`: how many numbers this model and those before it have given out."""

    _stored: ClassVar[Entries] = {
        "n_features_in_": Length("columns"),
        "feature_names_in_": Entry(
            "feature_names_in_", ListOf(TEXT, partial(np.array, dtype=object)), is_required=False
        ),
        "labels_": Entry("labels_", Array("i", "rows"), is_required=False),
        "n_clusters_": INTEGER,
        "device_": TEXT,
        "numbers_used": Entry("_numbers_used", INTEGER, is_required=False),
    }
    """The fitted state in files and pickles. Attributes may change, but the stored names stay."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
            Real numbers, on the host, on a GPU, or in a Dask array or frame, for which `labels_`
            is a Dask array with the same chunks of rows. It is never modified.
        y : ignored
        sample_weight : array-like of shape (n_rows,), optional
            An integer weight equals that many repeats of the row. Rows of zero weight take no
            part, and are labelled by `predict`.

        Returns
        -------
        self
        """
        self._check_parameters()
        if is_dask(X):
            self._fit_dask(X, sample_weight)
        else:
            matrix = self._as_input(X)
            backend = select_backend(self.device, self._jobs(), matrix)
            weights = self._as_weights(backend, sample_weight, matrix.shape[0])
            with progress.bar(bool(self.verbose)), naming_rows(matrix), backend.pooled():
                self._prepared_metric = prepared_metric(X)
                try:
                    self._fit(backend, matrix, weights)
                finally:
                    del self._prepared_metric
            validate_data(self, X, skip_check_array=True)
            self.n_features_in_ = matrix.shape[1]
            self.device_ = backend.name
        self.__dict__.pop("_numbers_used", None)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Give each row of `X` a fitted cluster's label, or -1.

        A training row gets its entry of `labels_`. A row far from all training rows gets -1,
        unless `assign_noise` is set. A Dask array or frame gives a lazy Dask array.
        """
        if "device_" not in vars(self):
            check_is_fitted(self)
        if is_dask(X):
            return self._predict_job(self._job_for(X))
        return self._applied(self._predict, X)

    @property
    def cluster_numbers_(self) -> np.ndarray:
        """The clusters' labels, ascending. They have gaps only after `renumber_like`."""
        check_is_fitted(self)
        return np.flatnonzero(np.bincount(self._lent_labels() + 1)[1:]).astype(np.int32)

    def save(self, path: AnyPath, preparer: Any = None) -> None:
        """Write the fitted model to one file, which holds data and no code, for `gpuclust.load`.

        Parameters
        ----------
        path : str or path-like
            An earlier file there is replaced only once the new one is whole.
        preparer : TablePreparer, optional
            The one whose matrix the model was fitted on. The two then load as a pipeline.
        """
        models.save(self, path, preparer)

    def __getstate__(self) -> dict[str, Any]:
        """The fitted state as a file has it, beside the parameters and anything else."""
        fitted = {entry.attribute for entry in self._record().entries.values()}
        others = {name: value for name, value in self._host_state().items() if name not in fitted}
        return {**others, _STATE_KEY: {"format": models.FORMAT, "fitted": self._fitted_state()}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if _STATE_KEY not in state:
            return super().__setstate__(from_first_release(state))
        others = dict(state)
        stored = others.pop(_STATE_KEY)
        models.require_readable(stored["format"], "This pickle")
        return super().__setstate__({**others, **self._record().restored(stored["fitted"])})

    def _record(self) -> Record:
        return Record(dict, self._stored)

    def _fitted_state(self) -> dict[str, Any]:
        return self._record().stored(SimpleNamespace(**self._host_state()))

    def _host_state(self) -> dict[str, Any]:
        """Leave out lazy labels: their graph holds the input, and may need its cluster."""
        return {name: value for name, value in super().__getstate__().items() if not is_dask(value)}

    def _first_unused_number(self) -> int:
        return max(getattr(self, "_numbers_used", 0), int(self._lent_labels().max()) + 1)

    def _renumber(self, renumbering: Renumbering) -> None:
        """Subclasses extend it to whatever else holds labels."""
        if hasattr(self, "labels_"):
            self.labels_ = renumbering.apply(self.labels_)

    def _fit_dask(self, X: Any, sample_weight: Any) -> None:
        from gpuclust.distributed.job import Job

        with progress.bar(bool(self.verbose)):
            job = Job.open(X, self.device, self._jobs(), sample_weight)
            self.device_ = self._fit_job(job)
        validate_data(self, job.rows.template, skip_check_array=True)

    def _applied(self, answer: Callable[[Backend, Any], Answer], X: Any) -> Answer:
        """Check new rows against the fitted ones, and answer for them on the device."""
        matrix = self._as_input(X)
        is_plain = is_plain_matrix(X) and not hasattr(self, "feature_names_in_")
        if not (is_plain and X.shape[1] == self.n_features_in_):
            validate_data(self, X, reset=False, skip_check_array=True)
        try:
            backend = select_backend(self.device, self._jobs(), matrix)
        except GpuUnavailableError:
            if self.device_ != "cuda":
                raise
            # The model was fitted on a GPU and has been loaded where there is none.
            backend = select_backend("auto", self._jobs(), matrix)
        with progress.bar(bool(self.verbose)), naming_rows(matrix), backend.pooled():
            return answer(backend, matrix)

    def _job_for(self, X: Any, sample_weight: Any = None) -> Job:
        """New rows on Dask, checked against the fitted ones."""
        from gpuclust.distributed.job import Job

        # A model that was fitted on a GPU also predicts where there is none.
        device = "auto" if self.device == self.device_ == "cuda" else self.device
        job = Job.open(X, device, self._jobs(), sample_weight)
        validate_data(self, job.rows.template, reset=False, skip_check_array=True)
        return job

    def _jobs(self) -> int | None:
        return self.n_jobs

    def _as_input(self, X: Any) -> Any:
        return as_matrix(X)

    def _as_weights(self, backend: Backend, sample_weight: Any, n_rows: int) -> RowWeights | None:
        return as_weights(backend, sample_weight, n_rows)

    def _check_parameters(self) -> None:
        """Raise ValueError for a parameter that no data could make valid. Subclasses extend it."""
        if not isinstance(self.assign_noise, bool | np.bool_):
            raise ValueError(f"assign_noise must be True or False, not {self.assign_noise!r}.")

    @abstractmethod
    def _fit(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> None:
        """Set `labels_` (int32), `n_clusters_` and the method's own attributes.

        `matrix` is where the user had it, and has not been checked for NaN.
        """

    @abstractmethod
    def _predict(self, backend: Backend, matrix: Any) -> np.ndarray:
        """Label the rows of `matrix`, which has the fitted number of columns."""

    @abstractmethod
    def _lent_labels(self) -> np.ndarray:
        """int32: the labels of the points or cells from which rows take theirs."""

    @abstractmethod
    def _fit_job(self, job: Job) -> str:
        """Like `_fit`, for rows on Dask. Returns the name of the device."""

    @abstractmethod
    def _predict_job(self, job: Job) -> Any:
        """Like `_predict`, for rows on Dask."""
