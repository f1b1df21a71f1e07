"""A saved model comes back whole, and a file that is not whole gives a clear error."""

import copy
import dataclasses
import io
import json
import os
import pickle
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gpuclust
from gpuclust.loading import ESTIMATORS, load
from gpuclust.storage import ModelFileError, archive, fields, save
from gpuclust.tables.stored import PREPARER
from tests.stored.record import cases
from tests.stored.record_files import file_cases, flat_answers

pytestmark = pytest.mark.filterwarnings("ignore::gpuclust.WeakAgreementWarning")

HERE = Path(__file__).parent
_, _, X, _, NEW = next(cases())
CASES = {name: case for name, *case in file_cases()} | {
    "cosine-float16": (gpuclust.AutoCluster(metric="cosine"), X.astype(np.float16), None, NEW),
    "int8": (gpuclust.MSTDC(), X.astype(np.int8), None, NEW),
    "one-row": (gpuclust.AutoCluster(), X[:1], None, NEW),
    "all-noise": (gpuclust.DBSCAN(1e-3, min_samples=9), X, None, NEW),
    "grid": (gpuclust.PathLengthClustering(np.array([8, 9])), X, np.full(len(X), 0.3), NEW),
    "mahalanobis": (
        gpuclust.HDBSCAN(np.int64(9), metric="mahalanobis", metric_params={"VI": np.eye(2)}),
        *(X, None, NEW),
    ),
    "matrix": (
        gpuclust.DBSCAN(metric="precomputed"),
        *(pairwise_distances(X), None, pairwise_distances(NEW, X)),
    ),
}


@cache
def fitted(name):
    model, rows, weights, _ = CASES[name]
    return model.fit(rows, sample_weight=weights)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.gpuclust"


def laid_open(value):
    """Nested plain values, with the classes and dtypes, and without the caches."""
    if isinstance(value, np.ndarray):
        return str(value.dtype), value
    if sparse.issparse(value):
        return "sparse", laid_open(value.toarray())
    if dataclasses.is_dataclass(value):
        return type(value), laid_open(vars(value))
    if isinstance(value, dict):
        caches = ("_host_space", "_engine", "_searcher", "_nearest", "_chunk_lengths", "table")
        return {name: laid_open(entry) for name, entry in value.items() if name not in caches}
    if isinstance(value, list | tuple):
        return type(value), [laid_open(entry) for entry in value]
    return value


def rewrite(path, change):
    document = archive.read_archive(path)
    change(document)
    archive.write_archive(path, document)


@pytest.mark.parametrize("name", CASES)
def test_every_attribute_comes_back(name, path):
    model, new = fitted(name), CASES[name][-1]
    model.save(path)
    for loaded in (load(path), pickle.loads(pickle.dumps(model))):
        assert type(loaded) is type(model)
        assert_equal(laid_open(vars(loaded)), laid_open(vars(model)))
        assert_equal(*(one.predict(new, return_probabilities=True) for one in (loaded, model)))
        assert_equal(flat_answers(loaded, new), flat_answers(copy.deepcopy(model), new))


@pytest.mark.parametrize("name", ["auto-weighted", "hdbscan", "path-length"])
def test_a_pickle_holds_the_files_state_and_none_of_our_inner_classes(name, path):
    model = fitted(name)
    model.save(path)
    in_pickle = model.__getstate__()["_gpuclust_model"]["fitted"]
    assert_equal(in_pickle, archive.read_archive(path)["estimator"]["fitted"])
    named = []

    class Watchful(pickle.Unpickler):
        def find_class(self, module, name):
            named.append((module, name))
            return super().find_class(module, name)

    Watchful(io.BytesIO(pickle.dumps(model))).load()
    assert [name for module, name in named if "numpy" not in module] == [type(model).__name__]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [case[0] for case in file_cases()])
def test_a_file_of_format_1_answers_as_it_did(name):
    model = load(HERE / "format-1" / f"{name}.gpuclust")
    expected = dict(np.load(HERE / "format-1" / f"{name}.npz"))
    assert_array_equal(model.labels_, expected["0.labels_"])
    assert_equal(flat_answers(model, CASES[name][-1]), expected)


