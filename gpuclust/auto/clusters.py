"""What the networks are told of whole clusters."""

from itertools import compress

import numpy as np

from gpuclust.auto import layout as at
from gpuclust.auto.contraction import grouped
from gpuclust.auto.features import MOST_POINTS
from gpuclust.auto.scalars import logs, squashed
from gpuclust.auto.trees import Leaves

# Clusters are compared with the densest that hold this share of the points.
DENSEST_SHARE = 0.15

# As the logarithm of a ratio to the cluster's own nearest distances. No border counts as this.
WIDEST_GAP = 4.0

# These only choose words. A border is a gap if less than this share of a cluster's links cross it,
# or if its trait is this wide. It is a dip if the logarithm of the density falls by this much.
GAP_LINKS = 0.002
GAP_WIDTH = 2.0
DIP_RISE = 0.4
_RISE, _GAP = 4, 7


def describe_clusters(leaves: Leaves, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their rows of a `PieceGraph`, and their float32 CLUSTER_TRAITS. `labels` are the leaves'."""
    pieces, ends, borders, _ = grouped(leaves.graph, labels)
    nearest = pieces[:, at.SUM_R1] / pieces[:, at.SIZE]
    gaps = nearest + WIDEST_GAP
    np.minimum.at(gaps, ends.ravel(), borders[:, at.SHORTEST].repeat(2))
    sizes, cuts = pieces[:, at.SIZE], pieces[:, at.CUT]
    means = pieces[:, at.SUM_R12] / sizes
    order = np.argsort(means, kind="stable")
    densest = means[order[np.searchsorted(sizes[order].cumsum(), DENSEST_SHARE * sizes.sum())]]
    contrasts = [
        means - densest,
        (pieces[:, at.OUTER_RADII] - cuts * means) / (cuts + 1e-9),
        means - pieces[:, at.PEAK12],
        np.sqrt(np.maximum(pieces[:, at.R12_SQUARES] / sizes - means * means, 0)),
        gaps - nearest,
    ]
    ratios = [
        np.minimum(sizes, MOST_POINTS),
        cuts / pieces[:, at.VOLUME] + 1e-3,
        sizes / sizes.sum(),
    ]
    size, leak, share = logs(ratios)
    traits = np.vstack([means, size, leak, squashed(leaves.sharpness * np.array(contrasts)), share])
    return pieces, np.ascontiguousarray(traits.T, np.float32)


def kinds_of_border(leaves: Leaves, labels: np.ndarray) -> str:
    """In words, what parts the clusters that hold a tenth of the points or more between them."""
    pieces, traits = describe_clusters(leaves, labels)
    is_apart = pieces[:, at.CUT] < GAP_LINKS * pieces[:, at.VOLUME]
    is_apart |= traits[:, _GAP] > GAP_WIDTH
    kinds = np.where(is_apart, 0, np.where(traits[:, _RISE] > DIP_RISE, 1, 2))
    shares = np.bincount(kinds, pieces[:, at.SIZE], 3) / pieces[:, at.SIZE].sum()
    return " and ".join(compress(("gaps", "dips in density", "necks"), shares >= 0.1))
