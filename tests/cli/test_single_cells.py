"""An .h5ad file comes back with its clusters, and they are described by their genes."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gpuclust
from tests.cli.groups import GROUP, POINTS, TABLE, fail, succeed

h5py = pytest.importorskip("h5py")
pytestmark = pytest.mark.usefixtures("in_empty_folder")

GENES = [f"G{number}" for number in range(30)]
PLANTED = [{"G0", "G1"}, {"G2", "G3"}, {"G4", "G5"}]
random = np.random.default_rng(0)
RATES = np.where(np.arange(30) // 2 == GROUP[:, None], 9, np.where(np.arange(30) < 6, 0.1, 2))
# The last group is sequenced far more deeply, which must not make markers of all its genes.
COUNTS = random.poisson(RATES * np.array([1, 1, 5])[GROUP, None]).astype(np.float32)


@pytest.fixture
def cells(anndata):
    names = pd.DataFrame(index=GENES)
    kinds = pd.DataFrame({"donor": pd.Categorical(["é", "b"] * 45)}).rename(index="c{}".format)
    cells = anndata.AnnData(sparse.csr_matrix(COUNTS), kinds, names, {"note": {"by": "us"}})
    cells.obsm["X_pca"], cells.layers["spliced"] = np.array(POINTS), cells.X / 2
    cells.obsp["distances"] = sparse.eye(90, format="csr")
    return cells


def contents(path):
    found = {}

    def note(name, element):
        values = np.asarray(element[()]).tolist() if hasattr(element, "dtype") else None
        attributes = {key: np.asarray(value).tolist() for key, value in element.attrs.items()}
        found[name] = repr(values), attributes, getattr(element, "compression", None)

    with h5py.File(path) as file:
        file.visititems(note)
    return found


def test_a_round_trip_adds_only_the_columns_and_scanpy_reads_them(cells):
    scanpy = pytest.importorskip("scanpy")
    cells.obsm["X_pca"][:2] = [[np.nan, np.nan], [99, 99]]
    cells.write_h5ad("a.h5ad", compression="gzip")
    succeed("fit", "a.h5ad", "--eps", 3, "-o", "b.h5ad", "--probabilities", "--save", "model")
    before, after = contents("a.h5ad"), contents("b.h5ad")
    assert after["obs"][1].pop("column-order") == ["donor", "cluster", "probability"]
    del before["obs"][1]["column-order"]
    assert {name: after[name] for name in before} == before
    assert {name.split("/")[1] for name in after.keys() - before} == {"cluster", "probability"}

    read = scanpy.read_h5ad("b.h5ad")
    clusters = read.obs["cluster"]
    assert list(clusters.cat.categories) == ["-1", "0", "1", "2"]
    assert (clusters.isna().tolist()[:2], clusters["c1"]) == ([True, False], "-1")
    assert len(set(zip(clusters[2:], GROUP[2:], strict=True))) == 3
    assert set(scanpy.get.obs_df(read, ["cluster", "G4"]).query("G4 > 20")["cluster"]) == {"0"}

    succeed("predict", "model", "b.h5ad", "-o", "c.h5ad")
    assert_array_equal(*scanpy.read_h5ad("c.h5ad").obs[["cluster", "cluster_2"]][1:].to_numpy().T)


@pytest.mark.parametrize("files", ["a.h5ad", "part-*.h5ad"])
def test_the_summary_and_the_report_name_the_marker_genes(cells, files):
    cells.write_h5ad("a.h5ad")
    cells[:40].copy().write_h5ad("part-1.h5ad")
    cells[40:, ::-1].copy().write_h5ad("part-2.h5ad")
    report = ["--report", "a.html"] * (files == "a.h5ad")
    summary = json.loads(succeed("fit", files, "--eps", 3, "--json", *report))
    for cluster in summary["clusters"]:
        genes = [marker["gene"] for marker in cluster["markers"]]
        assert set(genes) == PLANTED[GROUP[cluster["typical_row"]["row"] - 1]]
        assert cluster["set_apart_by"][0]["inside"] == ", ".join(genes)
        assert not report or f"<bdi>{genes[0]}</bdi>" in Path("a.html").read_text("utf-8")


@pytest.mark.parametrize("form", ["csr", "csc", "dense", "logged", "scaled beside raw"])
def test_the_figures_are_the_same_however_the_counts_are_stored(cells, form, monkeypatch):
    logged = np.log1p(1e4 * COUNTS / COUNTS.sum(axis=1, keepdims=True, dtype=np.float64))
    if form == "scaled beside raw":
        cells.raw = cells
    stored = {"csr": cells.X, "csc": cells.X.tocsc(), "dense": COUNTS, "logged": logged}
    cells.X = stored.get(form, logged - logged.mean(axis=0))
    cells.write_h5ad("a.h5ad")
    monkeypatch.setattr("gpuclust.tables.io.expression._BLOCK_VALUES", 500)
    labels = np.where(np.arange(90) < 3, -2, 7 * GROUP)
    found = gpuclust.marker_genes("a.h5ad", labels)
    assert [{marker.gene for marker in found[7 * group]} for group in range(3)] == PLANTED
    marker = found[7][0]
    values = logged[:, GENES.index(marker.gene)]
    inside, outside = values[labels == 7], values[(labels == 0) | (labels == 14)]
    expected = [inside.mean(), outside.mean(), np.mean(inside > 0), np.mean(outside > 0)]
    assert_allclose(list(vars(marker).values())[1:], expected, rtol=1e-6)


def test_sparse_counts_are_never_made_dense(anndata):
    """As a dense matrix, these would take 14 GB."""
    groups = np.arange(60_000) % 2
    counts = sparse.csr_matrix((np.ones(60_000), groups, np.arange(60_001)), (60_000, 30_000))
    genes = pd.DataFrame({"feature_name": [f"S{n}" for n in range(30_000)]})
    anndata.AnnData(counts, var=genes.rename(index="ENSG{}".format)).write_h5ad("a.h5ad")
    tracemalloc.start()
    found = gpuclust.marker_genes("a.h5ad", groups)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [[marker.gene for marker in found[group]] for group in (0, 1)] == [["S0"], ["S1"]]
    assert peak < 50e6


def test_clusters_by_chance_have_no_markers_and_a_table_has_no_h5ad_copy(cells):
    cells.write_h5ad("a.h5ad")
    assert gpuclust.marker_genes("a.h5ad", np.arange(90) % 2) == {0: [], 1: []}
    TABLE.to_csv("a.csv")
    assert "only an .h5ad file" in fail("fit", "a.csv", "-o", "b.h5ad")
