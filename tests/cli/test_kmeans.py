"""`--method k-means`."""

import pandas as pd
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs

import gpuclust
from tests.cli.test_commands import fit_json, run


def test_it_fits_reports_saves_and_predicts(tmp_path):
    X = make_blobs(300, centers=4, random_state=0)[0].round(3)
    table, out, again, saved = (tmp_path / name for name in ("a.csv", "b.csv", "c.csv", "model"))
    pd.DataFrame(X, columns=["x", "y"]).to_csv(table, index=False)
    options = ("--method", "k-means", "--n-clusters", 4, "--no-scale", "--probabilities")
    found = fit_json(table, *options, "-o", out, "--save", saved, "--report", tmp_path / "a.html")
    model = gpuclust.KMeans(4).fit(X)
    assert found["chosen"] == {"n_clusters": 4, "inertia": model.inertia_}
    assert_array_equal(pd.read_csv(out)["cluster"], model.labels_)
    run("predict", saved, table, "-o", again, "--probabilities")
    assert again.read_text() == out.read_text()
