"""Check AutoCluster on generated data at growing sizes, and print a Markdown table."""

import argparse
import warnings
from collections.abc import Callable

import numpy as np
from sklearn import datasets

import gpuclust
from benchmarks.quality import print_row
from gpuclust.metrics import noise_aware_ari

Case = tuple[np.ndarray, np.ndarray]

CENTRES = np.array([[0, 0], [12, 0], [0, 12], [12, 12], [24, 6]])
BACKGROUND_SHARE = 0.05
FAR_SIGMAS = 4


def blobs(rows: int, rng: np.random.Generator) -> Case:
    labels = rng.integers(len(CENTRES), size=rows)
    return CENTRES[labels] + rng.normal(size=(rows, 2)), labels


def blobs_in_background(rows: int, rng: np.random.Generator) -> Case:
    X, labels = blobs(rows, rng)
    count = int(BACKGROUND_SHARE * rows)
    X[:count] = rng.uniform(CENTRES.min(axis=0) - 8, CENTRES.max(axis=0) + 8, (count, 2))
    labels[:count] = -1
    return X, labels


def moons(rows: int, rng: np.random.Generator) -> Case:
    return datasets.make_moons(rows, noise=0.07, random_state=rng.integers(2**31))


def rings(rows: int, rng: np.random.Generator) -> Case:
    labels, angles = rng.integers(2, size=rows), rng.uniform(0, 2 * np.pi, rows)
    radii = 1 + labels + rng.uniform(-0.2, 0.2, rows)
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), labels


def rounded_gaussians(rows: int, rng: np.random.Generator) -> Case:
    labels = rng.integers(2, size=rows)
    return np.round(rng.normal(0, 3, (rows, 2)) + np.outer(labels, [15, 0])), labels


CASES: dict[str, Callable[[int, np.random.Generator], Case]] = {
    "blobs": blobs,
    "background": blobs_in_background,
    "moons": moons,
    "rings": rings,
    "rounded": rounded_gaussians,
    "uniform": lambda rows, rng: (rng.uniform(size=(rows, 2)), np.zeros(rows, int)),
    "gaussian": lambda rows, rng: (rng.normal(size=(rows, 5)), np.zeros(rows, int)),
}


def summarize(name: str, rows: int, seeds: int) -> str:
    """How many seeds gave the right count, and the worst of each other figure."""
    right, scores, caught, lost = 0, [], [], []
    for seed in range(seeds):
        X, truth = CASES[name](rows, np.random.default_rng(seed))
        labels = gpuclust.AutoCluster().fit_predict(X)
        right += labels.max() == truth.max()
        scores.append(noise_aware_ari(truth, labels))
        if truth.min() < 0:
            is_far = gpuclust.pairwise_distances(X, CENTRES).min(axis=1) > FAR_SIGMAS
            caught.append(np.mean(labels[is_far & (truth < 0)] < 0))
            lost.append(np.mean(labels[truth >= 0] < 0))
    parts = [f"{right}/{seeds}"]
    if truth.max() > 0:
        parts.append(f"{min(scores):.2f}")
    if caught:
        parts.append(f"{min(caught):.0%}, {max(lost):.1%}")
    return "; ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 5000, 50_000, 1_000_000])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", gpuclust.WeakAgreementWarning)
    print_row("Data", *(f"{rows:,} rows" for rows in arguments.rows))
    print_row(*["---"] * (1 + len(arguments.rows)))
    for name in arguments.cases:
        print_row(name, *(summarize(name, rows, arguments.seeds) for rows in arguments.rows))


if __name__ == "__main__":
    main()
