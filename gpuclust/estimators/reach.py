"""How far each fitted point reaches, and what a new row takes from its nearest one."""

import numpy as np

from gpuclust.neighbors.graph import DESCRIBED_POINTS, NeighborGraph
from gpuclust.neighbors.points import NO_POINT
from gpuclust.steps.labels import NOISE

# A new row's distance to its nearest point is measured in that point's radius at this k. It is in
# reach within a ball of this many times the volume that the median fitted point needs.
REACH_NEIGHBORS = 12
REACH_VOLUME = 50.0

# Between embeddings a long distance means the same everywhere. So no reach is more than a little
# beyond the nearest neighbour of this share of the points, unless that is a short distance.
COSINE_SHARE = 0.95
COSINE_SLACK = 1.01
SHORT_CHORD = 0.7

ANSWER = np.dtype([("label", np.int32), ("strength", np.float32), ("outlying", np.float32)])


def lenders_ranks(lenders: np.ndarray | None, found: np.ndarray) -> np.ndarray:
    return found if lenders is None else np.where(found == NO_POINT, NO_POINT, lenders[found])


def nearest_answers(
    lenders: np.ndarray | None,
    labels: np.ndarray,
    strengths: np.ndarray | None,
    outlying: np.ndarray | None,
    reaches: np.ndarray,
    assign_noise: bool,
    ranks: np.ndarray,
    distances: np.ndarray,
) -> np.ndarray:
    """The ANSWER for each row, given the rank of its nearest point and the distance to that."""
    ranks = lenders_ranks(lenders, ranks)
    reaches = reaches[ranks]
    answers = np.empty(len(ranks), ANSWER)
    in_reach = (ranks != NO_POINT) & (assign_noise | (distances <= reaches))
    answers["label"] = np.where(in_reach, labels[ranks], NOISE)
    spans = np.hypot(reaches, distances)
    nearness = np.divide(reaches, spans, out=np.ones(len(spans)), where=spans > 0) ** 2
    firmness = 1 if strengths is None else strengths[ranks]
    answers["strength"] = np.where(answers["label"] == NOISE, 0, firmness * nearness)
    answers["outlying"] = 1 - answers["strength"]
    if outlying is not None:
        answers["outlying"] = np.where(
            ranks == NO_POINT, 1, 1 - (1 - outlying[ranks].astype(float)) * nearness
        )
    return answers


def find_reaches(graph: NeighborGraph) -> np.ndarray:
    """By rank, on the host."""
    xp, k = graph.xp, graph.local_k(REACH_NEIGHBORS)
    if k == 0:
        return np.zeros(len(graph))
    radii, nearest = graph.radii(k), graph.indices[:, 0]
    # An outlier's own radius spans the gap to the data; its nearest neighbour's does not.
    radii = xp.minimum(radii, xp.take(radii, nearest))
    sample = graph.points.sample(DESCRIBED_POINTS)
    own = xp.take(graph.distances[:, 0], sample), xp.take(radii, xp.take(nearest, sample))
    nearest_distances, their_radii = xp.all_to_host(own)
    usual = np.median(np.divide(nearest_distances, their_radii, dtype=np.float64))
    factor = usual * REACH_VOLUME ** (1 / graph.dimension)
    reaches = np.multiply(graph.points.for_ranks(radii), factor * graph.unit, dtype=np.float64)
    if graph.points.metric != "cosine":
        return reaches
    far = float(np.quantile(nearest_distances, COSINE_SHARE, method="higher")) * graph.unit
    return np.minimum(reaches, max(COSINE_SLACK * far, SHORT_CHORD))
