"""Whether communities are parted by a neck: a border much narrower than they are. On the host.

In many dimensions density barely dips between clusters, but few edges cross from one to the other.
Modularity also cuts a featureless cloud, but then each part's border is as wide as its *waist*,
the cut through its own middle. Both are counts, so their square roots have a steady error.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from gpuclust.backends.cpu.jit import compiled, inlined
from gpuclust.density.modularity import contract

# A community's long axis is smoothed this many times, and its waist is the mean cut across this
# share of it.
AXIS_SMOOTHING = 12
MIDDLE_SHARE = 0.4

# Without structure, a community's waist is about this share of its border.
CHANCE_WAIST = 0.75
MARGIN = 1.3
LENGTH = 3.5
LENGTH_POWER = 0.75
SIDES_POWER = 0.95
PARTNER = 0.5
RELIEF = 1.5


class Communities(NamedTuple):
    """A partition of the cells, with what the test needs of each community."""

    labels: np.ndarray
    """Of the cells."""
    owners: np.ndarray
    """The cluster that each lies in."""
    sizes: np.ndarray
    waists: np.ndarray
    borders: sparse.csr_array


def measure(
    links: sparse.csr_array, sizes: np.ndarray, owners: np.ndarray, labels: np.ndarray
) -> Communities:
    """`sizes`, `owners` and `labels` are those of the cells that `links` joins."""
    borders = contract(links, labels)
    borders.setdiag(0)
    borders.eliminate_zeros()
    first_cells = np.unique(labels, return_index=True)[1]
    waists = _waists(links, labels, first_cells)
    return Communities(labels, owners[first_cells], np.bincount(labels, sizes), waists, borders)


def keep_necks(communities: Communities, caution: float) -> np.ndarray:
    """Join communities until a neck parts every two. Labels the cells; -1 is for no evidence."""
    labels, owners, sizes, waists, borders = communities
    # Only these can join. Most clusters of data that have thousands are a single community.
    linked = np.flatnonzero(np.diff(borders.indptr))
    wholes = np.bincount(owners + 1, sizes)[owners + 1]
    names, waists, sizes = np.arange(len(sizes)), waists.copy(), sizes.copy()
    test = _Test(caution * MARGIN, CHANCE_WAIST, LENGTH, LENGTH_POWER, SIDES_POWER, PARTNER)
    inner = borders[linked][:, linked].toarray()
    state = _State(
        inner, waists[linked], wholes[linked], np.arange(len(linked)), np.zeros(len(linked), np.int64),
        np.zeros(len(linked)), np.ones(len(linked)), np.zeros(len(linked)),
    )
    for community in range(len(linked)):
        _assess(state, community, test)
    shares = sizes[linked] / np.maximum(wholes[linked], 1)
    sure = np.bincount(owners[linked] + 1, shares * (state.evidence > 0) - shares**2)
    state.relief[:] = RELIEF * np.maximum(sure, 0)[owners[linked] + 1]
    _join_weakest(state, test)
    names[linked], waists[linked] = linked[state.names], state.waists
    evidence = np.sqrt(waists) - test.margin * 2 * (np.log(np.maximum(1, wholes / np.maximum(waists, 1) / LENGTH)) / 2) ** LENGTH_POWER
    is_kept = evidence > 0
    is_kept[linked] |= state.targets != np.arange(len(linked))
    return np.where(is_kept[names], names, -1)[labels]


def _waists(links: sparse.csr_array, labels: np.ndarray, first_cells: np.ndarray) -> np.ndarray:
    entries = links.tocoo()
    within = labels[entries.row] == labels[entries.col]
    first, second, weights = entries.row[within], entries.col[within], entries.data[within]
    inner = sparse.csr_array((weights, (first.astype("i4"), second.astype("i4"))), links.shape)
    counts = np.bincount(labels)
    starts = np.cumsum(counts) - counts

    def hops(sources: np.ndarray) -> np.ndarray:
        found = dijkstra(inner, indices=sources, unweighted=True, min_only=True)
        return np.where(np.isfinite(found), found, 0)

    # The cell farthest from any other is at one end of the long axis.
    axis = hops(np.lexsort((hops(first_cells), labels))[starts + counts - 1])
    degrees = inner.sum(axis=1)
    for _ in range(AXIS_SMOOTHING):
        axis = (inner @ axis + 0.1 * axis * degrees) / np.maximum(1.1 * degrees, 1e-9)
    places = np.empty(len(labels))
    places[np.lexsort((axis, labels))] = np.arange(len(labels)) + 0.5
    places = np.clip(((places - starts[labels]) / counts[labels] - 0.5) / MIDDLE_SHARE, -0.5, 0.5)
    crossings = weights * abs(places[first] - places[second])
    return np.bincount(labels[first], crossings, len(counts)) / 2


class _Test(NamedTuple):
    margin: float
    chance_waist: float
    length: float
    length_power: float
    sides_power: float
    partner: float


class _State(NamedTuple):
    borders: np.ndarray
    waists: np.ndarray
    wholes: np.ndarray
    names: np.ndarray
    targets: np.ndarray
    evidence: np.ndarray
    sides: np.ndarray
    relief: np.ndarray


@compiled
def _assess(state: _State, community: int, test: _Test) -> None:
    total = squares = widest = 0.0
    state.targets[community] = community
    for other, border in enumerate(state.borders[community]):
        total += border
        squares += border * border
        if border > widest:
            state.targets[community], widest = other, border
    sides = total * total / squares if squares else 1.0
    waist = state.waists[community]
    places = max(1.0, state.wholes[community] / max(waist, 1.0) / test.length)
    margin = test.margin * 2 * (np.log(places) / 2) ** test.length_power / sides**test.sides_power
    state.evidence[community] = np.sqrt(waist) - np.sqrt(test.chance_waist * np.sqrt(squares)) - margin
    state.sides[community] = sides


@compiled
def _join_weakest(state: _State, test: _Test) -> None:
    borders, count = state.borders, len(state.names)
    while True:
        weakest, least = -1, 0.0
        for community in range(count):
            target = state.targets[community]
            value = state.evidence[community] + state.relief[community] * (1 - 1 / state.sides[community])
            help_ = test.partner * min(max(state.evidence[target], 0.0), 2.0)
            if target != community and value < least and value + help_ < 0:
                weakest, least = community, value
        if weakest < 0:
            return
        target = state.targets[weakest]
        state.waists[target] = max(state.waists[target], state.waists[weakest], borders[weakest, target])
        state.targets[weakest] = weakest
        borders[weakest, target] = borders[target, weakest] = 0
        for other in range(count):
            if state.names[other] == weakest:
                state.names[other] = target
            if borders[weakest, other]:
                borders[target, other] += borders[weakest, other]
                borders[other, target] = borders[target, other]
                borders[weakest, other] = borders[other, weakest] = 0
                _assess(state, other, test)
        _assess(state, target, test)
