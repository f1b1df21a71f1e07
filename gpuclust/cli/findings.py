"""What a fitted estimator chose for itself, and how far its result can be trusted."""

from typing import Any


def what_was_chosen(estimator: Any) -> dict[str, Any]:
    """The settings that the method worked out, or was given, as plain Python values."""
    if hasattr(estimator, "bins_"):
        return {
            "bins": estimator.bins_.tolist(),
            "cells": len(estimator.cells_),
            "techniques": list(estimator.technique_labels_),
        }
    chosen = {"n_neighbors": int(estimator.n_neighbors_)}
    if hasattr(estimator, "cut"):
        chosen["cut"] = estimator.cut
        if estimator.threshold_ is not None:
            chosen["threshold"] = estimator.threshold_
    return chosen


def result_notes(estimator: Any) -> list[str]:
    return []
