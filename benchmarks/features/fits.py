"""Fits and searches from Python."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn import cluster
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

import gpuclust
from benchmarks.contenders import PEERS
from benchmarks.features.data import documents, mixture, places
from benchmarks.features.race import Race, Work

METRICS = ("cosine", "manhattan", "chebyshev", "seuclidean", "mahalanobis", "correlation")

# With more rows the hdbscan package is never the fastest, and takes minutes.
MOST_HDBSCAN_ROWS = 20_000


def density_peers(X: np.ndarray) -> dict[str, Work]:
    names = ["fast_plscan", "hdbscan"] if len(X) <= MOST_HDBSCAN_ROWS else ["fast_plscan"]
    return {name: partial(PEERS[name].run, "", X, 0) for name in names}


def density(rows: int) -> Iterator[Race]:
    for columns, names in (
        (2, ("AutoCluster", "RNNLDH", "MSTDC", "HDBSCAN")),
        (10, ("AutoCluster",)),
    ):
        X = mixture(rows, columns)
        peers = density_peers(X)
        for name in names:
            yield Race(
                f"`{name}`, {columns} columns", partial(getattr(gpuclust, name)().fit, X), peers
            )
    X = mixture(rows, 2)
    terms = {"eps": 20 / rows**0.5, "min_samples": 10}
    ours, theirs = gpuclust.DBSCAN(**terms), cluster.DBSCAN(**terms, n_jobs=-1)
    yield Race(
        "`DBSCAN`, 2 columns", partial(ours.fit, X), {"scikit-learn": partial(theirs.fit, X)}
    )


def k_means(rows: int) -> Iterator[Race]:
    for columns, k in ((4, 8), (16, 64), (200, 20)):
        X, ours, theirs = (
            mixture(rows, columns),
            gpuclust.KMeans(k),
            cluster.KMeans(k, random_state=0),
        )
        job = f"`KMeans({k})`, {columns} columns"
        yield Race(job, partial(ours.fit, X), {"scikit-learn": partial(theirs.fit, X)})


def grid(rows: int) -> Iterator[Race]:
    X = mixture(rows, 2)
    binning: dict[str, Work] = {"`histogramdd`": partial(np.histogramdd, X, 75)}
    plain = partial(gpuclust.PathLengthClustering().fit, X)
    yield Race("`PathLengthClustering`", plain, binning)
    sight = gpuclust.PathLengthClustering(techniques="los_maxvis")
    yield Race("Line of sight", partial(sight.fit, X), {"our default techniques": plain})


def searches(rows: int) -> Iterator[Race]:
    X = mixture(rows, 4)
    table, tree = (partial(PEERS["quitefastmst"].run, task, X, 16) for task in ("knn", "tree"))
    yield Race("`knn`", partial(gpuclust.knn, X, 16), {"quitefastmst": table})
    listed = gpuclust.knn(X, 16)[1]
    counting: dict[str, Work] = {"`numpy.bincount`": partial(np.bincount, listed.ravel())}
    yield Race("`reverse_knn_counts`", partial(gpuclust.reverse_knn_counts, listed), counting)
    natural = partial(gpuclust.natural_neighbors, X)
    yield Race("`natural_neighbors`", natural, {"quitefastmst, k = 16": table})
    yield Race(
        "`minimum_spanning_tree`",
        partial(gpuclust.minimum_spanning_tree, X),
        {"quitefastmst": tree},
    )
    ours, theirs = (
        partial(one, X, X[:200]) for one in (gpuclust.pairwise_distances, pairwise_distances)
    )
    yield Race("`pairwise_distances` to 200 rows", ours, {"scikit-learn": theirs})
    labels = (X[:, :3] > np.median(X[:, :3], axis=0)).astype(int).T
    sorting: dict[str, Work] = {"`numpy.unique`": partial(np.unique, labels, axis=1)}
    yield Race("`consensus` of three", partial(gpuclust.consensus, list(labels)), sorting)


def metrics(rows: int) -> Iterator[Race]:
    X = mixture(rows, 8)
    plain: dict[str, Work] = {"our Euclidean": partial(gpuclust.AutoCluster().fit, X)}
    for metric in METRICS:
        yield Race(
            f"`{metric}`, 8 columns", partial(gpuclust.AutoCluster(metric=metric).fit, X), plain
        )
    weights = np.random.default_rng(0).lognormal(size=rows)
    yield Race("Weights", partial(gpuclust.AutoCluster().fit, X, sample_weight=weights), plain)
    angles = places(rows)
    on_map = partial(gpuclust.AutoCluster(metric="haversine").fit, angles)
    yield Race(
        "`haversine`", on_map, {"our Euclidean": partial(gpuclust.AutoCluster().fit, angles)}
    )


def other_inputs(rows: int) -> Iterator[Race]:
    texts, X = documents(rows), mixture(rows, 4)
    search = NearestNeighbors(n_neighbors=24, metric="cosine", n_jobs=-1).fit(texts)
    ours = partial(gpuclust.AutoCluster(metric="cosine").fit, texts)
    yield Race("Sparse rows", ours, {"scikit-learn's search alone": search.kneighbors})
    given = gpuclust.AutoCluster(metric="precomputed")
    graph = kneighbors_graph(X, 30, mode="distance")
    plain: dict[str, Work] = {"our fit of the rows": partial(gpuclust.AutoCluster().fit, X)}
    yield Race("Precomputed graph", partial(given.fit, graph), plain)


def distance_matrix(rows: int) -> Iterator[Race]:
    import hdbscan

    distances = pairwise_distances(mixture(rows, 4))
    ours, theirs = (one(metric="precomputed") for one in (gpuclust.AutoCluster, hdbscan.HDBSCAN))
    yield Race(
        "Precomputed matrix",
        partial(ours.fit, distances),
        {"hdbscan": partial(theirs.fit, distances)},
    )
