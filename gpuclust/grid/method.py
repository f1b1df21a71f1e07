"""Path-length clustering, from rows to a labeller of rows."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from threadpoolctl import threadpool_limits

from gpuclust.backends import Arrays, Backend
from gpuclust.ensemble import NOISE, combine, number_by_population
from gpuclust.grid.binning import passes_thresholds
from gpuclust.grid.evidence import confirmed_groups, notable_count
from gpuclust.grid.graph import CellGraph, require_sight
from gpuclust.grid.labelling import RowLabeller
from gpuclust.grid.layout import Layout
from gpuclust.grid.nearest import dissolve, fill_noise
from gpuclust.grid.placement import lay_grid
from gpuclust.grid.rows import RowSource
from gpuclust.grid.settings import Settings
from gpuclust.grid.survey import Survey
from gpuclust.grid.techniques import TECHNIQUES, Workbench

# The paper derives k from a majority of the techniques that need no k.
PAPER_K_TECHNIQUES = ("maxglob", "maxpathl", "conn", "los_maxvis", "los_mutual")

# The limit is the whole process's, so a fit that ended would lift it for one still running.
_thread_limit_lock = threading.Lock()


@dataclass(frozen=True)
class GridClustering:
    """A result, in host arrays. Its cells are those that passed both thresholds."""

    cells: np.ndarray
    populations: np.ndarray
    cell_labels: np.ndarray
    technique_labels: dict[str, np.ndarray]
    k: int
    adjacency: scipy.sparse.csr_array

    sight: np.ndarray | None
    """The bit matrix, if a technique needed it."""

    labeller: RowLabeller


def path_length_clustering(
    backend: Backend, rows: RowSource, survey: Survey, settings: Settings
) -> GridClustering:
    """Reduce the rows to cells, cluster the cells by each technique, and take the consensus."""
    layout = lay_grid(backend, rows, survey, settings)
    is_kept = _kept_cells(layout.graph, settings)
    needs_sight = _needs_sight(settings)
    if needs_sight:
        require_sight(backend, int(np.count_nonzero(is_kept)))
    graph, confirmed = _kept_graph(layout.graph, is_kept, settings)

    bench = Workbench(graph, settings.embedding)
    bench.k = _choose_k(bench, confirmed, settings)
    with _one_thread(settings):
        technique_labels = {name: bench.labels(name) for name in settings.techniques}
    labels = _consensus(graph, technique_labels, confirmed, settings)
    if isinstance(settings.n_clusters, int):
        labels = _capped(graph, labels, settings.n_clusters)

    kept_places = np.flatnonzero(layout.grid.contains(layout.census.cells))[is_kept]
    labeller = _row_labeller(backend, layout, kept_places, labels, settings.assign_noise)
    return GridClustering(
        graph.cells,
        graph.populations,
        labeller.labels[kept_places],
        technique_labels,
        bench.k,
        graph.adjacency,
        backend.xp.to_host(graph.sight) if needs_sight else None,
        labeller,
    )


def _kept_cells(graph: CellGraph, settings: Settings) -> np.ndarray:
    is_kept = passes_thresholds(graph.populations, settings.min_population, settings.drop_fraction)
    if not is_kept.any():
        raise ValueError(
            f"No cell holds more than min_population={settings.min_population:g}: the fullest "
            f"holds {graph.populations.max():g}. Lower min_population or bins."
        )
    return is_kept


def _needs_sight(settings: Settings) -> bool:
    named = any(TECHNIQUES[name].needs_sight for name in settings.techniques)
    return named or settings.n_clusters == "consensus"


def _kept_graph(
    occupied: CellGraph, is_kept: np.ndarray, settings: Settings
) -> tuple[CellGraph, np.ndarray | None]:
    """The graph of the kept cells and, on an automatic grid, their confirmed groups."""
    if settings.bins is not None:
        return occupied.subgraph(is_kept), None
    is_eligible = occupied.populations > settings.min_population
    eligible = occupied.subgraph(is_eligible)
    confirmed = confirmed_groups(eligible, is_kept[is_eligible])
    return eligible.subgraph(is_kept[is_eligible]), confirmed


def _choose_k(bench: Workbench, confirmed: np.ndarray | None, settings: Settings) -> int:
    if isinstance(settings.n_clusters, int):
        return settings.n_clusters
    if settings.n_clusters == "consensus":
        votes = [bench.labels(name) for name in PAPER_K_TECHNIQUES]
        return int(combine(Arrays(np), votes, "majority", settings.consensus_threshold).max()) + 1
    groups = bench.labels("maxpathl") if confirmed is None else confirmed
    return notable_count(groups, bench.graph.populations)


@contextmanager
def _one_thread(settings: Settings) -> Iterator[None]:
    """K-means and eigensolvers round differently with each number of threads."""
    if any(TECHNIQUES[name].needs_k for name in settings.techniques):
        with _thread_limit_lock, threadpool_limits(1):
            yield
    else:
        yield


def _consensus(
    graph: CellGraph,
    technique_labels: dict[str, np.ndarray],
    confirmed: np.ndarray | None,
    settings: Settings,
) -> np.ndarray:
    voters = [name for name in technique_labels if name != "lmh_pos"] or ["lmh_pos"]
    if confirmed is not None and voters == ["maxpathl"]:
        return graph.numbered(confirmed)
    votes = [technique_labels[name] for name in voters]
    rule = settings.consensus if len(votes) > 1 else "fractured"
    labels = combine(Arrays(np), votes, rule, settings.consensus_threshold, graph.populations)
    if confirmed is not None and "maxpathl" in voters:
        labels[confirmed == NOISE] = NOISE
    return graph.numbered(labels)


def _capped(graph: CellGraph, labels: np.ndarray, most: int) -> np.ndarray:
    """Keep the heaviest clusters. Each other joins the one nearest to its fullest cell."""
    members = np.flatnonzero(labels != NOISE)
    fullest_first = np.argsort(-graph.populations[members], kind="stable")
    peaks = fullest_first[np.unique(labels[members][fullest_first], return_index=True)[1]]
    capped = labels.copy()
    capped[members] = dissolve(graph.cells[members], peaks[labels[members]], labels[members] < most)
    return capped


def _row_labeller(
    backend: Backend, layout: Layout, places: np.ndarray, labels: np.ndarray, assign_noise: bool
) -> RowLabeller:
    """`labels` are those of the cells at `places` in the census. The others are noise."""
    cells, populations = layout.census
    all_labels = np.full(len(cells), NOISE, np.int32)
    all_labels[places] = labels
    if assign_noise:
        all_labels = fill_noise(cells, all_labels)
    table = backend.xp.to_host(backend.grid.index_cells(backend.xp.to_device(cells)))
    numbered = number_by_population(all_labels, populations)
    return RowLabeller(layout.grid, cells, table, numbered, assign_noise)
