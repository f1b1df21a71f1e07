"""Convex clusters in any number of columns."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from training.simulator.sampling import (
    BY_CHANCE,
    BY_HAND,
    Labelled,
    between,
    count_between,
    draw_sizes,
    in_cube,
    lattice,
    rotation,
    spectrum,
    stacked,
    unit_rows,
)

KINDS = {"gaussian": 0.46, "heavy": 0.14, "skewed": 0.12, "box": 0.12, "ball": 0.11, "bar": 0.05}


class Blob(NamedTuple):
    rows: np.ndarray

    extent: np.ndarray
    """Maps the unit ball to the ellipsoid that the blob needs to itself."""


def draw_kind(rng: Generator) -> str:
    return str(rng.choice(list(KINDS), p=list(KINDS.values())))


def blob(
    rng: Generator, size: int, columns: int, kind: str, stretch: float, evenness: int = BY_CHANCE
) -> Blob:
    rows, reach = _round_blob(rng, size, columns, kind, evenness)
    powers = rng.uniform(-0.5, 0.5, columns) if rng.random() < 0.7 else np.eye(columns)[0]
    scales = stretch**powers
    if kind == "bar":
        length = between(rng, 5, 40)
        rows[:, 0] += length * (rng.random(len(rows)) - 0.5)
        rows[:, 0] /= length / 2.8
        scales = np.append(length / 2.8, np.ones(columns - 1))
    shape = scales[:, None] * rotation(rng, columns)
    return Blob(rows @ shape, shape * reach)


def _round_blob(
    rng: Generator, size: int, columns: int, kind: str, evenness: int
) -> tuple[np.ndarray, float]:
    """Rows of about unit variance, and how many deviations they reach."""
    shape = size, columns
    if kind in ("gaussian", "bar"):
        shares = in_cube(rng, size, columns, min(evenness, BY_HAND))
        return ndtri(np.clip(shares, 1e-7, 1 - 1e-7)), 1.45 if kind == "gaussian" else 1.9
    if kind == "heavy":
        freedom, order = rng.uniform(4, 12), rng.uniform(1, 4)
        variances = freedom / rng.chisquare(freedom, size), rng.gamma(order, 1 / order, size)
        return rng.normal(size=shape) * np.sqrt(np.minimum(variances[rng.integers(2)], 6))[
            :, None
        ], 1.3
    if kind == "skewed":
        if rng.random() < 0.5:
            rows = rng.gamma(between(rng, 1, 8), size=shape)
        else:
            rows = rng.lognormal(0, rng.uniform(0.2, 0.8), shape)
        return (rows - rows.mean(axis=0)) / (rows.std() + 1e-9), 1.8
    if kind == "box":
        rows = in_cube(rng, size, columns, evenness)
        if evenness == BY_CHANCE and rng.random() < 0.3:  # The density drifts from end to end.
            low = rng.uniform(0.1, 1)
            rows[:, 0] = (np.sqrt(rows[:, 0] + low) - low**0.5) / ((1 + low) ** 0.5 - low**0.5)
        return (rows - 0.5) * 12**0.5, rng.uniform(1.8, 2.2)
    if evenness != BY_CHANCE and columns in (2, 3):
        rows, radius = in_cube(rng, size * (columns + 1) // 2 + 4, columns, evenness), columns + 2
        rows = 2 * rows - 1
        return rows[np.linalg.norm(rows, axis=1) < 1] * radius**0.5, 0.97 * radius**0.5
    power = rng.choice([1, rng.uniform(1, 2)]) / columns
    rows = unit_rows(rng.normal(size=shape)) * rng.random((size, 1)) ** power
    return rows / (rows.std() + 1e-9), 2.0


def blobs(
    rng: Generator, rows: int, count: int = 0, columns: int = 0, apart: float = 0.0, rare: int = 0
) -> Labelled:
    """Each new cluster slides towards the others until it is as near as `apart` allows.

    The last `rare` clusters have few rows, and so need more room to be seen.
    """
    many = count_between(rng, 4, 64 if rows < 12_000 else 9)
    columns = columns or int(rng.choice([1, 2, 3, many], p=[0.06, 0.47, 0.12, 0.35]))
    count = count or count_between(rng, 2, min(60, rows / 20))
    apart = apart or (1 + rng.exponential(0.25) if rng.random() < 0.72 else between(rng, 1.3, 12))
    usual_kind, is_mixed = draw_kind(rng), rng.random() < 0.25
    stretch = 1 if rng.random() < 0.4 else between(rng, 1, rng.choice([3, 12]))
    unequal, loose = rng.choice([0, 0.2, 0.5, 0.9]), rng.choice([0, 0, 0.15, 0.5])
    evenness, is_as_dense = int(rng.choice(3, p=[0.8, 0.12, 0.08])), rng.random() < 0.25
    distant = rng.choice([0, 0, rng.uniform(0.1, 0.6)])
    sizes = draw_sizes(rng, count, rows, 15 if apart < 2 else 5)
    sizes[count - rare :] = [count_between(rng, 4, 70) for _ in range(rare)]

    parts, centres, extents = [], np.zeros((count, columns)), np.zeros((count, columns, columns))
    for index, size in enumerate(sizes):
        made = blob(
            rng, size, columns, draw_kind(rng) if is_mixed else usual_kind, stretch, evenness
        )
        scale = rng.lognormal(0, unequal / columns**0.25) * size ** (is_as_dense / max(columns, 2))
        room = (1 + rng.exponential(loose)) * (
            between(rng, 1.5, 8) if rng.random() < distant else 1
        )
        if index >= count - rare:
            room *= (1 + 12 / size) * between(rng, 1, 4)
        extents[index] = made.extent * scale * apart * room
        if index:
            centres[index] = _free_place(rng, centres[:index], extents[: index + 1])
        parts.append(made.rows * scale + centres[index])
    return stacked(parts)


def _free_place(rng: Generator, centres: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """The first place along a random ray that leaves room for the last of `extents`."""
    way = unit_rows(rng.normal(size=centres.shape[1:]))
    start = rng.choice(centres) if rng.random() < 0.5 else centres.mean(axis=0)
    steps = 0.3 * np.linalg.norm(extents @ way, axis=1).mean() * 1.05 ** np.arange(140)

    def lengths(offsets: np.ndarray, ways: np.ndarray) -> np.ndarray:
        terms = (offsets**2).sum(axis=-1), 2 * (offsets * ways).sum(axis=-1), (ways**2).sum(axis=-1)
        return np.sqrt(abs(terms[0] + np.outer(steps, terms[1]) + steps[:, None] ** 2 * terms[2]))

    offsets = start - centres
    needed = lengths(np.einsum("kij,kj->ki", extents[:-1], offsets), extents[:-1] @ way)
    needed += lengths(offsets @ extents[-1].T, extents[-1] @ way)
    is_free = (lengths(offsets, way) ** 2 >= needed).all(axis=1)
    return start + way * steps[is_free.argmax() if is_free.any() else -1]


def with_rare(rng: Generator, rows: int) -> Labelled:
    """A few rows that lie together, well away from large clusters."""
    common, rare = count_between(rng, 1, 7), count_between(rng, 1, 5)
    return blobs(rng, rows, common + rare, apart=between(rng, 1.2, 3), rare=rare)


def binned(rng: Generator, rows: int) -> Labelled:
    """So many rows on so coarse a grid that only their repeats show the density."""
    count, columns = count_between(rng, 1, 8), int(rng.choice([1, 2, 2, 2, 3, 3, 4]))
    rows_made, labels = blobs(rng, rows, count, columns, apart=1.1 + rng.exponential(0.6))
    spreads = np.min([rows_made[labels == label].std(axis=0) for label in range(count)], axis=0)
    steps = spreads.min() * between(rng, 0.1, 0.7)
    return Labelled((rows_made / steps).round() * steps, labels)


def wide_cloud(rng: Generator, rows: int, count: int) -> Labelled:
    """One featureless cloud in very many columns."""
    columns = count_between(rng, 30, 600)
    cloud = rng.normal(size=(min(rows, 500_000 // columns), columns))
    cloud *= spectrum(rng, columns, 0, rng.choice([0, 0.5]))
    return stacked([unit_rows(cloud) if rng.random() < 0.5 else cloud] * count)


def crowd(rng: Generator, rows: int) -> Labelled:
    """Very many clusters, on a lattice or off it."""
    columns = int(rng.choice([1, 2, 2, 2, 3, count_between(rng, 4, 32)]))
    count = count_between(rng, 6, min(rng.choice([40, 3000]), rows / 25))
    sizes = draw_sizes(rng, count, rows, 20)
    centres = _spaced_centres(rng, count, columns) * between(rng, 3.2, rng.choice([6, 14]))
    unequal, kind = rng.choice([0, 0, 0.15]), rng.choice(["gaussian", "gaussian", "ball", "heavy"])
    labels = np.repeat(np.arange(count), sizes)
    offsets = _round_blob(rng, len(labels), columns, str(kind), BY_CHANCE)[0]
    if columns <= 3 and rng.random() < 0.5:
        shapes = np.eye(columns) + rng.normal(0, rng.uniform(0, 0.25), (count, columns, columns))
        offsets = np.einsum("ij,ijk->ik", offsets, shapes[labels])
    return Labelled(
        centres[labels] + offsets * rng.lognormal(0, unequal, (count, 1))[labels], labels
    )


def _spaced_centres(rng: Generator, count: int, columns: int) -> np.ndarray:
    """Neighbours are about 1 apart, or more."""
    if columns > 3:
        return rng.normal(size=(count, columns)) * count ** (1.3 / columns) / columns**0.5
    side = int(np.ceil((count * rng.choice([1, rng.uniform(1, 3)])) ** (1 / columns)))
    jitter = rng.choice([0, rng.uniform(0, 0.25)])
    centres = rng.permutation(lattice(side, columns))[:count]
    return (centres + rng.uniform(-jitter, jitter, centres.shape)) * (1 + jitter)


def small_groups(rng: Generator, rows: int) -> Labelled:
    """Many tiny groups, or a handful of rows, with clear gaps."""
    columns = int(rng.choice([1, 2, 3, count_between(rng, 4, 100), count_between(rng, 30, 1024)]))
    mean, rows = between(rng, 2.5, 30), min(rows, 400_000 // columns)
    count = max(2, int(rows / mean))
    sizes = draw_sizes(rng, count, mean * count, 2)
    if columns <= 3:
        step = between(rng, 9, rng.choice([60, 3000]))
        centres = _spaced_centres(rng, count, columns) * step
    else:
        step = between(rng, 0.65 + 9 / columns**0.5, rng.choice([6, 40]))
        centres = rng.normal(size=(count, columns)) * step
    labels = np.repeat(np.arange(count), sizes)
    kind = rng.choice(["gaussian", "box", "skewed"], p=[0.55, 0.35, 0.1])
    offsets = _round_blob(rng, len(labels), columns, str(kind), BY_CHANCE)[0]
    scales = rng.lognormal(0, rng.choice([0, 0.3]) / columns**0.3, (count, 1))
    data = Labelled(centres[labels] + offsets * scales[labels], labels)
    if columns > 3 and rng.random() < 0.35:
        loners = rng.normal(size=(int(count * between(rng, 0.1, 3)) + 1, columns))
        return data.extended(loners * np.hypot(step, rng.integers(2)))
    return data


def cores(rng: Generator, rows: int) -> Labelled:
    """A tight cluster that lies in a loose one, or against it."""
    columns, sizes = int(rng.choice([2, count_between(rng, 3, 35)])), draw_sizes(rng, 2, rows, 50)
    kinds = rng.choice(["gaussian", "heavy", "ball"]), draw_kind(rng).replace("bar", "ball")
    stretch = between(rng, 1, columns)
    loose, tight = (
        blob(rng, size, columns, str(kind), stretch).rows
        for size, kind in zip(sizes, kinds, strict=True)
    )
    shrink = min(
        rng.uniform(0.25, 0.6), (sizes[1] / sizes[0] / between(rng, 8, 100)) ** (1 / columns)
    )
    distance = rng.choice([0, rng.uniform(0, 3), rng.uniform(1, 3)]) * columns**0.15 * loose.std()
    centre = unit_rows(rng.normal(size=columns)) * distance
    is_clear = np.linalg.norm(loose - centre, axis=1) > shrink * rng.uniform(1, 3)
    return stacked([loose[is_clear], tight * shrink + centre])
