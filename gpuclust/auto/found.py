"""The default method's result, from which its coarser and finer levels follow."""

from typing import NamedTuple

import numpy as np

from gpuclust.auto.networks import Network
from gpuclust.auto.settle import Settled
from gpuclust.auto.shapes import Projection
from gpuclust.auto.trees import Leaves
from gpuclust.auto.votes import Votes
from gpuclust.backends import Array, Arrays
from gpuclust.steps.labels import NOISE


class Evidence(NamedTuple):
    """What it takes to judge any labels of the leaves."""

    leaves: Leaves
    votes: Votes
    judge: Network
    projection: Projection | None


class Found(NamedTuple):
    points: Settled

    labels: np.ndarray
    """int32: each piece's cluster. Some may hold only noise, or no points."""

    leaf_of_piece: np.ndarray

    joins: np.ndarray
    """(joins, 2): the pieces that moved and stayed to make the leaves, in order."""

    description: str
    agreement: float
    evidence: Evidence

    singles: int = 0
    """So many of the last pieces are one much repeated point each, and joined nothing."""

    has_copies: bool = False
    """Whether the pieces are groups of near copies."""

    def count_clusters(self, xp: Arrays) -> int:
        return xp.sum(xp.bincount(self.point_labels(xp) + 1, int(self.labels.max()) + 2)[1:] > 0)

    def point_pieces(self, xp: Arrays) -> Array:
        return xp.where(self.points.is_noise, NOISE, self.points.pieces)

    def point_labels(self, xp: Arrays) -> Array:
        labels = xp.take(xp.to_device(self.labels), self.points.pieces)
        return xp.where(self.points.is_noise, NOISE, labels)
