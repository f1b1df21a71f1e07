from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from gpuclust.metrics import f_measure, matched_accuracy, noise_aware_ari, noise_ratio

SCORES = [f_measure, matched_accuracy, noise_aware_ari]


@pytest.mark.parametrize("seed", range(20))
def test_accuracy_is_the_best_of_all_matchings(seed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(-1, rng.integers(1, 5), 25)
    clusters = rng.integers(-1, rng.integers(1, 5), 25)
    best = max(
        np.mean(np.array([*order, -1])[clusters] == classes) for order in permutations(range(4))
    )
    assert matched_accuracy(classes, clusters) == pytest.approx(best)


def test_f_measure_weights_each_class_by_its_size():
    classes = [0, 0, 0, 0, 1, 1]
    clusters = [5, 5, 5, 7, 7, 7]
    assert f_measure(classes, clusters) == pytest.approx(4 / 6 * 6 / 7 + 2 / 6 * 4 / 5)


def test_noise_rows_are_clusters_of_one():
    expected = adjusted_rand_score([0, 0, 0, 1, 1, 8, 9], [0, 0, 7, 8, 9, 1, 1])
    assert noise_aware_ari([0, 0, 0, 1, 1, -1, -1], [0, 0, -1, -1, -1, 1, 1]) == expected


@pytest.mark.parametrize("score", SCORES)
def test_giving_up_earns_nothing(score):
    assert score([0, 0, 0, 1, 1], [-1] * 5) == 0


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_names_of_labels_do_not_matter(score, dtype):
    assert score(pd.Series(["b", "b", "a", "-1"], dtype=dtype), [3, 3, 90, 0]) == 1


@pytest.mark.parametrize("score", SCORES)
def test_many_clusters_need_no_dense_table(score):
    labels = np.arange(100_000) // 2
    assert score(labels, labels[::-1]) == pytest.approx(1)


def test_noise_ratio():
    assert noise_ratio([0, -1, 2, -1, 2]) == 0.4


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ([0, 1, 2], "3 rows and labels_pred 2"),
        ([], "one label for each row"),
        ([[0], [1]], "one label for each row"),
        ([0, np.nan], "missing"),
        (["a", None], "missing"),
    ],
)
def test_bad_labels_are_refused(classes, message):
    with pytest.raises(ValueError, match=message):
        matched_accuracy(classes, [0, 1])