def test_a_loaded_model_has_its_other_methods(path):
    fitted("hdbscan").save(path)
    assert_array_equal(load(path).dbscan_clustering(1.0), fitted("hdbscan").dbscan_clustering(1.0))
    fitted("grid").save(path)
    for method in ("path_lengths", "line_of_sight", "visibility"):
        assert_array_equal(getattr(load(path), method)(), getattr(fitted("grid"), method)())


def test_a_frames_column_names_are_still_checked(path):
    frame = pytest.importorskip("pandas").DataFrame(X, columns=["größe", "$array"])
    gpuclust.DBSCAN().fit(frame).save(path)
    assert load(path).feature_names_in_.tolist() == ["größe", "$array"]
    with pytest.raises(ValueError, match="same order"):
        load(path).predict(frame[["$array", "größe"]])


def test_values_that_json_lacks_come_back(path):
    document = {"a": (1, -np.inf), "b": {"$array": "text"}, "c": {2: np.nan}, "d": "\udcff", "": {}}
    archive.write_archive(path, document)
    assert_equal(laid_open(archive.read_archive(path)), laid_open(document))
    json.loads(zipfile.ZipFile(path).read("model.json"), parse_constant=pytest.fail)


def test_saving_a_loaded_model_gives_the_same_bytes(path):
    fitted("auto-haversine").save(path)
    first = path.read_bytes()
    load(path).save(path)
    assert path.read_bytes() == first


def test_the_manual_names_every_entry():
    def names(field):
        inner = (
            [kind for _, kind in getattr(field, "kinds", {}).values()] if is_choice(field) else []
        )
        inner += [field.inner] if hasattr(field, "inner") else []
        yield from field.kinds if is_choice(field) else ()
        for name, entry in getattr(field, "entries", {}).items():
            yield name
            inner.append(entry.field)
        for one in inner:
            yield from names(one)

    def is_choice(field):
        return isinstance(field, fields.OneOf)

    manual = (HERE.parents[1] / "docs" / "model-file.md").read_text(encoding="utf-8")
    stored = {name for one in ESTIMATORS for name in names(getattr(gpuclust, one)()._record())}
    stored |= set(names(PREPARER))
    assert len(stored) > 50
    assert [name for name in stored if f"`{name}`" not in manual] == []


def test_any_damage_is_reported_or_harmless(path):
    model = gpuclust.DBSCAN(1.5, min_samples=2).fit(X[:4])
    model.save(path)
    whole, expected, n_refused = path.read_bytes(), laid_open(vars(model)), 0
    directory = whole.index(b"PK\x01\x02")
    for place in [*range(0, directory, 23), *range(directory, len(whole), 3)]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            assert_equal(laid_open(vars(load(path))), expected)
        except ModelFileError:
            n_refused += 1
    assert n_refused > directory // 40
    for length in range(0, len(whole), 97):
        path.write_bytes(whole[:length])
        with pytest.raises(ModelFileError, match="damaged or incomplete"):
            load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda step: step["fitted"].pop("tree"), "HDBSCAN lacks tree"),
        (lambda step: step["fitted"].update(labels_=np.arange(3)), "length"),
        (lambda step: step["fitted"].update(n_features_in_=5), "length"),
        (lambda step: step["fitted"].update(point_labels="many"), "point_labels is not an array"),
        (lambda step: step["fitted"]["tree"]["first"].fill(999), "first points beyond the points"),
        (lambda step: step["fitted"].update(search={"other": 1}), "search is not one of"),
        (lambda step: step.update({"class": "knn"}), "later release.*no knn"),
        (lambda step: step["parameters"].update(fit=1), "later release.*no parameter fit"),
    ],
)
def test_entries_that_do_not_fit_together_are_refused(path, change, message):
    fitted("hdbscan").save(path)
    rewrite(path, lambda document: change(document["estimator"]))
    with pytest.raises(ModelFileError, match=message):
        load(path)


def test_a_later_format_asks_for_an_upgrade(path):
    fitted("int8").save(path)
    rewrite(path, lambda document: document.update(format=3, estimator="anything"))
    with pytest.raises(ModelFileError, match=r"format 3, and this one reads up to 2\)\. Upgrade"):
        load(path)


