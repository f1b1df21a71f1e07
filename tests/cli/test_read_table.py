"""`read_table` and a frame in memory give the matrix that the command line clusters."""

import json
import struct
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gpuclust
from gpuclust.tables import TableError
from gpuclust.tables.io import splitting
from tests.cli.groups import GROUP, POINTS, TABLE, succeed
from tests.cli.reading import read

pytestmark = pytest.mark.usefixtures("in_empty_folder")

MIXED = TABLE.assign(
    id=np.arange(90) + 1,
    zip=[f"0{1000 + row % 7}" for row in range(90)],
    paid=[f"${1000 + 37.5 * (row % 11):,.2f}" for row in range(90)],
    town=np.array(["Oslo", "Zürich", "Lima"])[GROUP],
    member=GROUP > 0,
    day=[f"{13 + row % 9}/0{1 + row % 3}/2024" for row in range(90)],
    wait=[f"0:{row % 50:02}:30" for row in range(90)],
)
MIXED.loc[4, "y"] = np.nan
WRITERS = {
    "a.csv": lambda name: MIXED.to_csv(name, index=False),
    "a.tsv": lambda name: MIXED.to_csv(name, sep="\t", index=False, encoding="utf-16"),
    "a.xlsx": lambda name: MIXED.to_excel(name, index=False),
    "a.jsonl": lambda name: MIXED.to_json(name, orient="records", lines=True),
    "a.parquet": MIXED.to_parquet,
}


@pytest.mark.parametrize("columns", [None, ["x", "paid", "town", "member", "day", "wait"]])
@pytest.mark.parametrize("name", WRITERS)
def test_every_way_in_gives_one_matrix(name, columns):
    WRITERS[name](name)
    expected = read(Path(name), columns=columns)
    assert expected.names == (columns or ["x", "y", "paid"])
    polars = pl.from_arrow(pa.Table.from_pandas(MIXED))
    for table in (gpuclust.read_table(name), MIXED, polars):
        preparer = gpuclust.TablePreparer(columns, scale=False)
        assert_array_equal(preparer.fit_transform(table), expected.rows)
        assert columns or preparer.left_out_ == expected.left_out


def test_text_keeps_what_a_number_would_lose(save):
    path = save("Shops\nzip;card;rent\n01067;4111111111111111111;1.250,50\n80331;42;980\n")
    assert gpuclust.read_table(path).to_pydict() == {
        "zip": ["01067", "80331"],
        "card": ["4111111111111111111", "42"],
        "rent": [1250.5, 980],
    }


def test_a_pattern_is_one_table_and_errors_name_parameters(save, tmp_path):
    save("x,y\n1,2.5\n", "p2.csv")
    save("y,x\n4,3.5\n", "p10.csv")
    assert gpuclust.read_table(tmp_path / "p*.csv").to_pydict() == {"x": [1, 3.5], "y": [2.5, 4]}
    with pytest.raises(TableError, match=r'ambiguous.*`decimal="comma"`'):
        gpuclust.read_table(save('x\n"45,000"\n950\n'))


def test_a_fit_splits_a_text_file_into_cells_once(monkeypatch):
    MIXED.to_csv("a.csv", index=False)
    calls, split = [], splitting.arrow_csv.read_csv
    monkeypatch.setattr(splitting.arrow_csv, "read_csv", lambda *a: calls.append(a) or split(*a))
    succeed("fit", "a.csv", "--truth", "town", "-o", "out.csv", "--save", "model")
    assert len(calls) == 1


@pytest.mark.parametrize("mark", "|;")
def test_a_list_within_a_cell_is_not_taken_for_columns(mark):
    TABLE.assign(
        tags=[mark.join(map(str, range(row, row + 500, 100))) for row in range(90)]
    ).to_csv("a.csv", index=False)
    assert read(Path("a.csv")).rows == POINTS


def workbook(rows, **cells):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in rows:
        book.active.append(row)
    for address, value in cells.items():
        book.active[address] = value
    book.save("a.xlsx")
    return Path("a.xlsx")


def test_a_sheets_numbers_are_not_read_by_the_mark_of_its_text():
    path = workbook([["typed", "number"], ["0,5", 1.231], ["6,5", 2.468], [7.125, "3,25"]])
    assert read(path).rows == [[0.5, 1.231], [6.5, 2.468], [7.125, 3.25]]


