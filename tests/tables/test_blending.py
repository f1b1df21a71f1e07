"""A flag, a count or a category has a say where it agrees with other columns, and only there."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import gpuclust
from gpuclust import TablePreparer
from gpuclust.storage import ModelFileError, archive

N_ROWS = 600
random = np.random.default_rng(0)
GROUP = np.arange(N_ROWS) % 2
SIZES = pd.DataFrame({"width": random.normal(2 * GROUP), "depth": random.normal(size=N_ROWS)})
IDLE = {
    "member": random.integers(0, 2, N_ROWS),
    "rare": random.random(N_ROWS) < 0.03,
    "children": random.poisson(1.5, N_ROWS),
    "rating": random.integers(1, 6, N_ROWS),
    "shop": random.choice(["web", "mall", "phone"], N_ROWS),
}
FLAG = GROUP ^ (random.random(N_ROWS) < 0.05)


def answers(n_questions, n_kinds=3, faithful=0.75):
    """Each kind of person has a usual answer to each question."""
    kinds = np.arange(N_ROWS) % n_kinds
    usual = (kinds[:, None] + np.arange(n_questions)) % 3
    given = np.where(
        random.random(usual.shape) < faithful, usual, random.integers(0, 3, usual.shape)
    )
    names = [f"asked {letter * 2}" for letter in "abcdefghij"[:n_questions]]
    return pd.DataFrame(np.array(["yes", "maybe", "never"])[given], columns=names), kinds


@pytest.mark.parametrize("unit", [0.01, 1, 1000])
def test_idle_columns_change_nothing(unit):
    expected, table = TablePreparer().fit_transform(SIZES * unit), (SIZES * unit).assign(**IDLE)
    named = TablePreparer(list(table))
    assert_array_equal(named.fit_transform(table), expected)
    assert named.notes_[-1].endswith("no say: member, rare, children, rating, shop.")
    assert_array_equal(TablePreparer().fit_transform(table), expected)
    assert_array_equal(
        TablePreparer().fit_transform(table.drop(columns="shop").to_numpy(float)), expected
    )


@pytest.mark.parametrize("flag", [FLAG, FLAG == 1, np.array(["new", "old"])[FLAG]])
def test_an_agreeing_column_doubles_the_distance_between_its_levels(flag):
    table = SIZES.assign(flag=flag, member=IDLE["member"])
    preparer = TablePreparer(list(table))
    matrix, plain = preparer.fit_transform(table), SIZES.to_numpy()
    assert preparer.get_feature_names_out().tolist() == ["width", "depth"]
    gaps = [rows[FLAG == 1].mean(axis=0) - rows[FLAG == 0].mean(axis=0) for rows in (matrix, plain)]
    assert_allclose(gaps[0], 2 * gaps[1], rtol=1e-4)
    assert_allclose(matrix[FLAG == 1].std(axis=0), plain[FLAG == 1].std(axis=0))
    assert_array_equal(preparer.in_own_units(table), plain)


def test_a_table_of_mostly_categories_is_clustered_on_them():
    table, kinds = answers(8)
    table = table.assign(age=SIZES["depth"], shop=IDLE["shop"])
    preparer = TablePreparer()
    matrix = preparer.fit_transform(table)
    assert (preparer.columns_, preparer.left_out_) == (list(table), {})
    assert not any(name.startswith("shop") for name in preparer.get_feature_names_out())
    found = KMeans(3, n_init=1, random_state=0).fit(matrix)
    assert adjusted_rand_score(kinds, found.labels_) > 0.95
    assert found.inertia_ < 0.25 * np.sum((matrix - matrix.mean(axis=0)) ** 2)
    assert TablePreparer(scale=False).choose(table)[0] == ["age"]
    assert TablePreparer().choose(SIZES.join(answers(3)[0]))[0] == ["width", "depth"]


def test_what_is_no_flag_stays_as_it_is():
    pixels = load_digits().data[:300]
    assert_array_equal(TablePreparer().fit_transform(pixels), pixels)
    for table in [
        SIZES.assign(rooms=random.choice([0, 1, 2, 5, 6], N_ROWS)),
        SIZES.set_axis(["x", "y"], axis=1).assign(z=IDLE["rating"]),
        SIZES.assign(member=IDLE["member"])[:20],
        pd.DataFrame(IDLE)[["member", "rating"]],
    ]:
        assert TablePreparer().fit_transform(table).shape == table.shape


@pytest.mark.parametrize("table", [SIZES.assign(flag=FLAG), answers(6)[0].join(SIZES)])
def test_a_row_is_blended_alike_in_any_order_or_batch_and_from_a_file(table, tmp_path):
    table = table.mask(random.random(table.shape) < 0.01)
    preparer = TablePreparer().fit(table)
    matrix = preparer.prepare(table).matrix
    assert preparer.blend_ is not None
    assert_array_equal(TablePreparer().fit(table[::-1]).prepare(table).matrix, matrix)
    gpuclust.DBSCAN().fit(matrix).save(path := tmp_path / "model", preparer)
    assert_array_equal(gpuclust.load(path)["prepare"].prepare(table[7:8]).matrix, matrix[7:8])
    document = archive.read_archive(path)
    document["preparer"]["fitted"]["blend_"]["kept"][-1] = 99
    archive.write_archive(path, document)
    with pytest.raises(ModelFileError, match="kept points beyond"):
        gpuclust.load(path)


def test_a_flag_is_described_by_its_share():
    table = {"width": SIZES["width"], "complained": (GROUP * (np.arange(N_ROWS) % 10 < 4))}
    described = gpuclust.describe(table, GROUP)["set_apart_by"].to_pylist()
    assert "complained 40% vs 0%" in described[1]
    assert "complained 0% vs 40%" in described[0]


@pytest.mark.parametrize(
    "derived",
    [
        SIZES["width"] > 1,
        np.digitize(SIZES["depth"], [-1, 0, 1]),
        SIZES["width"] - 2 * SIZES["depth"] > 0,
    ],
)
def test_a_column_that_follows_from_the_measurements_makes_no_gap(derived):
    table = SIZES.assign(band=derived * 1)
    preparer = TablePreparer()
    assert_array_equal(preparer.fit_transform(table), SIZES)
    assert preparer.notes_[-1].endswith("add nothing: band.")


def test_a_trait_within_larger_groups_does_not_cut_them():
    rng = np.random.default_rng(1)
    kind, sex = rng.integers(3, size=900), rng.integers(2, size=900)
    centres = np.array([[0, 0, 0], [9, 2, 0], [2, 9, 5]])
    table = pd.DataFrame(
        rng.normal(centres[kind] + 1.2 * sex[:, None]), columns=["wing", "leg", "beak"]
    )
    preparer = TablePreparer()
    labels = gpuclust.AutoCluster().fit_predict(preparer.fit_transform(table.assign(male=sex)))
    assert preparer.notes_[-1].endswith("agree with the measurements: male.")
    assert adjusted_rand_score(kind, labels) > 0.98


def test_a_few_finer_values_do_not_hide_a_columns_steps():
    values = np.random.default_rng(2).normal(57, 2.2, N_ROWS)
    table = SIZES.assign(girth=np.where(np.arange(N_ROWS) % 40, values.round(), values.round(1)))
    assert_array_equal(TablePreparer().fit_transform(table), SIZES)
    assert TablePreparer().fit_transform(SIZES.assign(girth=values.round(1))).shape == (N_ROWS, 3)
