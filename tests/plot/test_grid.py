"""The sheet of techniques and the histogram of visibility."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

from gpuclust import PathLengthClustering
from gpuclust.ensemble import RULES
from gpuclust.plot.grid import technique_sheet, visibility_histogram
from gpuclust.plot.view import colors_of
from tests.grid.test_geometry import WORKED_L, fit_cells


@pytest.fixture(autouse=True)
def _no_windows():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def test_a_sheet_paints_each_cell_with_its_label_under_each_technique_and_rule():
    model = fit_cells(WORKED_L, ["los_maxvis", "los_mutual"])
    panels = {ax.get_title().split()[0]: ax for ax in technique_sheet(model).axes}
    assert list(panels) == ["population", "los_maxvis", "los_mutual", *RULES, "result"]
    image = panels["los_maxvis"].images[0].get_array()
    across, up = model.cells_.T
    np.testing.assert_array_equal(
        image[up, across], colors_of(model.technique_labels_["los_maxvis"])
    )
    assert image[5, 0].tolist() == [1, 1, 1]


@pytest.mark.parametrize(("n_columns", "shape"), [(1, (1, 200, 3)), (3, (200, 200, 3))])
def test_a_sheet_takes_any_number_of_columns_and_bins(n_columns, shape):
    model = PathLengthClustering(10**6).fit(np.random.default_rng(0).random((30, n_columns)))
    assert technique_sheet(model).axes[0].images[0].get_array().shape == shape
    with pytest.raises(ValueError, match="axes must be two"):
        technique_sheet(model, axes=(0, 3))


def test_the_histogram_counts_the_cells_of_each_visibility():
    bars = visibility_histogram(fit_cells(WORKED_L)).patches
    heights = {bar.get_center()[0]: bar.get_height() for bar in bars if bar.get_height()}
    assert heights == {5: 2, 7: 4, 9: 3}
