"""What a fitted estimator chose for itself, and how far its result can be trusted."""

from typing import Any

from gpuclust.wording import ONE_READING


def what_was_chosen(estimator: Any) -> dict[str, Any]:
    """The settings that the method worked out, or was given, as plain Python values."""
    if hasattr(estimator, "chosen_"):
        return {"result": estimator.chosen_, "agreement": float(estimator.agreement_)}
    if hasattr(estimator, "bins_"):
        return {
            "bins": estimator.bins_.tolist(),
            "cells": len(estimator.cells_),
            "techniques": list(estimator.technique_labels_),
        }
    if hasattr(estimator, "inertia_"):
        return {"n_clusters": int(estimator.n_clusters), "inertia": float(estimator.inertia_)}
    if hasattr(estimator, "min_samples"):
        return {"min_samples": int(estimator.min_samples or estimator.min_cluster_size)}
    chosen: dict[str, Any] = {"n_neighbors": int(estimator.n_neighbors_)}
    if hasattr(estimator, "cut"):
        chosen["cut"] = estimator.cut
        if estimator.threshold_ is not None:
            chosen["threshold"] = float(estimator.threshold_)
    return chosen


def alternatives(estimator: Any) -> list[dict[str, Any]]:
    """AutoCluster's other results. The other methods have none."""
    return [
        {"n_clusters": int(other.n_clusters), "agreement": float(other.agreement)}
        for other in getattr(estimator, "alternatives_", [])[1:]
    ]


def result_notes(estimator: Any) -> list[str]:
    if estimator.n_clusters_ == 0 and getattr(estimator, "min_cluster_size", None):
        return ["No cluster is as large as --min-cluster-size."]
    notes = []
    is_default, is_asked = hasattr(estimator, "chosen_"), getattr(estimator, "n_clusters", None)
    if is_default and estimator.n_clusters_ == 1 and not is_asked:
        notes.append("The data have no clear clusters. --n-clusters divides them into segments.")
    elif is_default and estimator.weak_agreement_ and is_asked:
        notes.append("These are useful segments, but the data do not clearly fall into them.")
    elif is_default and estimator.weak_agreement_:
        notes.append(ONE_READING)
    if getattr(estimator, "neighbors_", None) == "approximate":
        notes.append(
            f"The neighbours are approximate, with a recall of {estimator.recall_:.0%}. "
            "--neighbors exact finds them all, more slowly."
        )
    wanted = getattr(estimator, "n_clusters", None)
    if isinstance(wanted, int) and estimator.n_clusters_ < wanted:
        notes.append(f"No result has {wanted:,} clusters; this is the nearest with fewer.")
    return notes
