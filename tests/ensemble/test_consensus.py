"""gpuclust.consensus, against a worked example and a literal average linkage."""

import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import adjusted_rand_score

from gpuclust import consensus
from gpuclust.backends import select_backend
from gpuclust.ensemble import RULES, coassociation
from tests.grid.oracle import groups_of

EXAMPLE = [[int(digit) for digit in row] for row in ("11112233", "11222344", "11122233")]

labelings = arrays(
    np.int64,
    st.tuples(st.integers(1, 6), st.integers(1, 16)),
    elements=st.integers(0, 2),
    fill=st.nothing(),
)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("fractured", "11234566"),
        ("majority", "11122344"),
        ("all_changed", "11112233"),
        ("no_overlap", "11111122"),
    ],
)
def test_the_worked_example(rule, expected, device):
    order = [5, 0, 7, 2, 4, 1, 6, 3]
    labels = consensus(np.array(EXAMPLE)[:, order], rule, device=device)
    assert groups_of(labels) == groups_of(np.array(list(expected))[order])


def literal_linkage(votes, threshold):
    def similarity(pair):
        agreements = votes[:, pair[0], None] == votes[:, None, pair[1]]
        return Fraction(int(agreements.sum()), agreements.size)

    atoms = groups_of(np.unique(votes, axis=1, return_inverse=True)[1].ravel())
    groups = sorted(map(sorted, atoms), key=lambda atom: (-len(atom), atom[0]))
    while len(groups) > 1:
        best = max(itertools.combinations(groups, 2), key=similarity)
        if similarity(best) <= threshold:
            break
        groups.remove(best[1])
        best[0].extend(best[1])
    return set(map(frozenset, groups))


@given(labelings, st.sampled_from([0, 0.25, 0.5, 0.75, 1]))
def test_coassociation_is_average_linkage(votes, threshold):
    assert groups_of(consensus(votes, threshold=threshold)) == literal_linkage(votes, threshold)


@given(labelings, st.sampled_from(["coassociation", "fractured"]))
def test_two_rules_ignore_the_order_and_numbering_of_the_labellings(votes, rule):
    np.testing.assert_array_equal(consensus(votes, rule), consensus(10**12 - votes[::-1], rule))


@pytest.mark.parametrize("rule", RULES)
def test_one_labelling_is_renumbered_by_falling_size(rule):
    assert consensus([[7, -1, 3, 3, 9, -5]], rule).tolist() == [1, -1, 0, 0, 2, -1]
    assert consensus([[-1, -1]], rule).tolist() == [-1, -1]


def test_noise_agrees_with_nothing_and_most_of_it_stays_noise():
    votes = [[0, 0, -1, -1, -1], [0, 0, -1, -1, -1], [0, 0, 1, 1, -1], [0, 0, 1, 2, 0]]
    assert consensus(votes, threshold=0.3).tolist() == [0, 0, 1, 2, -1]


@pytest.mark.parametrize("n_clusters", [4, 300])
def test_atoms_beyond_the_linked_ones_are_attached_or_linked_later(n_clusters, monkeypatch):
    monkeypatch.setattr(coassociation, "MOST_LINKED", 100)
    monkeypatch.setattr(coassociation, "ATTACH_BLOCK", 64)
    generator = np.random.default_rng(0)
    truth = generator.integers(n_clusters, size=3000)
    is_wrong = generator.random((15, len(truth))) < 0.08
    votes = np.where(is_wrong, generator.integers(n_clusters, size=is_wrong.shape), truth)
    assert np.unique(votes, axis=1).shape[1] > 500
    assert adjusted_rand_score(truth, consensus(votes)) > 0.98


def test_frames_floats_and_booleans_are_labellings_too():
    expected = consensus(EXAMPLE)
    for given_as in (pd.DataFrame(EXAMPLE), np.array(EXAMPLE, float), map(pd.Series, EXAMPLE)):
        np.testing.assert_array_equal(consensus(given_as), expected)
    assert consensus([[True, False, False]]).tolist() == [1, 0, 0]


def test_labellings_on_a_gpu_give_labels_there(cuda_device):
    backend = select_backend(cuda_device)
    labels = consensus(backend.move(np.array(EXAMPLE)))
    assert not isinstance(labels, np.ndarray)
    np.testing.assert_array_equal(backend.xp.to_host(labels), consensus(EXAMPLE, device="cpu"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "one or more labellings"),
        (([[]],), "non-zero length"),
        (([0, 1, 1],), "one a row"),
        (([[0, 1], [0]],), "same"),
        (([["a", "b"]],), "must hold integers"),
        (([[0.5, 1]],), "fractions or NaN"),
        (([[1e30, 1]],), "fit int64"),
        ((EXAMPLE, "vote"), "rule must be one of"),
        ((EXAMPLE, "majority", 50), "threshold must be"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        consensus(*arguments)


def test_many_small_clusters_are_linked_in_unrelated_parts():
    items = np.random.default_rng(1).permutation(4000)
    assert groups_of(consensus([items // 2, items // 4, items])) == groups_of(items // 2)
