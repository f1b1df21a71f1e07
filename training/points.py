"""Examples for the networks that settle points."""

import numpy as np

from gpuclust.auto.ellipsoids import can_reconsider, describe_doubtful
from gpuclust.auto.found import Found
from gpuclust.auto.settle import Settled, labelled_table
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

    targets = np.c_[truth == 0, _should_move(case, table.labels, own, rival, truth)]
    return Examples.of(features[kept], np.append(context, case.pieces.traits.overall), targets)


def ellipsoid_examples(case: Case, found: Found) -> Examples:
    positions, coordinates = case.pieces.sampled, found.evidence.leaves.sample.coordinates
    sampled = Settled(*(part[positions] for part in found.points))
    if not can_reconsider(len(case.graph), coordinates):  # It gives no examples.
        sampled = sampled._replace(rivals=sampled.pieces)
    places, features = describe_doubtful(sampled, found.labels, coordinates)
    places, features = (
        one[np.argsort(places)[: 3 * EXAMPLES_OF_SET]] for one in (places, features)
    )
    own, rival = found.labels[sampled.pieces[places]], found.labels[sampled.rivals[places]]
    labels, truth = found.labels[found.points.pieces], case.truth[positions[places]]
    targets = _should_move(case, labels, own, rival, truth)
    return Examples.of(features, case.pieces.traits.overall, targets[:, None])


def _should_move(
    case: Case, labels: np.ndarray, own: np.ndarray, rival: np.ndarray, truth: np.ndarray
) -> np.ndarray:
    """Whether the rival holds more of a point's class. `labels` are those of all the points."""
    clusters = np.arange(max(labels.max(), rival.max(initial=0)) + 1)
    counts = Tally.of(labels, case.truth).among(clusters, clusters)
    overlaps = counts / (counts.sum(axis=1, keepdims=True) + counts.sum(axis=0) - counts + 1e-9)
    stays, moves, commonest = overlaps[own, truth], overlaps[rival, truth], counts.argmax(axis=1)
    is_moot = (commonest[own] == commonest[rival]) & (np.minimum(stays, moves) > 0.1)
    return np.where(is_moot | (own == rival) | (truth == 0), LEFT_OUT, moves > stays)
