"""The scikit-learn face of path-length clustering."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_is_fitted

from gpuclust.backends import Backend, select_backend
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.memory import require_memory
from gpuclust.ensemble import check_rule
from gpuclust.estimators.base import Clusterer
from gpuclust.estimators.grid_check import require_parted
from gpuclust.grid import paths
from gpuclust.grid.binning import Grid
from gpuclust.grid.graph import CellGraph, unpack_bits
from gpuclust.grid.labelling import RowLabeller
from gpuclust.grid.method import path_length_clustering
from gpuclust.grid.rows import ArrayRows, RowSource
from gpuclust.grid.settings import Settings, as_bins, as_number_below, as_range
from gpuclust.grid.spectral import EMBEDDINGS
from gpuclust.grid.survey import survey_rows
from gpuclust.grid.techniques import technique_names
from gpuclust.inputs import RowWeights, as_count
from gpuclust.storage import Renumbering, fields
from gpuclust.storage.fields import Array, Entries, Entry, OrNone, Record

if TYPE_CHECKING:
    from gpuclust.distributed.job import Job


def _indexed_labeller(cells: np.ndarray, **others: Any) -> RowLabeller:
    """The table is not stored, so that its hash function is free to change."""
    return RowLabeller(cells=cells, table=CpuBackend(1).grid.index_cells(cells), **others)


_GRID = Record(
    Grid,
    {
        "limits": Array("f", "columns", 2),
        "bins": Array("i", "columns"),
        "fences": OrNone(Array("f", "columns", 2)),
    },
)
_LABELLER = Record(
    _indexed_labeller,
    {
        "grid": _GRID,
        "cells": Array("i", "occupied cells", "columns"),
        "labels": Array("i", "occupied cells"),
        "assign_noise": fields.FLAG,
    },
)


class PathLengthClustering(Clusterer):
    """Reduce the rows to the cells of a grid in a few passes, then cluster the cells.

    After McIlhany and Wiggins (2018), https://doi.org/10.4236/jdaip.2018.63007. It suits very many
    rows of few columns, and its memory follows the number of cells.

    Parameters
    ----------
    bins : "auto", int or sequence of int
        The number of bins on every axis, or on each. "auto" fits the grid to the data, and also
        screens MAXPATHL's groups for those that chance or the grid itself could explain.
    range : (low, high) or sequence of such pairs, optional
        Rows outside it are noise. By default it covers all rows but far outliers.
    min_population : float
        Cells that hold no more than this are noise.
    drop_fraction : float
        The lightest cells, which together hold at most this share of the rows, are noise.
    techniques : str or sequence of str
        "robust", "all", or any of "kmedoids", "kmeans", "maxglob", "maxpathl", "conn",
        "los_maxvis", "los_mutual", "spectral01" to "spectral18", and "lmh_pos".
    consensus : {"coassociation", "fractured", "majority", "all_changed", "no_overlap"}
        How several techniques are combined; see `gpuclust.consensus`. "lmh_pos" has no vote.
    consensus_threshold : float
        The share of the techniques to exceed, for "coassociation" and "majority".
    embedding : {"random_walk", "symmetric"}
        The spectral coordinates. "symmetric" is the paper's, and does poorly on clouds of points.
    n_clusters : "auto", "consensus" or int
        The k of the centroid and spectral techniques. "auto" counts the peaks that hold 1% of the
        rows, and "consensus" counts clusters in the paper's way. An int also caps the final count.
    assign_noise : bool
        Give every row the label of the nearest clustered cell.
    device : {"auto", "cpu", "cuda"}
    n_jobs : int, optional
        CPU threads; all cores by default.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Clusters numbered from 0 by falling size, and -1 for noise.
    n_clusters_ : int
    bins_ : ndarray of shape (n_columns,)
    range_ : ndarray of shape (n_columns, 2)
    cells_ : ndarray of shape (n_cells, n_columns)
        The bin numbers of the cells that passed both thresholds. The first axis runs fastest.
    cell_centers_ : ndarray of shape (n_cells, n_columns)
    populations_ : ndarray of shape (n_cells,)
        The number of rows in each cell, or their total weight; integers if they are whole.
    cell_labels_ : ndarray of shape (n_cells,)
    technique_labels_ : dict of str to ndarray of shape (n_cells,)
    adjacency_ : scipy.sparse.csr_array of shape (n_cells, n_cells)
        The Euclidean distance, in cells, between those that touch.
    k_ : int
        The k that was given or derived.
    device_ : str

    Examples
    --------
    >>> import gpuclust
    >>> X, _ = gpuclust.datasets.make_path_length_case("data2d_1")
    >>> gpuclust.PathLengthClustering().fit(X).n_clusters_
    3
    """

    _stored: ClassVar[Entries] = {
        **Clusterer._stored,
        "bins_": Array("i", "columns"),
        "range_": Array("f", "columns", 2),
        "cells_": Array("i", "cells", "columns"),
        "cell_centers_": Array("f", "cells", "columns"),
        "populations_": Array("if", "cells"),
        "cell_labels_": Array("i", "cells"),
        "technique_labels_": fields.ByName(Array("i", "cells")),
        "k_": fields.INTEGER,
        "touching": Entry("_adjacency", fields.Matrix("cells", "cells")),
        "sight": Entry("_sight", OrNone(Array("u", "cells", "words"))),
        "occupied": Entry("_labeller", _LABELLER),
    }

    def __init__(
        self,
        bins: int | Sequence[int] | str = "auto",
        *,
        range: Any = None,
        min_population: float = 0,
        drop_fraction: float = 0.02,
        techniques: str | Sequence[str] = "maxpathl",
        consensus: str = "coassociation",
        consensus_threshold: float = 0.5,
        embedding: str = "random_walk",
        n_clusters: int | str = "auto",
        assign_noise: bool = False,
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.bins = bins
        self.range = range
        self.min_population = min_population
        self.drop_fraction = drop_fraction
        self.techniques = techniques
        self.consensus = consensus
        self.consensus_threshold = consensus_threshold
        self.embedding = embedding
        self.n_clusters = n_clusters
        self.assign_noise = assign_noise
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def adjacency_(self) -> scipy.sparse.csr_array:
        # Built on request, since the lengths take twice the memory of the edges.
        return paths.edge_lengths(self.cells_, self._adjacency)

    def predict(self, X: Any, return_probabilities: bool = False) -> Any:
        """Give each row of `X` the label of its cell, or of one that it touches, or else -1.

        A training row gets its entry of `labels_`. With `assign_noise` every row gets the nearest
        cell's label. A Dask array or frame gives lazy Dask arrays.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
        return_probabilities : bool, default=False

        Returns
        -------
        labels : ndarray of shape (n_rows,)
        strengths : float32 ndarray of shape (n_rows,)
            Only if asked for. A cell is in a cluster or not, so they are 1, and 0 for noise.
        """
        labels = super().predict(X)
        return (labels, (labels >= 0).astype(np.float32)) if return_probabilities else labels

    def path_lengths(self, sources: Any = None) -> np.ndarray:
        """The shortest paths through adjacent cells, in cells; infinity where there is none.

        Parameters
        ----------
        sources : int or sequence of int, optional
            Positions in `cells_`. By default, all of them.

        Returns
        -------
        ndarray of shape (n_sources, n_cells)
        """
        sources = self._as_sources(sources, entry_bytes=8)
        return paths.path_lengths(self.adjacency_, sources)

    def step_counts(self, sources: Any = None) -> np.ndarray:
        """The steps on each of `path_lengths`, or -1. Of equal paths, the fewest steps count."""
        sources = self._as_sources(sources, entry_bytes=32)
        return paths.step_counts(self.adjacency_, sources)

    def line_of_sight(self, sources: Any = None) -> np.ndarray:
        """Whether each source and each cell see each other, laid out like `path_lengths`."""
        sources = self._as_sources(sources, entry_bytes=2)
        return unpack_bits(self._seeing_graph().sight[sources], len(self.cells_))

    def mutual_visibility(self, sources: Any = None) -> np.ndarray:
        """The paper's LLL: how many cells both of a pair see, or 0 if they are out of sight."""
        sources = self._as_sources(sources, entry_bytes=8)
        graph = self._seeing_graph()
        cells = np.arange(len(graph))
        return np.array([graph.mutual_visibility(source, cells) for source in sources])

    def visibility(self) -> np.ndarray:
        """The number of cells that each cell sees, itself included."""
        check_is_fitted(self)
        return self._seeing_graph().visibility

    def _as_sources(self, sources: Any, entry_bytes: int) -> np.ndarray:
        check_is_fitted(self)
        n_cells = len(self.cells_)
        chosen = np.arange(n_cells) if sources is None else np.atleast_1d(sources)
        is_list = chosen.ndim == 1 and len(chosen) > 0 and chosen.dtype.kind in "iu"
        if not is_list or chosen.min() < 0 or chosen.max() >= n_cells:
            raise ValueError(f"sources must be integers from 0 to {n_cells - 1}, not {sources!r}.")
        what = f"A matrix of {len(chosen):,} sources by {n_cells:,} cells"
        needed = entry_bytes * len(chosen) * n_cells
        require_memory(CpuBackend(), needed, what, "Pass fewer sources at a time.")
        return chosen

    def _seeing_graph(self) -> CellGraph:
        """The cells on the host, with their line of sight, which is swept on first use."""
        parts = (self.cells_, self.populations_.astype(np.float64), self.bins_)
        if self._sight is None:
            backend = select_backend("cpu" if self.device_ == "cpu" else "auto", self.n_jobs)
            sweeper = CellGraph(backend, *parts)
            sweeper.adjacency = self._adjacency
            self._sight: np.ndarray | None = backend.xp.to_host(sweeper.sight)
        graph = CellGraph(CpuBackend(self.n_jobs), *parts)
        graph.sight = self._sight
        return graph

    def _settings(self, n_columns: int) -> Settings:
        check_rule(self.consensus, self.consensus_threshold, ("consensus", "consensus_threshold"))
        if not isinstance(self.embedding, str) or self.embedding not in EMBEDDINGS:
            raise ValueError(
                f"embedding must be 'random_walk' or 'symmetric', not {self.embedding!r}."
            )
        n_clusters = self.n_clusters
        if not (isinstance(n_clusters, str) and n_clusters in ("auto", "consensus")):
            n_clusters = as_count(n_clusters, "n_clusters", 1, "'auto', 'consensus' or ")
        return Settings(
            bins=as_bins(self.bins, n_columns),
            range=as_range(self.range, n_columns),
            min_population=as_number_below(self.min_population, "min_population"),
            drop_fraction=as_number_below(self.drop_fraction, "drop_fraction", 1),
            techniques=technique_names(self.techniques),
            consensus=self.consensus,
            consensus_threshold=float(self.consensus_threshold),
            embedding=self.embedding,
            n_clusters=n_clusters,
            assign_noise=bool(self.assign_noise),
        )

    def _fit(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> None:
        self._fit_rows(backend, ArrayRows(backend, matrix, weights))

    def _fit_rows(self, backend: Backend, rows: RowSource) -> None:
        """Fit to rows from any source. `backend` does the work on the cells."""
        settings = self._settings(rows.n_columns)
        survey = survey_rows(rows)
        result = path_length_clustering(backend, rows, survey, settings)
        is_default = settings.techniques == ("maxpathl",) and settings.n_clusters == "auto"
        if is_default and settings.bins is None and settings.range is None:
            require_parted(survey.sample, result.labeller)
        self.labels_ = rows.label(result.labeller)
        self._labeller, self._adjacency = result.labeller, result.adjacency
        self._sight = result.sight
        grid = result.labeller.grid
        self.n_clusters_ = int(result.cell_labels.max()) + 1
        self.bins_ = grid.bins
        self.range_ = grid.limits
        self.cells_ = result.cells
        self.cell_centers_ = grid.centers(result.cells)
        self.populations_ = _as_counts(result.populations)
        self.cell_labels_ = result.cell_labels
        self.technique_labels_ = result.technique_labels
        self.k_ = result.k

    def _predict(self, backend: Backend, matrix: Any) -> np.ndarray:
        return ArrayRows(backend, matrix).label(self._labeller)

    def _lent_labels(self) -> np.ndarray:
        return self._labeller.labels

    def _renumber(self, renumbering: Renumbering) -> None:
        """Each technique's clusters keep their own numbers."""
        super()._renumber(renumbering)
        self.cell_labels_ = renumbering.apply(self.cell_labels_)
        self._labeller = replace(self._labeller, labels=renumbering.apply(self._labeller.labels))

    def _fit_job(self, job: "Job") -> str:
        from gpuclust.distributed.grid import SpreadRows

        on_gpu = any(worker.device == "cuda" for worker in job.workers)
        # The cells are clustered in this process, which need not have a GPU as the workers do.
        backend = select_backend("auto" if on_gpu else "cpu", self.n_jobs)
        self._fit_rows(backend, SpreadRows(job))
        return "cuda" if on_gpu else "cpu"

    def _predict_job(self, job: "Job") -> Any:
        from gpuclust.distributed.grid import SpreadRows

        return SpreadRows(job).label(self._labeller)


def _as_counts(populations: np.ndarray) -> np.ndarray:
    are_counts = np.all((populations % 1 == 0) & (populations < 2.0**63))
    return populations.astype(np.int64) if are_counts else populations
