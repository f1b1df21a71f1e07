"""Score the shipped networks on simulated sets that no training has seen. Prints Markdown."""

import argparse
import warnings

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse

import gpuclust
from training.results import scores
from training.simulator.draw import FAMILIES, draw


def judged(seed: int) -> tuple[str, float, float]:
    """A set's family, the default's ARI on it, and its `agreement_`."""
    drawn = draw(seed)
    with warnings.catch_warnings(action="ignore", category=gpuclust.WeakAgreementWarning):
        model = gpuclust.AutoCluster(metric=drawn.metric, device="cpu", n_jobs=1)
        labels = model.fit_predict(drawn.rows, sample_weight=drawn.weights)
    truth = np.unique(np.append(drawn.labels, -1), return_inverse=True)[1][:-1]
    kept = labels >= 0
    cells = sparse.coo_array((np.ones(kept.sum()), (labels[kept], truth[kept])))
    return (
        drawn.family,
        scores(cells, np.arange(model.n_clusters_), np.bincount(truth))[0],
        model.agreement_,
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.validation", description=__doc__)
    parser.add_argument("--sets", type=int, default=1000, help="a training's seeds start at 10^6")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    found = Parallel(arguments.jobs)(map(delayed(judged), range(arguments.sets)))
    print("| Family | Sets | Mean ARI | Mean agreement |\n|---|---|---|---|")
    for name in (*FAMILIES, "all"):
        if rows := [figures for family, *figures in found if name in (family, "all")]:
            print("| {} | {} | {:.2f} | {:.2f} |".format(name, len(rows), *np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
