"""Seeded inputs that differ from those of the other benchmarks."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

GROUPS = 12


def mixture(rows: int, columns: int) -> np.ndarray:
    """Skewed, stretched groups of unequal size, some of which touch, and 2% strays."""
    random = np.random.default_rng(1)
    centres = random.normal(0, 14 / columns**0.3, (GROUPS, columns))
    scales = random.lognormal(0, 0.4, (GROUPS, columns))
    groups = random.choice(GROUPS, rows, p=random.dirichlet(np.full(GROUPS, 3)))
    X = centres[groups] + scales[groups] * (random.gamma(9, size=(rows, columns)) - 9) / 3
    X[::50] = random.uniform(X.min(axis=0), X.max(axis=0), X[::50].shape)
    return X


def places(rows: int) -> np.ndarray:
    """Latitudes and longitudes within a country, in radians."""
    return np.radians(mixture(rows, 2) / 10 + [48, 9])


def documents(rows: int, words: int = 20_000) -> sparse.csr_matrix:
    """Unit rows of a dozen words, after Zipf's law. Half of them belong to the row's topic."""
    random = np.random.default_rng(1)
    ranks = np.minimum(random.zipf(1.3, (rows, 12)), words) - 1
    ranks[:, ::2] += random.integers(1, 40, (rows, 1)) * (words // 40)
    entries = np.arange(rows).repeat(12), ranks.ravel() % words
    counts = sparse.csr_matrix((np.ones(ranks.size), entries), (rows, words))
    return normalize(counts.multiply(1 / np.log(2 + counts.getnnz(axis=0))).tocsr())


def customers(rows: int, measurements: int = 6) -> pd.DataFrame:
    """Amounts in unlike units with some empty cells, an id, a flag, a count and a category."""
    random, X = np.random.default_rng(1), mixture(rows, measurements)
    names = [f"amount {chr(97 + one // 26)}{chr(97 + one % 26)}" for one in range(measurements)]
    table = pd.DataFrame(X * 10.0 ** (np.arange(measurements) % 4), columns=names).round(2)
    table.iloc[::97, 0] = np.nan
    return table.assign(
        customer_id=np.arange(rows),
        member=(X[:, 1] + random.normal(0, 5, rows) > 0).astype(int),
        children=random.poisson(1, rows),
        shop=random.choice(["web", "mall", "phone"], rows),
    )
