"""Settling single points on the device: each stays, moves to its rival's cluster, or is noise."""

from typing import NamedTuple

import numpy as np

from gpuclust.auto.clusters import describe_clusters
from gpuclust.auto.networks import Network
from gpuclust.auto.pieces import Pieces
from gpuclust.auto.scalars import chances, logs, squashed
from gpuclust.auto.trees import Leaves
from gpuclust.backends import Array
from gpuclust.backends.graph_protocol import Layer
from gpuclust.backends.point_layout import LabelledTable
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.steps.labels import totals

# A border moves by about a neighbourhood's radius in each pass.
PASSES = 4

# A cluster of which less than this share is left is background too.
LEAST_LEFT = 0.25

# A point's features and the network's layers for it.
POINT_BYTES = 1024


class Settled(NamedTuple):
    """Arrays on the device, with an entry for each point."""

    pieces: Array
    """int32. A point that moves takes its rival's piece."""

    rivals: Array
    """int32: the piece that it would lie in otherwise, or its own."""

    doubts: Array
    """float32, up to a half: the chance that it belongs there."""

    outlying: Array
    """float32: the chance that it is noise."""

    @property
    def is_noise(self) -> Array:
        return self.outlying > 0.5


def labelled_table(
    graph: NeighborGraph, pieces: Pieces, leaves: Leaves, labels: np.ndarray
) -> tuple[LabelledTable, np.ndarray]:
    """Also gives the features that all points share, which show if there is a background."""
    xp, traits, clusters = graph.xp, pieces.traits, describe_clusters(leaves, labels)[1]
    of_point = xp.take(xp.to_device(labels[leaves.of_piece]), pieces.gathered.of_point)
    strengths, sharpness = xp.to_device(traits.strengths), np.float32(traits.sharpness)
    parts = traits.table, strengths, of_point, xp.to_device(clusters), sharpness

    own, radii = clusters[labels[leaves.sample.pieces]], leaves.sample.radii
    shares = (len(radii) * np.array([0.1, 0.75, 0.9, 0.97, 0.995])).astype(int)
    heights = np.sort([radii - own[:, 0], radii], axis=1)[:, shares].ravel()
    context = [
        *squashed(heights * traits.sharpness),
        *logs([len(clusters)]),
        np.sort(own[:, 1])[len(own) // 2],
    ]
    return LabelledTable(graph.indices, graph.distances, *parts), np.array(context, np.float32)


def settle(
    graph: NeighborGraph,
    pieces: Pieces,
    leaves: Leaves,
    labels: np.ndarray,
    network: Network,
    passes: int = PASSES,
) -> Settled:
    """`labels` are the leaves'. After the first pass, only points near one that moved are asked."""
    xp, count = graph.xp, len(graph)
    table, context = labelled_table(graph, pieces, leaves, labels)
    layers = network.given(context).on_device(xp)
    of_point = pieces.gathered.of_point
    settled = Settled(
        of_point.copy(), of_point.copy(), *(xp.empty(count, np.float32) for _ in "ab")
    )
    rows = xp.arange(count)
    for remaining in reversed(range(passes)):
        movers, rivals = _ask(graph, table, layers, rows, settled)
        if len(movers) == 0:
            break
        xp.put(table.labels, movers, xp.take(table.labels, rivals))
        origins = xp.take(settled.pieces, movers)
        xp.put(settled.pieces, movers, xp.take(settled.rivals, movers))
        xp.put(settled.rivals, movers, origins)
        if remaining:
            is_near = xp.full(count, False, np.bool_)
            xp.put(is_near, xp.take(graph.indices, movers).reshape(-1), True)
            xp.put(is_near, movers, True)
            rows = xp.flatnonzero(is_near).astype(np.int32)
    return _without_remnants(graph, settled, table.labels, len(table.clusters))


def _ask(
    graph: NeighborGraph, table: LabelledTable, layers: list[Layer], rows: Array, settled: Settled
) -> tuple[Array, Array]:
    """Updates all but the pieces of `rows`. Returns those that should move, and their rivals."""
    xp, moves, rivals = graph.xp, graph.xp.empty(len(rows), np.bool_), rows.copy()

    def ask(start: int, stop: int) -> None:
        some = rows[start:stop]
        features, rivals[start:stop] = graph.primitives.describe_points(table, some)
        odds = graph.primitives.apply_layers(features, layers)
        has_rival = rivals[start:stop] != some
        moves[start:stop] = has_rival & (odds[:, 1] > 0)
        doubts = xp.where(has_rival, chances(xp, 0 - abs(odds[:, 1])), 0.0)
        xp.put(settled.doubts, some, doubts.astype(np.float32))
        xp.put(settled.outlying, some, chances(xp, odds[:, 0]).astype(np.float32))
        xp.put(settled.rivals, some, xp.take(settled.pieces, rivals[start:stop]))

    graph.backend.map_chunks(ask, len(rows), item_bytes=POINT_BYTES)
    movers = xp.flatnonzero(moves)
    return xp.take(rows, movers), xp.take(rivals, movers)


def _without_remnants(graph: NeighborGraph, settled: Settled, labels: Array, count: int) -> Settled:
    xp = graph.xp
    left, sizes = xp.all_to_host(
        [totals(xp, labels, ~settled.is_noise, count), xp.bincount(labels, count)]
    )
    is_remnant = (left < np.maximum(2, LEAST_LEFT * sizes)) & (sizes > 0)
    if not is_remnant.any():
        return settled
    if is_remnant[sizes > 0].all():  # Noise needs something to be unlike.
        return settled._replace(outlying=settled.outlying * np.float32(0.5))
    floors = xp.to_device(np.where(is_remnant, 1 - LEAST_LEFT, 0).astype(np.float32))
    return settled._replace(outlying=xp.maximum(settled.outlying, xp.take(floors, labels)))
