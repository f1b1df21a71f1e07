"""The second opinion on the points at a border."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import multivariate_t

from gpuclust import AutoCluster
from gpuclust.auto import default, ellipsoids
from gpuclust.auto.scalars import squashed
from gpuclust.auto.settle import Settled
from gpuclust.metrics import matched_accuracy


def test_the_ratio_is_that_of_two_student_densities():
    """Under the pooled shape, and in clusters so large that one point makes no difference."""
    rng, own = np.random.default_rng(0), np.repeat(np.int32([0, 1]), [3000, 1000])
    X = (rng.normal(size=(4000, 3)) + own[:, None] * [3, 0, 0]) @ rng.normal(size=(3, 3))
    settled = Settled(own, 1 - own, np.full(4000, 0.2, np.float32), np.zeros(4000, np.float32))
    places, features = ellipsoids.describe_doubtful(settled, np.arange(2), X)

    means = np.array([X[own == label].mean(axis=0) for label in (0, 1)])
    pooled = np.cov((X - means[own]).T)
    pooled += np.eye(3) * pooled.trace() / 3 * 0.01
    first, second = (multivariate_t(mean, pooled, ellipsoids.FREEDOM).logpdf(X) for mean in means)
    expected = (second - first - np.log(3)) * (1 - 2 * own)
    assert len(places) == len(X)
    assert np.corrcoef(features[:, 6], squashed(expected[places]))[0, 1] > 0.99
    assert_allclose(features[:, 0], np.log(0.25), atol=1e-5)


def test_it_places_a_border_better_than_the_neighbours_alone(monkeypatch):
    def accuracy():
        scores = []
        for seed in range(6):
            rng, y = np.random.default_rng(seed), np.arange(600) % 2
            X = rng.normal(size=(600, 12)) * np.append(1, np.linspace(1, 2, 11))
            X[:, 0] += 4.5 * y
            scores.append(matched_accuracy(y, AutoCluster(2).fit_predict(X)))
        return np.mean(scores)

    with_ellipsoids = accuracy()
    monkeypatch.setattr(default, "reconsider", lambda *_: None)
    assert with_ellipsoids > accuracy()
