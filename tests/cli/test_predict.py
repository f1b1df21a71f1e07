"""Saving a model, labelling tomorrow's rows with it, and keeping its numbers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpuclust
from tests.cli.test_commands import TRUTH, X, fit_json, run

TABLE = pd.DataFrame(
    {
        "id": np.arange(len(X)),
        "length_mm": X[:, 0],
        "mass_g": (X[:, 1] * 500).round() + 3000,
        "site": np.array(["north", "south", "007"])[TRUTH],
        "day": pd.date_range("2024-01-13", periods=len(X)).strftime("%d/%m/%Y"),
    }
)
TABLE.loc[[3, 300], "length_mm"] = TABLE.loc[300, "mass_g"] = np.nan


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)


@pytest.fixture
def labels():
    fit_json("table.csv", "--save", "model", "-o", "fitted.npy")
    return np.load("fitted.npy")


def predict(*arguments):
    result = run("predict", "model", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("options", "output"),
    [
        ("", "out.csv"),
        ("--columns length_mm,site,day --method rnn-ldh", "out.parquet"),
        ("--method path-length --bins 12", "out.tsv"),
    ],
)
def test_the_fitted_rows_get_the_same_file_in_runs_of_any_size(monkeypatch, options, output):
    fitted = fit_json(
        "table.csv", "--save", "model", "-o", f"fit-{output}", "--probabilities", *options.split()
    )
    monkeypatch.setattr("gpuclust.tables.io.splitting._BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr("gpuclust.tables.io.splitting._BLOCK_CHARACTERS_A_COLUMN", 0)
    monkeypatch.setattr("gpuclust.tables.files.labelling.RUN_BYTES", 1)
    counts = predict("table.csv", "-o", output, "--probabilities")
    if output.endswith(".parquet"):
        pd.testing.assert_frame_equal(pd.read_parquet(output), pd.read_parquet(f"fit-{output}"))
    else:
        assert Path(output).read_text() == Path(f"fit-{output}").read_text()
    for key in ("n_rows", "n_clusters", "n_noise", "n_left_out", "n_incomplete"):
        assert (
            counts[key] == fitted[key] > (key == "n_clusters") - (key in ("n_noise", "n_left_out"))
        )


def test_columns_are_matched_by_name_in_any_file(labels):
    rows = TABLE[["mass_g", "site", "length_mm"]][::-1].rename(columns={"mass_g": "Mass_G"})
    rows.to_parquet("a.parquet")
    rows.to_csv("b.csv", sep=";", decimal=",", encoding="utf-16")
    predict("a.parquet", "-o", "a.npy")
    predict("b.csv", "-o", "out.csv", "--probabilities")
    out = pd.read_csv("out.csv", sep=";", decimal=",")
    assert np.load("a.npy").tolist() == out["cluster"].fillna(-1).tolist() == labels[::-1].tolist()
    fitted = gpuclust.load("model")[-1].probabilities_
    assert out["probability"].dropna().tolist() == pytest.approx(fitted[::-1], rel=1e-6)


def test_python_and_the_command_line_share_models(labels):
    is_placed = TABLE.index != 300
    assert gpuclust.load("model").predict(TABLE[is_placed]).tolist() == labels[is_placed].tolist()
    numbers = TABLE[["mass_g", "length_mm"]].dropna()
    bare = gpuclust.DBSCAN(eps=60).fit(numbers)
    bare.save("model")
    assert predict("table.csv", "-o", "out.npy")["n_left_out"] == 2
    assert np.load("out.npy")[numbers.index].tolist() == bare.labels_.tolist()


def test_one_far_row_is_noise(labels):
    Path("new.csv").write_text("length_mm,mass_g\n900,3000\n")
    assert "1 row of noise" in run("predict", "model", "new.csv", "-o", "out.csv").stdout
    assert Path("out.csv").read_text() == "length_mm,mass_g,cluster\n900,3000,-1\n"


def test_mistakes_are_named_and_write_nothing(labels, monkeypatch):
    monkeypatch.setattr("gpuclust.tables.io.splitting._BLOCK_CHARACTERS", 8)
    monkeypatch.setattr("gpuclust.tables.io.splitting._BLOCK_CHARACTERS_A_COLUMN", 0)
    monkeypatch.setattr("gpuclust.tables.files.labelling.RUN_BYTES", 1)
    Path("cut").write_bytes(Path("model").read_bytes()[:-99])
    top = "length_mm,mass_g\n" + "1.5,3000\n" * 4
    for text, arguments, message in [
        ("length_mm,z\n1,2\n", "model", "lacks 1 column that the model was fitted on: 'mass_g'"),
        (top + "oops,1\n", "model", "row 5 (line 6), column 'length_mm' holds 'oops'"),
        (top + "inf,1\n", "model", "row 5 (line 6), column 'length_mm' is infinite"),
        (top + "1,3 kg\n" * 4, "model", "row 5 (line 6), column 'mass_g' holds '3 kg'"),
        ("length_mm,mass_g\n1,2%\n", "model", "have %, while the model's have no unit"),
        (top, "cut", "cut is damaged"),
        (top, "gone", "Cannot read the model gone"),
        (top, "model -o new.csv", "it is the input"),
        (top, "model -o out.npy --probabilities", "labels alone"),
    ]:
        Path("new.csv").write_text(text)
        before = set(Path().iterdir())
        result = run("predict", "-o", "out.csv", *arguments.split(), "new.csv")
        assert (result.exit_code, set(Path().iterdir())) == (1, before)
        assert message in result.stderr


def test_a_model_replaces_only_a_model_that_is_no_input(labels):
    assert "other than a model" in run("fit", "table.csv", "--save", "fitted.npy").stderr
    assert "is the input" in run("fit", "table.csv", "--like", "model", "--save", "model").stderr
    assert fit_json("table.csv", "--save", "model")["written"] == ["model"]


def test_like_keeps_the_numbers_of_clusters_that_persist(labels):
    later = TABLE[(TRUTH == 2) | ((TRUTH == 1) & (TABLE.index % 3 == 0))]
    pd.concat([later, TABLE[TRUTH == 0].assign(mass_g=lambda t: t["mass_g"] - 9000)]).to_csv(
        "later.csv"
    )
    found = fit_json(
        "later.csv", "--like", "model", "--save", "next", "-o", "a.npy", "--report", "a.html"
    )
    assert found["like"] == {"kept": [1, 2], "new": [3], "retired": [0]}
    renumbered = np.load("a.npy")
    assert np.mean(renumbered[: len(later)] == labels[later.index]) > 0.95
    sizes = {cluster["cluster"]: cluster["size"] for cluster in found["clusters"]}
    assert sizes == {number: np.sum(renumbered == number) for number in (1, 2, 3)}
    run("predict", "next", "later.csv", "-o", "b.npy")
    assert np.load("b.npy").tolist() == renumbered.tolist()
    assert "kept 1, 2; new 3; retired 0" in Path("a.html").read_text("utf-8")
