"""Seeded test cases in the spirit of the twelve in McIlhany and Wiggins (2018).

The paper's data is not published, so the designs are ours. Eight are flat shapes drawn as pixels,
and four are clouds of three Gaussians over a broad background.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from gpuclust.ensemble import NOISE
from gpuclust.inputs import as_count

__all__ = ["PATH_LENGTH_CASES", "make_path_length_case"]

# A shape is drawn on this many pixels a side, and is a function from the pixels' centres, in
# (-1, 1), to the masks of its parts.
IMAGE_SIDE = 60
Shape = Callable[[np.ndarray, np.ndarray], list[np.ndarray]]

CLOUD_ROWS = 200_000

# The three Gaussians' centres, in units of their spacing; their widths; and their shares.
CLOUD_CENTERS = np.array([[-0.5, -0.3, -0.1], [0.5, -0.3, 0.1], [0.0, 0.57, 0.0]])
CLOUD_WIDTHS = np.array([1.0, 0.9, 0.8])
CLOUD_SHARES = np.array([0.4, 0.33, 0.27])
SEPARATED_SPACING = 9.0
OVERLAPPING_SPACING = 4.5


def _letter_l(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    return [((y < -0.65) & (x > -0.4)) | (x > 0.65)]


def _plus(x: np.ndarray, y: np.ndarray, half_width: float, shift: float) -> list[np.ndarray]:
    return [(np.abs(x - shift) < half_width) | (np.abs(y - shift) < half_width)]


def _rings(x: np.ndarray, y: np.ndarray, bands: list[tuple[float, float]]) -> list[np.ndarray]:
    radii = np.hypot(x, y)
    return [(inner <= radii) & (radii < outer) for inner, outer in bands]


def _flame(x: np.ndarray, y: np.ndarray, neck: float, wisps: bool) -> list[np.ndarray]:
    """A pointed body above a bowl, which a neck may join and thin wisps may flank."""
    body = (np.abs(x) < 0.4 * np.sqrt(np.clip(y + 0.3, 0, None)) * (1 - y) * 1.4) & (y < 0.95)
    radii = np.hypot(x, y - 0.05)
    bowl = (radii > 0.65) & (radii < 0.98) & (y < -0.1)
    parts = [body | ((np.abs(x) < neck) & (y < 0) & (radii <= 0.65)), bowl]
    if wisps:
        parts += [
            (np.abs(side * x - 0.75 - 0.1 * np.sin(8 * y)) < 0.05) & (y > 0.1) for side in (-1, 1)
        ]
    return parts


_SHAPES: dict[str, Shape] = {
    "l": _letter_l,
    "plus1": partial(_plus, half_width=0.2, shift=0.0),
    "plus2": partial(_plus, half_width=0.13, shift=0.3),
    "concentric1": partial(_rings, bands=[(0.0, 0.3), (0.65, 1.0)]),
    "concentric2": partial(_rings, bands=[(0.0, 0.17), (0.37, 0.57), (0.8, 1.0)]),
    "flame1": partial(_flame, neck=0.0, wisps=False),
    "flame2": partial(_flame, neck=0.07, wisps=False),
    "flame3": partial(_flame, neck=0.07, wisps=True),
}

_CLOUDS = {
    "data2d_1": (2, SEPARATED_SPACING),
    "data2d_2": (2, OVERLAPPING_SPACING),
    "data3d_1": (3, SEPARATED_SPACING),
    "data3d_2": (3, OVERLAPPING_SPACING),
}

PATH_LENGTH_CASES = (*_SHAPES, *_CLOUDS)
"""The names that `make_path_length_case` takes."""


def make_path_length_case(
    name: str,
    n_samples: int | None = None,
    *,
    background: float = 0.1,
    random_state: int | np.random.Generator | None = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Generate one of the twelve test cases of path-length clustering.

    Parameters
    ----------
    name : str
        A shape: "l", "plus1", "plus2", "concentric1", "concentric2", "flame1", "flame2" or
        "flame3". Or a cloud, separated (1) or overlapping (2): "data2d_1", "data2d_2", "data3d_1"
        or "data3d_2".
    n_samples : int, optional
        By default a cloud has 200,000 rows, and a shape has one row at the centre of each of its
        pixels, within [0, 60] × [0, 60]. Given a number, a shape is filled at random.
    background : float
        The share of a cloud's rows that come from the broad background.
    random_state : int, numpy.random.Generator or None

    Returns
    -------
    X : ndarray of shape (n_rows, 2) or (n_rows, 3)
    labels : ndarray of shape (n_rows,)
        The part or the Gaussian that each row comes from, or -1 for the background.

    Examples
    --------
    >>> from gpuclust.datasets import make_path_length_case
    >>> X, labels = make_path_length_case("data3d_2", 1000)
    >>> X.shape, sorted(set(labels.tolist()))
    ((1000, 3), [-1, 0, 1, 2])
    """
    if name not in PATH_LENGTH_CASES:
        raise ValueError(f"name must be one of {', '.join(PATH_LENGTH_CASES)}, not {name!r}.")
    if n_samples is not None:
        n_samples = as_count(n_samples, "n_samples", 1, "None or ")
    if not 0 <= background <= 1:
        raise ValueError(f"background must be a number from 0 to 1, not {background!r}.")
    generator = np.random.default_rng(random_state)
    if name in _SHAPES:
        return _draw_shape(_SHAPES[name], n_samples, generator)
    return _draw_cloud(*_CLOUDS[name], n_samples or CLOUD_ROWS, background, generator)


def _draw_shape(
    shape: Shape, n_samples: int | None, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    centers = np.indices((IMAGE_SIDE, IMAGE_SIDE)).reshape(2, -1).T + 0.5
    parts = np.array(shape(*(2 * centers.T / IMAGE_SIDE - 1)))
    pixels = np.flatnonzero(parts.any(axis=0))
    labels = parts.argmax(axis=0).astype(np.int32)
    if n_samples is None:
        return centers[pixels], labels[pixels]
    pixels = generator.choice(pixels, n_samples)
    return centers[pixels] + generator.uniform(-0.5, 0.5, (n_samples, 2)), labels[pixels]


def _draw_cloud(
    n_columns: int, spacing: float, n_rows: int, background: float, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    shares = np.append((1 - background) * CLOUD_SHARES, background)
    labels = generator.choice(np.array([0, 1, 2, NOISE], np.int32), n_rows, p=shares)
    # The background comes last, where its label of -1 finds it.
    centers = np.vstack([spacing * CLOUD_CENTERS, np.zeros(3)])[:, :n_columns]
    widths = np.append(CLOUD_WIDTHS, 0.75 * spacing)
    X = generator.standard_normal((n_rows, n_columns))
    X *= widths[labels, None]
    X += centers[labels]
    return X, labels
