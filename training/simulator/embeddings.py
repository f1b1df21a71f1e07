"""What neural networks and sensors give: topics, short texts, images and faces."""

import numpy as np
from numpy.random import Generator
from scipy import sparse

from training.simulator.sampling import (
    Labelled,
    between,
    count_between,
    draw_sizes,
    spectrum,
    stacked,
    unit_rows,
)


def topics(rng: Generator, rows: int) -> Labelled:
    """Unit vectors in topics that have stories, directions and strays of their own."""
    columns = int(rng.choice([32, 64, 128, 320], p=[0.3, 0.35, 0.25, 0.1]))
    rows, is_plain = min(rows, 900_000 // columns), rng.random() < 0.2
    count = count_between(rng, 3, min(200, rows / 15))
    scales = unit_rows(spectrum(rng, columns, *((0, 0.1) if is_plain else (0.1, 0.55))))
    sizes = draw_sizes(rng, count, rows, 4)
    labels = np.repeat(np.arange(count), sizes)
    fields = rng.normal(size=(max(1, count // int(rng.integers(3, 12))), columns))
    centres = rng.normal(size=(count, columns))
    centres += rng.uniform(0, 0.9) * fields[rng.integers(len(fields), size=count)]
    spread = between(rng, 0.5, 2.2) * (columns / 64) ** 0.25 * (1 + 0.5 / np.log(count + 1))

    if is_plain:
        data = Labelled(rng.normal(centres[labels], 0.7 * spread), labels)
    else:
        style = (
            rng.uniform(0, 1),
            rng.uniform(0, 1.2) * (rng.random() < 0.7),
            int(rng.integers(3, 16)),
        )
        offsets = np.vstack([_topic(rng, size, columns, *style) for size in sizes])
        blend = rng.beta(0.5, 2, (len(labels), 1)) * rng.uniform(0, 0.8)
        others = centres[rng.integers(count, size=len(labels))]
        data = Labelled(centres[labels] * (1 - blend) + others * blend + spread * offsets, labels)
    if rng.random() < 0.3:
        data = data.extended(rng.normal(size=(int(rows * between(rng, 0.005, 0.15)), columns)))
    return Labelled(unit_rows(data.rows * scales), data.labels)


def _topic(
    rng: Generator, size: int, columns: int, own: float, stories: float, rank: int
) -> np.ndarray:
    rows = rng.normal(size=(size, columns)) * rng.lognormal(0, 0.25, (size, 1))
    rows += own * rng.normal(size=(size, rank)) @ rng.normal(size=(rank, columns)) / rank**0.5
    odds = rng.dirichlet(np.full(max(3, int(size / between(rng, 2, 15))), 0.7))
    rows += stories * rng.normal(size=(len(odds), columns))[rng.choice(len(odds), size, p=odds)]
    return rows / rows.std() * rng.lognormal(0, 0.15)


def texts(rng: Generator, rows: int) -> Labelled:
    """Sums of words, drawn from a topic's, a story's and common ones."""
    columns = int(rng.choice([48, 64, 96]))
    count = max(count_between(rng, 3, min(200, rows / 18)) for _ in range(rng.integers(1, 3)))
    vocabulary, length, keywords = 400 + 30 * count, between(rng, 4, 20), count_between(rng, 3, 60)
    words = rng.normal(size=(vocabulary, columns)) * rng.lognormal(0, 0.4, (vocabulary, 1))
    fields = rng.normal(size=(max(1, count // int(rng.integers(3, 12))), columns))
    own, told, copied, akin = rng.uniform([0.25, 0, 0, 0], [0.65, 0.3, 0.3, 0.85])
    meaning, story_size = rng.uniform(0.1, 0.9) * min(1, keywords / 15), between(rng, 3, 20)
    odds, width, parts = spectrum(rng, keywords, 0.7, 1.5), int(2 * length) + 2, []

    for size in draw_sizes(rng, count, rows, 4):
        field, is_shared = rng.integers(len(fields)), rng.random((keywords, 1)) < akin
        shared = words[(field * 13 + rng.zipf(1.4, keywords)) % vocabulary]
        keys = np.where(is_shared, shared, rng.normal(size=(keywords, columns)))
        keys += meaning * rng.normal(size=columns) + akin * fields[field]
        many = max(2, int(size / story_size))
        stories = rng.choice(many, (size, 1), p=rng.dirichlet(np.full(many, 0.6)))
        pool = np.vstack([keys, rng.normal(size=(4 * many, columns))])

        source = rng.random((size, width)) * rng.lognormal(0, 0.35, (size, 1))
        tokens = rng.choice(keywords, (size, width), p=odds / odds.sum())
        story_tokens = keywords + 4 * stories + rng.integers(4, size=(size, width))
        common = (vocabulary ** rng.random((size, width))).astype(int) - 1
        is_used = np.arange(width) < np.maximum(2, rng.poisson(length, (size, 1)))
        is_common = source >= own + told
        part = _sums(np.where(source < own, tokens, story_tokens), is_used & ~is_common, pool)
        part += _sums(common, (is_used & is_common) * np.where(common < 30, 0.4, 1), words)

        part, blend = unit_rows(part), rng.uniform(0.05, 0.55, (size, 1))
        copies = part[rng.integers(size, size=size)] * (1 - blend) + part * blend
        parts.append(np.where(rng.random((size, 1)) < copied, copies, part))
    data = stacked(parts)
    noisy = rng.normal(data.rows, 0.1 / columns**0.5)
    return Labelled(unit_rows(noisy * spectrum(rng, columns, 0, 0.35)), data.labels)


def sections(rng: Generator, rows: int) -> Labelled:
    """Broad subjects of texts, which shade through many topics and stories. Some are misfiled."""
    columns, count = int(rng.choice([64, 96])), count_between(rng, 2, min(30, rows / 120))
    common = unit_rows(rng.normal(size=(count, columns))) * between(rng, 0.5, 1.3)
    shades, topical, told = (
        between(rng, 0.4, 1.2),
        between(rng, 0.15, 0.55),
        between(rng, 0.2, 0.85),
    )
    noise, story_size, rank = between(rng, 0.5, 1.2), between(rng, 1, 3), count_between(rng, 10, 40)
    shared, parts = rng.normal(size=(rank, columns)) * rng.uniform(0, 1), []
    for centre, size in zip(common, draw_sizes(rng, count, rows, 60), strict=True):
        many = max(2, int(size / story_size))
        odds = spectrum(rng, count_between(rng, 5, 60), 0.3, 1)
        subjects = unit_rows(rng.normal(size=(len(odds), columns))) * topical
        stories = subjects[rng.choice(len(odds), many, p=odds / odds.sum())]
        ways = rng.normal(size=(rank, columns)) + shared
        stories += shades * unit_rows(rng.normal(size=(many, rank)) @ ways)
        stories += told * unit_rows(rng.normal(size=(many, columns)))
        strays = np.flatnonzero(rng.random(many) < 0.25)
        blend = rng.uniform(0, 0.8, (len(strays), 1))
        stories[strays] += blend * (common[rng.integers(count, size=len(strays))] - centre)
        part = centre + stories[rng.choice(many, size, p=rng.dirichlet(np.full(many, 1.0)))]
        wording = unit_rows(rng.normal(size=part.shape)) * rng.lognormal(0, 0.15, (size, 1))
        parts.append(part + noise * wording)
    data = stacked(parts)
    is_misfiled = rng.random(len(data.labels)) < rng.uniform(0, 0.08)
    labels = np.where(is_misfiled, rng.permutation(data.labels), data.labels)
    return Labelled(unit_rows(data.rows * spectrum(rng, columns, 0, 0.25)), labels)


def intents(rng: Generator, rows: int) -> Labelled:
    """Many narrow subjects of texts, in a few fields, each with its usual ways of being put."""
    columns, count = (
        int(rng.choice([48, 64, 96])),
        count_between(rng, 12, max(13, min(200, rows / 20))),
    )
    fields = unit_rows(rng.normal(size=(count_between(rng, 2, count / 3), columns)))
    words = unit_rows(rng.normal(size=(count_between(rng, 10, 80), columns)))
    centres = fields[rng.integers(len(fields), size=count)] * rng.uniform(0.3, 1.4)
    centres += words[rng.integers(len(words), size=(2, count))].sum(axis=0) * rng.uniform(0.2, 0.7)
    centres += unit_rows(rng.normal(size=centres.shape)) * rng.uniform(0.4, 0.9)
    rank, varied, parts = count_between(rng, 2, 12), between(rng, 0.8, 1.9), []
    evened, reworded = rng.uniform(0.4, 1), rng.uniform(0, 0.8)
    for centre, size in zip(centres, draw_sizes(rng, count, rows, 8), strict=True):
        ways = (
            unit_rows(rng.normal(size=(rank, columns))) + words[rng.integers(len(words), size=rank)]
        )
        shades = rng.normal(size=(size, rank)) * (rng.random((size, rank)) < 0.6) @ ways
        shades += rng.normal(0, 0.9 * (rank / columns) ** 0.5, shades.shape) * rng.lognormal(
            0, 0.4, (size, 1)
        )
        shades /= np.linalg.norm(shades, axis=1, keepdims=True) ** evened * (1.8 * rank) ** (
            0.5 - evened / 2
        )
        shades += (centres[rng.integers(count, size=size)] - centre) * rng.beta(0.4, 2.5, (size, 1))
        kept = rng.uniform(0.3, 0.85, (size, 1)) * (rng.random((size, 1)) < reworded)
        shades = kept * shades[rng.integers(size // 3, size=size)] + (1 - kept) * shades
        parts.append(centre + shades * varied * rng.lognormal(0, 0.2))
    data = stacked(parts)
    return Labelled(unit_rows(data.rows * spectrum(rng, columns, 0, 0.3)), data.labels)


def _sums(tokens: np.ndarray, weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    starts = np.arange(len(tokens) + 1) * tokens.shape[1]
    entries = weights.ravel().astype(float), tokens.ravel(), starts
    return sparse.csr_array(entries, (len(tokens), len(vectors))) @ vectors


def sheets(rng: Generator, rows: int) -> Labelled:
    """Like images or signals: a class is a curled sheet of few dimensions, in shared styles."""
    columns, count = count_between(rng, 6, 70), count_between(rng, 2, min(40, rows / 25))
    hidden, curl, shared = between(rng, 1, 10), between(rng, 0.3, 1.5), rng.uniform(0, 0.8)
    apart, noise = between(rng, 0.6, 2) * (16 / columns) ** 0.35, between(rng, 0.03, 0.6)
    common, has_styles = rng.normal(size=(40, columns)), rng.random() < 0.5
    waves, phases, parts = rng.normal(size=(12, 40)), rng.uniform(0, 6, 40), []
    for size in draw_sizes(rng, count, rows, 10):
        shape = size, int(np.clip(round(hidden * rng.lognormal(0, 0.3)), 1, 12))
        causes = rng.normal(size=shape) if rng.random() < 0.6 else rng.uniform(-1.7, 1.7, shape)
        if has_styles:
            styles = rng.normal(0, 0.55, (rng.integers(1, 6), shape[1]))
            causes = 0.85 * causes + styles[rng.integers(len(styles), size=size)]
        part = np.sin(causes @ waves[: shape[1]] * curl / shape[1] ** 0.5 + phases)
        part = part @ (shared * common + (1 - shared) * rng.normal(size=(40, columns)))
        part = (part - part.mean(axis=0)) / (part.std(axis=0).mean() + 1e-9)
        part += rng.normal(0, noise, part.shape) * rng.lognormal(0, 0.3, (size, 1))
        parts.append(part * rng.lognormal(0, 0.25) + apart * rng.normal(size=columns))
    data = stacked(parts)
    return Labelled(data.rows * spectrum(rng, columns, 0, 0.6), data.labels)


def identities(rng: Generator, rows: int) -> Labelled:
    """Many subjects, each seen a few times, in poses and lights that all of them share."""
    columns, mean = count_between(rng, 16, 128), between(rng, 5, 25)
    count = int(np.clip(rows / mean, 8, 150))
    sizes = draw_sizes(rng, count, mean * count, 3)
    labels = np.repeat(np.arange(count), sizes)
    poses = rng.normal(size=(len(labels), rng.integers(1, 6)))
    if rng.random() < 0.5:  # Pictures from one sitting are more alike.
        sittings = rng.normal(size=(count, 3, poses.shape[1]))
        poses = 0.6 * poses + 0.8 * sittings[labels, rng.integers(3, size=len(labels))]
    ways = rng.normal(size=(poses.shape[1], columns)) * rng.uniform(0, 1)
    ways = ways + rng.normal(size=(count, *ways.shape))
    offsets = np.einsum("ij,ijk->ik", poses, ways[labels])
    offsets = offsets / offsets.std() + rng.normal(0, between(rng, 0.3, 1.5), offsets.shape)
    offsets *= between(rng, 0.45, 1.15) / offsets.std() * rng.lognormal(0, 0.2, (count, 1))[labels]
    centres = rng.normal(size=(count, columns)) * rng.lognormal(0, 0.12, (count, 1))
    centres *= spectrum(rng, columns, 0, 0.3)
    rows_made = (centres[labels] / centres.std() + offsets) * spectrum(rng, columns, 0.1, 0.5)
    return Labelled(rows_made, labels)
