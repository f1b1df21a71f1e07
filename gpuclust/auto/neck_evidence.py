"""The test for a neck: a border much narrower and sparser than the community that it bounds.

A cut's *flow* is its links times the density along it. Modularity cuts even a featureless cloud,
but then a community's border has about the flow of its *waist*, the cut through its own middle.
Links tell clusters apart in many dimensions, where density barely dips, and density does in few.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from gpuclust.backends.cpu.jit import helper

# Without structure a waist has this share of the flow of a border of many sides, and twice that
# share of a border of one.
CHANCE_SHARE = 0.38

# In m dimensions, the logarithm of a ratio of flows has an error of ERROR + ERROR_IN_LINE / m.
ERROR = 0.1
ERROR_IN_LINE = 1.75

# The links across a line. Chance all but severs a shape this narrow now and then, so beside clear
# borders its necks need up to LINE_MARGIN more evidence.
LINE_WAIST = 12
LINE_MARGIN = 0.9

# Fewer points than this have no waist to speak of. Only a gap can make a cluster of them.
FEWEST_JUDGED = 6

# A sparse cluster may lean on a dense one, so a border counts as at most this much denser than the
# waist.
MOST_LEANING = 1.6

# The far side of a border lends this share of its own evidence.
LENT_SHARE = 0.3

# Evidence counts up to this much, which is also what having no border at all gives.
SURE = 1.6

NO_SIDE = -1

COMMUNITY = np.dtype(
    [
        ("name", "i8"),  # Its own number, or that of the one which it has joined.
        ("points", "f8"),
        ("cluster_size", "f8"),
        ("company", "f8"),  # The evidence that it is spared if its border has many sides.
        ("waist", "f8"),  # In links.
        ("waist_flow", "f8"),
        ("links", "f8"),  # This and the next two are sums over its border's sides.
        ("flow", "f8"),
        ("squared_flow", "f8"),
        ("widest", "i8"),  # This and the next two are numbers of sides.
        ("first", "i8"),
        ("mark", "i8"),
        ("evidence", "f8"),
        ("standing", "f8"),  # The evidence, with its company's.
    ]
)


class NeckTest(NamedTuple):
    error: float
    chance_share: float
    line_margin: float
    most_leaning: float
    lent_share: float

    @classmethod
    def of(cls, dimension: float, parted: float, caution: float, leniency: float) -> Self:
        """Other borders part the share `parted` of the points from the largest cluster.

        `caution` multiplies the error, and `leniency` the waists.
        """
        return cls(
            error=caution * (ERROR + ERROR_IN_LINE / dimension),
            chance_share=CHANCE_SHARE / leniency,
            line_margin=LINE_MARGIN * 4 * parted * (1 - parted),
            most_leaning=MOST_LEANING,
            lent_share=LENT_SHARE,
        )


@helper
def judge(one: np.record, test: NeckTest) -> None:
    """Set by how much the community's border beats chance."""
    if one.points < FEWEST_JUDGED:
        one.evidence = one.standing = -math.inf
        return

    # A border could lie in as many places as the cluster holds patches as wide as the waist.
    places = one.cluster_size / max(one.waist, 1) ** 2
    margin = test.error * math.sqrt(2 * math.log1p(places))
    margin += test.line_margin * min(LINE_WAIST / one.waist, 1) ** 3
    if one.widest == NO_SIDE:
        one.evidence = one.standing = math.log(one.waist) + SURE - margin
        return

    # As the root of its sides' summed squares, a border matches the waist in any dimension.
    one_sidedness = one.squared_flow / one.flow**2
    most_flow = test.most_leaning * one.links * one.waist_flow / one.waist
    flow = min(one.flow, most_flow) * math.sqrt(one_sidedness)
    by_chance = test.chance_share * (1 + one_sidedness) * flow
    one.evidence = math.log(one.waist_flow / by_chance) - margin
    one.standing = one.evidence + one.company * (1 - one_sidedness)
