"""The table of the 26 techniques, and the work that they share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gpuclust import progress
from gpuclust.grid import gather, maxima, sight, spectral
from gpuclust.grid.graph import CellGraph


@dataclass
class Workbench:
    """Runs techniques on one set of cells, and does nothing twice."""

    graph: CellGraph
    embedding: str

    k: int = 1
    """What the centroid and spectral techniques aim for. Set it before running any of them."""

    _labels: dict[str, np.ndarray] = field(default_factory=dict)
    _embeddings: dict[str, spectral.Embedding] = field(default_factory=dict)

    def labels(self, name: str) -> np.ndarray:
        """One technique's labels of the cells, numbered by falling population."""
        if name not in self._labels:
            with progress.stage(f"Technique {name}"):
                self._labels[name] = self.graph.numbered(TECHNIQUES[name].run(self))
        return self._labels[name]

    @cached_property
    def peaks(self) -> np.ndarray:
        return maxima.maxpathl(self.graph)

    def embedded(self, kind: str) -> spectral.Embedding:
        if kind not in self._embeddings:
            self._embeddings[kind] = spectral.embed(self.graph, kind, self.embedding)
        return self._embeddings[kind]


class Technique(NamedTuple):
    run: Callable[[Workbench], np.ndarray]
    needs_sight: bool = False
    needs_k: bool = False


def _on_cells(gatherer: gather.Gatherer, bench: Workbench) -> np.ndarray:
    return gatherer(bench.graph.cells, bench.graph.populations, bench.k)


def _on_modes(
    kind: str, first_mode: int, gatherer: gather.Gatherer, bench: Workbench
) -> np.ndarray:
    embedding = bench.embedded(kind)
    return spectral.gather_embedded(bench.graph, embedding, first_mode, gatherer, bench.k)


def _low_medium_high(bench: Workbench) -> np.ndarray:
    """The third of each axis in which a cell's centre lies."""
    cells, bins = bench.graph.cells.astype(np.int64), bench.graph.bins.astype(np.int64)
    thirds = 3 * (2 * cells + 1) // (2 * bins)
    return np.unique(thirds, axis=0, return_inverse=True)[1].reshape(-1)


_SPECTRAL_VARIANTS = product(
    spectral.GRAPHS, (0, 1), (gather.histogram_boxes, gather.kmeans, gather.kmedoids)
)

TECHNIQUES = {
    "kmedoids": Technique(partial(_on_cells, gather.kmedoids), needs_k=True),
    "kmeans": Technique(partial(_on_cells, gather.kmeans), needs_k=True),
    "maxglob": Technique(lambda bench: maxima.maxglob(bench.graph, bench.peaks)),
    "maxpathl": Technique(lambda bench: bench.peaks),
    "conn": Technique(lambda bench: bench.graph.components),
    "los_maxvis": Technique(lambda bench: sight.los_maxvis(bench.graph), needs_sight=True),
    "los_mutual": Technique(lambda bench: sight.los_mutual(bench.graph), needs_sight=True),
    **{
        f"spectral{number:02}": Technique(
            partial(_on_modes, kind, first_mode, gatherer), needs_sight=kind == "los", needs_k=True
        )
        for number, (kind, first_mode, gatherer) in enumerate(_SPECTRAL_VARIANTS, start=1)
    },
    "lmh_pos": Technique(_low_medium_high),
}

PRESETS = {
    "robust": ("maxpathl", "maxglob", "kmeans", "spectral02", "spectral05"),
    "all": tuple(TECHNIQUES),
}


def technique_names(techniques: Any) -> tuple[str, ...]:
    """The names that the `techniques` parameter stands for, in its order."""
    if isinstance(techniques, str):
        names = PRESETS.get(techniques, (techniques,))
    else:
        names = tuple(techniques) if isinstance(techniques, Iterable) else ()
    if not names or not all(isinstance(name, str) and name in TECHNIQUES for name in names):
        raise ValueError(
            "techniques must be 'robust', 'all', or one or a list of: kmedoids, kmeans, maxglob, "
            "maxpathl, conn, los_maxvis, los_mutual, spectral01 to spectral18 and lmh_pos; "
            f"not {techniques!r}."
        )
    if isinstance(techniques, set | frozenset):  # Some rules depend on order, and a set has none.
        return tuple(name for name in TECHNIQUES if name in names)
    return tuple(dict.fromkeys(map(str, names)))
