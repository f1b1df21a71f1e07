"""Which columns are used, and with which metric."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpuclust import TablePreparer
from gpuclust.tables import TableError, marks

N_ROWS = 200
random = np.random.default_rng(0)
COUNTS = random.integers(0, 50, N_ROWS)
DISTINCT = random.choice(900_000, N_ROWS, replace=False) + 100_000
CLASSES = np.arange(N_ROWS) * 3 // N_ROWS
VECTORS = random.normal(size=(N_ROWS, 16)).astype(np.float32)


def beside_a_measurement(name, values):
    return {"length": np.arange(len(values)) % 17 + 0.5, name: values}


def unnamed(table):
    table = pa.table(table)
    return table.cast(pa.schema([marks.marked(field, unnamed=True) for field in table.schema]))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", range(1, N_ROWS + 1), "row numbers"),
        ("n", range(1000, 3000, 10), "row numbers"),
        ("n", random.permutation(N_ROWS), "row numbers"),
        ("n", np.sort(random.choice(2 * N_ROWS, N_ROWS, replace=False)), "ids"),
        ("customerID", COUNTS, "ids"),
        ("userid", COUNTS, "ids"),
        ("Zip Code", DISTINCT, "ids"),
        ("order no.", COUNTS, "ids"),
        ("account", DISTINCT, "ids"),
        ("Unnamed: 0", DISTINCT, "ids"),
        ("__null_dask_index__", COUNTS, "ids"),
        ("policy_no", DISTINCT, "ids"),
        ("class", CLASSES, "labels"),
        ("target", CLASSES, "labels"),
        ("age_group", CLASSES, "labels"),
        ("cluster", CLASSES - 1, "labels"),
        ("day", ["2024-01-31", "2024-02-01"] * 10, "dates"),
        ("day", ["31.01.2024", "01.02.2024"] * 10, "dates"),
        ("day", 20240101 + COUNTS % 28, "dates"),
        ("date", 45000 + COUNTS, "dates"),
        ("created", 45000 + COUNTS, "dates"),
        ("date_of_birth", 25000 + COUNTS, "dates"),
        ("check_in_date", 45000 + COUNTS, "dates"),
        ("day", 45000 + COUNTS, "dates"),
        ("time_ms", 1.7e12 + COUNTS, "dates"),
        ("lastModified", 1.7e12 + COUNTS, "dates"),
        ("start_time", 1.7e9 + COUNTS, "dates"),
        ("created_at", 1.7e9 + COUNTS / 4, "dates"),
        ("city", ["Oslo", "Bern", "7"] * 10, "text"),
        ("Year", 2007 + COUNTS % 3, "dates"),
        ("month", 1 + COUNTS % 12, "dates"),
        ("children", ["0", "1", "2", "3+"] * 10, "text"),
        ("tokens", [[1] * length for length in range(9)], "lists of differing lengths"),
        ("branch", ["29", "", "1889"] * 10, "numbers stored as text"),
        ("user_id", COUNTS.astype(str), "ids"),
        ("member", [True, False] * 10, "true or false"),
        ("gap", [""] * 10, "empty"),
        ("gap", [None, None, 1.5] * 10, "mostly empty"),
    ],
)
def test_is_left_out_with_its_reason(name, values, reason):
    assert TablePreparer().choose(beside_a_measurement(name, values)) == (
        ["length"],
        {name: reason},
    )


def test_amounts_that_one_blank_turned_into_text_are_used_as_in_a_file():
    table = beside_a_measurement("charges", ["29.85", " ", "1889.5"] * 10)
    assert TablePreparer().choose(table) == (["length", "charges"], {})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age", COUNTS),
        ("age", np.sort(COUNTS)),
        ("income", DISTINCT),
        ("income", np.sort(DISTINCT)),
        ("amount_paid", DISTINCT),
        ("acid", COUNTS),
        ("number of rooms", COUNTS),
        ("lines_of_code", DISTINCT),
        ("phone_calls", COUNTS),
        ("heat_index", DISTINCT),
        ("row", COUNTS),
        ("time", COUNTS),
        ("day", 1 + COUNTS % 31),
        ("year", COUNTS),
        ("rating", random.integers(1, 6, N_ROWS)),
        ("target", COUNTS / 4),
        *((name, 40_000 + COUNTS) for name in ("speed", "salary_offered", "lap_time", "start")),
        *((name, 40_000 + COUNTS) for name in ("steps_per_day", "pay_at_hire", "sales_to_date")),
        *((name, 2_100_000_000 + DISTINCT) for name in ("bytes_used", "end", "rows_updated")),
        ("freq_hz", 2_400_000_000 + DISTINCT),
        ("mass_kg", DISTINCT * 1e20),
        ("reynolds_number", DISTINCT),
        ("sales_target", DISTINCT),
        ("n_species", COUNTS),
        ("pupils in class", COUNTS),
        ("num_ids", COUNTS),
    ],
)
def test_integer_measurements_are_used(name, values):
    assert TablePreparer().choose(beside_a_measurement(name, values)) == (["length", name], {})


def test_an_unnamed_last_column_is_labels_only_if_sorted_by_class():
    choose = TablePreparer().choose
    assert choose(unnamed(beside_a_measurement("last", CLASSES)))[1] == {"last": "labels"}
    assert choose(unnamed(beside_a_measurement("last", COUNTS % 3)))[1] == {}


def test_a_bare_matrix_keeps_every_column():
    assert TablePreparer().fit_transform(np.c_[np.arange(N_ROWS), COUNTS / 2]).shape == (N_ROWS, 2)


def test_what_pandas_stored_as_an_index_or_as_categories_is_left_out():
    frame = pd.DataFrame({"size": COUNTS / 2, "grade": pd.Categorical(COUNTS % 3)}, COUNTS / 4)
    _, left_out = TablePreparer().choose(pa.table(frame.rename_axis("key")))
    assert left_out == {"grade": "categories", "key": "the stored index"}


def test_other_kinds_stand_in_for_measurements():
    table = {
        "id": DISTINCT,
        "name": [f"person {number}" for number in DISTINCT],
        "city": ["Oslo", "Bern"] * 100,
        "member": COUNTS > 9,
        "joined": [date(2024, 1, 1 + count % 28) for count in COUNTS],
    }
    preparer = TablePreparer().fit(table)
    assert preparer.left_out_ == {"id": "ids", "name": "text"}
    assert list(preparer.get_feature_names_out()) == ["city=Bern", "city=Oslo", "member", "joined"]
    assert "Used as categories: city." in preparer.notes_
    with pytest.raises(TableError, match=r"No column holds.*id \(ids\), name \(text\)"):
        TablePreparer(exclude=["city", "member", "joined"]).fit(table)


@pytest.mark.parametrize(
    "embedding",
    [{"vector": list(VECTORS)}, {f"emb_{place}": part for place, part in enumerate(VECTORS.T)}],
    ids=["lists", "columns"],
)
def test_an_embedding_is_used_alone_and_by_angle(embedding):
    table = {"price": DISTINCT / 100, **embedding}
    preparer = TablePreparer().fit(table)
    assert (preparer.metric_, preparer.left_out_) == ("cosine", {"price": "beside an embedding"})
    np.testing.assert_array_equal(preparer.transform(table), VECTORS, strict=True)


def test_pictures_and_whole_matrices_are_no_embeddings():
    for table in (
        {"image": list(random.integers(0, 256, (50, 16)))},
        unnamed({"X": list(VECTORS)}),
    ):
        assert TablePreparer().fit(table).metric_ == "euclidean"


def test_a_vector_of_zeros_is_empty_unless_cosine_was_asked_for():
    table = {"vector": [*VECTORS[:5], np.zeros(16, np.float32), None]}
    assert TablePreparer().fit(table).prepare(table).usable.tolist() == [True] * 5 + [False] * 2
    with pytest.raises(TableError, match=r"row 5 .*only zeros"):
        TablePreparer(metric="cosine").fit(table)


PLACES = {"pickup_lng": [180.0, -90.0], "depth": [1.5, 2.5], "Lat (deg)": [45.0, 0.0]}


@pytest.mark.parametrize(
    "parameters",
    [{"exclude": "depth"}, {"metric": "haversine"}, {"latitude": "Lat (deg)"}],
    ids=str,
)
def test_degrees_become_radians_with_latitude_first(parameters):
    preparer = TablePreparer(**parameters).fit(PLACES)
    assert preparer.metric_ == "haversine"
    np.testing.assert_allclose(preparer.transform(PLACES), [[np.pi / 4, np.pi], [0, -np.pi / 2]])


@pytest.mark.parametrize("table", [PLACES, {"lat": [5.2e6, 5.3e6], "lon": [4.1e5, 4.2e5]}])
def test_haversine_needs_degrees_and_nothing_else(table):
    assert TablePreparer().fit(table).metric_ == "euclidean"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"columns": ["z"]}, "no column 'z'. The columns are pickup_lng, depth"),
        ({"columns": ["depth"], "exclude": ["depth"]}, "No column is left"),
        ({"latitude": "pickup_lng", "longitude": "depth"}, "row 0 .*180, which is no latitude"),
        ({"metric": "haversine", "exclude": "pickup_lng"}, "which one is the longitude"),
        ({"metric": "haversine", "columns": list(PLACES)}, "uses two columns"),
        ({"metric": "haversine", "scale": True}, "would distort"),
        ({"metric": "cosine", "latitude": "depth"}, "need `metric` haversine"),
        ({"metric": "manhattan"}, "metric must be one of"),
        ({"scale": "yes"}, "scale must be"),
    ],
)
def test_wrong_parameters_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        TablePreparer(**parameters).fit(PLACES)
