"""Changes by hand to a result's labels and names. Each returns new values, or raises."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gpuclust.estimators.auto_state import Basis
from gpuclust.steps.labels import NOISE

MARK = ", edited"
"""It ends the description of an edited result."""

_MOST_SHOWN = 20


def known_numbers(asked: Any, present: np.ndarray) -> list[int]:
    if isinstance(asked, str) or not isinstance(asked, Iterable):
        raise ValueError(f"Give a list of cluster numbers, not {asked!r}.")
    asked, known = list(asked), set(present.tolist())
    for number in asked:
        if (
            isinstance(number, bool)
            or not isinstance(number, numbers.Integral)
            or number not in known
        ):
            shown = ", ".join(map(str, present[:_MOST_SHOWN])) + ", ..." * (
                len(known) > _MOST_SHOWN
            )
            raise ValueError(
                f"There is no cluster {number!r}. The clusters are: {shown or 'none'}."
            )
    return [int(number) for number in asked]


def split(labels: np.ndarray, number: int, new: int, basis: Basis, rows: np.ndarray) -> np.ndarray:
    """`rows` counts each point's rows. The part with fewer gets the number `new`."""
    members = np.flatnonzero((labels == number) & (basis.pieces != NOISE))
    is_far = basis.hierarchy.halves(basis.pieces[members])
    if is_far is None:
        raise ValueError(f"Cluster {number} is too small to split: it has no finer level.")
    if 2 * rows[members[is_far]].sum() > rows[members].sum():
        is_far = ~is_far
    labels = labels.copy()
    labels[members[is_far]] = new
    return labels


def merged(
    labels: np.ndarray, names: dict[int, str], asked: list[int]
) -> tuple[np.ndarray, dict[int, str]]:
    if len(set(asked)) < 2:
        raise ValueError(f"A merge takes two or more different clusters, not {asked}.")
    kept = {number: name for number, name in names.items() if number not in asked}
    for number in reversed(asked):
        if number in names:
            kept[min(asked)] = names[number]
    return np.where(np.isin(labels, asked), min(asked), labels), dict(sorted(kept.items()))


def renamed(names: dict[int, str], changes: Any, present: np.ndarray) -> dict[int, str]:
    if not isinstance(changes, Mapping):
        raise ValueError(f"Give a dict from cluster numbers to names, not {changes!r}.")
    for name in changes.values():
        if name is not None and not (isinstance(name, str) and name.strip()):
            raise ValueError(f"A cluster's name is some text, or None to have none, not {name!r}.")
    changed = {**names, **dict(zip(known_numbers(changes, present), changes.values(), strict=True))}
    return {
        number: str(changed[number]) for number in sorted(changed) if changed[number] is not None
    }
