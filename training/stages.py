"""The order of the training. Each network learns from what the earlier ones do."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed, dump, load

from gpuclust.auto.contraction import adjacency
from gpuclust.auto.cut import cut_tree
from gpuclust.auto.default import cluster_pieces
from gpuclust.auto.networks import Network, Networks
from gpuclust.auto.trees import grow_leaves, grow_tree
from gpuclust.auto.votes import FIRST_TREES, UNBIASED
from training.borders import Recorder
from training.cases import prepare
from training.fitting import Examples, Recipe, fit
from training.joins import join_examples
from training.points import ellipsoid_examples, point_examples
from training.results import result_examples

# Simulated data sets for each version of the border network. The last three teach the others too.
GROWTH_SETS = (300, 900, 3000, 7000, 12_000)
SMALL_SETS = 22_000
RESULT_SETS = 7500

# One in so many of the last stage's sets is drawn as a small one.
SMALL_EVERY = 3

BORDER = Recipe((128, 64), 4, blur=0.1)
JOIN = Recipe((192, 128, 64), 14, decay=0.25, blur=0.18)
POINT = Recipe((32, 32), 8, decay=0.03)
ELLIPSOID = Recipe((32,), 8, batch=512, decay=0.03)
JUDGE = Recipe((96, 32), 16, batch=256, decay=0.4, blur=0.1)

Matrices = list[np.ndarray]


class Training:
    """Keeps what each stage gives in `folder`, and goes on from there if it is run again."""

    def __init__(self, folder: Path, seed: int, share: float, jobs: int) -> None:
        self._folder, self._seed, self._share, self._jobs = folder, seed, share, jobs

    def networks(self) -> dict[str, Matrices]:
        layers: dict[str, Matrices] = {}
        found: list[dict[str, Examples]] = []

        def learn(name: str, recipe: Recipe, last: int) -> None:
            examples = Examples.joined([one[name] for one in found[-last:] if name in one])
            layers[name] = self._kept(
                f"{name} {len(found)}", partial(fit, examples, recipe, self._seed)
            )

        for sets in GROWTH_SETS:
            border = Network.of(layers["border"]) if layers else None
            found.append(self._examples(len(found), partial(growth_examples, border), sets))
            learn("border", BORDER, 3)
        learn("point", POINT, 3)
        border = Network.of(layers["border"])
        found.append(self._examples(len(found), partial(small_examples, border), SMALL_SETS))
        learn("join", JOIN, 4)
        networks = Networks(**{name: Network.of(one) for name, one in layers.items()}, **_UNTRAINED)
        found.append(self._examples(len(found), partial(result_examples_of, networks), RESULT_SETS))
        learn("point", POINT, 3)
        learn("ellipsoid", ELLIPSOID, 1)
        learn("judge", JUDGE, 1)
        return layers

    def _examples(
        self, stage: int, collect: Callable[[int], dict[str, Examples]], sets: int
    ) -> dict[str, Examples]:
        first = (self._seed + 1) * 1_000_000 + stage * 100_000
        seeds = range(first, first + max(4, int(sets * self._share)))

        def make() -> dict[str, Examples]:
            found = Parallel(self._jobs, batch_size=25)(map(delayed(collect), seeds))
            return {name: Examples.joined([one[name] for one in found]) for name in found[0]}

        return self._kept(f"examples {stage}", make)

    def _kept(self, name: str, make: Callable[[], Any]) -> Any:
        path = self._folder / f"{name}.joblib"
        if not path.exists():
            print(f"Making {name}", flush=True)
            dump(make(), path.with_suffix(".part"))
            path.with_suffix(".part").rename(path)
        return load(path)


def growth_examples(border: Network | None, seed: int) -> dict[str, Examples]:
    case = prepare(seed)
    recorder = Recorder(case, border)
    leaves = grow_leaves(case.pieces.forest, recorder.score, recorder.watched)
    watch = partial(recorder.watched, of_piece=leaves.of_piece)
    tree = grow_tree(leaves, recorder.score, seed % FIRST_TREES, watch)
    cut = cut_tree(tree, tree.scores > 0, adjacency(leaves.graph))
    labels = np.unique(cut, return_inverse=True)[1].astype(np.int32)
    return {
        "border": recorder.examples(),
        "join": join_examples(case, leaves, tree),
        "point": point_examples(case, leaves, labels, case.pieces.gathered.of_point),
    }


def small_examples(border: Network, seed: int) -> dict[str, Examples]:
    case = prepare(seed, is_small=True)
    border = border.given(case.pieces.traits.overall)
    leaves = grow_leaves(case.pieces.forest, border)
    return {"join": join_examples(case, leaves, grow_tree(leaves, border, seed % FIRST_TREES))}


def result_examples_of(networks: Networks, seed: int) -> dict[str, Examples]:
    case = prepare(seed, is_small=seed % SMALL_EVERY == 0)
    found = cluster_pieces(case.graph, case.pieces, networks._replace(**_UNTRAINED))
    leaves, labels = found.evidence.leaves, found.evidence.votes.candidates[UNBIASED]
    pieces = found.points.pieces if seed % 2 else case.pieces.gathered.of_point
    return {
        "judge": result_examples(case, found),
        "point": point_examples(case, leaves, labels, pieces),
        "ellipsoid": ellipsoid_examples(case, found),
    }


class _NoOpinion(Network):
    """Repeats its first feature."""

    def given(self, context: np.ndarray) -> Self:
        return self

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return np.minimum(features[:, :1], 0)


class _NoJudge(_NoOpinion):
    """Is sure of the candidate that has no bias."""

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return np.tile(np.where(np.arange(len(features))[:, None] == UNBIASED, 9, 0), 2)


_UNTRAINED: dict[str, Network] = {"ellipsoid": _NoOpinion(()), "judge": _NoJudge(())}
