import io
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import NearestNeighbors

import gpuclust
from gpuclust import plot
from gpuclust.plot import view
from gpuclust.plot.palette import NOISE_COLOR
from gpuclust.plot.view import MOST_DOTS, colors_of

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


def share_beside_their_own_colour(ax):
    points, colors = dots(ax)
    nearest = NearestNeighbors(n_neighbors=1).fit(points).kneighbors()[1][:, 0]
    return np.all(colors == colors[nearest], axis=1).mean()


@pytest.mark.parametrize("numbers", [range(20), range(64), range(500, 3, -9), [3, 23, 43]])
def test_a_colour_in_the_legend_belongs_to_that_cluster_alone(ax, numbers):
    sizes = dict(zip([*numbers, -1], range(99, 0, -1), strict=False))
    labels = np.repeat(list(sizes), list(sizes.values()))
    points, colors = dots(plot.clusters(np.column_stack([labels, labels]), labels, ax=ax))
    keys = {key.get_label(): key.get_color() for key in ax.get_legend().legend_handles}
    for number in [*numbers[:20], -1]:
        color = to_rgb(keys.pop(f"{'noise' if number < 0 else number}: {sizes[number]}"))
        assert set(points[np.linalg.norm(colors - color, axis=1) < 0.1, 0]) == {number}
    assert list(keys) == [f"{len(numbers) - 20} more, in\npale colours"] * (len(numbers) > 20)


def test_a_cluster_keeps_its_colour_when_others_come_and_go():
    assert colors_of(np.array([4, 31, 31]))[0].tolist() == colors_of(np.arange(9))[4].tolist()


def test_no_number_covers_another_at_any_size(ax):
    rows, labels = make_blobs(1200, centers=60, cluster_std=0.2, random_state=0)
    plot.clusters(rows, labels, ax=ax)
    counts = []
    for inches in (3, 12):
        ax.figure.set_size_inches(inches, inches)
        ax.figure.draw_without_rendering()
        shown = [text for text in ax.texts if text.get_visible()]
        boxes = [text.get_window_extent() for text in shown]
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        for text in shown:
            assert list(text.get_position()) in rows[labels == int(text.get_text())].tolist()
        counts.append(len(shown))
    assert 10 < counts[0] < 50 < counts[1]


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_clusters_that_principal_axes_would_mix_are_laid_out_apart(ax, unit):
    labels = np.arange(120) % 12
    rows = np.eye(12)[labels] + np.random.default_rng(0).normal(0, 0.1, (120, 12))
    rows[:, 0] += 30 * (labels % 2)  # So the first axis alone holds nearly all the variance.
    plot.clusters(rows * unit, labels, ax=ax)
    assert "by neighbours" in ax.get_xlabel()
    assert share_beside_their_own_colour(ax) > 0.95


def test_the_layout_takes_a_sample_with_every_cluster_and_places_other_rows_by_it(monkeypatch):
    monkeypatch.setattr(view, "MOST_LAID_OUT", 100)
    labels = np.append(np.arange(5000) % 8, [8] * 6)
    rows = np.eye(9)[labels] + np.random.default_rng(0).normal(0, 0.05, (len(labels), 9))
    seen = view.View(rows, labels)
    assert len(seen.rows) <= 150
    assert np.sum(labels[seen.rows] == 8) >= 5
    nearest = NearestNeighbors(n_neighbors=1).fit(seen.points)
    beside = nearest.kneighbors(seen.place(np.arange(len(rows))))[1][:, 0]
    np.testing.assert_array_equal(labels[seen.rows][beside], labels)


def test_rows_with_no_place_or_no_part_are_counted_and_not_drawn(ax):
    plot.clusters(np.vstack([X, [np.nan, 0], [5, 5]]), [*LABELS, -1, -2], ax=ax)
    assert set(map(tuple, dots(ax)[0])) == set(map(tuple, X))
    assert ax.get_title() == "3 clusters in 302 rows (300 drawn)"


def test_names_stay_text(ax):
    plot.clusters(X, LABELS, names=["$a^$ <b>&amp;", "\x1b[1m" + "y" * 999], ax=ax)
    with rc_context({"svg.fonttype": "none"}), io.BytesIO() as file:
        ax.figure.savefig(file, format="svg")
        texts = list(ElementTree.fromstring(file.getvalue()).itertext())
    assert {"$a^$ <b>&amp;", "\ufffd[1m" + "y" * 33 + "..."} <= set(texts)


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
    with pytest.raises(ValueError, match="no row to draw"):
        plot.clusters(X, LABELS - 9, ax=ax)
    with pytest.raises(NotFittedError, match="needs a fitted MSTDC"):
        plot.spanning_tree(X, gpuclust.RNNLDH(10).fit(X), ax=ax)
