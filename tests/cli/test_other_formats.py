"""Workbooks, JSON and AnnData files."""

import csv
import gzip
import json
import sys
from datetime import date

import numpy as np
import pyarrow.parquet as pq
import pytest

from gpuclust.tables import TableError
from tests.cli.reading import read, write

ROWS = [[1.5, 20], [-3.25, 4], [5.75, 6]]


@pytest.fixture
def save_workbook(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")

    def save(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
                cell.data_type = "s"
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_a_sheet_is_laid_out_as_freely_as_text(save_workbook):
    body = [[date(2024, 1, 31), *row] for row in ROWS]
    table = [[], ["Survey, 2024"], ["day", "Größe", "n"], *body, []]
    path = save_workbook(About=[["z"], [7.5], [8.5]], Data=table)
    result = read(path)
    assert (result.names, result.rows, result.left_out) == (["Größe", "n"], ROWS, {"day": "dates"})
    assert result.notes[0] == "Read the largest sheet, 'Data'. --sheet names another."
    assert write(path, "out.csv").read_text("utf-8-sig").splitlines()[1] == "2024-01-31,1.5,20,-1"
    assert read(path, part="About").rows == [[7.5], [8.5]]
    with pytest.raises(TableError, match="sheets are Sheet, About, Data"):
        read(path, part="Other")


def test_a_stray_word_is_named_by_the_sheets_row(save_workbook):
    with pytest.raises(TableError, match=r"\(line 7\), column 'y' holds 'oops'"):
        read(save_workbook(Data=[[], [], ["x", "y"], *ROWS, [1, "oops"]]))


def test_a_sheets_text_does_not_become_a_formula(save_workbook):
    notes = ["=1+1", "@home", "a=b"]
    path = save_workbook(
        Data=[["=note", "x", "y"], *([n, *r] for n, r in zip(notes, ROWS, strict=True))]
    )
    with write(path, "out.csv").open(newline="") as file:
        cells = [row[:2] for row in csv.reader(file)]
    assert cells == [["'=note", "x"], ["'=1+1", "1.5"], ["'@home", "-3.25"], ["a=b", "5.75"]]
    assert pq.read_table(write(path, "out.parquet"))["=note"].to_pylist() == notes


RECORDS = [{"at": "2024-01-31T10:00", "x": x, "size": {"n": n}} for x, n in ROWS]
LINES = "\n".join(map(json.dumps, RECORDS))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES),
        ("a.ndjson.gz", gzip.compress(LINES.encode())),
        ("a.jsonl", (LINES + "\n\n").replace("\n", "\r\n").encode("utf-16")),
        ("a.json", json.dumps(RECORDS, indent=1)),
    ],
    ids=["lines", "compressed", "from PowerShell", "a list"],
)
def test_json(save, name, content):
    result = read(path := save(content, name))
    assert (result.names, result.rows, result.left_out) == (["x", "size.n"], ROWS, {"at": "dates"})
    assert write(path, "out.csv").read_text().splitlines()[1] == "2024-01-31T10:00,1.5,20,-1"


def test_json_as_programs_really_write_it(save, monkeypatch):
    monkeypatch.setattr("gpuclust.tables.io.records._PARSED_ROWS", 2)
    lines = [
        '{"id": 1, "x": 1, "y": NaN}',
        '{"id": 2, "x": 2, "y": 7.5}',
        '{"x": "3.5", "y": "n/a"}',
    ]
    path = save(
        "\n".join([*lines, f'{{"y": 2, "x": 9, "id": {10**20 + 1}, "new": "a"}}']), "a.jsonl"
    )
    result = read(path)
    assert (result.names, result.incomplete) == (["x", "y"], [True, False, True, False])
    assert [x for x, _ in result.rows] == [1, 2, 3.5, 9]
    assert f"{10**20 + 1},9,2,a,2" in write(path, "out.csv").read_text()


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('{"x": "many"}', "row 4, column 'x' holds 'many'"),
        ('{"x": 1', "Line 4 is not valid"),
        ("7", "line 4 on"),
    ],
)
def test_bad_json_names_its_place(save, last, message):
    with pytest.raises(TableError, match=message):
        read(save(f"{LINES}\n{last}", "a.jsonl"))


@pytest.fixture
def cells(tmp_path):
    """As anndata lays it out, with sparse counts."""
    h5py = pytest.importorskip("h5py")
    text = h5py.string_dtype()
    with h5py.File(tmp_path / "cells.h5ad", "w") as file:
        file["X/data"] = [1.0]
        file["obsm/X_pca"] = np.array(ROWS, np.float32)
        file["obsm/X_umap"] = -np.array(ROWS)
        file["var/_index"] = np.array(["g1", "g2"], text)
        file["obs/_index"] = np.array(["c1", "c2", "é"], text)
        file["obs/kind/categories"] = np.array(["B", "T"], text)
        file["obs/kind/codes"] = np.array([1, -1, 0], np.int8)
        file["obs/depth/values"], file["obs/depth/mask"] = [9, 0, 7], [False, True, False]
        file["obs"].attrs.update({"_index": "_index", "column-order": ["kind", "depth"]})
        file["var"].attrs["_index"] = "_index"
    return tmp_path / "cells.h5ad"


def test_h5ad_gives_its_components_beside_its_annotations(cells):
    result = read(cells)
    assert (result.rows, set(result.left_out.values())) == (ROWS, {"annotations"})
    assert write(cells, "out.csv").read_text("utf-8").splitlines() == [
        "X_pca_1,X_pca_2,_index,kind,depth,cluster",
        "1.5,20,c1,T,9,-1",
        "-3.25,4,c2,,,0",
        "5.75,6,é,B,7,1",
    ]
    assert read(cells, part="X_umap").rows[0] == [-1.5, -20]
    with pytest.raises(TableError, match=r"is sparse.*scanpy\.pp\.pca"):
        read(cells, part="X")


def test_h5ad_names_its_extra(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(TableError, match=r"pip install .*h5ad"):
        read(save("x", "a.h5ad"))
