"""The simulator and the examples. Fitting them needs PyTorch, and is tested where that is."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.neighbors import NearestNeighbors

from gpuclust.auto.networks import Network, shipped_networks
from training import stages
from training.fitting import LEFT_OUT, Examples, Recipe, fit
from training.simulator.draw import FAMILIES, draw
from training.targets import sameness


@pytest.mark.parametrize("name", FAMILIES)
def test_a_familys_labels_follow_its_rows(name):
    alike = []
    for seed in range(3):
        rows, labels = FAMILIES[name].make(np.random.default_rng(seed), 700)
        nearest = NearestNeighbors(n_neighbors=1).fit(rows).kneighbors()[1][:, 0]
        alike.append(np.mean(labels[nearest] == labels))
    assert np.median(alike) > 0.65


def test_a_seed_gives_one_data_set():
    assert_array_equal(draw(3).rows, draw(3).rows)
    assert draw(3).rows.shape != draw(4).rows.shape


def test_equally_mixed_pieces_are_not_the_same():
    pure, other, mixed = np.array([[[9.0, 0]], [[0, 4.0]], [[5.0, 5.0]]])
    assert [sameness(pure, one, 1).item() for one in (pure, other, mixed)] == [1, 0, 0.5]
    assert sameness(mixed, mixed, 1).item() == 0.5


def test_the_shipped_networks_fit_todays_examples():
    """It fails when a feature has changed and the networks have not been trained again."""
    networks = shipped_networks()
    found = [stages.growth_examples(networks.border, seed) for seed in range(10)]
    found += [stages.result_examples_of(networks, seed) for seed in range(10)]
    for name, network in networks._asdict().items():
        features, targets = Examples.joined([one[name] for one in found if name in one])
        odds = network(features.astype(np.float32))[:, 0]
        assert np.all((targets == LEFT_OUT) | (targets >= 0) & (targets <= 1))
        if name == "ellipsoid":  # It gets only doubtful points, and must beat the first opinion.
            known, both = targets[:, 0] != LEFT_OUT, np.array([odds, features[:, 0]], float)
            own, first = (np.logaddexp(0, both) - both * targets[:, 0])[:, known].mean(axis=1)
            assert own < first
        else:
            assert np.corrcoef(1 / (1 + np.exp(-odds.astype(float))), targets[:, 0])[0, 1] > 0.7


def test_a_fit_is_seeded_and_learns():
    pytest.importorskip("torch")
    features = np.random.default_rng(0).normal(5, 3, (4000, 20))
    examples = Examples(features.astype(np.float16), (features[:, :1] > 5).astype(np.float16))
    first, second = (fit(examples, Recipe((32,), 8, batch=128), seed=0) for _ in range(2))
    assert_array_equal(first[0], second[0])
    odds = Network.of(first)(features.astype(np.float32))[:, 0]
    assert np.mean((odds > 0) == (features[:, 0] > 5)) > 0.95
