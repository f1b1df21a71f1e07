"""Editing a saved model, and where names, confidences and outlier scores then show."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from tests.cli.test_commands import fit_json, run
from tests.density.cases import blobs

X, TRUTH = blobs((300, 200, 100), apart=14)
TABLE = pd.DataFrame({"x": [np.nan, *X[:, 0], 90], "y": [np.nan, *X[:, 1], 90], "secret": "hidden"})
NAME = '=Students, "1.5" <b>'


@pytest.fixture(autouse=True)
def fitted(in_empty_folder):
    TABLE.to_csv("table.csv", index=False)
    options = "--exclude secret --no-scale --save model -o fitted.csv --probabilities"
    return fit_json("table.csv", *options.split())


def succeed(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_confidences_and_outliers_reach_the_summary_and_the_output(fitted):
    model, output = gpuclust.load("model")[-1], pd.read_csv("fitted.csv")
    confidences = [cluster["confidence"] for cluster in fitted["clusters"]]
    assert confidences == pytest.approx(model.confidences_, abs=1e-4)
    assert_array_equal(output["confidence"][1:-1], np.take(confidences, model.labels_[:-1]))
    assert output["outlier_score"][1:].tolist() == pytest.approx(model.outlier_scores_)
    assert fitted["outliers"][0] == {"row": len(TABLE), "score": model.outlier_scores_.max()}
    succeed("predict", "model", "table.csv", "-o", "again.csv", "--probabilities")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), output)


def test_edits_reach_the_output_and_the_report():
    edits = "--split", 0, "--merge", "2,1", "--name", f"3={NAME}"
    clusters = json.loads(succeed("edit", "model", *edits, "--json"))["clusters"]
    assert [(one["cluster"], one.get("name")) for one in clusters] == [
        (0, None),
        (1, None),
        (3, NAME),
    ]
    assert NAME in succeed("edit", "model")

    TABLE.rename(columns=str.upper).to_csv("new.csv", index=False, sep=";", decimal=",")
    succeed("predict", "model", "new.csv", "-o", "out.parquet")
    succeed("predict", "model", "new.csv", "-o", "out.csv", "--report", "page.html")
    for output, name in (
        (pd.read_parquet("out.parquet"), NAME),
        (pd.read_csv("out.csv", sep=";"), f"'{NAME}"),
    ):
        assert_array_equal(output["cluster"][1:-1] == 1, TRUTH > 0)
        assert_array_equal(output["cluster_name"].fillna("") == name, output["cluster"] == 3)
    page = Path("page.html").read_text(encoding="utf-8")
    assert "=Students, &#34;1.5&#34; &lt;b&gt;" in page
    assert "Most unusual rows" in page
    assert "hidden" not in page.partition("</style>")[2]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("--merge 1,9", "There is no cluster 9"),
        ("--merge one,two", "such as 1,4, not 'one'"),
        ("--name 2", "such as 2=Students, not '2'"),
        ("--save table.csv", "something other than a model"),
    ],
)
def test_a_bad_edit_leaves_the_model_as_it_was(edit, message):
    before = Path("model").read_bytes()
    result = run("edit", "model", "--split", 0, *edit.split())
    assert (result.exit_code, Path("model").read_bytes()) == (1, before)
    assert message in result.stderr


def test_like_keeps_names_and_says_which_rows_moved():
    succeed("edit", "model", "--merge", "1,2", "--name", "1=Others", "--save", "edited")
    assert gpuclust.load("model")[-1].n_clusters_ == 3
    options = "table.csv", "--no-scale", "--like", "edited"
    summary = fit_json(*options)
    assert summary["moved"] == [{"from": 1, "to": 3, "rows": 100}]
    assert [cluster.get("name") for cluster in summary["clusters"]] == [None, "Others", None]
    assert "100 rows (16.6%): 100 from 1 to 3" in succeed("fit", *options)
