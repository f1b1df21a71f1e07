"""Estimators that a release pickled load whole, and give the answers that they gave then."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_equal
from sklearn.base import clone

import gpuclust
from gpuclust import load
from gpuclust.storage import models
from tests.stored.record import answers

FIXTURES = sorted(Path(__file__).parent.glob("*/*.pickle.gz"))


def read(path):
    return pickle.loads(gzip.decompress(path.read_bytes()))


def test_every_estimator_has_a_fixture():
    kinds = {type(pickle.loads(read(path)["model"])).__name__ for path in FIXTURES}
    assert kinds == {"AutoCluster", "MSTDC", "PathLengthClustering", "RNNLDH"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_released_pickle_answers_as_it_did(path, tmp_path):
    record = read(path)
    model = pickle.loads(record["model"])
    assert [name for name in record["public"] if not hasattr(model, name)] == []
    assert_equal(model.labels_, record["answers"][0]["labels_"])
    assert clone(model).get_params() == model.get_params()
    model.save(tmp_path / "model")
    for loaded in (model, pickle.loads(pickle.dumps(model)), load(tmp_path / "model")):
        assert_equal(answers(loaded, record["new"]), record["answers"])


def test_a_pickle_from_a_later_release_is_refused(monkeypatch):
    model = gpuclust.MSTDC().fit(np.arange(20.0)[:, None])
    with monkeypatch.context() as patch:
        patch.setattr(models, "FORMAT", models.FORMAT + 1)
        pickled = pickle.dumps(model)
    with pytest.raises(ValueError, match="later release"):
        pickle.loads(pickled)
