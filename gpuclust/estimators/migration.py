"""Pickles of version 0.1.0, which hold an estimator's attributes as they then were."""

from typing import Any

from gpuclust.neighbors.locator import CoordinateLocator


def from_first_release(state: dict[str, Any]) -> dict[str, Any]:
    """Today's attributes."""
    state = dict(state)
    if "cut" in state:
        state.setdefault("n_neighbors", "auto")
    if "metric" in state and "algorithm" not in state:
        state.setdefault("neighbors", "exact")
    if "_results" in state:
        state.setdefault("_rank_strengths", state["_results"][state["selected_"]].probabilities)
    if "_locator" in state and "neighbors" in state:
        is_given = state["metric"] == "precomputed"
        state.setdefault("neighbors_", "precomputed" if is_given else "exact")
        state.setdefault("recall_", None if is_given else 1.0)
    if "_locator" in state and "coordinates" in (old := vars(state["_locator"])):
        state["_locator"] = CoordinateLocator.from_coordinates(
            old["coordinates"], old["scale"], old["metric"]
        )
    if (grid := state.pop("_result", None)) is not None:
        state.update(_labeller=grid.labeller, _adjacency=grid.adjacency)
    return state