def test_a_sheets_dates_and_durations_keep_their_types():
    rows = [[date(2024, 1, day), timedelta(hours=20 * day)] for day in (1, 2, 3)]
    table = gpuclust.read_table(workbook([["day", "wait"], *rows]))
    assert [list(row.values()) for row in table.to_pylist()] == rows


@pytest.mark.parametrize("address", ["Z1048576", "XFD1048576", "XFD2"])
def test_a_stray_space_far_from_a_sheets_table_adds_no_cells(address, monkeypatch):
    asked = []
    monkeypatch.setattr("gpuclust.tables.io.workbooks.require_room_for", asked.append)
    assert read(workbook([["x", "y"], *POINTS], **{address: " "})).rows == POINTS
    assert max(asked) < 100_000


@pytest.mark.parametrize("odd", ["N/A", None, ""])
def test_one_odd_nested_value_is_one_empty_cell(save, odd):
    rows = [{"at": {"x": x, "y": y}} for x, y in POINTS]
    rows[5]["at"]["x"] = odd
    result = read(save("\n".join(map(json.dumps, rows)), "a.jsonl"))
    assert (result.names, np.flatnonzero(result.incomplete).tolist()) == (["at.x", "at.y"], [5])
    assert result.rows[6:] == POINTS[6:]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "values", "records"])
def test_json_in_each_of_pandas_orientations(orient):
    TABLE.to_json("a.json", orient=orient)
    assert read(Path("a.json")).rows == POINTS


def test_half_an_emoji_spoils_only_its_own_cell(save):
    lines = TABLE.assign(note="cut @").to_json(orient="records", lines=True)
    path = save(lines.replace("@", "\\ud83d", 1), "a.jsonl")
    assert read(path).rows == POINTS
    assert gpuclust.read_table(path)["note"][:2].to_pylist() == ["cut \ufffd", "cut @"]


@pytest.mark.parametrize(
    "cells",
    [
        ["00:01:00", "00:10:30", "26:00:00"],
        ["1:00", "10:30", "26:00:00.0"],
        ["0 days 00:01:00", "0 days 00:10:30", "1 days 02:00:00"],
        ["1m", "10 min 30 s", "1d 2h"],
        ["PT1M", "PT10M30S", "P1DT2H"],
    ],
    ids=lambda cells: cells[-1],
)
def test_written_durations_are_lengths_of_time(read_text, cells):
    days = read_text("\n".join(["wait", *cells])).rows
    assert_allclose(np.ravel(days) * 86_400, [60, 630, 93_600])


def geoparquet(shapes, **about):
    geo = {"primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB", **about}}}
    table = pa.table({"geometry": shapes}).replace_schema_metadata({"geo": json.dumps(geo)})
    pq.write_table(table, "a.parquet")
    return Path("a.parquet")


def test_geoparquet_points_are_places_and_come_back_as_they_were():
    shapes = [struct.pack("<BIdd", 1, 1, *place) for place in POINTS]
    shapes[1] = struct.pack(">BIdd", 0, 1, *POINTS[1])
    result = read(path := geoparquet(shapes))
    assert result.data.preparer.metric_ == "haversine"
    assert_allclose(np.degrees(result.rows)[:, ::-1], POINTS)
    succeed("fit", path, "-o", "out.parquet")
    copy = pq.read_table("out.parquet")
    assert copy["geometry"].to_pylist() == shapes
    assert copy.schema.metadata[b"geo"] == pq.read_schema(path).metadata[b"geo"]
    assert read(geoparquet(shapes, crs={"type": "ProjectedCRS"})).rows == POINTS


def test_a_frame_in_obsm_is_read_and_other_annotated_files_say_what_to_do(anndata):
    h5py = pytest.importorskip("h5py")
    cells = anndata.AnnData(sparse.csr_matrix(np.eye(90, 5)))
    cells.obsm["latent"] = TABLE.set_index(cells.obs_names)
    cells.write_h5ad("a.h5ad")
    result = read(Path("a.h5ad"), part="latent")
    assert (result.names, result.rows) == (["x", "y"], POINTS)
    with pytest.raises(TableError, match=r"sparse.*scanpy\.pp\.pca.*--array with one of: latent"):
        read(Path("a.h5ad"))
    with h5py.File("old.h5ad", "w") as file:
        file["obs"] = np.zeros(3, [("index", "S2")])
    with pytest.raises(TableError, match=r"before 0\.8.*write_h5ad"):
        read(Path("old.h5ad"))
