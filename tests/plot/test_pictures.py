import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError

import gpuclust
from gpuclust import plot
from gpuclust.plot.scatter import MOST_DOTS
from gpuclust.plot.view import NOISE_COLOR, colors_of

X, LABELS = make_blobs(300, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def dots(ax):
    drawn = ax.collections[-1]
    return np.asarray(drawn.get_offsets()), drawn.get_facecolors()[:, :3]


def test_every_row_is_drawn_in_its_clusters_colour(ax):
    labels = LABELS - 1
    points, colors = dots(plot.clusters(X, labels, ax=ax))
    drawn = {tuple(point): tuple(color) for point, color in zip(points, colors, strict=True)}
    assert drawn == dict(zip(map(tuple, X), map(tuple, colors_of(labels)), strict=True))
    assert tuple(colors[0]) == to_rgb(NOISE_COLOR)
    assert [text.get_text() for text in ax.get_legend().texts] == ["0: 100", "1: 100", "noise: 100"]


def test_twenty_clusters_and_noise_all_differ_in_colour():
    assert len(np.unique(colors_of(np.arange(-1, 20)), axis=0)) == 21


def test_a_flat_cloud_in_many_columns_is_projected_without_loss(ax):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(30, 2)))[0].T
    points, _ = dots(plot.clusters(X @ rotation + 5, LABELS, ax=ax))
    radii = np.linalg.norm(X - X.mean(axis=0), axis=1)
    np.testing.assert_allclose(np.sort(np.linalg.norm(points, axis=1)), np.sort(radii))


def test_a_sample_of_many_rows_keeps_a_rare_cluster(ax):
    rows = np.random.default_rng(0).normal(size=(1_000_000, 2))
    labels = np.zeros(len(rows), int)
    labels[-5:] = 1
    points, colors = dots(plot.clusters(rows, labels, ax=ax))
    assert len(points) <= MOST_DOTS + 5
    assert np.all(colors == colors_of(np.array([1])), axis=1).sum() == 5
    assert "drawn" in ax.get_title()


def test_a_far_outlier_is_counted_instead_of_shrinking_the_rest(ax):
    plot.clusters(np.vstack([X, [1e9, 0]]), [*LABELS, -1], ax=ax)
    assert ax.get_xlim()[1] < 20
    assert "1 far outside" in ax.get_title()


def test_a_far_cluster_stays_in_the_frame(ax):
    plot.clusters(np.vstack([np.tile(X, (10, 1)), X[:20] / 10 + 200]), [0] * 3000 + [1] * 20, ax=ax)
    assert ax.get_xlim()[1] > 200


def test_a_frames_names_label_the_axes(ax):
    pd = pytest.importorskip("pandas")
    plot.clusters(pd.DataFrame(X, columns=["a", "b"]), LABELS, ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")


def test_rows_on_a_gpu(ax, cuda_device):
    from gpuclust.backends.cuda.discovery import open_device

    points, _ = dots(plot.clusters(open_device().xp.to_device(X), LABELS, ax=ax))
    assert set(map(tuple, points)) == set(map(tuple, X))


def test_parent_links_join_each_row_to_its_parent(ax):
    model = gpuclust.RNNLDH(10).fit(X)
    plot.parent_links(X, model, ax=ax)
    children = np.flatnonzero(model.parents_ != np.arange(len(X)))
    expected = np.stack([X[children], X[model.parents_[children]]], axis=1)
    np.testing.assert_array_equal(ax.collections[0].get_segments(), expected)


def test_the_trees_long_edges_are_drawn_as_cut(ax):
    model = gpuclust.MSTDC(cut="global").fit(X)
    kept, cut = (
        lines.get_segments() for lines in plot.spanning_tree(X, model, ax=ax).collections[:2]
    )
    assert (len(kept), len(cut)) == (len(model.tree_edges_) - 2, 2)
    assert min(np.linalg.norm(end - start) for start, end in cut) > model.threshold_


def test_scales_show_every_member(ax):
    model = gpuclust.AutoCluster().fit(X)
    plot.scales(model, ax=ax)
    counts = [
        y for axes in ax.figure.axes for dots in axes.collections for _, y in dots.get_offsets()
    ]
    assert sorted(counts) == sorted(max(member.n_clusters, 1) for member in model.members_)


def test_mistakes_are_named(ax):
    with pytest.raises(ValueError, match="300 rows, but there are 299 labels"):
        plot.clusters(X, LABELS[1:], ax=ax)
    with pytest.raises(NotFittedError, match="needs a fitted MSTDC"):
        plot.spanning_tree(X, gpuclust.RNNLDH(10).fit(X), ax=ax)
