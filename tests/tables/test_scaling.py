"""Columns in different units are scaled, and shapes in one unit are left alone."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import adjusted_rand_score

from gpuclust import AutoCluster, TablePreparer

NORMAL = np.random.default_rng(0).normal(size=(500, 40))


def table_of(names, matrix):
    return dict(zip(names.split(), matrix.T, strict=False))


def numbered(stem, matrix):
    return {f"{stem}{place}": column for place, column in enumerate(matrix.T)}


@pytest.mark.parametrize(
    "table",
    [
        table_of("height width", NORMAL[:, :2] * [1, 3]),
        table_of("height_cm width_cm", NORMAL[:, :2] * [1, 30]),
        table_of("x y z", NORMAL[:, :3] * [500, 300, 2]),
        table_of("easting northing", NORMAL[:, :2] * [2000, 1] + 4e6),
        table_of("a b", NORMAL[:, :2] * [1, 12]),
        numbered("column_", NORMAL[:, :2] * [1, 12]),
        numbered("pixel_", load_digits().data),
        numbered("PC", NORMAL / np.arange(1, 41)),
        numbered("V", NORMAL / np.arange(1, 41)),
        {"spectrum": list(np.exp(NORMAL) * np.arange(1, 41))},
        {"constant": np.full(500, 0.1), "width": NORMAL[:, 0]},
    ],
    ids=lambda table: next(iter(table)),
)
def test_stays_as_it_is(table):
    preparer = TablePreparer().fit(table)
    expected = np.column_stack([table[name] for name in preparer.columns_])
    np.testing.assert_array_equal(preparer.transform(table), expected)
    assert not preparer.scaled_


@pytest.mark.parametrize(
    ("table", "evidence"),
    [
        (table_of("age income", NORMAL[:, :2] * [10, 9000]), "times as widely as age"),
        (table_of("length_mm mass_g", NORMAL), "different units (g, mm)"),
        (numbered("x", NORMAL[:, :2] * [1, 100]), "x1 spreads"),
        (numbered("x", NORMAL[:, :9] * 3.0 ** np.arange(9) + 5), "x8 spreads"),
        (table_of("huge tiny", NORMAL[:, :2] * [1e300, 1e-300]), "huge spreads"),
    ],
)
def test_is_standardised_with_the_reason(table, evidence):
    preparer = TablePreparer().fit(table)
    matrix = preparer.transform(table)
    np.testing.assert_allclose(matrix.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(matrix.std(axis=0), 1)
    assert evidence in preparer.notes_[0]
    unscaled = TablePreparer(scale=False).fit_transform(table)
    np.testing.assert_array_equal(unscaled.T, list(table.values()))


def test_coordinates_keep_their_shape_beside_other_units():
    table = table_of("x y income", NORMAL[:, :3] * [1, 5, 9000])
    spreads = TablePreparer().fit_transform(table).std(axis=0)
    assert spreads[1] / spreads[0] == pytest.approx(table["y"].std() / table["x"].std())


def test_logarithms_do_not_depend_on_the_unit_and_take_refunds():
    spent = np.append(np.exp(1.5 * NORMAL[2:, 0]), [0, -3])
    euros, cents = ({"spent": spent * factor, "rate": NORMAL[:, 1] / 50} for factor in (1, 100))
    preparer = TablePreparer().fit(euros)
    assert preparer.logged_ == ["spent"]
    matrix = preparer.transform(euros)
    np.testing.assert_allclose(TablePreparer().fit_transform(cents), matrix, atol=1e-12)
    np.testing.assert_array_equal(matrix[:, 0].argsort(), spent.argsort())
    assert matrix[:, 0].max() < 6 < spent.max() / spent.std()


@pytest.mark.parametrize("spreads", [[1, 1], [1, 1000]])
def test_one_wild_cell_does_not_squash_its_column(spreads):
    clean = NORMAL[:, :2] * spreads
    expected = TablePreparer().fit_transform(table_of("age pay", clean))
    wild = table_of("age pay", np.vstack([clean, [1e6, 0]]))
    np.testing.assert_allclose(TablePreparer().fit_transform(wild)[:-1], expected, atol=0.01)


def test_scale_true_standardises_whatever_the_units():
    matrix = TablePreparer(scale=True).fit_transform(NORMAL[:, :3] * [1, 2, 0] + 0.1)
    np.testing.assert_allclose(matrix.std(axis=0), [1, 1, 0], atol=1e-12)


def test_a_real_table_in_mixed_units_gains():
    wine = load_wine(as_frame=True)
    prepared, raw = (
        adjusted_rand_score(wine.target, AutoCluster(assign_noise=True).fit_predict(matrix))
        for matrix in (TablePreparer().fit_transform(wine.frame), wine.data)
    )
    assert prepared > raw + 0.2
