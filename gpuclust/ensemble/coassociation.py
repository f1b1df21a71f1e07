"""Average linkage of atoms, whose similarity is the share of labellings that agree on them."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from gpuclust.ensemble.numbering import NOISE

# Linkage is quadratic: this many atoms take 32 MB and a few tenths of a second.
MOST_LINKED = 2000

# Unrelated atoms are linked about this many at a time, where the cost of a call and of its matrix
# balance.
PACKED_ATOMS = 500

# Atoms attached at a time, which bounds their similarities to the groups at about 100 MB.
ATTACH_BLOCK = 4096


def link_atoms(atoms: np.ndarray, weights: np.ndarray, threshold: float) -> np.ndarray:
    """Name each atom's group by one of its members. `atoms` has a row each, heaviest first."""
    votes = _one_hot(atoms)
    least_votes = threshold * atoms.shape[1]
    labels_shared = votes @ (votes.sum(axis=0) > 1).astype(np.float64)
    candidates = np.flatnonzero(labels_shared > least_votes)
    groups = np.arange(len(atoms))
    for part in _unrelated_parts(votes[candidates]):
        members = candidates[part]
        groups[members] = members[_link(votes[members], weights[members], least_votes)]
    return groups


def _unrelated_parts(votes: scipy.sparse.csr_array) -> list[np.ndarray]:
    """Split the atoms, in order, into parts that share no label. Small ones are packed together."""
    if votes.shape[0] == 0:
        return []
    atoms_and_labels = scipy.sparse.block_array([[None, votes], [votes.T, None]])
    components = connected_components(atoms_and_labels, directed=False)[1][: votes.shape[0]]
    sizes = np.bincount(components)
    packs = np.where(
        sizes > PACKED_ATOMS, -1 - np.arange(len(sizes)), sizes.cumsum() // PACKED_ATOMS
    )
    order = np.argsort(packs[components], kind="stable")
    return np.split(order, np.flatnonzero(np.diff(packs[components][order])) + 1)


def _link(votes: scipy.sparse.csr_array, weights: np.ndarray, least_votes: float) -> np.ndarray:
    """Link the heaviest MOST_LINKED atoms exactly.

    Each other atom joins the group that it agrees with best, and those that agree with none enough
    go through another round.
    """
    groups = np.arange(len(weights))
    pending = groups.copy()
    while len(pending):
        linked, rest = pending[:MOST_LINKED], pending[MOST_LINKED:]
        agreements = (votes[linked] @ votes[linked].T).toarray()
        roots = _average_linkage(agreements, weights[linked], least_votes)
        groups[linked] = linked[roots]
        best, mean_votes = _best_groups(votes[rest], votes[linked], weights[linked], roots)
        joins = mean_votes > least_votes
        groups[rest[joins]] = linked[best[joins]]
        pending = rest[~joins]
    return groups


def _one_hot(atoms: np.ndarray) -> scipy.sparse.csr_array:
    """A column for each label of each labelling. Noise has none, so it agrees with nothing."""
    blocks = []
    for labels in atoms.T:
        rows = np.flatnonzero(labels != NOISE)
        names, columns = np.unique(labels[rows], return_inverse=True)
        entries = (np.ones(len(rows)), (rows, columns))
        blocks.append(scipy.sparse.coo_array(entries, shape=(len(atoms), len(names))))
    return scipy.sparse.hstack(blocks, format="csr")


def _average_linkage(agreements: np.ndarray, weights: np.ndarray, least: float) -> np.ndarray:
    """Merge the most similar pair (ties: lowest atoms) while it exceeds `least`.

    SciPy's linkage takes no weights. Sums are kept in place of means, so that whole weights give
    exact ties.
    """
    weights = weights / 2.0 ** np.frexp(weights.max())[1]
    sums = agreements * np.outer(weights, weights)
    np.fill_diagonal(sums, -np.inf)
    roots = np.arange(len(weights))
    # A merge never raises an atom's best similarity, so old values remain upper bounds.
    bounds = np.full(len(weights), np.inf)
    while bounds.max() > least:
        first = int(bounds.argmax())
        similarities = sums[first] / (weights[first] * weights)
        second = int(similarities.argmax())
        if similarities[second] < bounds[first]:
            bounds[first] = similarities[second]
            continue
        sums[first] += sums[second]
        sums[:, first] = sums[first]
        sums[:, second] = bounds[second] = -np.inf
        weights[first] += weights[second]
        roots[roots == second] = first
    return roots


def _best_groups(
    votes: scipy.sparse.csr_array,
    linked_votes: scipy.sparse.csr_array,
    weights: np.ndarray,
    roots: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `votes`, the root of the group it agrees with most, and the mean votes."""
    count = len(roots)
    membership = scipy.sparse.csr_array((weights, (np.arange(count), roots)), shape=(count, count))
    profiles = (linked_votes.T @ membership).tocsr()
    group_weights = np.bincount(roots, weights)
    best = np.zeros(votes.shape[0], np.intp)
    mean_votes = np.zeros(votes.shape[0])
    for start in range(0, len(best), ATTACH_BLOCK):
        means = votes[start : start + ATTACH_BLOCK] @ profiles
        means.data /= group_weights[means.indices]
        filled = np.flatnonzero(np.diff(means.indptr))
        if len(filled):
            # SciPy's sparse argmax is a Python loop over the rows.
            greatest = np.maximum.reduceat(means.data, means.indptr[filled])
            is_best = means.data == np.repeat(greatest, np.diff(means.indptr)[filled])
            candidates = np.where(is_best, means.indices, count)
            best[start + filled] = np.minimum.reduceat(candidates, means.indptr[filled])
            mean_votes[start + filled] = greatest
    return best, mean_votes
