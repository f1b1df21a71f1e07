"""The order in which leaves join, up to one cluster: by Ward's cost over the share of links.

Ward's cost alone ignores shapes and gaps. Links alone part a giant from its crumbs. Together they
keep the natural borders, and divide what has none into compact segments of useful size. The
root of Ward's weight spares small clusters, and a factor of up to 16 for bulk puts off a giant.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

# A pair with no links counts as having this share of them.
LEAST_SHARE = 1e-3

# A join of two clusters costs this many times as much as one within a cluster.
BETWEEN_CLUSTERS = 4.0

# A part this many times lighter than its best partner joins it without waiting to be chosen.
CRUMB_RATIO = 30

# Among more parts than this, the nearest is sought in the first few columns only.
MANY_PARTS = 2000
FEW_COLUMNS = 4


class Parts(NamedTuple):
    weights: np.ndarray
    """Shares of the whole."""

    means: np.ndarray
    volumes: np.ndarray

    homes: np.ndarray
    """The cluster of each. A part may leave its cluster only once it is all of it."""


def ward_joins(parts: Parts, ends: np.ndarray, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of parts, the mover first, in the order of their rising costs. Also those costs.

    In each round, two parts join if each is the other's cheapest partner.
    """
    count = len(parts.weights)
    names, heights, spreads = np.arange(count), np.zeros(count), np.zeros(count)
    joins, costs = [np.zeros((0, 2), np.int64)], [np.zeros(0)]
    while len(names) > 1:
        weights, means, _, homes = parts
        is_whole = np.bincount(homes)[homes] == 1
        pairs, shares = _possible_joins(parts, is_whole, ends, links)
        one, other = pairs.T
        apart = ((means[one] - means[other]) ** 2).sum(axis=1) + 1e-9
        mixed = weights[one] * weights[other] / (weights[one] + weights[other])
        # Rings within rings have one centre, so clusters are as far apart as their points.
        between = BETWEEN_CLUSTERS * (apart + spreads[one] + spreads[other])
        distance = np.where(homes[one] == homes[other], apart, between)
        bulk = np.square(np.square(1 + weights[one] + weights[other]))
        cost = np.sqrt(mixed) * bulk * distance / (shares + LEAST_SHARE)

        taken, movers, hosts = _chosen(pairs, cost, weights)
        height = np.maximum(cost[taken], np.maximum(heights[movers], heights[hosts]))
        is_major = CRUMB_RATIO * weights[movers] > weights[hosts]
        heights[hosts[is_major]] = height[is_major]
        joins.append(names[[movers, hosts]].T)
        costs.append(height)

        scatters = weights * spreads
        np.add.at(scatters, hosts, (mixed * apart)[taken])
        stays = np.ones(len(names), np.bool_)
        stays[movers] = False
        numbers = np.cumsum(stays) - 1
        numbers[movers] = numbers[hosts]
        parts = _joined(parts, numbers, stays, is_whole)
        spreads = np.bincount(numbers, scatters) / parts.weights
        names, heights, (ends, links) = names[stays], heights[stays], _added(numbers[ends], links)
    order = np.argsort(np.concatenate(costs), kind="stable")
    return np.vstack(joins)[order], np.concatenate(costs)[order]


def _possible_joins(
    parts: Parts, is_whole: np.ndarray, ends: np.ndarray, links: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs, and their shares of links. Every part is in one."""
    one, other = ends.T
    is_allowed = (parts.homes[one] == parts.homes[other]) | is_whole[one] | is_whole[other]
    shares = (links / np.minimum(parts.volumes[one], parts.volumes[other]))[is_allowed]
    pairs = ends[is_allowed]
    alone = np.flatnonzero(np.bincount(pairs.ravel(), minlength=len(is_whole)) == 0)
    if len(alone) == 0:
        return pairs, shares

    places = parts.means if parts.means.size else parts.weights[:, None]
    places = places[:, :FEW_COLUMNS] if len(places) > MANY_PARTS else places
    nearest = cKDTree(places).query(places[alone], 2)[1]
    partners = np.where(nearest[:, 0] == alone, nearest[:, 1], nearest[:, 0])
    order = np.argsort(parts.homes, kind="stable")
    firsts = np.searchsorted(parts.homes[order], parts.homes[alone])
    kin = order[firsts + (~is_whole[alone] & (order[firsts] == alone))]
    is_near = is_whole[alone] | (parts.homes[partners] == parts.homes[alone])
    added = np.c_[alone, np.where(is_near, partners, kin)]
    return np.vstack([pairs, added]), np.append(shares, np.zeros(len(alone)))


def _chosen(
    pairs: np.ndarray, costs: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs that join now, with their lighter and heavier parts."""
    order = np.argsort(costs, kind="stable")
    pairs, places = pairs[order], np.arange(len(order))
    best = np.full(len(weights), len(order))
    np.minimum.at(best, pairs.ravel(), places.repeat(2))
    is_flipped = weights[pairs[:, 0]] > weights[pairs[:, 1]]
    movers, hosts = np.where(is_flipped, pairs.T[::-1], pairs.T)
    is_crumb = CRUMB_RATIO * weights[movers] <= weights[hosts]
    is_taken = (best[movers] == places) & (is_crumb | (best[hosts] == places))
    is_moving = np.zeros(len(weights), np.bool_)
    is_moving[movers[is_taken]] = True
    is_taken &= ~is_moving[hosts]
    return order[is_taken], movers[is_taken], hosts[is_taken]


def _joined(parts: Parts, numbers: np.ndarray, stays: np.ndarray, is_whole: np.ndarray) -> Parts:
    weights = np.bincount(numbers, parts.weights)
    means = np.zeros((len(weights), parts.means.shape[1]))
    np.add.at(means, numbers, parts.means * (parts.weights / weights[numbers])[:, None])
    unfinished = np.full(len(weights), -1)
    np.maximum.at(unfinished, numbers[~is_whole], parts.homes[~is_whole])
    homes = np.where(unfinished < 0, parts.homes[stays], unfinished)
    return Parts(weights, means, np.bincount(numbers, parts.volumes), homes)


def _added(ends: np.ndarray, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One border for each pair of different parts."""
    low, high = np.minimum(*ends.T), np.maximum(*ends.T)
    keys, borders = np.unique((low << 32 | high)[low != high], return_inverse=True)
    return np.c_[keys >> 32, keys & 2**32 - 1], np.bincount(borders, links[low != high], len(keys))
