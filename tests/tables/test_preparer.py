"""TablePreparer as a transformer: kinds of frame and of cell, empty cells, and saving."""

import pickle
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpuclust
from gpuclust import TablePreparer
from gpuclust.tables import TableError

NAMED = ["age", "income", "city", "member", "joined"]


def customers(n_rows=300):
    """Two groups that differ in age and income. A fifth of the ages are missing."""
    random = np.random.default_rng(0)
    group = np.arange(n_rows) % 2
    age = random.normal(25 + 40 * group, 3)
    frame = {
        "id": np.arange(n_rows),
        "age": np.where(random.random(n_rows) < 0.2, np.nan, age),
        "income": random.normal(30e3 + 50e3 * group, 4e3),
        "city": pd.Categorical(random.choice(["Oslo", "Bern", None], n_rows)),
        "member": random.random(n_rows) < 0.3,
        "joined": pd.to_datetime(random.integers(19_000, 20_000, n_rows), unit="D"),
    }
    return pd.DataFrame(frame), group


def unscaled(cells):
    return TablePreparer(["it"], scale=False).fit_transform(pd.DataFrame({"it": cells})).tolist()


@parametrize_with_checks([TablePreparer()])
def test_follows_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.table,
        lambda frame: pa.concat_tables([pa.table(frame)[:7], pa.table(frame)[7:]]),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
    ],
    ids=["polars", "arrow", "chunks", "nullable", "arrow-backed", "objects"],
)
@pytest.mark.parametrize("columns", [None, NAMED])
def test_every_kind_of_frame_gives_the_same_matrix(convert, columns):
    frame, _ = customers()
    expected = TablePreparer(columns).fit_transform(frame)
    np.testing.assert_array_equal(TablePreparer(columns).fit_transform(convert(frame)), expected)


@pytest.mark.parametrize("n_rows", [300, 3000])
def test_neither_row_order_nor_batches_matter(n_rows):
    frame, _ = customers(n_rows)
    expected = TablePreparer(NAMED).fit_transform(frame)
    preparer = TablePreparer(NAMED).fit(frame.sample(frac=1, random_state=0))
    batches = [preparer.transform(frame[a:b]) for a, b in [(0, 1), (1, 1), (1, 90), (90, None)]]
    np.testing.assert_array_equal(np.vstack(batches), expected)


@pytest.mark.parametrize("n_rows", [300, 3000])
def test_rows_with_an_empty_cell_join_their_own_cluster(n_rows):
    frame, group = customers(n_rows)
    before = frame.copy()
    pipeline = make_pipeline(TablePreparer(), gpuclust.AutoCluster(assign_noise=True))
    labels = pipeline.fit_predict(frame)
    assert len(set(zip(labels, group, strict=True))) == len(set(labels)) == 2
    np.testing.assert_array_equal(pipeline[0].prepare(frame).incomplete, frame["age"].isna())
    pd.testing.assert_frame_equal(frame, before)


def test_a_mostly_empty_row_is_not_usable():
    table = {"a": [1.5, 2.5, None, None], "b": [2.5, 1.5, 2.0, None], "c": [1.0, 2.5, 2.0, 1.5]}
    preparer = TablePreparer().fit(table)
    _, incomplete, usable = preparer.prepare(table)
    assert (incomplete.tolist(), usable.tolist()) == ([0, 0, 1, 1], [1, 1, 1, 0])
    with pytest.warns(UserWarning, match="to place 1 row,"):
        assert np.isfinite(preparer.transform(table)).all()


def test_a_place_needs_both_coordinates():
    table = {"lat": [59.9, 46.9, None], "lon": [10.7, 7.4, 8.0]}
    assert TablePreparer().fit(table).prepare(table).usable.tolist() == [True, True, False]


def test_columns_are_matched_by_name():
    frame, _ = customers()
    preparer = TablePreparer().fit(frame)
    later = frame[["income", "age"]].assign(new=1)
    np.testing.assert_array_equal(preparer.transform(later), preparer.transform(frame))
    with pytest.raises(TableError, match=r"lacks 1 column .*'income'"):
        preparer.transform(frame.drop(columns="income"))


