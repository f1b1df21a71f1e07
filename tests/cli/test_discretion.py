"""What is excluded stays out of everything but the labelled copy, and text stays text."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.pipeline import make_pipeline

import gpuclust
from gpuclust.report import write_report
from tests.cli.groups import GROUP, TABLE, succeed
from tests.cli.reading import write

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PRIVATE = TABLE.assign(
    account=[f"QX-{7000 + row}" for row in range(90)],
    illness=np.array(["gout", "mumps", "croup"])[GROUP],
    salary=987_001 + GROUP,
)
EXCLUDED = ["account", "illness", "salary"]
SECRETS = re.compile(r"QX-7\d\d\d|mumps|987,?00\d")


def without_pictures(page):
    return re.sub(r'src="data:[^"]*"', "", Path(page).read_text("utf-8"))


def test_excluded_cells_reach_no_summary_report_or_model():
    Path("a.csv").write_text(PRIVATE.to_csv(index=False) + "Checked with QX-7001\n")
    command = ["fit", "a.csv", "--exclude", ",".join(EXCLUDED)]
    shown = succeed(*command, "--report", "a.html", "--save", "model") + succeed(*command, "--json")
    stored = without_pictures("a.html") + Path("model").read_text("latin-1")
    assert not SECRETS.search(shown + stored)
    assert "illness" not in stored
    assert SECRETS.search(succeed("fit", "a.csv", "--columns", "x,y"))


def test_nor_from_python():
    preparer = gpuclust.TablePreparer(exclude=EXCLUDED)
    model = make_pipeline(preparer, gpuclust.DBSCAN(3))
    labels = model.fit_predict(PRIVATE)
    write_report("a.html", PRIVATE, labels, model)
    described = gpuclust.describe(PRIVATE, labels, preparer).to_csv()
    assert not SECRETS.search(without_pictures("a.html") + described)
    assert gpuclust.describe(PRIVATE, labels)["name"].str.startswith("QX").all()


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.txt"])
def test_no_text_becomes_a_formula_in_a_copy_that_a_spreadsheet_opens(name):
    notes = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "\t=1", "a=b", "-3.5"]
    table = TABLE[: len(notes)].assign(**{"=note": notes})
    {
        "a.jsonl": lambda: table.to_json(name, orient="records", lines=True),
        "a.parquet": lambda: table.to_parquet(name),
        "a.txt": lambda: table.to_csv(name, index=False),
    }[name]()
    with write(Path(name), "out.csv", columns=["x,y"]).open(newline="") as file:
        cells = [row[2] for row in csv.reader(file)]
    assert cells == ["'=note", *(f"'{note}" for note in notes[:5]), *notes[5:]]
    assert pq.read_table(write(Path(name), "out.parquet"))["=note"].to_pylist() == notes


@pytest.mark.parametrize("name", ["UTF-8", "utf8", "U8"])
def test_no_spelling_of_utf8_adds_a_byte_order_mark(name):
    TABLE.to_csv("a.csv", index=False)
    assert write(Path("a.csv"), "out.csv", encoding=name).read_bytes().startswith(b"x,y")


def test_codes_come_back_as_they_went_in():
    codes = {"zip": "00501", "card": "4111111111111111111", "phone": "+4712345678", "v": "1.10"}
    TABLE.assign(**codes).to_csv("a.csv", index=False)
    succeed("fit", "a.csv", "--columns", "x,y", "--report", "a.html", "-o", "out.parquet")
    assert pd.read_parquet("out.parquet").loc[0, list(codes)].tolist() == list(codes.values())
    assert [code for code in codes.values() if f">{code}<" not in without_pictures("a.html")] == []
