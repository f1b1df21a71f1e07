"""`gpuclust fit` on many files gives what it gives on one file with all their rows."""

import json
import os
import socket
from contextlib import contextmanager
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gpuclust
from gpuclust import progress
from gpuclust.cli import cluster as cluster_module
from gpuclust.cli.app import app
from gpuclust.tables.files import sample
from tests.distributed.helpers import tied_blobs

X = tied_blobs()
TABLE = pd.DataFrame(
    {
        "no": np.arange(len(X)),
        "name": [f"p{row:04}" for row in range(len(X))],
        "east": X[:, 0],
        "north": X[:, 1],
        "kind": np.where(X[:, 0] > 5, "a", np.where(X[:, 1] > 5, "b", "c")),
        "times": np.arange(len(X)) % 3 + 0.5,
    }
)
TABLE.loc[[5, 703, 704, 705], "east"] = np.nan

# By number: a file with no rows, one with one row, and one whose every row has an empty cell.
CUTS = {1: (0, 702), 2: (702, 702), 3: (702, 703), 9: (703, 706), 10: (706, 1100), 11: (1100, 1500)}


def save(table, path):
    if str(path).endswith(".parquet"):
        table.to_parquet(path, index=False)
    else:
        table.to_csv(path, index=False)


def load(path):
    return pd.read_parquet(path) if str(path).endswith(".parquet") else pd.read_csv(path)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("parts").mkdir()
    for suffix in ("parquet", "csv"):
        save(TABLE, f"whole.{suffix}")
        for number, (start, stop) in CUTS.items():
            save(TABLE[start:stop], f"parts/{number}.{suffix}")


def fit(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)])


def summary_of(*arguments):
    result = fit(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    summary = json.loads(result.stdout)
    return {key: summary[key] for key in summary.keys() - {"file", "seconds", "written"}}


def assert_fails(message, *arguments):
    before = sorted(Path().rglob("*"))
    result = fit(*arguments)
    assert result.exit_code == 1
    assert message in result.stderr
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("parquet", "--exclude times --truth kind --probabilities"),
        ("csv", "--method mst-dc --scale --weights times"),
        ("parquet", "--method path-length --bins 20 --scale --weights times --plot picture.png"),
        ("csv", "--method rnn-ldh --metric haversine --latitude north --longitude east"),
    ],
)
def test_parts_match_the_whole(cluster, suffix, options):
    pattern, options = f"parts/*.{suffix}", options.split()
    spread = summary_of(pattern, "-o", "out/", "--scheduler", cluster.scheduler_address, *options)
    assert Path("picture.png").exists() == ("--plot" in options)
    single = summary_of(f"whole.{suffix}", "-o", f"labelled.{suffix}", *options)
    assert spread["notes"].pop(0) == f"In 2.{suffix}: There are no rows."
    assert spread == single
    assert single["n_clusters"] > 1

    names = [f"{number}.{suffix}" for number in CUTS if number != 2]
    assert set(os.listdir("out")) == set(names)
    written = pd.concat([load(Path("out", name)) for name in names], ignore_index=True)
    pd.testing.assert_frame_equal(written, load(f"labelled.{suffix}"))


def test_a_sample_keeps_exact_sizes_and_small_clusters(monkeypatch):
    options = ["--method", "mst-dc", "--exclude", "times", "--truth", "kind"]
    single = summary_of("whole.csv", *options)
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 20)
    spread = summary_of("parts/*.csv", *options)
    assert [one["size"] for one in spread["clusters"]] == [
        one["size"] for one in single["clusters"]
    ]
    assert spread["scores"] == single["scores"]
    for cluster in spread["clusters"]:
        typical = cluster["typical_row"]
        row = TABLE.iloc[typical["row"] - 1]
        assert typical["values"] == {"east": row["east"], "north": row["north"]}
        assert typical["name"] == row["name"]


def test_many_rows_are_scaled_as_a_sample_of_them_is(monkeypatch):
    summary_of("whole.csv", "--scale", "--method", "mst-dc", "--save", "whole")
    monkeypatch.setattr("gpuclust.tables.files.dataset.POOLED_BYTES", 0)
    summary_of("parts/*.csv", "--scale", "--method", "mst-dc", "--save", "sampled")
    exact, sampled = (gpuclust.load(name)[0].spreads_ for name in ("whole", "sampled"))
    assert 0 < np.abs(sampled / exact - 1).max() < 0.1


def test_folders_and_formats_carry_over():
    for folder, rows in (("a", X[:900]), ("b", X[900:])):
        Path("deep", folder).mkdir(parents=True)
        np.savetxt(f"deep/{folder}/rows.txt", rows)
        np.save(f"deep/{folder}/rows.npy", rows)
    Path("out").mkdir()
    summary_of("deep/**/*.txt", "-o", "out", "--method", "mst-dc")
    summary_of("deep/**/*.npy", "-o", "labels", "--method", "mst-dc")
    for folder in "ab":
        labels = np.load(f"labels/{folder}/rows.npy")
        assert load(f"out/{folder}/rows.txt.csv")["cluster"].tolist() == labels.tolist()


