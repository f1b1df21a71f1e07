"""`gpuclust demo`: handwritten digits, clustered without their labels."""

import time
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from sklearn.datasets import load_digits

from gpuclust import progress
from gpuclust.cli import methods, pictures, printing
from gpuclust.cli.scores import score
from gpuclust.plot.palette import Palette
from gpuclust.plot.scatter import draw_clusters
from gpuclust.plot.view import View, colors_of
from gpuclust.tables.files import destinations
from gpuclust.wording import counted

_IMAGE_SIDE = 8
_DARKEST = 16
_DOTS = 500
_IMAGES_A_CLUSTER = 14


def run_demo(picture: Path, device: str) -> None:
    started = time.perf_counter()
    destinations.check_file(picture, destinations.PICTURE_SUFFIXES)
    model = methods.build_estimator("auto", {"device": device})
    images, digits = load_digits(return_X_y=True)
    with methods.progress_on_terminal():
        with methods.clustering():
            labels = model.fit_predict(images)
        with progress.stage("Drawing"):
            figure = pictures.new_figure((12, 5.2))
            left, right = figure.subplots(1, 2)
            view = View(images, labels, most_laid_out=_DOTS)
            draw_clusters(left, view, labels, Palette.of(labels))
            _draw_gallery(right, images, labels)
            pictures.save_figure(figure, picture)
    commonest = (np.bincount(digits[labels == one]).argmax() for one in range(model.n_clusters_))
    facts = {
        "Data": f"{len(images):,} handwritten digits of 8 by 8 pixels (UCI, from scikit-learn)",
        "Found": f"{counted(model.n_clusters_, 'cluster')}, told neither labels nor a count",
        "Digits": " ".join(map(str, commonest)) + " (the commonest in each cluster)",
        "Score": printing.scores_sentence(score(digits, labels)),
        "Device": f"{model.device_}, {time.perf_counter() - started:.1f} s",
        "Wrote": str(picture),
        "Next": "gpuclust fit YOUR_FILE.csv -o labelled.csv --report clusters.html",
    }
    printing.print_facts(list(facts.items()))


def _draw_gallery(ax: Axes, images: np.ndarray, labels: np.ndarray) -> None:
    """A row of members for each cluster, picked at random and inked in the cluster's colour."""
    clusters = np.arange(labels.max() + 1)
    pitch = _IMAGE_SIDE + 2
    ink = np.zeros((len(clusters), pitch, _IMAGES_A_CLUSTER, pitch))
    random = np.random.default_rng(0)
    for cluster in clusters:
        members = random.permutation(images[labels == cluster])[:_IMAGES_A_CLUSTER]
        squares = members.reshape(-1, _IMAGE_SIDE, _IMAGE_SIDE) / _DARKEST
        ink[cluster, 1:-1, : len(members), 1:-1] = squares.transpose(1, 0, 2)
    sheet = 1 - ink[..., None] * (1 - colors_of(clusters))[:, None, None, None]
    ax.imshow(sheet.reshape(len(clusters) * pitch, -1, 3), interpolation="nearest")
    ax.set_yticks((clusters + 0.5) * pitch - 0.5, [f"cluster {cluster}" for cluster in clusters])
    ax.set(xticks=[], title="Members of each cluster, picked at random", frame_on=False)
    ax.tick_params(length=0)
