"""Score gpuclust and its peers on labelled data, and print Markdown tables.

The folder has the layout of clustering-data-v1: BATTERY/NAME.data.gz, and for each reference
labelling BATTERY/NAME.labelsN.gz, in which 0 is noise. A set may also be BATTERY/NAME.npz, with
`X` and `y`, in which -1 is noise. docs/quality.md has the commands.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

import gpuclust
from gpuclust.metrics import noise_aware_ari

MOST_ROWS = 10_000
HDBSCAN_SIZES = (5, 10, 15, 25, 50, 100)

SUBSAMPLES = 5
AGREEMENT_BANDS = (0, 0.5, 0.75, 0.95, 1)


class Labelled(NamedTuple):
    name: str
    rows: np.ndarray
    references: list[np.ndarray]
    metric: str = "euclidean"

    def score(self, labels: np.ndarray) -> float:
        return max(noise_aware_ari(reference, labels) for reference in self.references)

    def true_counts(self) -> list[int]:
        return sorted({int(reference.max()) + 1 for reference in self.references})


class Method(NamedTuple):
    """A method that is told something gives several labellings, and the best one counts."""

    module: str
    run: Callable[[Labelled], list[np.ndarray]]


def _ours(name: str, data: Labelled) -> list[np.ndarray]:
    return [getattr(gpuclust, name)(metric=data.metric).fit_predict(data.rows)]


def _ours_told(data: Labelled) -> list[np.ndarray]:
    models = (gpuclust.AutoCluster(count, metric=data.metric) for count in data.true_counts())
    return [model.fit_predict(data.rows) for model in models]


def _hdbscan(data: Labelled, sizes: tuple[int, ...]) -> list[np.ndarray]:
    return [
        import_module("hdbscan").HDBSCAN(min_cluster_size=size).fit_predict(data.rows)
        for size in sizes
    ]


def _plscan(data: Labelled) -> list[np.ndarray]:
    return [import_module("fast_plscan").PLSCAN().fit_predict(data.rows)]


def _genie(data: Labelled) -> list[np.ndarray]:
    return [
        import_module("genieclust").Genie(count).fit_predict(data.rows)
        for count in data.true_counts()
    ]


def _k_means(data: Labelled) -> list[np.ndarray]:
    return [
        KMeans(count, n_init=10, random_state=0).fit_predict(data.rows)
        for count in data.true_counts()
    ]


METHODS = {
    **{
        name: Method("gpuclust", partial(_ours, name))
        for name in ("AutoCluster", "RNNLDH", "MSTDC")
    },
    "hdbscan": Method("hdbscan", lambda data: _hdbscan(data, HDBSCAN_SIZES[:1])),
    "fast_plscan": Method("fast_plscan", _plscan),
    "hdbscan, tuned": Method("hdbscan", lambda data: _hdbscan(data, HDBSCAN_SIZES)),
    "AutoCluster, told": Method("gpuclust", _ours_told),
    "Genie, told": Method("genieclust", _genie),
    "k-means, told": Method("sklearn", _k_means),
}


def read_sets(folder: Path, pattern: str) -> Iterator[Labelled]:
    for path in sorted(folder.glob(f"{pattern}.data.gz")):
        name = path.name.removesuffix(".data.gz")
        labelings = sorted(path.parent.glob(f"{name}.labels*.gz"))
        references = [np.loadtxt(labeling, dtype=int) - 1 for labeling in labelings]
        if len(references[0]) <= MOST_ROWS:
            yield Labelled(f"{path.parent.name}/{name}", np.loadtxt(path, ndmin=2), references)


def read_archives(folder: Path, pattern: str) -> Iterator[Labelled]:
    """Rows of int8 are embeddings."""
    for path in sorted(folder.glob(f"{pattern}.npz")):
        with np.load(path) as saved:
            rows, labels = saved["X"], saved["y"]
        if rows.dtype == np.int8:
            yield Labelled(path.stem, rows, [labels], "cosine")
        else:
            yield Labelled(path.stem, rows.astype(np.float64), [labels])


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare(sets: list[Labelled], methods: dict[str, Method]) -> None:
    """A row for each set, with the best score in bold, and then the means."""
    print_row("Set", *methods)
    print_row(*["---"] * (1 + len(methods)))
    scores = np.empty((len(sets), len(methods)))
    for data, row in zip(sets, scores, strict=True):
        row[:] = [max(map(data.score, method.run(data))) for method in methods.values()]
        shown = row.round(2) + 0.0
        cells = [f"**{score:.2f}**" if score == shown.max() else f"{score:.2f}" for score in shown]
        print_row(data.name, *cells)
    print_row(f"**All** ({len(sets)})", *(f"{mean:.3f}" for mean in scores.mean(axis=0)))


def check_agreement(sets: list[Labelled]) -> None:
    """How well `agreement_` foretells the score."""
    models = [gpuclust.AutoCluster(metric=data.metric).fit(data.rows) for data in sets]
    scores = np.array([data.score(one.labels_) for data, one in zip(sets, models, strict=True)])
    agreements = np.array([model.agreement_ for model in models])
    print_row("Agreement", "Fits", "Mean score", "Scores under 0.6")
    print_row(*["---"] * 4)
    for low, high in pairwise(AGREEMENT_BANDS):
        if len(some := scores[(low <= agreements) & (agreements < high)]):
            print_row(f"{low} to {high}", len(some), f"{some.mean():.2f}", np.sum(some < 0.6))
    print(f"\nRank correlation: {spearmanr(agreements, scores)[0]:.2f}")


def check_stability(sets: list[Labelled]) -> None:
    """AutoCluster's own report, and its scores with a random tenth of the rows left out."""
    print_row(
        "Set", "Clusters", "Agreement", "Score", "Lowest without a tenth", "Mean without a tenth"
    )
    print_row(*["---"] * 6)
    for data in sets:
        model = gpuclust.AutoCluster().fit(data.rows)
        scores = []
        for seed in range(SUBSAMPLES):
            kept = np.random.default_rng(seed).random(len(data.rows)) >= 0.1
            part = Labelled(
                data.name, data.rows[kept], [labels[kept] for labels in data.references]
            )
            scores.append(part.score(gpuclust.AutoCluster().fit_predict(part.rows)))
        figures = (model.agreement_, data.score(model.labels_), min(scores), np.mean(scores))
        print_row(data.name, model.n_clusters_, *(f"{figure:.2f}" for figure in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", default="*/*", help="a glob pattern, such as 'uci/*'")
    parser.add_argument("--standardize", action="store_true", help="give each column variance 1")
    parser.add_argument("--stability", action="store_true", help="leave out rows; run no peers")
    parser.add_argument("--archives", default="", help="a glob pattern of .npz files to add")
    parser.add_argument("--agreement", action="store_true", help="compare agreement_ with scores")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    arguments = parser.parse_args()

    sets = list(read_sets(arguments.folder, arguments.sets))
    sets += read_archives(arguments.folder, arguments.archives) if arguments.archives else []
    if not sets:
        parser.error(f"{arguments.folder} has no {arguments.sets}.data.gz")
    if arguments.standardize:
        sets = [data._replace(rows=scale(data.rows)) for data in sets]
    warnings.simplefilter("ignore", gpuclust.WeakAgreementWarning)
    if arguments.stability or arguments.agreement:
        (check_stability if arguments.stability else check_agreement)(sets)
        return
    methods = {name: METHODS[name] for name in arguments.methods if find_spec(METHODS[name].module)}
    for name in arguments.methods:
        if name not in methods:
            print(f"Skipped {name}: {METHODS[name].module} is not installed.")
    compare(sets, methods)


if __name__ == "__main__":
    main()
