"""Bringing the state of an estimator that an earlier release pickled up to today's format."""

from collections.abc import Callable
from typing import Any

from gpuclust.neighbors.locator import CoordinateLocator

State = dict[str, Any]

FORMAT = 1
"""Each change to what a fitted estimator holds raises this, and adds a step to `_STEPS`."""

_FORMAT_KEY = "_gpuclust_format"


def stamped(state: State) -> State:
    return {**state, _FORMAT_KEY: FORMAT}


def migrated(state: State) -> State:
    """Version 0.1.0 wrote no format number, and counts as format 0."""
    state = dict(state)
    found = state.pop(_FORMAT_KEY, 0)
    if found > FORMAT:
        raise ValueError(
            f"This model was pickled by a later release of gpuclust (format {found}, and this one "
            f"reads up to {FORMAT}). Upgrade gpuclust to load it."
        )
    for step in _STEPS[found:]:
        step(state)
    return state


def _from_format_0(state: State) -> None:
    """Its locator held scaled float64 coordinates, and its MSTDC had no `n_neighbors`."""
    if "cut" in state:
        state["n_neighbors"] = "auto"
    if "_results" in state:
        state["_rank_strengths"] = state["_results"][state["selected_"]].probabilities
    if "metric" in state:
        state["neighbors"] = "exact"
    if "_locator" in state:
        is_given = state["metric"] == "precomputed"
        state.update(
            neighbors_="precomputed" if is_given else "exact", recall_=None if is_given else 1.0
        )
    if isinstance(locator := state.get("_locator"), CoordinateLocator):
        old = vars(locator)
        state["_locator"] = CoordinateLocator.from_coordinates(
            old["coordinates"], old["scale"], old["metric"]
        )


_STEPS: tuple[Callable[[State], None], ...] = (_from_format_0,)
