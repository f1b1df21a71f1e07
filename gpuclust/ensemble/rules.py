"""The consensus rules. They work on *atoms*: sets of items that no labelling tells apart."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuclust.backends import Array, Arrays
from gpuclust.ensemble.coassociation import link_atoms
from gpuclust.ensemble.numbering import NOISE, number_by_population

RULES = ("coassociation", "fractured", "majority", "all_changed", "no_overlap")


def check_rule(rule: Any, threshold: Any, names: tuple[str, str] = ("rule", "threshold")) -> None:
    """Raise ValueError for an unknown rule or a bad threshold, under the caller's `names`."""
    if not isinstance(rule, str) or rule not in RULES:
        raise ValueError(f"{names[0]} must be one of {', '.join(RULES)}, not {rule!r}.")
    if not isinstance(threshold, numbers.Real) or not 0 <= float(threshold) <= 1:
        raise ValueError(f"{names[1]} must be a number from 0 to 1, not {threshold!r}.")


def combine(
    xp: Arrays,
    labelings: Sequence[Array],
    rule: str,
    threshold: float,
    populations: np.ndarray | None = None,
) -> Array:
    """The consensus of 1-D integer labellings, in which -1 is noise. Items weigh 1 by default."""
    atom_of_item, lowest_items = _find_atoms(xp, labelings)
    atoms = np.column_stack([xp.to_host(xp.take(labels, lowest_items)) for labels in labelings])
    if populations is None:
        weights = xp.to_host(xp.bincount(atom_of_item, len(atoms))).astype(np.float64)
    else:
        weights = np.bincount(xp.to_host(atom_of_item), populations).astype(np.float64)
    groups = _group_atoms(atoms, weights, xp.to_host(lowest_items), rule, threshold)
    return xp.take(xp.to_device(groups), atom_of_item)


def _find_atoms(xp: Arrays, labelings: Sequence[Array]) -> tuple[Array, Array]:
    """Each item's atom and each atom's lowest item, with atoms in lexicographic order."""
    count = len(labelings[0])
    order = xp.arange(count, np.int64)
    for labels in reversed(labelings):
        order = xp.take(order, xp.argsort(xp.take(labels, order)))
    is_first = xp.arange(count, np.int64) == 0
    for labels in labelings:
        ordered = xp.take(labels, order)
        is_first[1:] = is_first[1:] | (ordered[1:] != ordered[:-1])
    atom_of_item = xp.empty(count, np.int64)
    xp.put(atom_of_item, order, xp.cumsum(is_first) - 1)
    return atom_of_item, xp.take(order, xp.flatnonzero(is_first))


def _group_atoms(
    atoms: np.ndarray, weights: np.ndarray, lowest_items: np.ndarray, rule: str, threshold: float
) -> np.ndarray:
    groups = np.full(len(atoms), NOISE, np.int32)
    voting = np.flatnonzero(2 * np.sum(atoms == NOISE, axis=1) <= atoms.shape[1])
    if len(voting) == 0:
        return groups
    if rule == "coassociation":
        voting = voting[np.lexsort((lowest_items[voting], -weights[voting]))]
        groups[voting] = link_atoms(atoms[voting], weights[voting], threshold)
    else:
        groups[voting] = np.cumsum(_cuts(atoms[voting], rule, threshold))
    order = np.argsort(lowest_items)
    groups[order] = number_by_population(groups[order], weights[order])
    return groups


def _cuts(atoms: np.ndarray, rule: str, threshold: float) -> np.ndarray:
    """Where a new cluster starts, on a walk along the sorted atoms."""
    changes = np.diff(atoms, axis=0, prepend=atoms[:1]) != 0
    count = atoms.shape[1]
    if rule == "fractured":
        return changes.any(axis=1)
    if rule == "no_overlap":
        return changes.all(axis=1)
    # Rounding first keeps a product such as 0.58 × 50 from falling just short of 29.
    majority = min(count, math.floor(round(threshold * count, 9)) + 1)
    return _cuts_after(changes, majority if rule == "majority" else count)


def _cuts_after(changes: np.ndarray, needed: int) -> np.ndarray:
    """Cut wherever `needed` distinct labellings have changed since the last cut."""
    cuts = np.zeros(len(changes), bool)
    changed = 0
    for step, packed in enumerate(np.packbits(changes, axis=1)):
        changed |= int.from_bytes(packed.tobytes())
        if changed.bit_count() >= needed:
            cuts[step] = True
            changed = 0
    return cuts
