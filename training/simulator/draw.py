"""One data set for each seed: a family, a size, and flaws."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from training.simulator import blobs, curves, embeddings, flaws, places, tables, touching
from training.simulator.records import records
from training.simulator.ribbons import ribbons
from training.simulator.sampling import Labelled, between, count_between

Flaw = Callable[[Generator, Labelled], Labelled]

Flaws = dict[Flaw, float]
"""The share of the sets that get each."""


class Family(NamedTuple):
    make: Callable[[Generator, int], Labelled]
    share: float

    rows: tuple[int, int]
    """The usual range."""

    most_rows: int
    """LARGE_SHARE of the sets lie between the usual range and this."""

    flaws: Flaws
    metric: str = "euclidean"


class Drawn(NamedTuple):
    family: str
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None
    metric: str


LARGE_SHARE = 0.09
WEIGHTED_SHARE = 0.05


def one_cluster(rng: Generator, rows: int) -> Labelled:
    if rows < 100:
        return blobs.blobs(rng, rows, 1)
    makers = [
        blobs.blobs,
        curves.shapes,
        curves.surfaces,
        ribbons,
        records,
        tables.measurements,
        tables.answers,
        tables.cells,
        blobs.wide_cloud,
    ]
    odds = np.array([0.39, 0.14, 0.09, 0.11, 0.1, 0.08, 0.04, 0.015, 0.035])[
        : 4 if rows > 8000 else None
    ]
    maker = makers[rng.choice(len(odds), p=odds / odds.sum())]
    data = maker(rng, rows, 1)
    if maker is curves.shapes and rng.random() < 0.25:
        return curves.lifted(rng, data)
    return flaws.lopsided(rng, data) if maker is blobs.blobs and rng.random() < 0.22 else data


_TABLE: Flaws = {
    flaws.clumped: 0.2,
    flaws.cluttered: 0.15,
    flaws.rounded: 0.2,
    flaws.thinned: 0.02,
}
_RAW: Flaws = {flaws.lopsided: 0.06, **_TABLE}
_PLANE: Flaws = {flaws.bridged: 0.2, flaws.clumped: 0.06, flaws.cluttered: 0.3}
_CLOUD: Flaws = {flaws.widened: 0.1, **_PLANE, flaws.rounded: 0.1, flaws.thinned: 0.035}
_SHAPE: Flaws = {curves.lifted: 0.2, **_PLANE, flaws.rounded_finely: 0.04}
_ONE: Flaws = {flaws.clumped: 0.05, flaws.cluttered: 0.2, flaws.rounded: 0.12}

FAMILIES = {
    "blobs": Family(blobs.blobs, 0.125, (60, 6000), 400_000, _CLOUD),
    "crowd": Family(blobs.crowd, 0.032, (600, 30_000), 250_000, {flaws.cluttered: 0.1}),
    "rare": Family(blobs.with_rare, 0.025, (300, 10_000), 200_000, {flaws.cluttered: 0.15}),
    "binned": Family(blobs.binned, 0.025, (1000, 60_000), 200_000, {}),
    "cores": Family(blobs.cores, 0.018, (150, 3000), 20_000, {}),
    "small groups": Family(blobs.small_groups, 0.055, (5, 2500), 20_000, {flaws.cluttered: 0.15}),
    "shapes": Family(curves.shapes, 0.127, (100, 10_000), 200_000, _SHAPE),
    "interleaved": Family(curves.interleaved, 0.068, (80, 10_000), 400_000, _SHAPE),
    "surfaces": Family(curves.surfaces, 0.01, (300, 8000), 100_000, {flaws.cluttered: 0.1}),
    "ribbons": Family(ribbons, 0.01, (600, 8000), 100_000, {flaws.cluttered: 0.1}),
    "topics": Family(embeddings.topics, 0.03, (300, 5000), 20_000, {}, "cosine"),
    "texts": Family(embeddings.texts, 0.047, (300, 6000), 15_000, {}, "cosine"),
    "sections": Family(embeddings.sections, 0.016, (600, 7000), 15_000, {}, "cosine"),
    "intents": Family(embeddings.intents, 0.028, (600, 6000), 15_000, {}, "cosine"),
    "sheets": Family(embeddings.sheets, 0.045, (100, 5000), 15_000, _TABLE),
    "identities": Family(embeddings.identities, 0.015, (100, 2000), 3000, {}),
    "measurements": Family(tables.measurements, 0.08, (60, 3000), 15_000, _RAW),
    "records": Family(records, 0.04, (100, 3000), 12_000, {}),
    "answers": Family(tables.answers, 0.02, (150, 3000), 8000, {}),
    "cells": Family(tables.cells, 0.028, (150, 3000), 4000, {}),
    "scan": Family(places.scan, 0.018, (1500, 20_000), 60_000, {}),
    "towns": Family(places.towns, 0.011, (300, 10_000), 100_000, {flaws.cluttered: 0.5}),
    "tracks": Family(places.tracks, 0.007, (1000, 20_000), 60_000, {}),
    "one": Family(one_cluster, 0.12, (6, 10_000), 400_000, _ONE),
    "species": Family(touching.species, 0, (70, 1500), 1500, _TABLE),
    "mounds": Family(touching.mounds, 0, (150, 1500), 1500, {flaws.cluttered: 0.15}),
}

SMALL_ROWS = 1500
SMALL_SHARES = {
    "blobs": 0.14,
    "rare": 0.02,
    "cores": 0.02,
    "small groups": 0.03,
    "shapes": 0.12,
    "interleaved": 0.05,
    "texts": 0.02,
    "sections": 0.02,
    "sheets": 0.05,
    "measurements": 0.11,
    "records": 0.06,
    "answers": 0.02,
    "cells": 0.02,
    "one": 0.12,
    "species": 0.11,
    "mounds": 0.09,
}
"""A tree has only a few large joins, and small sets give those cheaply."""


def draw(seed: int, is_small: bool = False) -> Drawn:
    rng = np.random.default_rng(seed)
    shares = SMALL_SHARES if is_small else {name: one.share for name, one in FAMILIES.items()}
    name = str(rng.choice(list(shares), p=list(shares.values())))
    family = FAMILIES[name]
    rows = count_between(rng, family.rows[0], SMALL_ROWS if is_small else family.rows[1])
    if not is_small and rng.random() < LARGE_SHARE:
        rows = int(
            min(between(rng, family.rows[1], family.most_rows) for _ in range(rng.integers(1, 3)))
        )
    data = family.make(rng, rows)
    for flaw, share in family.flaws.items():
        if rng.random() < share and _suits(flaw, data):
            data = flaw(rng, data)
    if family.metric == "euclidean" and rng.random() < 0.15:
        data = Labelled(data.rows * rng.lognormal(0, 0.25, data.rows.shape[1]), data.labels)
    is_weighted = rng.random() < WEIGHTED_SHARE and len(data.rows) > 100
    weights = flaws.draw_weights(rng, len(data.rows)) if is_weighted else None
    return Drawn(name, *data, weights, family.metric)


def _suits(flaw: Flaw, data: Labelled) -> bool:
    size, columns = data.rows.shape
    if flaw is flaws.cluttered:
        return size * columns < 150_000 or columns <= 8
    if flaw is flaws.bridged:
        return bool(np.bincount(data.labels).min() > 20)
    return size > 100 and (flaw is not flaws.clumped or size < 20_000)
