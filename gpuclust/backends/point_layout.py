"""The tables from which `describe_points` works. kernels/point_features.cu repeats the numbers."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array

RADIUS_COLUMNS = (0, 2, 5, 11, 23)
"""The columns of the neighbour table at which a point has a radius."""

# A point's traits. R1 to R24 are the logarithms of its radii, were its repeats spread out, over
# the usual R12. SHIFT is what turns the logarithm of a stored distance into such a radius.
R1, R3, R6, R12, R24, SHIFT = range(6)
# Logarithms of how often it is listed, and of its weight, each over the usual.
LISTED, WEIGHT = 6, 7
# The stored distances behind R3 to R24.
DISTANCES = 8
TRAITS = 12

BACK_STEPS = 5
"""A distance exceeds 0 to 4 of the neighbour's DISTANCES, which tells how late that lists back."""

# A cluster's traits: its mean R12, and then features that its points take as they are. A point
# takes the first RIVAL_TRAITS of those from its rival's cluster too.
CLUSTER_TRAITS = 9
RIVAL_TRAITS = 4

CONTRASTS = 14
SHARES = 10
POINT_FEATURES = CONTRASTS + SHARES + CLUSTER_TRAITS - 1 + RIVAL_TRAITS

# A contrast x becomes x / (1 + |x| / this), so that no input is far from those of the training.
CONTRAST_LIMIT = 5.0


class LabelledTable(NamedTuple):
    """A neighbour table of at most 24 columns, with all that is known of its points."""

    indices: Array
    distances: Array

    traits: Array
    """float32 (n, TRAITS)."""

    strengths: Array
    """float32 (width, BACK_STEPS): the link that an entry makes."""

    labels: Array
    """int32, with no noise."""

    clusters: Array
    """float32 (clusters, CLUSTER_TRAITS)."""

    sharpness: np.float32
    """What a difference between logarithms of radii is multiplied by."""