def test_one_file_can_go_to_one_file(cluster):
    options = ["--method", "mst-dc", "--exclude", "times"]
    summary_of("whole.csv", "-o", "a.parquet", "--scheduler", cluster.scheduler_address, *options)
    summary_of("whole.csv", "-o", "b.parquet", *options)
    pd.testing.assert_frame_equal(load("a.parquet"), load("b.parquet"))


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("No file matches", "nothing/*.csv"),
        ("This is a folder. Name its files", "parts --workers 1"),
        ("the folder is not empty", "parts/*.csv -o parts"),
        ("a folder is needed", "parts/*.csv -o whole.csv"),
        ("gets its own copy", "parts/*.csv -o new.csv"),
        ("there is no folder", "parts/*.csv -o missing/out"),
        ("Pass only one", "parts/*.csv --workers 1 --scheduler unused"),
        ("needs all rows", "parts/*.csv --method mst-dc --plot a.png --plot-kind tree --workers 1"),
        ("The files have no rows", "parts/2.* -o out"),
    ],
)
def test_bad_requests_fail_before_any_work(message, arguments):
    assert_fails(message, *arguments.split())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE[:9].assign(north=[*"1234567", "oops", "9"]), "12.csv: In row 8 (line 9), column"),
        (TABLE[:9].assign(north=[*range(8), np.inf]), "12.csv: In row 9 (line 10), column 'north'"),
        (TABLE[:9].rename(columns={"north": "up"}), "12.csv: Its columns differ"),
    ],
)
def test_an_error_names_its_file(cluster, table, message):
    save(table, "parts/12.csv")
    assert_fails(message, "parts/*.csv", "-o", "out", "--scheduler", cluster.scheduler_address)


def write_masses(**files):
    """Each file's cells, with "#" for a digit that changes from row to row."""
    for name, (*top, cell) in files.items():
        rows = [f"{row % 7}\t{cell.replace('#', str(row % 4 + 1))}" for row in range(30)]
        Path(f"{name}.tsv").write_text("\n".join(["x\tmass", *top, *rows]))


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (["1.# kg"], ["1#00 g"], "b.tsv: The numbers in column 'mass' have g, while in a.tsv they"),
        (["1.#"], ["1#%"], "have %, while in a.tsv they have no unit"),
        (["m\tkg", "1.#"], ["m\t(g)", "1#00"], "have g, while in a.tsv they have kg"),
        (["1.#00,5"], ["1.#00"], "b.tsv: Numbers such as '1.100' are ambiguous"),
    ],
)
@pytest.mark.parametrize("options", [[], ["--weights", "mass"]], ids=["used", "weights"])
def test_files_must_agree_on_what_their_numbers_mean(a, b, message, options):
    write_masses(a=a, b=b)
    assert_fails(message, "*.tsv", "-o", "out", *options)


def test_files_may_differ_in_ways_that_leave_no_doubt():
    write_masses(a=["m\tkg", "1.#"], b=["m\t[kg]", "1,#"], c=["#"])
    assert summary_of("*.tsv", "--method", "mst-dc")["columns_used"] == ["x", "mass"]
    write_masses(a=["1.# kg"], b=["1#00 g"])
    assert summary_of("*.tsv", "--method", "mst-dc", "--exclude", "mass")["n_rows"] == 90


def test_the_index_that_dask_stores_is_left_out_and_kept():
    dd.from_pandas(TABLE[["north"]], npartitions=3).reset_index(drop=True).to_parquet("stored")
    summary = summary_of("stored/*.parquet", "-o", "out", "--method", "mst-dc")
    assert summary["columns_left_out"] == {"__null_dask_index__": "the stored index"}
    copy = dd.read_parquet("out").compute().drop(columns="cluster")
    pd.testing.assert_frame_equal(copy, dd.read_parquet("stored").compute())


@contextmanager
def during(stage, action):
    @contextmanager
    def listen(name, total):
        yield (lambda steps: action()) if name == stage else (lambda steps: None)

    with progress.listening(listen):
        yield


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert_fails(
            "Cannot reach a Dask scheduler", "parts/*.csv", "-o", "out", "--scheduler", address
        )


def test_an_interrupted_write_leaves_nothing():
    def interrupt():
        assert list(Path().glob(".gpuclust-unfinished-*/out/*.csv"))
        raise KeyboardInterrupt

    before = set(os.listdir())
    with during("Writing", interrupt):
        assert fit("parts/1*.csv", "-o", "out", "--method", "mst-dc").exit_code == 130
    assert set(os.listdir()) == before


def test_a_file_that_changes_meanwhile_is_refused():
    with during("Sampling", lambda: save(TABLE[:394], "parts/10.csv")):
        assert_fails("10.csv: The file changed", "parts/*.csv", "-o", "out", "--method", "mst-dc")


def test_workers_are_started_and_their_model_predicts_with_none():
    options = ["--method", "path-length", "--bins", "20", "--columns", "east,north"]
    summary_of("parts/*.parquet", "-o", "out", "--save", "model", "--workers", 1, *options)
    result = CliRunner().invoke(app, ["predict", "model", "parts/*.parquet", "-o", "again"])
    assert result.exit_code == 0, result.stderr
    assert len(os.listdir("out")) == len(CUTS) - 1
    for name in os.listdir("out"):
        pd.testing.assert_frame_equal(load(Path("again", name)), load(Path("out", name)))
