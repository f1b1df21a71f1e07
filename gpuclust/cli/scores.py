"""--truth: how well the clusters match known labels."""

from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.metrics import adjusted_mutual_info_score

from gpuclust import metrics
from gpuclust.tables.files.outcomes import NO_PART, Outcome
from gpuclust.tables.files.runners import Runner

# More rows than this are scored as so many in the same proportions.
_MOST_SCORED = 10**7
_NOISE = ("-1", "-1.0")


def score_files(runner: Runner, truths: list[Any], outcomes: list[Any]) -> dict[str, float] | None:
    """None if no row that took part has a known label."""
    pairs = pa.concat_tables(runner.fetch(None, _count_pairs, truths, outcomes))
    if not len(pairs):
        return None
    names, classes = np.unique(pairs["truth"].to_numpy(), return_inverse=True)
    classes[np.isin(names, _NOISE)[classes]] = -1
    ends = np.cumsum(pairs["count_all"].to_numpy())
    repeats = np.diff(np.rint(ends * min(1, _MOST_SCORED / ends[-1])).astype(int), prepend=0)
    scores = score(classes.repeat(repeats), pairs["label"].to_numpy().repeat(repeats))
    return scores | {"n_scored": int(ends[-1])}


def score(true: np.ndarray, found: np.ndarray) -> dict[str, float]:
    return {
        "n_scored": len(true),
        "n_classes": len(np.unique(true[true >= 0])),
        "adjusted_rand_index": metrics.noise_aware_ari(true, found),
        "adjusted_mutual_information": float(adjusted_mutual_info_score(true, found)),
        "accuracy": metrics.matched_accuracy(true, found),
    }


def _count_pairs(truth: pa.ChunkedArray, outcome: Outcome) -> pa.Table:
    pairs = pa.table({"truth": truth, "label": outcome.cluster})
    pairs = pairs.filter(outcome.cluster != NO_PART).drop_null()
    return pairs.group_by(["truth", "label"], use_threads=False).aggregate([([], "count_all")])
