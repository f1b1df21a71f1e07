"""A table's picture speaks in the table's own units."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import gpuclust
from gpuclust import plot

pytest.importorskip("pyarrow")

RANDOM = np.random.default_rng(0)
LABELS = np.arange(100) % 2


def drawn(table, columns=None, **options):
    preparer = gpuclust.TablePreparer(columns).fit(table)
    ax = plot.table_clusters(table, LABELS, preparer, ax=Figure().add_subplot(), **options)
    ax.figure.draw_without_rendering()
    return ax, np.asarray(ax.collections[0].get_offsets())


def test_dates_and_logged_amounts_keep_their_units():
    days = np.datetime64("2024-01-01") + np.arange(100)
    spent = np.exp(RANDOM.normal(5, 2, 100))
    ax, points = drawn({"day": days, "spent": spent}, ["day", "spent"])
    assert_allclose(points[points[:, 0].argsort()], np.column_stack([days.astype(int), spent]))
    assert "Feb" in [text.get_text() for text in ax.get_xticklabels()]
    heights = ax.transData.transform([[0, 1e3], [0, 1e4], [0, 1e5]])[:, 1]
    assert_allclose(*np.diff(heights), rtol=0.1)


def test_a_map_has_north_up_true_proportions_and_no_seam_at_the_date_line():
    table = {"lat": RANDOM.normal(60, 0.1, 100), "lon": np.where(LABELS, 179.9, -179.9)}
    ax, points = drawn(table)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("lon", "lat")
    assert_allclose([ax.get_aspect(), np.ptp(points[:, 0])], [2, 0.2], rtol=0.01)


def test_an_embedding_is_seen_by_angle():
    table = {"vector": list(RANDOM.normal(size=(100, 16)) * RANDOM.uniform(1, 99, (100, 1)))}
    rows, _ = plot.as_seen(table, gpuclust.TablePreparer().fit(table))
    assert_allclose(np.linalg.norm(rows, axis=1), 1)


def test_a_sample_shows_the_sizes_of_the_whole():
    ax, _ = drawn({"a": RANDOM.normal(size=100)}, sizes={0: 4000, 1: 5000, -1: 7})
    assert ax.get_title() == "2 clusters in 9,007 rows (100 drawn)"
    assert [text.get_text() for text in ax.get_legend().texts] == [
        "0: 4,000",
        "1: 5,000",
        "noise: 7",
    ]
