"""LOS-MAXVIS and LOS-MUTUAL: clusters peeled off the histogram of visibility."""

from collections.abc import Callable

import numpy as np

from gpuclust.grid.graph import CellGraph, pieces_of

HISTOGRAM_BINS = 16


class Histogram:
    """The visibility of one component's unassigned cells. Bin 0 is the most visible."""

    def __init__(self, members: np.ndarray, visibility: np.ndarray) -> None:
        self.greatest = int(visibility.max())
        self.bin_width = -(-self.greatest // HISTOGRAM_BINS)
        self.cells = members
        self.bin_of_cell = (self.greatest - visibility) // self.bin_width

    def heights(self) -> np.ndarray:
        """The count in each bin, and an empty bin at the end."""
        return np.bincount(self.bin_of_cell, minlength=HISTOGRAM_BINS + 1)

    def descend(self, start: int) -> int:
        """The last bin reached while the next is not empty and no taller."""
        heights = self.heights()
        while 0 < heights[start + 1] <= heights[start]:
            start += 1
        return start

    def least_visibility(self, bin_number: int) -> int:
        return self.greatest - (bin_number + 1) * self.bin_width + 1

    def remove(self, cells: np.ndarray) -> None:
        stays = ~np.isin(self.cells, cells)
        self.cells, self.bin_of_cell = self.cells[stays], self.bin_of_cell[stays]


def los_maxvis(graph: CellGraph) -> np.ndarray:
    """Take the most visible regions first: corners and crossings."""
    return _peel(graph, _most_visible_piece)


def los_mutual(graph: CellGraph) -> np.ndarray:
    """Take the regions whose cells share the most of their view first: arms and bodies."""
    return _peel(graph, _mutually_visible_piece)


def _peel(
    graph: CellGraph, next_cluster: Callable[[CellGraph, Histogram], np.ndarray]
) -> np.ndarray:
    labels = graph.components.copy()
    next_label = len(graph)
    has_hidden_cells = graph.visibility < np.bincount(labels)[labels]
    for component in np.unique(labels[has_hidden_cells]):
        members = np.flatnonzero(graph.components == component)
        histogram = Histogram(members, graph.visibility[members])
        while len(histogram.cells):
            cluster = next_cluster(graph, histogram)
            labels[cluster] = next_label
            next_label += 1
            histogram.remove(cluster)
    return labels


def _most_visible_piece(graph: CellGraph, histogram: Histogram) -> np.ndarray:
    heights = histogram.heights()
    crest = int(histogram.bin_of_cell.min())
    while heights[crest + 1] >= heights[crest]:
        crest += 1
    band = histogram.cells[histogram.bin_of_cell <= histogram.descend(crest)]
    pieces = pieces_of(graph.adjacency[band][:, band])
    return band[pieces == pieces[np.bincount(pieces)[pieces].argmax()]]


def _mutually_visible_piece(graph: CellGraph, histogram: Histogram) -> np.ndarray:
    tallest = int(histogram.heights().argmax())
    candidates = histogram.cells[histogram.bin_of_cell == tallest]
    ranking = np.lexsort((-graph.visibility[candidates], -graph.populations[candidates]))
    seed = candidates[ranking[0]]
    least = histogram.least_visibility(histogram.descend(tallest))
    band = histogram.cells[graph.mutual_visibility(seed, histogram.cells) >= least]
    pieces = pieces_of(graph.adjacency[band][:, band])
    return band[pieces == pieces[band.searchsorted(seed)]]
