"""Fitting one small network to examples, with PyTorch."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from gpuclust.auto.traits import OVERALL_FEATURES

LEFT_OUT = -1
"""As a target."""

# Features of the whole data set could give away the simulator's family, so they get noise of this
# many deviations.
BLUR = 0.6

# Drawing noise takes as long as learning, so each batch takes a stretch of these rows.
NOISE_ROWS = 16_384


class Examples(NamedTuple):
    features: np.ndarray
    """float16. The last are those of the whole data set."""

    targets: np.ndarray
    """From 0 to 1."""

    @classmethod
    def of(cls, features: np.ndarray, overall: np.ndarray, targets: np.ndarray) -> Self:
        features = np.hstack([features, np.tile(overall, (len(features), 1))])
        return cls(features.astype(np.float16), targets.astype(np.float16))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.vstack, zip(*parts, strict=True)))


class Recipe(NamedTuple):
    widths: tuple[int, ...]
    epochs: int
    batch: int = 1024
    decay: float = 0.08

    blur: float = 0.0
    """The noise on the other features."""


def fit(examples: Examples, recipe: Recipe, seed: int) -> list[np.ndarray]:
    """The layers, as `Network.of` takes them."""
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    sample = examples.features[:: 1 + len(examples.features) // 200_000].astype(np.float32)
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + 0.02
    features, targets, shift, scale = map(torch.from_numpy, (*examples, mean, 1 / spread))
    widths = features.shape[1], *recipe.widths, targets.shape[1]
    layers = [torch.nn.Linear(*shape) for shape in pairwise(widths)]
    network = torch.nn.Sequential(*[part for one in layers for part in (torch.nn.ReLU(), one)][1:])

    batch = min(recipe.batch, len(features))
    steps = len(features) // batch
    noise = torch.randn(NOISE_ROWS + batch, features.shape[1])
    noise[:, :-OVERALL_FEATURES] *= recipe.blur
    noise[:, -OVERALL_FEATURES:] *= BLUR
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=recipe.decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 5e-3, recipe.epochs * steps + 20, pct_start=0.1
    )
    for _ in range(recipe.epochs):
        total = 0.0
        for rows in torch.randperm(len(features))[: steps * batch].split(batch):
            inputs = features.index_select(0, rows).float().sub_(shift).mul_(scale)
            inputs += noise[(start := int(rows[0]) % NOISE_ROWS) : start + batch]
            wanted = targets.index_select(0, rows).float()
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                network(inputs), wanted.clamp(0), (wanted != LEFT_OUT).float()
            )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item() / steps
    print(f"{len(features):,} examples, loss {total:.4f}", flush=True)

    matrices = [torch.vstack([one.weight.T, one.bias]).detach().numpy() for one in layers]
    matrices[0][:-1] /= spread[:, None]
    matrices[0][-1] -= mean @ matrices[0][:-1]
    return matrices
