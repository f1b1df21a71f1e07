"""Draw clusters.png beside this file: AutoCluster's defaults on three kinds of generated data."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs, make_circles, make_moons

import gpuclust

random = np.random.default_rng(0)


def spirals() -> np.ndarray:
    turn = np.sqrt(random.uniform(0.02, 1, 9000))
    angle = 2 * np.pi * (1.2 * turn + random.integers(3, size=len(turn)) / 3)
    arms = turn[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return arms + random.normal(0, 0.018, arms.shape)


def mixed_densities() -> np.ndarray:
    centers = [[0, 0], [7.5, 5], [8, 0.5], [3, 8], [-3, 7], [6, -3.5]]
    sizes = [4000, 2000, 1000, 300, 1500, 80]
    spreads = [1.4, 0.8, 0.35, 0.3, 0.7, 0.15]
    return make_blobs(sizes, centers=centers, cluster_std=spreads, random_state=0)[0]


def shapes_in_noise() -> np.ndarray:
    moons, _ = make_moons(5000, noise=0.05, random_state=0)
    rings, _ = make_circles((3000, 1200), noise=0.04, factor=0.4, random_state=0)
    background = random.uniform([-1.5, -1], [2.5, 3.8], (450, 2))
    return np.vstack([moons, rings + np.array([0.5, 2.5]), background])


def main() -> None:
    cases = {
        "Any shape": spirals(),
        "Any size and density": mixed_densities(),
        "With noise": shapes_in_noise(),
    }
    figure = Figure(figsize=(11, 3.9), layout="constrained")
    for ax, (title, X) in zip(figure.subplots(1, 3), cases.items(), strict=True):
        gpuclust.plot.clusters(X, gpuclust.AutoCluster().fit_predict(X), legend=False, ax=ax)
        ax.set_title(title)
        ax.set_axis_off()
    figure.savefig(Path(__file__).with_name("clusters.png"), dpi=130)


if __name__ == "__main__":
    main()
