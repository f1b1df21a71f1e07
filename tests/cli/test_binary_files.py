"""Parquet and NumPy files."""

from datetime import date
from decimal import Decimal

import numpy as np
import pytest
import scipy.sparse

from gpuclust.tables import TableError
from tests.cli.reading import read
from tests.cli.test_commands import fit_json

MATRIX = np.random.default_rng(0).normal(size=(12, 10)).astype(np.float32)


@pytest.fixture
def save_parquet(tmp_path):
    pa = pytest.importorskip("pyarrow")
    pq = pytest.importorskip("pyarrow.parquet")

    def write(columns):
        pq.write_table(pa.table(columns), tmp_path / "d[0].parquet", row_group_size=5)
        return tmp_path / "d[0].parquet"

    return write


def test_parquet_types(save_parquet):
    columns = {
        "x": [1.5, None, 3.5],
        "X": [7, 2, 4],
        "price": [Decimal("1.25")] * 3,
        "area": ["10", "20", "30"],
        "day": [date(2024, 1, 1)] * 3,
        "ok": [True, False, True],
        "tags": [["a"], [], None],
    }
    result = read(save_parquet(columns))
    assert result.rows[::2] == [[1.5, 7, 1.25], [3.5, 4, 1.25]]
    assert list(result.left_out.values())[:3] == [
        "numbers stored as text",
        "dates",
        "true or false",
    ]
    assert read(save_parquet(columns), columns=["area,ok"]).rows == [[10, 1], [20, 0], [30, 1]]


@pytest.mark.parametrize("index", [["__null_dask_index__"], ["visit"], ["site", "visit"]])
def test_a_stored_index_is_used_only_if_asked_for(tmp_path, index):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": ["1.5", "2.5", "3.5"]} | {name: [7, 900, 7] for name in index})
    frame.set_index(index).to_parquet(tmp_path / "a.parquet")
    result = read(tmp_path / "a.parquet")
    assert (result.names, result.left_out) == (["x"], dict.fromkeys(index, "the stored index"))
    assert read(tmp_path / "a.parquet", columns=index[:1]).rows == [[7], [900], [7]]


@pytest.mark.parametrize("categories", [[7, 900, 7], [0.5, 9.5, 0.5], ["7", "900", "7"]])
@pytest.mark.parametrize("recorded_by", ["pandas", "Arrow"])
def test_categories_are_no_measurements(tmp_path, categories, recorded_by):
    pd = pytest.importorskip("pandas")
    pa = pytest.importorskip("pyarrow")
    pq = pytest.importorskip("pyarrow.parquet")
    table = pa.table(pd.DataFrame({"x": [1.5, 2.5, 3.5], "shop": pd.Categorical(categories)}))
    with pq.ParquetWriter(
        tmp_path / "a.parquet", table.schema.remove_metadata(), store_schema=recorded_by == "Arrow"
    ) as writer:
        writer.write_table(table)
        if recorded_by == "pandas":
            writer.add_key_value_metadata(table.schema.metadata)
    assert read(tmp_path / "a.parquet").left_out == {"shop": "categories"}


def test_an_embedding_is_used_alone_and_stays_single_precision(save_parquet):
    tokens = [[1] * length for length in range(13)]
    path = save_parquet({"year": [2001.5] * 13, "e": [*MATRIX, None], "tokens": tokens})
    result = read(path)
    assert result.left_out == {
        "year": "beside an embedding",
        "tokens": "lists of differing lengths",
    }
    assert result.included == [True] * 12 + [False]
    np.testing.assert_array_equal(result.data.matrix, MATRIX, strict=True)


def test_an_embedding_of_another_length_names_its_row(save_parquet):
    with pytest.raises(TableError, match=r"row 13.*3 numbers, where most rows have 10"):
        read(save_parquet({"e": [*MATRIX, MATRIX[0, :3]]}))


def test_a_damaged_parquet_file(save):
    pytest.importorskip("pyarrow")
    with pytest.raises(TableError, match="cannot be read as Parquet"):
        read(save("x,y\n1,2\n", "fake.parquet"))


@pytest.mark.parametrize(
    "array", [MATRIX, MATRIX.T, MATRIX[:, 0], MATRIX > 0, MATRIX.astype(">f8")]
)
def test_npy(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert read(tmp_path / "a.npy").rows == array.reshape(len(array), -1).tolist()


def test_a_record_array_has_named_columns(tmp_path):
    np.save(tmp_path / "a.npy", np.rec.fromarrays([["p", "q"], [1.5, 2.5]], names="word,x"))
    result = read(tmp_path / "a.npy")
    assert (result.names, result.rows) == (["x"], [[1.5], [2.5]])


def test_an_archives_matrix_is_found_or_asked_for(tmp_path):
    np.savez(tmp_path / "a.npz", y=np.arange(12) % 2, X=MATRIX)
    result = read(tmp_path / "a.npz")
    assert (result.rows, result.left_out) == (MATRIX.tolist(), {"y": "another array"})
    np.savez(tmp_path / "b.npz", train=MATRIX, test=MATRIX[:3])
    with pytest.raises(TableError, match=r"--array.*train \(12, 10\), test \(3, 10\)"):
        read(tmp_path / "b.npz")
    assert read(tmp_path / "b.npz", part="test").rows == MATRIX[:3].tolist()


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((0, 2)), "no rows"),
        (np.zeros((2, 2, 2)), "reshape"),
        (np.array([{}]), "Python objects"),
        (np.ones((2, 2), complex), "real numbers"),
        (np.array([[0.5, 1], [2, np.inf]]), "row 2, column 'column_2' is infinite"),
    ],
)
def test_unusable_arrays(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(TableError, match=message):
        read(tmp_path / "a.npy")


def test_a_sparse_matrix(tmp_path):
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.csr_array(MATRIX))
    with pytest.raises(TableError, match="matrix is sparse"):
        read(tmp_path / "a.npz")


def test_string_views_are_text(save_parquet):
    pa = pytest.importorskip("pyarrow")
    path = save_parquet({"x": [1.5, 2.5], "word": pa.array(["a", "b"], pa.string_view())})
    summary = fit_json(path)
    assert (summary["n_rows"], summary["columns_left_out"]) == (2, {"word": "text"})