def test_a_later_format_is_named_however_it_stores_its_arrays(path):
    with zipfile.ZipFile(path, "w") as written:
        written.writestr(
            "model.json", '{"type": "gpuclust model", "format": 3, "a": {"$array": 0}}'
        )
        written.writestr("arrays.bin", "other", zipfile.ZIP_DEFLATED)
    with pytest.raises(ModelFileError, match="later release"):
        load(path)


def test_other_files_are_named_for_what_they_are(path):
    path.write_bytes(pickle.dumps(fitted("int8")))
    with pytest.raises(ModelFileError, match="is a pickle"):
        load(path)
    path.write_text("a,b\n1,2\n")
    for other in (path, HERE / "format-1" / "hdbscan.npz"):
        with pytest.raises(ModelFileError, match="not a gpuclust model file"):
            load(other)


def test_an_array_of_pickled_objects_is_not_opened(path):
    heading = {"type": "gpuclust model", "format": 1}
    with zipfile.ZipFile(path, "w") as written:
        written.writestr("model.json", json.dumps({**heading, "a": {"$array": "objects.npy"}}))
        with written.open("objects.npy", "w") as member:
            np.save(member, np.array([{}], object))
    with pytest.raises(ModelFileError, match="holds object, and not numbers"):
        load(path)


@pytest.mark.parametrize("shape", [(10**6, 10**6), (2**70,), (-4,), (3,)])
def test_an_array_is_no_larger_than_the_bytes_that_hold_it(path, shape):
    heading = {"type": "gpuclust model", "format": 1}
    with zipfile.ZipFile(path, "w") as written:
        written.writestr("model.json", json.dumps({**heading, "a": {"$array": "a.npy"}}))
        with written.open("a.npy", "w") as member:
            header = {"descr": "<f8", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
            member.write(bytes(16))
    with pytest.raises(ModelFileError, match=r"claims a shape of .* holds 16 bytes"):
        load(path)


def test_a_part_is_no_larger_than_the_file(path):
    with zipfile.ZipFile(path, "w") as written:
        written.writestr("model.json", "{}")
        written.filelist[0].file_size = written.filelist[0].compress_size = 10**12
    with pytest.raises(ModelFileError, match="claim 1,000,000,000,000 bytes"):
        load(path)


def test_what_a_file_cannot_hold_is_refused_and_still_pickles(path):
    class Own(gpuclust.DBSCAN):
        pass

    by_callable = gpuclust.DBSCAN(metric=np.dot).fit(np.abs(X[:9]))
    with pytest.raises(TypeError, match="cannot hold metric="):
        by_callable.save(path)
    by_callable.note = "kept"
    assert pickle.loads(pickle.dumps(by_callable)).note == "kept"
    with pytest.raises(TypeError, match="not Own"):
        Own().fit(X).save(path)
    with pytest.raises(TypeError, match="not StandardScaler"):
        save(make_pipeline(StandardScaler(), gpuclust.DBSCAN()).fit(X), path)
    with pytest.raises(NotFittedError):
        gpuclust.AutoCluster().save(path)
    altered = gpuclust.DBSCAN().fit(X)
    altered.labels_ = altered.labels_[:5]
    with pytest.raises(ValueError, match="not as fit left it"):
        altered.save(path)
    assert list(path.parent.iterdir()) == []


@pytest.mark.parametrize("failure", [OSError(28, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch, failure):
    def fail(*args, **kwargs):
        raise failure

    path.write_bytes(b"earlier")
    monkeypatch.setattr(archive.npy, "write_array", fail)
    with pytest.raises(type(failure)):
        fitted("int8").save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"earlier"]


@pytest.mark.skipif(os.name != "posix", reason="Needs links and modes.")
def test_a_link_and_a_private_mode_outlast_saving(path):
    path.touch(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    fitted("int8").save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert load(path).n_clusters_ == fitted("int8").n_clusters_


def test_a_path_that_cannot_be_written_is_named(path):
    with pytest.raises(FileNotFoundError, match=r"absent.model"):
        fitted("int8").save(path.parent / "absent" / "model")
    path.touch()
    with pytest.raises(OSError, match=r"model\.gpuclust.inner"):
        fitted("int8").save(path / "inner")
    with pytest.raises(FileExistsError, match="Not a regular file"):
        fitted("int8").save(path.parent)
