"""RNN-LDH and MST-DC against their literal definitions, and across devices and row orders."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs

from gpuclust import MSTDC, RNNLDH, AutoCluster
from tests.density import literal
from tests.density.cases import assert_same_partition


def rounded_blobs(seed, decimals, rows=400, columns=2):
    X, _ = make_blobs(rows, columns, centers=4, cluster_std=[0.4, 0.8, 1.0, 1.6], random_state=seed)
    return np.round(X, decimals) + 0.0


def distinct_points(seed, decimals):
    return np.unique(rounded_blobs(seed, decimals), axis=0)


CASES = pytest.mark.parametrize(("seed", "decimals"), [(0, 1), (1, 8), (2, 0)])


@CASES
@pytest.mark.parametrize("k", [4, 11])
def test_rnn_ldh_follows_its_definition(device, seed, decimals, k):
    points = distinct_points(seed, decimals)
    labels, cores, parents = literal.rnn_ldh(points, k)
    model = RNNLDH(k, device=device).fit(points)
    assert_array_equal(model.core_mask_, cores)
    assert_array_equal(model.parents_, parents)
    assert_same_partition(model.labels_, labels)


@CASES
def test_global_cut_follows_its_definition(device, seed, decimals):
    points = distinct_points(seed, decimals)
    labels, eigenvalue, threshold = literal.mst_dc_global(points, 2)
    model = MSTDC("global", 2, device=device).fit(points)
    assert (model.n_neighbors_, model.threshold_) == (eigenvalue, pytest.approx(threshold))
    assert len(model.tree_edges_) == model.core_mask_.sum() - 1
    assert_same_partition(model.labels_, labels)


@CASES
def test_adaptive_cut_follows_its_definition(device, seed, decimals):
    points = distinct_points(seed, decimals)
    k = math.ceil(2 * math.log2(len(points)))
    model = MSTDC(n_neighbors=k, assign_noise=True, device=device).fit(points)
    labels, edges = literal.mst_dc_adaptive(points, k)
    assert set(map(tuple, model.tree_edges_)) == edges
    ends = points[model.tree_edges_]
    assert model.tree_lengths_ == pytest.approx(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1))
    assert_same_partition(model.labels_, labels)


@pytest.mark.parametrize("model", [RNNLDH(), MSTDC(), MSTDC("global")], ids=repr)
@pytest.mark.parametrize("columns", [2, 14])
def test_auto_only_chooses_k(model, columns):
    X = rounded_blobs(4, 1, 600, columns)
    automatic = clone(model).fit(X)
    given = clone(model).set_params(n_neighbors=automatic.n_neighbors_).fit(X)
    for name in ("labels_", "core_mask_", "parents_" if type(model) is RNNLDH else "tree_edges_"):
        assert_array_equal(getattr(automatic, name), getattr(given, name))


@pytest.mark.parametrize(
    "model", [AutoCluster(), RNNLDH(), RNNLDH(7), MSTDC(), MSTDC("global")], ids=repr
)
@pytest.mark.parametrize(("decimals", "columns"), [(1, 2), (0, 3), (0, 14)])
def test_labels_are_identical_on_each_device_and_in_any_row_order(
    cuda_device, model, decimals, columns
):
    X = rounded_blobs(3, decimals, 600, columns)
    shuffle = np.random.default_rng(0).permutation(len(X))
    labels = clone(model).set_params(device="cpu", n_jobs=1).fit_predict(X)
    assert labels.max() > 0
    for device in ("cpu", cuda_device):
        assert_array_equal(
            clone(model).set_params(device=device).fit_predict(X[shuffle]), labels[shuffle]
        )
