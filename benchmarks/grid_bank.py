"""Quality of path-length clustering on its test bank, and a sheet of all techniques for each case.

python -m benchmarks.grid_bank [--sheets FOLDER]
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from gpuclust import PathLengthClustering
from gpuclust.datasets import CLOUD_ROWS, IMAGE_SIDE, PATH_LENGTH_CASES, make_path_length_case
from gpuclust.plot.grid import technique_sheet

Maker = Callable[..., tuple[np.ndarray, np.ndarray]]

OUTLIER_DISTANCE = 1e6

# Each case, and the least adjusted Rand index that the defaults must reach on every seed.
CASES: dict[str, tuple[Maker, float]] = {
    "data2d_1": (partial(make_path_length_case, "data2d_1"), 0.95),
    "data3d_1": (partial(make_path_length_case, "data3d_1"), 0.95),
    "data2d_2": (partial(make_path_length_case, "data2d_2"), 0.90),
    "data3d_2": (partial(make_path_length_case, "data3d_2"), 0.90),
    "5 blobs, 24 columns": (lambda n, **seed: make_blobs(n // 10, 24, centers=5, **seed), 0.95),
}

# The paper gives its techniques this k.
PAPER_K = 16


def score(X: np.ndarray, truth: np.ndarray, **parameters: str) -> float:
    """The adjusted Rand index over the rows that are not background. Noise counts as a cluster."""
    labels = PathLengthClustering().set_params(**parameters).fit_predict(X)[: len(truth)]
    return adjusted_rand_score(truth[truth >= 0], labels[truth >= 0])


def print_quality(n_rows: int, n_seeds: int) -> bool:
    """Print the worst score over the seeds. Returns whether every target is met."""
    print('| Case | Defaults | With a far outlier | `techniques="robust"` | Target |')
    print("|---|---|---|---|---|")
    is_met = True
    for name, (make, target) in CASES.items():
        scores = []
        for seed in range(n_seeds):
            X, truth = make(n_rows, random_state=seed)
            spoiled = np.vstack([X, np.full(X.shape[1], OUTLIER_DISTANCE)])
            robust = score(X, truth, techniques="robust")
            scores.append([score(X, truth), score(spoiled, truth), robust])
        worst = np.min(scores, axis=0)
        is_met &= bool(worst[:2].min() >= target)
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in worst)} | {target:.2f} |")
    return is_met


def draw_sheets(folder: Path, n_rows: int) -> None:
    """Shapes get a bin for each pixel and the paper's k; clouds get the default grid and k."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in PATH_LENGTH_CASES:
        model = PathLengthClustering(techniques="all", embedding="symmetric")
        is_cloud = name.startswith("data")
        if not is_cloud:
            model.set_params(bins=IMAGE_SIDE, range=(0, IMAGE_SIDE), n_clusters=PAPER_K)
        model.fit(make_path_length_case(name, n_rows if is_cloud else None)[0])
        title = f"{name}: {len(model.cells_):,} cells, k = {model.k_}"
        figure = technique_sheet(model, title=title)
        figure.savefig(folder / f"{name}.png")
        pyplot.close(figure)
        print(title)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=CLOUD_ROWS, help="rows in each cloud")
    parser.add_argument("--seeds", type=int, default=5, help="0 leaves out the table")
    parser.add_argument("--sheets", type=Path, help="a folder for the twelve sheets")
    options = parser.parse_args(arguments)
    is_met = options.seeds == 0 or print_quality(options.rows, options.seeds)
    if options.sheets:
        draw_sheets(options.sheets, options.rows)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
