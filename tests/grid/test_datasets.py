"""The twelve test cases."""

import numpy as np
import pytest
from scipy import ndimage

from gpuclust.datasets import PATH_LENGTH_CASES, make_path_length_case


@pytest.mark.parametrize("name", PATH_LENGTH_CASES)
def test_the_seed_decides_the_rows(name):
    first, again, other = (make_path_length_case(name, 50, random_state=s)[0] for s in (1, 1, 2))
    assert first.shape == (50, 3 if "3d" in name else 2)
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_shapes_have_the_intended_pieces():
    pieces = []
    for name in PATH_LENGTH_CASES[:8]:
        image = np.zeros((60, 60))
        image[tuple(make_path_length_case(name)[0].astype(int).T)] = 1
        pieces.append(ndimage.label(image, np.ones((3, 3)))[1])
    assert pieces == [1, 1, 1, 2, 3, 2, 1, 3]


def test_a_cloud_has_200_000_rows_and_the_given_background():
    X, labels = make_path_length_case("data3d_2", background=0.25)
    assert X.shape == (200_000, 3)
    assert np.mean(labels == -1) == pytest.approx(0.25, abs=0.005)


@pytest.mark.parametrize("bad", [{"name": "m"}, {"n_samples": 0}, {"background": 2}])
def test_a_bad_argument_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_path_length_case(**{"name": "l", **bad})
