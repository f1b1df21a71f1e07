"""Compare approximate neighbours with exact ones on labelled embeddings, and print a table.

The folder holds NAME.npz files with the rows `X` and their labels `y`, or what embed_texts.py
writes. The sets with the most columns count, each alone and then pooled. The exit status is 1 if
the pool misses a target.
"""

import argparse
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

import gpuclust
from benchmarks.quality import Labelled, print_row, read_sets
from gpuclust.neighbors.graph import USUAL_WIDTH

LEAST_RECALL = 0.95
MOST_LOSS = 0.02


class Comparison(NamedTuple):
    recall: float
    reported_recall: float
    exact_score: float
    approximate_score: float


def read_embeddings(folder: Path) -> list[Labelled]:
    sets = list(read_sets(folder, "text/*"))
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as arrays:
            sets.append(Labelled(path.stem, arrays["X"], [arrays["y"].astype(int)]))
    widest = max((data.rows.shape[1] for data in sets), default=0)
    return [data for data in sets if data.rows.shape[1] == widest]


def pooled(sets: list[Labelled]) -> Labelled:
    """No two sets share a group."""
    labels = [data.references[0] for data in sets]
    firsts = np.cumsum([0, *(some.max() + 1 for some in labels[:-1])])
    apart = [
        np.where(some < 0, some, some + first) for some, first in zip(labels, firsts, strict=True)
    ]
    return Labelled("Pooled", np.vstack([data.rows for data in sets]), [np.concatenate(apart)])


def recall(rows: np.ndarray) -> float:
    """The share of all rows' listed neighbours that are as near as their last true one."""
    directions = normalize(np.unique(rows, axis=0))
    found, true = (
        gpuclust.knn(directions, USUAL_WIDTH, neighbors=kind)[0]
        for kind in ("approximate", "exact")
    )
    return float(np.mean(found <= true[:, -1:]))


def compare(data: Labelled) -> Comparison:
    exact, approximate = (
        gpuclust.AutoCluster(metric="cosine", neighbors=kind).fit(data.rows)
        for kind in ("exact", "approximate")
    )
    scores = data.score(exact.labels_), data.score(approximate.labels_)
    return Comparison(recall(data.rows), approximate.recall_ or 0.0, *scores)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args(arguments).folder
    if not (sets := read_embeddings(folder)):
        parser.error(f"{folder} has neither *.npz nor text/*.data.gz")

    print_row("Set", "Rows", "Recall", "`recall_`", "Score, exact", "Score, approximate")
    print_row(*["---"] * 6)
    with warnings.catch_warnings(action="ignore", category=gpuclust.WeakAgreementWarning):
        for data in [*sets, pooled(sets)]:
            found = compare(data)
            print_row(data.name, f"{len(data.rows):,}", *(f"{figure:.3f}" for figure in found))
    loss = found.exact_score - found.approximate_score
    return 0 if found.recall >= LEAST_RECALL and loss <= MOST_LOSS else 1


if __name__ == "__main__":
    sys.exit(main())
