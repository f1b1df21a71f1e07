"""HDBSCAN and DBSCAN on the command line, and lengths on a map."""

import numpy as np
import pandas as pd
import pytest

import gpuclust
from tests.cli.test_commands import fit_json, run

METRES_A_DEGREE = 111_195
SPOTS = np.array([[60.0, 179.9999], [60.01, 179.99]])


@pytest.fixture
def trips(tmp_path):
    """Two rings of 80 m radius, one of them across the date line, among scattered rows."""
    random = np.random.default_rng(0)
    turns = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    ring = np.column_stack([np.sin(turns), 2 * np.cos(turns)]) * 80 / METRES_A_DEGREE
    rows = np.vstack([SPOTS[0] + ring, SPOTS[1] + ring[::2], random.uniform(50, 55, (40, 2))])
    rows[:, 1] = (rows[:, 1] + 180) % 360 - 180
    table = pd.DataFrame({"fare": random.random(len(rows)), "lon": rows[:, 1], "lat": rows[:, 0]})
    table.to_csv(tmp_path / "trips.csv", index=False)
    return tmp_path / "trips.csv"


@pytest.mark.parametrize(("eps", "radius", "unit"), [("200m", 80, "m"), ("0.2 KM", 0.08, "km")])
def test_a_length_finds_hot_spots_and_gives_their_places(trips, monkeypatch, eps, radius, unit):
    monkeypatch.setattr("gpuclust.tables.files.sample.SAMPLE_ROWS", 20)
    found = fit_json(trips, "--eps", eps)
    assert (found["method"], found["metric"], found["n_noise"]) == ("dbscan", "haversine", 40)
    for cluster, spot in zip(found["clusters"], SPOTS, strict=True):
        place = cluster["place"]
        assert [place["latitude"], place["longitude"]] == pytest.approx(spot, abs=1e-6)
        assert (place["radius"], place["unit"]) == (pytest.approx(radius, rel=1e-3), unit)


def test_the_summary_speaks_in_the_given_unit(trips):
    text = run("fit", trips, "--eps", "200m").stdout
    for expected in ("60.00000, 179.99990", "80 m", "eps 200 m"):
        assert expected in text
    assert fit_json(trips, "--eps", "1.5km")["n_clusters"] == 1
    assert fit_json(trips, "--eps", "1m")["clusters"] == []


def test_hdbscan_takes_its_options_and_draws_its_tree(trips, tmp_path):
    options = ("--method", "hdbscan", "--min-cluster-size", 20, "--min-samples", 4)
    picture = ("--plot", tmp_path / "tree.png", "--plot-kind", "hierarchy")
    found = fit_json(trips, *options, "--metric", "haversine", *picture, "-o", tmp_path / "out.npy")
    rows = np.radians(gpuclust.read_table(trips).to_pandas()[["lat", "lon"]])
    expected = gpuclust.HDBSCAN(20, 4, metric="haversine").fit_predict(rows)
    assert np.load(tmp_path / "out.npy").tolist() == expected.tolist()
    assert (tmp_path / "tree.png").stat().st_size > 5000
    assert fit_json(trips, *options, "--eps", "2km")["n_clusters"] == found["n_clusters"] - 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--method", "dbscan"), "needs --eps"),
        (("--eps", "0.1", "--metric", "haversine"), "such as 200m"),
        (("--eps", "200m", "--metric", "cosine"), "latitude and longitude"),
        (("--eps", "1,5km"), "--eps takes a number"),
        (("--eps", "0"), "above 0"),
        (("--eps", "3", "--method", "mst-dc"), "--eps needs --method hdbscan or dbscan"),
    ],
)
def test_a_wrong_length_is_named(trips, options, message):
    result = run("fit", trips, *options)
    assert (result.exit_code, message in " ".join(result.stderr.split())) == (1, True)
