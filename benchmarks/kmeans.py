"""KMeans beside scikit-learn's, in one run: `python -m benchmarks.kmeans`."""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import cluster
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_limits

import gpuclust


def _groups(rows: int, columns: int, k: int, seed: int, spread: float = 1.0) -> np.ndarray:
    return make_blobs(rows, columns, centers=k, cluster_std=spread, random_state=seed)[0]


def _uneven(rows: int, columns: int, k: int, seed: int) -> np.ndarray:
    """Twice as many groups as centres, with sizes that fall as a power and unequal spreads."""
    random, shares = np.random.default_rng(seed), 1 / np.arange(1, 2 * k + 1) ** 1.5
    groups = random.choice(2 * k, rows, p=shares / shares.sum())
    centres, spreads = random.uniform(-10, 10, (2 * k, columns)), random.uniform(0.2, 2, 2 * k)
    return centres[groups] + spreads[groups, None] * random.normal(size=(rows, columns))


KINDS: dict[str, Callable[[int, int, int, int], np.ndarray]] = {
    "separate groups": _groups,
    "overlapping groups": lambda *terms: _groups(*terms, spread=6.0),
    "uneven groups": _uneven,
    "one Gaussian": lambda n, d, _, seed: np.random.default_rng(seed).normal(size=(n, d)),
    "long tails": lambda n, d, _, seed: np.random.default_rng(seed).lognormal(size=(n, d)),
}


def timed(model: Any, X: np.ndarray, clock: Callable[[], float]) -> float:
    start = clock()
    model.fit(X)
    return clock() - start


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=16)
    parser.add_argument("-k", type=int, default=64)
    parser.add_argument("--dtype", default="float64")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--one-thread", action="store_true", help="and count CPU seconds")
    options = parser.parse_args(arguments)
    threads = 1 if options.one_thread else None
    clock = time.process_time if options.one_thread else time.perf_counter
    ours = gpuclust.KMeans(options.k, device=options.device, n_jobs=threads)
    theirs = cluster.KMeans(options.k, random_state=options.seed)
    print(
        "| Data | Ours, s | scikit-learn, s | Time ratio | Inertia ratio |",
        "|---" * 5 + "|",
        sep="\n",
    )
    for name, make in KINDS.items():
        X = make(options.rows, options.columns, options.k, options.seed).astype(options.dtype)
        with threadpool_limits(threads):
            for model in (ours, theirs):  # Loads the compiled loops.
                model.fit(X[: 2 * options.k])
            own, other = timed(ours, X, clock), timed(theirs, X, clock)
        ratio = ours.inertia_ / -theirs.score(X)
        print(f"| {name} | {own:.3g} | {other:.3g} | {own / other:.2f} | {ratio:.4f} |", flush=True)


if __name__ == "__main__":
    main()
