"""The default method, from a neighbour graph to its clusters. docs/autocluster.md has each step."""

from gpuclust import progress
from gpuclust.auto.clusters import kinds_of_border
from gpuclust.auto.copies import among_copies
from gpuclust.auto.ellipsoids import reconsider
from gpuclust.auto.found import Evidence, Found
from gpuclust.auto.gather import least_size
from gpuclust.auto.judge import choose
from gpuclust.auto.networks import Networks, shipped_networks
from gpuclust.auto.pieces import Pieces, find_pieces
from gpuclust.auto.piles import with_piles
from gpuclust.auto.settle import settle
from gpuclust.auto.trees import grow_leaves
from gpuclust.auto.votes import vote
from gpuclust.neighbors.graph import NeighborGraph


def find_clusters(graph: NeighborGraph) -> Found:
    """`graph` has two points or more."""
    found = _cluster_points(graph)
    found = among_copies(graph, found, _cluster_points)
    return with_piles(graph, found)


def _cluster_points(graph: NeighborGraph) -> Found:
    with progress.stage("Gathering points into pieces"):
        pieces = find_pieces(graph, least_size(len(graph)))
    return cluster_pieces(graph, pieces, shipped_networks())


def cluster_pieces(graph: NeighborGraph, pieces: Pieces, networks: Networks) -> Found:
    networks = networks.given(pieces.traits.overall)
    with progress.stage("Growing and cutting trees"):
        leaves = grow_leaves(pieces.forest, networks.border)
        votes = vote(leaves, networks)
        labels, agreement = choose(leaves, votes, networks.judge)
    with progress.stage("Settling borders and noise"):
        settled = settle(graph, pieces, leaves, labels, networks.point)
        of_piece, coordinates = labels[leaves.of_piece], leaves.sample.coordinates
        reconsider(graph.xp, settled, of_piece, pieces.sampled, coordinates, networks.ellipsoid)
    return Found(
        settled,
        of_piece,
        leaves.of_piece,
        leaves.joins,
        kinds_of_border(leaves, labels),
        agreement,
        Evidence(leaves, votes, networks.judge, pieces.projection),
    )
