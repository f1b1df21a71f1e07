"""The labelled copy: the same values, in the same order, or no file at all."""

import csv
import gzip
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gpuclust.tables import TableError
from tests.cli.reading import read, write, write_read

TEXT = 'id,zip,x,n,note\n12345678901234567890,007,1.50,3,"a, ""b"""\n2,010,NA,1,\n3,020,2e0,8,NA\n'


def test_csv_keeps_every_cell(save):
    added = ["cluster,incomplete", "-1,false", "0,true", "1,false"]
    lines = zip(TEXT.splitlines(), added, strict=True)
    expected = "".join(f"{line},{label}\n" for line, label in lines)
    assert write(save(TEXT), "out.csv").read_text() == expected
    assert gzip.decompress(write(save(TEXT), "out.csv.gz").read_bytes()).decode() == expected


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("\ufeffé;y\n1,5;2\n", "out.csv", "\ufeffé;y;cluster\n1,5;2;-1\n"),
        ("é,y\n1.5,2\n".encode("cp1252"), "out.csv", "\ufeffé,y,cluster\n1.5,2,-1\n"),
        ("x,y\n1.5,2\n", "out.TSV", "x\ty\tcluster\n1.5\t2\t-1\n"),
        (" 1.5  2\n", "out.csv", "column_1,column_2,cluster\n1.5,2,-1\n"),
        (",x,x\na,1.5,2\n", "out.csv", ",x,x,cluster\na,1.5,2,-1\n"),
        ("x,Cluster\n1.5,7\n", "out.csv", "x,Cluster,cluster_2\n1.5,7,-1\n"),
    ],
)
def test_header_and_separator(save, text, name, expected):
    assert write(save(text), name).read_bytes().decode() == expected


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text("ab ,;\t\"'\r\n#é="), min_size=1, max_size=5))
def test_any_text_survives(tmp_path, notes):
    rows = [["note", "x"], *([f"{note}.z", f"{row}.5"] for row, note in enumerate(notes))]
    with (tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    with write(tmp_path / "in.csv", "out.csv").open(newline="", encoding="utf-8") as file:
        assert [row[:2] for row in csv.reader(file)] == rows


def test_npy_has_a_label_for_every_row(save):
    assert np.load(write(save(TEXT), "out.npy", columns=["x"])).tolist() == [-1, -1, 0]


def test_text_to_parquet_types_only_the_used_columns(save):
    pq = pytest.importorskip("pyarrow.parquet")
    assert pq.read_table(write(save(TEXT), "out.parquet")).to_pydict() == {
        "id": ["12345678901234567890", "2", "3"],
        "zip": ["007", "010", "020"],
        "x": [1.5, None, 2.0],
        "n": [3, 1, 8],
        "note": ['a, "b"', None, "NA"],
        "cluster": [-1, 0, 1],
        "incomplete": [False, True, False],
    }
    forced = pq.read_table(write(save(TEXT), "out.parquet", columns=["id,zip"]))
    assert forced.to_pydict()["id"][0] == "12345678901234567890"
    assert forced.to_pydict()["zip"][0] == "007"


def test_parquet_keeps_its_types_and_becomes_text_that_reads_back(tmp_path):
    pa = pytest.importorskip("pyarrow")
    pq = pytest.importorskip("pyarrow.parquet")
    table = pa.table(
        {
            "id": [2**62 + 1, 5],
            "when": [datetime(2024, 1, 1, tzinfo=UTC), None],
            "kind": pa.array(["a", "b"]).dictionary_encode(),
            "extra": [{"k": 1}, None],
            "e": [[0.1, 2.0], [3.0, 4.0]],
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    copy = pq.read_table(write(tmp_path / "in.parquet", "out.parquet"))
    assert copy.drop_columns("cluster") == pq.read_table(tmp_path / "in.parquet")
    as_text = write(tmp_path / "in.parquet", "out.csv")
    assert str(2**62 + 1) in as_text.read_text()
    assert read(as_text).rows == [[0.1, 2.0], [3.0, 4.0]]


def test_parquet_keeps_awkward_names(tmp_path):
    pa = pytest.importorskip("pyarrow")
    pq = pytest.importorskip("pyarrow.parquet")
    table = pa.table([["p"], [1.5], [{"b": 2}], [3.5], [4.5]], names=["", "x", "a", "a.b", "x"])
    pq.write_table(table, tmp_path / "in.parquet")
    copy = pq.ParquetFile(write(tmp_path / "in.parquet", "out.parquet")).read()
    assert copy.drop_columns("cluster") == table


def test_an_array_becomes_a_table(tmp_path):
    np.save(tmp_path / "in.npy", np.array([[0.1, 2.5]], np.float32))
    expected = "column_1,column_2,cluster\n0.1,2.5,-1\n"
    assert write(tmp_path / "in.npy", "out.csv").read_text() == expected


def test_bad_destinations(save, tmp_path):
    source = save(TEXT)
    (tmp_path / "link.csv").symlink_to(source)
    (tmp_path / "folder.csv").mkdir()
    for name, message in [
        ("data.csv", "it is the input"),
        ("link.csv", "it is the input"),
        ("folder.csv", "it is a folder"),
        ("nowhere/out.csv", "there is no folder"),
        ("out.xlsx", "must end in .csv"),
    ]:
        with pytest.raises(TableError, match=message):
            write(source, name)


def test_an_input_that_changed_is_not_labelled(save, tmp_path):
    result = read(save(TEXT))
    save(TEXT + "4,030,5,5,c\n")
    with pytest.raises(TableError, match="changed"):
        write_read(result.data, tmp_path / "out.csv")
