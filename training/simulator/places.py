"""Things in space: objects as a scanner sees them, towns, and the tracks of people."""

import numpy as np
from numpy.random import Generator

from training.simulator.sampling import (
    NOISE,
    Labelled,
    between,
    count_between,
    draw_sizes,
    lattice,
    rotation,
    unit_rows,
)

# A solid is round in this many of its axes, and flat in the others.
BOX, CYLINDER, BALL = 0, 2, 3


def scan(rng: Generator, rows: int) -> Labelled:
    """A depth camera's or a lidar's view of solids. They stand on each other or on a floor."""
    count, room = count_between(rng, 2, 18), rng.uniform(0.68, 1.15)
    halves = rng.lognormal(0, 0.45, (count, 3)) * rng.lognormal(0, 0.25, (count, 1))
    centres = np.c_[_footprints(rng, np.hypot(*halves.T[:2]) * room), halves[:, 2]]
    for index in np.flatnonzero(rng.random(count // 2) < rng.choice([0, 0.4])).tolist():
        below = count - 1 - index
        centres[index, :2] = rng.normal(centres[below, :2], 0.3 * halves[below, :2].min())
        centres[index, 2] += 2 * halves[below, 2]
    centres[:, :2] -= centres[:, :2].mean(axis=0)
    span, slope = abs(centres).max() + halves.max(), rng.uniform(0.15, 1.1)
    forward = np.array([0, np.cos(slope), -np.sin(slope)])
    camera, up = -forward * span * between(rng, 2.2, 6), np.array([0, np.sin(slope), np.cos(slope)])

    step = np.sqrt(3 * (halves.prod(axis=1) ** (2 / 3)).sum() / rows) / rng.choice([1, 1, 1.7])
    steps = step * np.array([1, 1]) * rng.choice([1, 1, between(rng, 1, 2.2)]) ** np.array([-1, 1])
    side = min(450, int(2.4 * span / steps.min()))
    pixels = (lattice(side, 2) - side / 2) * steps
    rays = pixels[:, :1] * np.array([1, 0, 0]) + pixels[:, 1:] * up - camera
    depths, labels = np.full(len(rays), np.inf), np.zeros(len(rays), int)
    for index, (centre, half) in enumerate(zip(centres, halves, strict=True)):
        way, frame = centre - camera, np.eye(3)
        near = np.flatnonzero(
            np.linalg.norm(np.cross(rays, way), axis=1)
            < 1.5 * np.linalg.norm(half) * np.linalg.norm(camera)
        )
        frame[:2, :2] = rotation(rng, 2)
        kind = int(rng.choice([BOX, BOX, CYLINDER, CYLINDER, BALL]))
        hits = _first_hits(-way @ frame / half, rays[near] @ frame / half, kind)
        labels[near[hits < depths[near]]] = index
        depths[near] = np.minimum(depths[near], hits)

    seen = rng.permutation(np.flatnonzero(np.isfinite(depths)))[:rows]
    unit = step / np.linalg.norm(camera)
    depths = rng.normal(depths[seen], unit * between(rng, 0.03, 0.7))
    if rng.random() < 0.5:
        unit *= between(rng, 0.3, 2)
        depths = (depths / unit).round() * unit
    return Labelled(camera + rays[seen] * depths[:, None], labels[seen])


def _footprints(rng: Generator, radii: np.ndarray) -> np.ndarray:
    """Centres of discs that touch, or nearly."""
    centres = np.zeros((len(radii), 2))
    for index in range(1, len(radii)):
        places = centres[rng.integers(index)] + np.outer(np.arange(600) / 12, rotation(rng, 2)[0])
        gaps = np.linalg.norm(places[:, None] - centres[:index], axis=2) - radii[:index]
        centres[index] = places[(gaps.min(axis=1) >= radii[index]).argmax()]
    return centres


def _first_hits(origin: np.ndarray, rays: np.ndarray, round_axes: int) -> np.ndarray:
    """How far each ray goes before it meets a solid of radius 1, or infinity."""
    sides = (np.array([-1, 1])[:, None, None] - origin[round_axes:]) / (
        rays[:, round_axes:] + 1e-12
    )
    enters = sides.min(axis=0).max(axis=1, initial=0)
    leaves = sides.max(axis=0).min(axis=1, initial=np.inf)
    if round_axes:
        start, ways = origin[:round_axes], rays[:, :round_axes]
        squares = (ways**2).sum(axis=1)
        middle = -ways @ start / squares
        half = np.sqrt(np.maximum(middle**2 - (start @ start - 1) / squares, 0))
        enters, leaves = np.maximum(enters, middle - half), np.minimum(leaves, middle + half)
    return np.where(enters < leaves, enters, np.inf)


def towns(rng: Generator, rows: int) -> Labelled:
    """Addresses or events: towns of very unequal size that thin out, with quarters and streets."""
    count = count_between(rng, 3, min(80, rows / 40))
    sizes = draw_sizes(rng, count, rows, 12)
    radii = sizes ** rng.uniform(0.2, 0.5) * rng.lognormal(0, 0.3, count)
    radii /= radii.mean()
    centres = _footprints(rng, radii / radii.max()) * radii.max() * between(rng, 4, 25)
    labels, order = np.repeat(np.arange(count), sizes), rng.uniform(1.2, 3)
    offsets = unit_rows(rng.normal(size=(len(labels), 2))) * rng.gamma(
        order, 1 / order, (len(labels), 1)
    )
    if rng.random() < 0.4:
        venues = (
            np.cumsum(sizes)[labels]
            - 1
            - (sizes[labels] * rng.random(len(labels)) ** 3 / 8).astype(int)
        )
        is_at_venue = rng.random((len(labels), 1)) < rng.uniform(0.1, 0.5)
        offsets = np.where(
            is_at_venue, rng.normal(offsets[venues], between(rng, 0.03, 0.2)), offsets
        )
    if rng.random() < 0.3:
        block = between(rng, 1, 4) / np.sqrt(sizes[labels])
        across = np.arange(len(labels)), rng.integers(2, size=len(labels))
        offsets[across] = rng.normal((offsets[across] / block).round(), 0.05) * block
    return Labelled(centres[labels] + offsets * radii[labels, None], labels)


def tracks(rng: Generator, rows: int) -> Labelled:
    """Stays at places, some visited often. The journeys between them are noise."""
    count, stay = count_between(rng, 3, 25), between(rng, 30, 300)
    places = rng.normal(size=(count, 2)) * rng.lognormal(0, 0.8, (count, 1))
    wander, journey = between(rng, 3e-5, 1.5e-3), stay * between(rng, 0.1, 2)
    is_walk, odds = rng.random() < 0.6, rng.dirichlet(np.full(count, 0.8)) + 0.02
    parts: list[np.ndarray] = []
    labels, here = [], 0
    while sum(map(len, parts)) < rows or len(parts) < 8:
        steps = rng.normal(0, wander, (int(stay * rng.uniform(0.2, 2)) + 8, 2))
        parts.append(places[here] + (np.cumsum(steps, axis=0) if is_walk else 6 * steps))
        others = odds * (np.arange(count) != here)
        there = rng.choice(count, p=others / others.sum())
        speeds = np.repeat(rng.lognormal(0, 0.6, 8), int(journey * rng.uniform(0.3, 1.7) / 8) + 1)
        done, way = (np.cumsum(speeds) / speeds.sum())[:-1, None], places[there] - places[here]
        bend = np.sin(np.pi * done * rng.integers(1, 3)) * rng.normal(
            0, 0.15 * np.linalg.norm(way), 2
        )
        parts.append(rng.normal(places[here] + way * done + bend, wander))
        labels += [here, NOISE]
        here = there
    return Labelled(np.vstack(parts), np.repeat(labels, list(map(len, parts))))
