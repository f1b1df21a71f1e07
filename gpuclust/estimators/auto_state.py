"""What a fitted AutoCluster holds, and how that is stored. Arrays of points are by rank."""

from typing import NamedTuple

import numpy as np

from gpuclust.auto.hierarchy import Hierarchy
from gpuclust.steps.labels import NOISE
from gpuclust.storage.fields import (
    INTEGER,
    NUMBER,
    TEXT,
    Array,
    ByName,
    Entry,
    OneOf,
    OrNone,
    Record,
)


class Member(NamedTuple):
    """The trees' consensus at one threshold, as listed in `AutoCluster.members_`."""

    method: str
    k: int
    resolution: float | None
    """The odds that a join needs to hold. Higher ones give more clusters."""
    n_clusters: int
    support: float
    """Roughly how many members give the same split; 0 for one that does not split the data."""


class Alternative(NamedTuple):
    """A result that `AutoCluster.select` can switch to."""

    description: str
    n_clusters: int
    noise_share: float
    agreement: float


class Basis(NamedTuple):
    """What all levels share. The arrays are as in `Settled`, but a point of noise has no piece."""

    hierarchy: Hierarchy
    pieces: np.ndarray
    rivals: np.ndarray
    doubts: np.ndarray
    outlying: np.ndarray

    def probabilities(self, labels: np.ndarray) -> np.ndarray:
        """That a point is not noise, and does not belong with a rival in another cluster."""
        of_piece = np.full(len(self.hierarchy.twigs) + 1, NOISE, labels.dtype)
        of_piece[self.pieces] = labels
        torn = np.flatnonzero(self.doubts)
        torn = torn[of_piece[self.rivals[torn]] != labels[torn]]
        probabilities = (1 - self.outlying) * (labels != NOISE)
        probabilities[torn] *= 1 - self.doubts[torn]
        return probabilities


class Firmness(NamedTuple):
    """What the probabilities of a level follow from in a model of format 1."""

    k: int
    sparseness: np.ndarray
    alike: np.ndarray

    def probabilities(self, labels: np.ndarray) -> np.ndarray:
        shifted = labels.astype(np.int64) + 1
        share = (self.alike + 1) / np.minimum(np.bincount(shifted)[shifted], self.k + 1)
        return np.where(labels == NOISE, 0, share / self.sparseness).astype(np.float32)


class Result(NamedTuple):
    """An alternative with its labels: the points' or, where those follow from them, the pieces'."""

    summary: Alternative
    labels: np.ndarray | None

    probabilities: np.ndarray | Firmness | None = None
    """None if they follow from the `Basis`."""

    piece_labels: np.ndarray | None = None
    names: dict[int, str] | None = None

    def point_labels(self, basis: Basis | None) -> np.ndarray:
        if self.labels is not None:
            return self.labels
        if basis is None or self.piece_labels is None:
            raise ValueError("This model is damaged: a level has no labels.")
        return np.append(self.piece_labels, np.int8(NOISE)).take(basis.pieces)


MEMBER = Record(
    Member,
    {
        "method": TEXT,
        "k": INTEGER,
        "resolution": OrNone(NUMBER),
        "n_clusters": INTEGER,
        "support": NUMBER,
    },
)
ALTERNATIVE = Record(
    Alternative,
    {"description": TEXT, "n_clusters": INTEGER, "noise_share": NUMBER, "agreement": NUMBER},
)
_HIERARCHY = Record(
    Hierarchy,
    {
        "joins": Array("i", "joins", 2, into="pieces"),
        "twigs": Array("i", "pieces", into="twigs"),
        "readings": Array("i", "readings", "twigs", into="twigs"),
    },
)
BASIS = Record(
    Basis,
    {
        "pieces": Array("i", "points", into="pieces", least=NOISE),
        "rivals": Array("i", "points", into="pieces"),
        "doubts": Array("f", "points"),
        "outlying": Array("f", "points"),
        "hierarchy": _HIERARCHY,
    },
)
_FIRMNESS = Record(
    Firmness, {"k": INTEGER, "sparseness": Array("f", "points"), "alike": Array("i", "points")}
)
_STRENGTHS = OneOf({"values": (np.ndarray, Array("f", "points")), "parts": (Firmness, _FIRMNESS)})
RESULT = Record(
    Result,
    {
        "summary": ALTERNATIVE,
        "point_labels": Entry("labels", OrNone(Array("i", "points"))),
        "point_strengths": Entry("probabilities", OrNone(_STRENGTHS)),
        "piece_labels": Entry("piece_labels", OrNone(Array("i", "pieces")), is_required=False),
        "names": Entry("names", OrNone(ByName(TEXT)), is_required=False),
    },
)
