"""What the network that settles points is told of each. Every operation is in float32."""

from typing import Any

import numpy as np

from gpuclust.backends.cpu.jit import compiled, helper, inlined
from gpuclust.backends.point_layout import (
    BACK_STEPS,
    CLUSTER_TRAITS,
    CONTRAST_LIMIT,
    CONTRASTS,
    DISTANCES,
    LISTED,
    R1,
    R3,
    R6,
    R12,
    R24,
    RIVAL_TRAITS,
    SHARES,
    WEIGHT,
    LabelledTable,
)

_ZERO, _ONE = np.float32(0), np.float32(1)
_NEAR_COLUMNS = 6


@inlined
def back_step(traits: np.ndarray, other: int, distance: float) -> int:
    step = 0
    for radius in range(DISTANCES, DISTANCES + BACK_STEPS - 1):
        step += distance > traits[other, radius]
    return step


@helper
def _rival_column(row: np.ndarray, labels: np.ndarray, links: np.ndarray, own: int) -> int:
    """The first column of the other cluster with the most links."""
    rival, most = 0, _ZERO
    for column in range(len(row)):
        label = labels[row[column]]
        if label != own and (most == _ZERO or label != labels[row[rival]]):
            total = _ZERO
            for later in range(column, len(row)):
                total += links[later] if labels[row[later]] == label else _ZERO
            if total > most:
                rival, most = column, total
    return rival


@helper
def _side(table: LabelledTable, point: int, links: np.ndarray, label: int) -> tuple[Any, ...]:
    """Of the neighbours with a label: their links, count, near ones, mean R12, least distance."""
    total = count = near = radii = _ZERO
    least = table.distances[point, len(links) - 1]
    for column in range(len(links)):
        other = np.uint32(table.indices[point, column])
        if table.labels[other] == label:
            total += links[column]
            count += _ONE
            near += np.float32(column < _NEAR_COLUMNS)
            radii += table.traits[other, R12]
            least = min(least, table.distances[point, column])
    return total, count, near, radii / count if count else table.traits[point, R12], least


@compiled
def describe_points(
    table: LabelledTable,
    rows: np.ndarray,
    links: np.ndarray,
    features: np.ndarray,
    rivals: np.ndarray,
) -> None:
    traits, labels, clusters, width = table.traits, table.labels, table.clusters, len(links)
    for place in range(len(rows)):
        point = rows[place]
        row, own, mine, out = table.indices[point], labels[point], traits[point], features[place]
        total = mutual = near_radii = far_radii = _ZERO
        strangers = 0
        for column in range(width):
            other = np.uint32(row[column])
            step = back_step(traits, other, table.distances[point, column])
            links[column] = table.strengths[column, step]
            total += links[column]
            mutual += np.float32(step < BACK_STEPS - 1)
            near_radii += traits[other, R6] if column < _NEAR_COLUMNS else _ZERO
            far_radii += traits[other, R24]
            strangers += labels[other] != own

        rivals[place] = row[_rival_column(row, labels, links, own)] if strangers else point
        rival = labels[rivals[place]]
        own_links, own_count, own_near, own_radius, own_least = _side(table, point, links, own)
        their_links = their_count = their_near = _ZERO
        their_radius, their_least = mine[R12], own_least
        if strangers:
            their_links, their_count, their_near, their_radius, their_least = _side(
                table, point, links, rival
            )

        columns, near_columns = np.float32(width), np.float32(min(width, _NEAR_COLUMNS))
        contrasts = (
            mine[R3] - mine[R1],
            mine[R6] - mine[R3],
            mine[R12] - mine[R6],
            mine[R24] - mine[R12],
            mine[R12],
            mine[R6] - near_radii / near_columns,
            mine[R24] - far_radii / columns,
            mine[R1] - traits[row[0], R3],
            mine[R12] - traits[row[(width - 1) // 2], R12],
            mine[R12] - clusters[own, 0],
            mine[R12] - clusters[rival, 0],
            mine[R12] - own_radius,
            mine[R12] - their_radius,
            (their_least - own_least) / (their_least + own_least),
        )
        for index in range(CONTRASTS):
            contrast = contrasts[index] * table.sharpness
            out[index] = contrast / (_ONE + abs(contrast) / np.float32(CONTRAST_LIMIT))
        shares = (
            own_links / total,
            own_count / columns,
            own_near / near_columns,
            their_links / total,
            their_count / columns,
            their_near / near_columns,
            mutual / columns,
            total,
            mine[LISTED],
            mine[WEIGHT],
        )
        for index in range(SHARES):
            out[CONTRASTS + index] = shares[index]
        for index in range(CLUSTER_TRAITS - 1):
            out[CONTRASTS + SHARES + index] = clusters[own, 1 + index]
        for index in range(RIVAL_TRAITS):
            out[CONTRASTS + SHARES + CLUSTER_TRAITS - 1 + index] = clusters[rival, 1 + index]
