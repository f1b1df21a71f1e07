"""Shapes in the plane: curves, bands and filled figures that lie close, touch or wind together."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from training.simulator.blobs import blob
from training.simulator.sampling import (
    BY_CHANCE,
    Labelled,
    between,
    count_between,
    draw_sizes,
    in_cube,
    rotation,
    search_tree,
    spacing,
    stacked,
    unit_rows,
)


class Style(NamedTuple):
    evenness: int

    is_band: bool
    """Whether rows fill a band with sharp edges. Otherwise they have Gaussian noise."""

    drift: float
    """How many times denser one end of a curve is than the other."""


def draw_style(rng: Generator) -> Style:
    drift = 1 if rng.random() < 0.7 else between(rng, 0.2, 5)
    return Style(int(rng.choice(3, p=[0.65, 0.15, 0.2])), rng.random() < 0.5, drift)


def path(rng: Generator) -> np.ndarray:
    """A curve as 200 vertices, about 1 across."""
    done, kind = np.linspace(0, 1, 200), rng.integers(8)
    if kind == 0:
        return np.c_[done, 0 * done]
    if kind <= 2:
        turn = done * (2 * np.pi if kind == 1 else rng.uniform(2, 5.5))
        return np.c_[np.cos(turn), np.sin(turn) * rng.choice([1, rng.uniform(0.4, 1)])] / 2
    if kind == 3:
        turn = done * rng.uniform(6, 16)
        return (0.12 + 0.4 * done)[:, None] * np.c_[np.cos(turn), np.sin(turn)]
    if kind == 4:
        return np.c_[done, np.sin(done * rng.uniform(4, 18)) * rng.uniform(0.05, 0.3)]
    if kind == 5:
        return np.c_[done, (done - 0.5) ** 2 * rng.uniform(1, 4)]
    knots = rng.integers(3, 7)
    corners = np.cumsum(rng.normal(0, 1.2, knots))
    heading = corners[(done * (knots - 1e-9)).astype(int)]
    if kind == 7:
        heading = np.interp(done, np.linspace(0, 1, knots), corners * 1.5)
    return np.cumsum(np.c_[np.cos(heading), np.sin(heading)], axis=0) / 120


def along(
    rng: Generator, size: int, vertices: np.ndarray, width: float, style: Style
) -> np.ndarray:
    steps = np.linalg.norm(np.diff(vertices, axis=0), axis=1)
    lengths = np.append(0, np.cumsum(steps * style.drift ** np.linspace(0, 1, len(steps))))
    is_filled = style.is_band and width * size >= 3
    if is_filled and style.evenness != BY_CHANCE and style.drift == 1:
        low, side = vertices.min(axis=0) - 2 * width, np.ptp(vertices, axis=0).max() + 4 * width
        needed = size / min(1, lengths[-1] * 3.5 * width / side**2)
        if needed < 40_000:
            rows = low + side * in_cube(rng, int(needed), 2, style.evenness)
            near = search_tree(vertices).query(rows, distance_upper_bound=1.8 * width)[0]
            if np.isfinite(near).sum() > size / 4:
                return rows[np.isfinite(near)]
    places = in_cube(rng, size, 1, BY_CHANCE if is_filled else style.evenness)[:, 0] * lengths[-1]
    rows = np.column_stack([np.interp(places, lengths, column) for column in vertices.T])
    noise = rng.normal(size=rows.shape)
    if style.is_band:
        noise = 2 * unit_rows(noise) * rng.random((len(rows), 1)) ** 0.5
    return rows + noise * width


def figure(rng: Generator, size: int, evenness: int) -> np.ndarray:
    """A filled polygon or a lobed patch, about 1 across."""
    rows = 2 * in_cube(rng, int(2.4 * size) + 8, 2, evenness) - 1
    radii, angles = np.hypot(*rows.T), np.arctan2(*rows.T)
    if rng.random() < 0.6:
        sector = 2 * np.pi / rng.integers(3, 7)
        rim = np.cos(sector / 2) / np.cos(angles % sector - sector / 2)
    else:
        waves = np.arange(1, 5)
        ripples = np.cos(np.outer(angles, waves) + rng.uniform(0, 7, 4)) @ rng.uniform(0, 0.12, 4)
        rim = 0.7 + ripples
    return rows[radii < rim] / 2 * [1, between(rng, 0.5, 1)]


def branched(rng: Generator, size: int, evenness: int) -> np.ndarray:
    """Bars that meet, as in a cross, a T or a star. About 1 across."""
    count, width = int(rng.integers(3, 7)), between(rng, 0.03, 0.12)
    angles = 2 * np.pi * np.arange(count) / rng.choice([count, max(count, 4)])
    lengths = rng.uniform(rng.choice([0.25, 0.5]), 0.5, count)
    places = in_cube(rng, int(size / (2 * width * lengths.sum())), 2, evenness) - 0.5
    turned = (places @ [1, 1j])[:, None] * np.exp(-1j * angles)
    is_within = (abs(turned.imag) < width) & (turned.real > -width) & (turned.real < lengths)
    # Bars that are drawn one over another are denser where they meet.
    hub = rng.uniform(-width, width, (int(rng.integers(2) * 2 * width * size / lengths.sum()), 2))
    return np.vstack([places[is_within.any(axis=1)], hub])


def shapes(rng: Generator, rows: int, count: int = 0) -> Labelled:
    """Curves, bands and blobs that slide together until a thin gap, or a touch, is left."""
    count = count or count_between(rng, 2, min(14, rows / 60))
    style, margin, touch = draw_style(rng), between(rng, 0.9, 5), rng.choice([0, 0.005, 0.03])
    thick = rng.choice([between(rng, 0.004, 0.12), rng.uniform(0.04, 0.14)])
    unequal, curved = rng.choice([0.1, 0.4, 0.8]), rng.choice([0.1, 0.65, 0.65, 0.9])
    parts: list[np.ndarray] = []
    gaps = []
    for size in draw_sizes(rng, count, rows, 40):
        if size > 150 and rng.random() < (0.12 if count == 1 else 0.05):
            part = branched(rng, size, style.evenness)
        elif rng.random() < curved:
            part = along(rng, size, path(rng), min(0.14, thick * rng.lognormal(0, 0.3)), style)
        elif rng.random() < 0.35:
            part = figure(rng, size, style.evenness) * rng.uniform(0.3, 1)
        else:
            kind = str(rng.choice(["gaussian", "box", "ball"], p=[0.35, 0.3, 0.35]))
            part = blob(rng, size, 2, kind, between(rng, 1, 4), style.evenness).rows
            part *= rng.uniform(0.04, 0.2)
        part = (part - part.mean(axis=0)) @ rotation(rng, 2) * rng.lognormal(0, unequal)
        # Shapes are placed by a sample, so that a gap does not shrink without end as rows grow.
        outline = part[rng.permutation(len(part))[:2500]]
        gap = spacing(outline) * margin * (1 if style.evenness == BY_CHANCE else 0.7)
        gaps.append(gap * rng.lognormal(0, 0.25))
        parts.append(
            part + _slid(rng, outline[:400], len(part), parts, gaps, touch) if parts else part
        )
    return stacked(parts)


def _slid(
    rng: Generator,
    probes: np.ndarray,
    size: int,
    parts: list[np.ndarray],
    gaps: list[float],
    touch: float,
) -> np.ndarray:
    """A shift at which no more than the share `touch` of the probes is near an earlier part."""
    trees, way = (
        [search_tree(part[:: 1 + len(part) // 2500]) for part in parts],
        rotation(rng, 2)[0],
    )
    home = parts[rng.integers(len(parts))]
    start = home.mean(axis=0) + rng.normal(0, 0.2, 2) * home.std(axis=0)

    def is_free(shift: float) -> bool:
        for tree, part, gap in zip(trees, parts, gaps, strict=False):
            near = tree.query(
                probes + start + way * shift, distance_upper_bound=(gap * gaps[-1]) ** 0.5
            )
            if np.isfinite(near[0]).mean() > touch * min(1, len(part) / size):
                return False
        return True

    near = far = 0.0
    while not is_free(far):
        near, far = far, far * 1.15 + max(gaps[-1] / 2, probes.std() / 5)
    for _ in range(2):
        middle = (near + far) / 2
        near, far = (near, middle) if is_free(middle) else (middle, far)
    return start + way * far


def interleaved(rng: Generator, rows: int) -> Labelled:
    """Rings within rings, spiral arms, stacked waves, moons, and shells."""
    kind, style, done = rng.integers(5), draw_style(rng), np.linspace(0, 1, 400)
    count = 2 if kind == 3 else int(rng.integers(2, 6))
    width = rng.choice(
        [between(rng, 0.005, 0.15), rng.uniform(0.1, 0.22 if style.is_band else 0.25)]
    )
    if kind == 4:
        return _shell(rng, rows, width / 2)
    turns, span = rng.uniform(0.6, 3.3), rng.choice([2 * np.pi, rng.uniform(2, 6)])
    wave, length = rng.choice([0, rng.uniform(0, 1)]), between(rng, 3, 30)
    first, curves = rng.uniform(0.5, 2), []
    for index in range(count):
        if kind == 0:
            curve = (first + index) * np.exp(1j * done * span)
        elif kind == 1:
            radii = first + 0.3 * count + done * turns * count
            curve = radii * np.exp(2j * np.pi * (done * turns + index / count))
        elif kind == 2:
            curve = done * length + 1j * (
                index * (1 + wave / 3) + wave * np.sin(done * length / 1.5)
            )
        else:
            curve = 1.8 * (np.exp((1 - 2 * index) * 1j * np.pi * done) + index * (1 + 0.45j))
        curves.append(np.c_[curve.real, curve.imag])
    lengths = np.array([np.linalg.norm(np.diff(curve, axis=0), axis=1).sum() for curve in curves])
    shares = lengths if rng.random() < 0.5 else rng.lognormal(0, rng.choice([0, 0.6]), count)
    # The gap between two curves must be wider than those that chance leaves along one.
    least = lengths * (12 if style.evenness == BY_CHANCE else 3) * (1 + 7 * width)
    sizes = np.maximum(rows * shares / shares.sum(), least).astype(int)
    return stacked([along(rng, *one, width, style) for one in zip(sizes, curves, strict=True)])


def _shell(rng: Generator, rows: int, width: float) -> Labelled:
    columns = int(rng.integers(2, 5))
    inner, outer = draw_sizes(rng, 2, max(rows, 60 * columns**2), 20 * columns**2)
    shell = unit_rows(rng.normal(size=(outer, columns))) + rng.normal(0, width, (outer, columns))
    return stacked([rng.normal(0, rng.uniform(0.03, 0.22), (inner, columns)), shell])


def lifted(rng: Generator, data: Labelled) -> Labelled:
    """The same shapes, bent into more columns, which have noise of their own."""
    rows, more = data.rows, rng.integers(1, 7)
    bends = np.sin(
        rows @ rng.normal(size=(rows.shape[1], more)) / rows.std() + rng.uniform(0, 6, more)
    )
    bends *= rows.std() * rng.choice([0, rng.uniform(0, 0.5), rng.uniform(0, 0.5)])
    noise = spacing(rows[:: 1 + len(rows) // 3000]) * between(rng, 0.05, 1.2)
    return Labelled(np.c_[rows, rng.normal(bends, noise)], data.labels)


def surfaces(rng: Generator, rows: int, count: int = 0) -> Labelled:
    """Sheets and wires that bend, roll up or close, and copies of them that lie side by side."""
    count, hidden = count or int(rng.integers(2, 5)), int(rng.choice([1, 2, 2, 2, 3]))
    hidden = min(hidden, 1 + (rows > 250 * count) + (rows > 1200 * count))
    labels = np.repeat(np.arange(count), draw_sizes(rng, count, rows, max(40, rows // (3 * count))))
    places = rng.random((len(labels), hidden)) ** rng.choice([1, rng.uniform(0.6, 1)])
    length, kind = between(rng, 1, 5), rng.integers(4)
    step = (length / np.bincount(labels).min()) ** (1 / hidden) * (4 if hidden == 1 else 1)
    layers = labels * step * between(rng, 3.5, 12)
    if kind == 0:
        shells = unit_rows(rng.normal(size=(len(labels), hidden + 1)))
        made = shells * (0.3 * length ** (1 / hidden) + 1.5 * layers[:, None])
    elif kind == 1:
        turns = rng.uniform(0.5, 1.7)
        pitch = max(count * layers.max() / max(count - 1, 1), 8 * step, length / 15 / turns)
        radii = length / (12 * turns) + pitch * turns * places[:, 0] + layers
        roll = radii * np.exp(2j * np.pi * turns * places[:, 0])
        made = np.c_[roll.real, roll.imag, places[:, 1:] * max(1, radii.mean())]
    else:
        places[:, 0] *= length
        bends = np.sin(places @ rng.normal(0, 1.5, (hidden, 2)) + rng.uniform(0, 6, 2))
        bends *= rng.uniform(0, 0.45, 2)
        made = np.c_[places, bends[:, 0] + layers, bends[:, 1:] * (kind == 3 or hidden == 1)]
    made = made[:, np.ptp(made, axis=0) > 0]
    return Labelled(rng.normal(made, step * rng.choice([0, between(rng, 0.03, 0.5)])), labels)
