"""The seeded data and the jobs of the speed benchmark."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

Labelled = tuple[np.ndarray, np.ndarray]

CLUSTERS = 20
CENTRE_RANGE = 40


def blobs(rows: int, columns: int) -> Labelled:
    """float32 rows from 20 unit Gaussians whose centres are uniform in [-40, 40]."""
    random = np.random.default_rng(0)
    centres = random.uniform(-CENTRE_RANGE, CENTRE_RANGE, (CLUSTERS, columns)).astype(np.float32)
    labels = random.integers(0, CLUSTERS, rows, dtype=np.int8)
    return centres[labels] + random.standard_normal((rows, columns), np.float32), labels


def one_gaussian(rows: int, columns: int) -> Labelled:
    X = np.random.default_rng(0).standard_normal((rows, columns), np.float32)
    return X, np.zeros(rows, np.int8)


def uniform(rows: int, columns: int) -> Labelled:
    return np.random.default_rng(0).random((rows, columns), np.float32), np.zeros(rows, np.int8)


def topics(rows: int, columns: int, count: int = 300) -> Labelled:
    """Unit vectors like text embeddings: overlapping topics, with a falling spectrum."""
    random = np.random.default_rng(0)
    centres = random.standard_normal((count, columns), np.float32) + np.float32(0.3)
    labels = random.integers(0, count, rows)
    X = random.standard_normal((rows, columns), np.float32)
    X += centres[labels]
    X *= np.arange(1, columns + 1, dtype=np.float32) ** np.float32(-0.6)
    X /= np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
    return X, labels


def wide_blobs(rows: int, columns: int) -> Labelled:
    """Twelve blobs with a deviation of 15. Most of each lies within 40 of any of its rows."""
    random = np.random.default_rng(0)
    labels = np.arange(rows) % 12
    return random.uniform(0, 20_000, (12, columns))[labels] + random.normal(
        0, 15, (rows, columns)
    ), labels


def sorted_blobs(rows: int, columns: int) -> Labelled:
    X, labels = blobs(rows, columns)
    order = np.argsort(X[:, 0])
    return X[order], labels[order]


def duplicated_blobs(rows: int, columns: int) -> Labelled:
    """Half of the rows are one row, and the rest come ten times each."""
    X, labels = blobs(max(1, rows // 20), columns)
    random = np.random.default_rng(1)
    picks = np.where(random.random(rows) < 0.5, 0, random.integers(0, len(X), rows))
    return X[picks], labels[picks]


def uneven_blobs(rows: int, columns: int) -> Labelled:
    """Each cluster is half as likely and twice as wide as the last, and one row is far away."""
    random = np.random.default_rng(0)
    labels = np.minimum(random.geometric(0.5, rows) - 1, CLUSTERS - 1)
    widths = 2.0 ** (labels - 10)
    X = (random.standard_normal((rows, columns)) + 30) * widths[:, None]
    X[0] = 1e12
    return X.astype(np.float32), labels


@dataclass(frozen=True)
class Job:
    task: str
    """knn, approximate knn, tree, command, or an estimator's name."""
    data: Callable[[int, int], Labelled]
    rows: int
    columns: int
    peers: dict[str, float | None] = field(default_factory=dict, compare=False)
    """Each peer, with the most that our time should be as a share of its time."""
    k: int = 16
    target_seconds: float | None = None

    def __str__(self) -> str:
        task = f"{self.task}, k={self.k}" if self.task.endswith("knn") else self.task
        return f"{task}: {self.data.__name__.replace('_', ' ')}, {self.rows:,} × {self.columns}"


_AWKWARD = (blobs, sorted_blobs, duplicated_blobs, uneven_blobs)
_CUML_KNN: dict[str, float | None] = {"cuML NearestNeighbors": None}

SUITES: dict[str, list[Job]] = {
    "peers": [
        Job("knn", blobs, 1_000_000, 3, {"quitefastmst": 0.9, "SciPy cKDTree": 0.5}),
        Job("knn", blobs, 200_000, 8, {"quitefastmst": 0.5}),
        Job("knn", blobs, 50_000, 64, {"FAISS": 0.5}),
        Job("knn", blobs, 20_000, 384, {"FAISS": 0.5}),
        Job("knn", one_gaussian, 30_000, 128, {"FAISS": 1.2}),
        Job("tree", blobs, 1_000_000, 3, {"quitefastmst": 1.0}),
        *(
            Job("MSTDC", blobs, *shape, {"fast_plscan": 0.4, "fast_hdbscan": None})
            for shape in ((1_000_000, 3), (200_000, 8), (50_000, 64))
        ),
        Job("AutoCluster", blobs, 1_000_000, 3, {"fast_plscan": 0.3, "fast_hdbscan": None}),
        Job("AutoCluster", blobs, 200_000, 8, {"fast_plscan": 1.0, "fast_hdbscan": None}),
        Job("AutoCluster", blobs, 50_000, 64, {"fast_plscan": 1.0, "fast_hdbscan": 1.0}),
        Job("AutoCluster", blobs, 5000, 2, {"hdbscan": 2.0}),
        Job("HDBSCAN", blobs, 1_000_000, 3, {"fast_plscan": 0.25, "fast_hdbscan": None}),
        Job("DBSCAN", blobs, 1_000_000, 3, {"scikit-learn": 0.25}),
        Job("DBSCAN", wide_blobs, 180_000, 2, target_seconds=2),
        Job("command", blobs, 1_000_000, 3),
    ],
    "embeddings": [
        Job("AutoCluster", topics, 200_000, 384, {"EVoC": 0.4}),
        Job("AutoCluster", topics, 1_000_000, 384),
    ],
    "scaling": [
        Job(task, blobs, rows, 3)
        for task in ("knn", "MSTDC", "AutoCluster")
        for rows in (30_000, 100_000, 300_000, 1_000_000, 3_000_000)
    ],
    "awkward": [
        Job(task, data, *shape)
        for task in ("knn", "tree", "AutoCluster")
        for shape in ((500_000, 3), (50_000, 64))
        for data in _AWKWARD
    ],
    # The jobs with targets come first, in case time runs out.
    "gpu": [
        Job("knn", topics, 1_000_000, 384, {"PyTorch": 0.2, **_CUML_KNN}, k=64, target_seconds=3),
        Job("knn", uniform, 10_000_000, 3, k=30, target_seconds=0.15),
        Job("AutoCluster", blobs, 10_000_000, 3, target_seconds=2),
        Job("AutoCluster", topics, 1_000_000, 384, target_seconds=2),
        Job("approximate knn", topics, 1_000_000, 384, k=32, target_seconds=1),
        Job("MSTDC", blobs, 10_000_000, 3, target_seconds=2),
        Job("tree", blobs, 10_000_000, 3),
        Job("AutoCluster", blobs, 1_000_000, 3, {"cuML HDBSCAN": None}),
        Job("HDBSCAN", blobs, 1_000_000, 3, {"cuML HDBSCAN": None}),
        Job("DBSCAN", blobs, 1_000_000, 3, {"cuML DBSCAN": None}),
        Job("knn", uniform, 1_000_000, 3, {"CuPy KDTree": None, **_CUML_KNN}, k=30),
        Job("knn", blobs, 1_000_000, 128, _CUML_KNN),
    ],
}
