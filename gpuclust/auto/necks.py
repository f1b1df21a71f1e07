"""Joining communities, weakest first, until a neck parts every two. On the host."""

import numpy as np

from gpuclust.auto.cuts import Borders, Communities
from gpuclust.auto.neck_evidence import COMMUNITY, NO_SIDE, SURE, NeckTest, judge
from gpuclust.backends.cpu.jit import compiled, helper

# If all communities of a cluster pass, one amid them needs this much less evidence.
COMPANY = 3.9

# Sides 2i and 2i + 1 are one border, as each of its two communities sees it. A community's sides
# are a linked list. A side that is gone has no links.
_SIDE = np.dtype([("across", "i8"), ("next", "i8"), ("links", "f8"), ("flow", "f8")])


def keep_necks(communities: Communities, test: NeckTest) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's label, and the evidence for its neck.

    The label is -1 in an unlinked community that is no evidence of a split.
    """
    labels, owners, sizes, waists, waist_sparsities, borders = communities
    table = np.zeros(len(sizes), COMMUNITY)
    table["name"] = np.arange(len(sizes))
    table["points"] = np.maximum(sizes, 1)
    table["cluster_size"] = np.bincount(owners, table["points"])[owners]
    table["waist"] = np.maximum(waists, 1e-9)
    table["waist_flow"] = table["waist"] * np.exp(-waist_sparsities)
    table["first"] = table["mark"] = NO_SIDE
    sides = _sides(borders)
    _link(table, sides, test)

    # The share of the cluster that passes, less what one lucky community would give.
    shares = table["points"] / table["cluster_size"]
    passing = np.bincount(owners, shares * ((table["evidence"] > 0) - shares))
    table["company"] = COMPANY * np.maximum(passing, 0)[owners]
    _join_weak(table, sides, test)

    labels = table["name"][labels]
    evidence = table["evidence"][labels]
    is_loose = (table["widest"][labels] == NO_SIDE) & (evidence < 0)
    return np.where(is_loose, -1, labels), np.clip(evidence, 0, SURE)


def _sides(borders: Borders) -> np.ndarray:
    sides = np.zeros(borders.ends.size, _SIDE)
    sides["across"] = borders.ends.ravel()
    sides["links"] = borders.widths.repeat(2)
    sides["flow"] = (borders.widths * np.exp(-borders.sparsities)).repeat(2)
    return sides


@compiled
def _link(table: np.ndarray, sides: np.ndarray, test: NeckTest) -> None:
    for number in range(len(sides)):
        one = table[sides[number ^ 1].across]
        sides[number].next, one.first = one.first, number
    for one in table:
        _add_up_border(one, sides)
        judge(one, test)


@compiled
def _join_weak(table: np.ndarray, sides: np.ndarray, test: NeckTest) -> None:
    """Join each weak community across its widest side, and name each after its last host."""
    for one in table:
        judge(one, test)
    while True:
        weakest = _weakest(table, sides, test)
        if weakest < 0:
            break
        weak = table[weakest]
        shared = sides[weak.widest]
        host = table[shared.across]
        _absorb(host, weak, shared)
        shared.links = sides[weak.widest ^ 1].links = 0
        weak.name, weak.widest = host.name, NO_SIDE

        _mark_neighbors(table, sides, host, True)
        _hand_over_sides(table, sides, weak, test)
        _mark_neighbors(table, sides, host, False)
        _add_up_border(host, sides)
        judge(host, test)
    for one in table:
        while table[one.name].name != one.name:
            one.name = table[one.name].name


@helper
def _weakest(table: np.ndarray, sides: np.ndarray, test: NeckTest) -> int:
    weakest, lowest = -1, 0.0
    for one in table:
        if one.widest != NO_SIDE and one.standing < lowest:
            lent = test.lent_share * min(max(table[sides[one.widest].across].evidence, 0), SURE)
            if one.standing + lent < 0:
                weakest, lowest = one.name, one.standing
    return weakest


@helper
def _absorb(host: np.record, weak: np.record, shared: np.record) -> None:
    """The waist of the two is a mean of theirs, or the side between them if that has more flow.

    The largest of many waists would be a lucky one.
    """
    share = 1 / (1 + host.points * host.waist_flow / (weak.points * weak.waist_flow))
    host.waist *= (weak.waist / host.waist) ** share
    host.waist_flow *= (weak.waist_flow / host.waist_flow) ** share
    if shared.flow > host.waist_flow:
        host.waist, host.waist_flow = shared.links, shared.flow
    host.points += weak.points


@helper
def _mark_neighbors(table: np.ndarray, sides: np.ndarray, one: np.record, is_on: bool) -> None:
    number = one.first
    while number != NO_SIDE:
        if sides[number].links > 0:
            table[sides[number].across].mark = number if is_on else NO_SIDE
        number = sides[number].next


@helper
def _hand_over_sides(table: np.ndarray, sides: np.ndarray, weak: np.record, test: NeckTest) -> None:
    """Give the sides to the host, whose neighbours are marked with its own side to them."""
    host, number = table[weak.name], weak.first
    while number != NO_SIDE:
        side, following = sides[number], sides[number].next
        neighbor = table[side.across]
        if side.links > 0 and neighbor.mark == NO_SIDE:
            sides[number ^ 1].across = host.name
            side.next, host.first = host.first, number
        elif side.links > 0:
            neighbor.squared_flow += 2 * side.flow * sides[neighbor.mark].flow
            for kept in (sides[neighbor.mark], sides[neighbor.mark ^ 1]):
                kept.links += side.links
                kept.flow += side.flow
            side.links = sides[number ^ 1].links = 0
            if sides[neighbor.mark].flow >= sides[neighbor.widest].flow:
                neighbor.widest = neighbor.mark ^ 1
            judge(neighbor, test)
        number = following


@helper
def _add_up_border(one: np.record, sides: np.ndarray) -> None:
    """Also unlinks the sides that are gone."""
    one.links = one.flow = one.squared_flow = 0.0
    one.widest = NO_SIDE
    number, one.first = one.first, NO_SIDE
    while number != NO_SIDE:
        side, following = sides[number], sides[number].next
        if side.links > 0:
            side.next, one.first = one.first, number
            one.links += side.links
            one.flow += side.flow
            one.squared_flow += side.flow**2
            if one.widest == NO_SIDE or side.flow > sides[one.widest].flow:
                one.widest = number
        number = following
