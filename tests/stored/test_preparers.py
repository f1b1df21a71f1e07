"""A model file holds the table's preparation too."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.pipeline import make_pipeline

import gpuclust
from gpuclust.storage import ModelFileError, archive, save
from tests.stored.record_files import mixed_table, prepared_answers, prepared_model

pytest.importorskip("pyarrow")
pytestmark = pytest.mark.filterwarnings("ignore::gpuclust.WeakAgreementWarning")

FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture(scope="module")
def pipeline():
    return prepared_model()


def test_every_attribute_comes_back(pipeline, tmp_path):
    pipeline[-1].save(tmp_path / "model", pipeline[0])
    loaded = gpuclust.load(tmp_path / "model")
    assert list(loaded.named_steps) == ["prepare", "cluster"]
    for again in (loaded, pickle.loads(pickle.dumps(pipeline))):
        assert_equal(vars(again[0]), vars(pipeline[0]))
        assert_equal(prepared_answers(again), prepared_answers(pipeline))


def test_a_file_of_format_1_prepares_and_answers_as_it_did():
    model = gpuclust.load(FORMAT_1 / "prepared.gpuclust")
    found, expected = prepared_answers(model), np.load(FORMAT_1 / "prepared.npz")
    assert len({encoding["kind"] for encoding in model[0].encodings_}) == 5
    assert (model[0].logged_, len(set(expected["predict"]) - {-1})) == (["spent"], 3)
    assert_allclose(found["matrix"], expected["matrix"], atol=1e-9)
    assert_array_equal(found["predict"], expected["predict"])


def test_a_loaded_model_matches_columns_by_name_and_names_a_missing_one():
    model, table = gpuclust.load(FORMAT_1 / "prepared.gpuclust"), mixed_table(30, 1)
    assert_array_equal(model.predict(table.select(table.column_names[:0:-1])), model.predict(table))
    with pytest.raises(ValueError, match="'town'"):
        model.predict(table.drop_columns("town"))


def test_a_row_with_too_few_cells_gets_no_cluster_from_a_loaded_model(tmp_path):
    table = {"lat": [60, 60.001, 40, 40.001], "lon": [10, 10, 5, 5]}
    preparer = gpuclust.TablePreparer().fit(table)
    model = gpuclust.DBSCAN(1e-3, min_samples=2, metric="haversine").fit(preparer.transform(table))
    model.save(tmp_path / "model", preparer)
    loaded, new = gpuclust.load(tmp_path / "model"), {"lat": [60, None], "lon": [10, None]}
    labels, strengths = loaded.predict(new, return_probabilities=True)
    assert loaded.predict(new).tolist() == labels.tolist() == [model.labels_[0], -1]
    assert strengths.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda fitted: fitted.pop("centres_"), "TablePreparer lacks centres_"),
        (lambda fitted: fitted.update(spreads_=np.ones(1)), "spreads_ has a length of 1"),
        (lambda fitted: fitted["encodings_"].pop(), "encodings_ has a length"),
        (lambda fitted: fitted["encodings_"][2]["levels"].pop(), "number of its levels"),
        (lambda fitted: fitted["encodings_"][4].pop("form"), "a date's form"),
        (lambda fitted: fitted["encodings_"][0].update(kind="other"), "kind is not one of"),
    ],
)
def test_entries_that_do_not_fit_together_are_refused(change, message, tmp_path):
    document = archive.read_archive(FORMAT_1 / "prepared.gpuclust")
    change(document["preparer"]["fitted"])
    archive.write_archive(tmp_path / "model", document)
    with pytest.raises(ModelFileError, match=message):
        gpuclust.load(tmp_path / "model")


@pytest.mark.filterwarnings("error")
def test_a_pipeline_of_frames_predicts_with_no_warning_once_loaded(tmp_path):
    frame = mixed_table(30, 1).to_pandas()
    steps = make_pipeline(gpuclust.TablePreparer(), gpuclust.DBSCAN(min_samples=2))
    save(steps.set_output(transform="pandas").fit(frame), tmp_path / "model")
    assert_array_equal(gpuclust.load(tmp_path / "model").predict(frame), steps[-1].labels_)


def test_another_models_preparer_is_refused(pipeline, tmp_path):
    other = gpuclust.TablePreparer(["mass"]).fit(mixed_table(30, 1))
    with pytest.raises(ValueError, match="gives 1 column"):
        save(pipeline[-1], tmp_path / "model", other)
    assert list(tmp_path.iterdir()) == []