def test_a_batch_may_hold_a_new_level_or_an_empty_column():
    table = {"city": ["Oslo", "Bern"] * 2, "size": [1.0, 2.0] * 2}
    preparer = TablePreparer(list(table), scale=False).fit(table)
    assert preparer.transform({"city": ["Rome"], "size": [3]}).tolist() == [[0, 0, 3]]
    assert preparer.transform({"city": [" Bern"], "size": [None]}).tolist() == [[1, 0, 2]]


def test_survives_cloning_pickling_and_a_model_file(tmp_path):
    frame, _ = customers()
    pipeline = make_pipeline(TablePreparer(NAMED), gpuclust.DBSCAN(eps=1.2)).fit(frame)
    pipeline[1].save(tmp_path / "model", pipeline[0])
    loaded = gpuclust.load(tmp_path / "model")
    for copy in (loaded, pickle.loads(pickle.dumps(pipeline)), clone(pipeline).fit(frame)):
        np.testing.assert_array_equal(copy[0].transform(frame), pipeline[0].transform(frame))
        np.testing.assert_array_equal(copy.predict(frame), pipeline[1].labels_)


def test_gives_a_frame_on_request():
    frame = customers()[0][5:9]
    result = TablePreparer().set_output(transform="pandas").fit_transform(frame)
    assert (list(result.columns), list(result.index)) == (["age", "income"], [5, 6, 7, 8])


@pytest.mark.parametrize(
    "cells",
    [
        [date(1970, 1, 2), date(1970, 1, 31)],
        [datetime(1970, 1, 2, tzinfo=UTC), datetime(1970, 1, 31, tzinfo=UTC)],
        pd.PeriodIndex(["1970-01-02", "1970-01-31"], freq="D"),
        pd.arrays.SparseArray([1, 30]),
        [timedelta(1), timedelta(30)],
        ["1970-01-02", "1970-01-31"],
        ["1970-01-02T01:00:00+01:00", "1970-01-31 00:00Z"],
        ["02.01.1970", "31.01.1970"],
        ["2/1/1970", "31/1/1970"],
        ["1/2/70 12:00 AM", "1/31/70 0:00"],
        ["02-Jan-70", "31-Jan-70"],
        ["January 2, 1970", "January 31, 1970, 00:00"],
        [Decimal(1), Decimal(30)],
        ["1", " 3e1"],
    ],
    ids=lambda cells: str(cells[0]),
)
def test_dates_count_in_days_and_numbers_as_they_are(cells):
    assert unscaled(cells) == [[1], [30]]


def test_calendar_digits_are_dates():
    assert unscaled([19700131, 19700201] * 3) == [[30], [31]] * 3


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "may start with the day or the month"),
        (["2024-01-01", "2024-02-30", "2024-03-01"], "row 1 .*'2024-02-30', which is no date"),
        (["1", "2", "about 3"], "row 2 .*'about 3', which is not a number"),
        ([1.0, np.inf], "row 1 .*is infinite"),
        ([[1.0, 2.0], [1.0], [3.0, 4.0]], "row 1 .*1 number, where most rows have 2"),
        ([f"name {row}" for row in range(300)], "too many different values"),
        ([{"a": 1}], "holds no numbers, categories or dates"),
        ([None, None], "'it' is empty"),
        ([], "no rows"),
    ],
)
def test_bad_cells_are_named(cells, message):
    with pytest.raises(TableError, match=message):
        unscaled(cells)


def test_lazy_tables_are_refused():
    with pytest.raises(TableError, match="lazy"):
        TablePreparer().fit(pl.LazyFrame({"a": [1.5]}))


def test_repeated_names_are_refused():
    with pytest.raises(TableError, match="2 columns named 'a'"):
        TablePreparer().fit(pd.DataFrame([[1.5, 2.5]], columns=["a", "a"]))
