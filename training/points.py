"""Examples for the network that settles points."""

import numpy as np

from gpuclust.auto.settle import labelled_table
from gpuclust.auto.trees import Leaves
from gpuclust.backends.point_layout import CONTRASTS
from training.cases import Case
from training.fitting import LEFT_OUT, Examples
from training.targets import Tally

EXAMPLES_OF_SET = 100
MOST_DESCRIBED = 20_000


def point_examples(
    case: Case, leaves: Leaves, labels: np.ndarray, of_point: np.ndarray
) -> Examples:
    """`labels` are the leaves', and `of_point` has each point's present piece."""
    table, context = labelled_table(case.graph, case.pieces, leaves, labels)
    table = table._replace(labels=labels[leaves.of_piece][of_point])
    rows = case.rng.permutation(len(case.graph))[:MOST_DESCRIBED].astype(np.int32)
    features, rivals = case.graph.primitives.describe_points(table, rows)

    # Points at a border, in a sparse place or in a small cluster are sampled most.
    sizes = np.bincount(table.labels)[table.labels[rows]]
    odds = 0.12 + (features[:, CONTRASTS] < 0.85) + 2 * (sizes < 40)
    odds += (features[:, 4] > 1.3) + 1.0 * (features[:, 9] > 1.2)
    kept = case.rng.random(len(rows)) < EXAMPLES_OF_SET * case.richness * odds / odds.sum()
    own, rival, truth = table.labels[rows[kept]], table.labels[rivals[kept]], case.truth[rows[kept]]

    clusters = np.arange(len(table.clusters))
    counts = Tally.of(table.labels, case.truth).among(clusters, clusters)
    overlaps = counts / (counts.sum(axis=1, keepdims=True) + counts.sum(axis=0) - counts + 1e-9)
    stays, moves, commonest = overlaps[own, truth], overlaps[rival, truth], counts.argmax(axis=1)
    is_moot = (commonest[own] == commonest[rival]) & (np.minimum(stays, moves) > 0.1)
    targets = np.c_[
        truth == 0, np.where(is_moot | (own == rival) | (truth == 0), LEFT_OUT, moves > stays)
    ]
    return Examples.of(features[kept], np.append(context, case.pieces.traits.overall), targets)
