import numpy as np
from numpy.testing import assert_array_equal


def uneven_rows(columns, blobs=5):
    """Blobs of different sizes and widths in a thin background, with no two distances equal."""
    random = np.random.default_rng(columns)
    parts = [
        random.normal(random.uniform(-12, 12, columns), 0.4 + 0.3 * blob, (30 + 15 * blob, columns))
        for blob in range(blobs)
    ]
    return random.permutation(np.vstack([*parts, random.uniform(-15, 15, (25, columns))]))


def assert_same_partition(first, second):
    """Negative labels are equal, and the others differ only in their numbers."""
    assert_array_equal(np.minimum(first, 0), np.minimum(second, 0))
    assert len({*zip(first, second, strict=True)}) == len(set(first)) == len(set(second))
