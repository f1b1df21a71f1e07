"""A column means what its values show, and the matrix carries the distance that it is made for."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

import gpuclust
from gpuclust import TablePreparer
from gpuclust.marked_rows import prepared_metric
from gpuclust.storage import save

random = np.random.default_rng(0)
GROUP = np.arange(90) % 3
AMOUNTS = random.normal(10 * GROUP).round(2)


def test_long_and_lat_may_be_ordinary_words():
    loans = {"long_term_debt": random.normal(1e6, 1e5, 90), "long_term_rate": AMOUNTS / 300}
    assert_allclose(TablePreparer().fit_transform(loans).std(axis=0), 1)
    gym = {"lat_pulldown": 60 + AMOUNTS, "long_jump": 200 + AMOUNTS}
    assert TablePreparer().fit(gym).metric_ == "euclidean"
    assert TablePreparer().fit({"lat": 5e6 + AMOUNTS, "lon": AMOUNTS}).metric_ == "euclidean"


@pytest.mark.parametrize("name", ["id", "code", "label", "date", "year", "group"])
def test_a_name_does_not_overrule_fractions(name):
    assert TablePreparer().choose({"x": AMOUNTS, name: AMOUNTS[::-1]})[0] == ["x", name]


def test_a_matrix_of_objects_is_a_table():
    rows = pd.DataFrame({"x": AMOUNTS, "kind": ["firm", "home"] * 45, "y": GROUP / 2}).to_numpy()
    preparer = TablePreparer(scale=False)
    assert_array_equal(preparer.fit_transform(rows), np.column_stack([AMOUNTS, GROUP / 2]))
    assert preparer.left_out_ == {"x1": "text"}


@pytest.mark.parametrize("odd", ["n/a", None, pd.NA, " 4.5"])
def test_one_odd_cell_leaves_a_column_numbers(odd):
    table = pd.DataFrame({"x": AMOUNTS, "y": pd.Series([*AMOUNTS[1:], odd], dtype=object)})
    assert_array_equal(TablePreparer(scale=False).fit_transform(table)[:-1, 1], AMOUNTS[1:])


def test_a_spreadsheets_count_of_days_is_the_same_date():
    written, counted = {"day": ["2024-01-31", "2024-03-01 12:00"]}, {"day": [45322, 45352.5]}
    for fitted in (written, counted):
        preparer = TablePreparer(["day"], scale=False).fit(fitted)
        assert_array_equal(preparer.transform(counted), preparer.transform(written))


def test_ordered_categories_keep_their_order():
    order, cells = ["small", "medium", "large"], ["large", "small", "medium"]
    pandas = pd.DataFrame({"size": pd.Categorical(cells, order, ordered=True)})
    for table in (pandas, pl.DataFrame({"size": pl.Series(cells, dtype=pl.Enum(order))})):
        assert TablePreparer(["size"], scale=False).fit_transform(table).tolist() == [[2], [0], [1]]


def test_a_measurement_that_is_left_out_does_not_name_a_row():
    table = {"x": AMOUNTS, "income": random.choice(10**6, 90, replace=False)}
    assert (
        "name" not in gpuclust.describe(table, GROUP, TablePreparer(["x"]).fit(table)).schema.names
    )


DIRECTIONS = random.normal(size=(3, 16))[GROUP] + random.normal(0, 0.1, (90, 16))
EMBEDDINGS = pd.DataFrame(DIRECTIONS * random.lognormal(0, 1.5, (90, 1))).add_prefix("emb_")
ON_THE_DATE_LINE = pd.DataFrame(
    {"lat": random.normal(20 * GROUP, 0.2), "lon": random.normal(0, 0.2, 90) % 360 - 180}
)


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize(("table", "eps"), [(EMBEDDINGS, 0.05), (ON_THE_DATE_LINE, 0.02)])
def test_a_pipeline_uses_the_distance_that_its_preparer_reports(table, eps, output, tmp_path):
    pipeline = make_pipeline(TablePreparer(), gpuclust.DBSCAN(eps)).set_output(transform=output)
    labels = pipeline.fit_predict(table)
    assert len(set(labels)) == len(set(zip(labels, GROUP, strict=True))) == 3
    assert pipeline[-1].metric == "euclidean"
    save(pipeline, tmp_path / "model")
    for again in (
        pipeline,
        gpuclust.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(pipeline)),
    ):
        assert_array_equal(again.predict(table), labels)


def test_the_default_and_a_refit_follow_the_rows_that_they_are_given():
    matrix = TablePreparer().fit_transform(EMBEDDINGS)
    model, plain = gpuclust.AutoCluster(), np.array(matrix)
    by_angle = gpuclust.AutoCluster(metric="cosine").fit_predict(plain)
    assert_array_equal(model.fit_predict(matrix), by_angle)
    assert_array_equal(model.fit_predict(plain), gpuclust.AutoCluster().fit_predict(plain))
    named = gpuclust.DBSCAN(9, metric="manhattan")
    assert_array_equal(named.fit_predict(matrix), named.fit_predict(plain))


def test_only_whole_rows_keep_their_metric():
    matrix = TablePreparer().fit_transform(ON_THE_DATE_LINE)
    kept = [matrix[:5], matrix[GROUP > 0], matrix.copy(), pickle.loads(pickle.dumps(matrix))]
    lost = [matrix[:, :1], matrix * 2, np.degrees(matrix), matrix.T, np.asarray(matrix)]
    assert set(map(prepared_metric, kept)) == {"haversine"}
    assert set(map(prepared_metric, lost)) == {"euclidean"}
