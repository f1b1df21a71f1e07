"""The steps that need no network: from the neighbour table to the host's graph of small pieces."""

from typing import NamedTuple

from gpuclust.auto.borders import measure_pieces
from gpuclust.auto.gather import Gathered, gather_pieces
from gpuclust.auto.growth import Forest
from gpuclust.auto.shapes import Projection, sample_points, sample_positions
from gpuclust.auto.traits import Traits, find_traits
from gpuclust.backends import Array
from gpuclust.neighbors.graph import NeighborGraph


class Pieces(NamedTuple):
    traits: Traits
    gathered: Gathered
    projection: Projection | None

    sampled: Array
    """The positions of the forest's sample."""

    forest: Forest
    """It is used up by growing."""


def find_pieces(graph: NeighborGraph, least_size: int) -> Pieces:
    traits, gathered = find_traits(graph), gather_pieces(graph, least_size)
    sampled = sample_positions(graph)
    sample, projection = sample_points(graph, sampled, traits, gathered)
    forest = Forest.of(measure_pieces(graph, traits, gathered), sample, traits.sharpness)
    return Pieces(traits, gathered, projection, sampled, forest)
