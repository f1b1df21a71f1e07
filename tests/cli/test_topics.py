"""From a column of text to topics, with the real sentence model."""

import json
import os
import pickle
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import gpuclust
from gpuclust import TablePreparer
from gpuclust.sentences import embedder, fetching
from gpuclust.sentences.folder import EmbedderError
from gpuclust.tables import TableError
from tests.cli.groups import fail, succeed
from tests.cli.reading import read

hub = pytest.importorskip("huggingface_hub")
network = pytest.importorskip("gpuclust.sentences.network")
pytestmark = pytest.mark.usefixtures("in_empty_folder")

FRAMES = {
    "parcel": ["my parcel has not arrived", "the courier lost the parcel", "delivery is very late"],
    "password": ["I forgot my password", "cannot log in with this password", "my login fails"],
    "refund": ["please refund the money", "I was charged twice, refund it", "I want my money back"],
}
# In cosine distance a topic holds together within 0.33, and the topics lie over 0.52 apart.
ENDINGS = ["", " today", " again", " now", ", thanks", " this week", " sadly", "!"]
TICKETS = pd.DataFrame(
    [
        (start + ending, topic)
        for topic, starts in FRAMES.items()
        for start, ending in product(starts, ENDINGS)
    ],
    columns=["message", "topic"],
).assign(minutes=np.arange(72) / 8)


@pytest.fixture(scope="module")
def snapshot():
    try:
        return fetching.fetched(fetching.DEFAULT)[0]
    except EmbedderError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(error))


@pytest.fixture
def embedded(snapshot, monkeypatch):
    """The texts that reach the network from now on."""
    texts, embed = [], network.Network.embed
    monkeypatch.setattr(
        network.Network, "embed", lambda self, new, *a: texts.extend(new) or embed(self, new, *a)
    )
    return texts


@pytest.fixture
def own_folder(snapshot, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (folder / "model.onnx").symlink_to(snapshot / "onnx" / "model.onnx")
    (folder / "tokenizer.json").symlink_to(snapshot / "tokenizer.json")
    return folder


def test_a_file_of_texts_becomes_named_topics_and_predict_takes_raw_text(embedded):
    pd.concat([TICKETS, TICKETS[:9], TICKETS[:1].assign(message="")]).to_csv("a.csv", index=False)
    options = "--text message --truth topic --method dbscan --eps 0.45 --json"
    written = ["--save", "model", "--report", "a.html", "-o", "a.npy"]
    summary = json.loads(succeed("fit", "a.csv", *options.split(), *written))
    assert len(embedded) == len(set(embedded)) <= len(TICKETS)
    assert (summary["scores"]["adjusted_rand_index"], summary["n_left_out"]) == (1, 1)
    labels, page = np.load("a.npy"), Path("a.html").read_text("utf-8")
    for cluster in summary["clusters"]:
        members = TICKETS[labels[: len(TICKETS)] == cluster["cluster"]]
        assert members["topic"].iloc[0] in cluster["topic"].split(", ")
        assert cluster["typical_row"]["name"] in set(members["message"])
        assert cluster["topic"] in page
    Path("b.csv").write_text("Message\nplease refund my money\nthe courier lost my parcel\n")
    succeed("predict", "model", "b.csv", "-o", "b.npy")
    assert np.load("b.npy").tolist() == [labels[71], labels[0]]


def test_vectors_follow_meaning_and_owe_nothing_to_the_other_rows(snapshot, monkeypatch):
    texts = ["a cat sat", "the kitten is sitting", "stocks fell", "tax rose", "long " * 3000]
    preparer = TablePreparer(text="t", n_jobs=2).fit({"t": texts[:2]})
    together = preparer.transform({"t": texts})
    assert (together.shape, together.dtype, preparer.metric_) == ((5, 384), np.float32, "cosine")
    assert_allclose(np.linalg.norm(together, axis=1), 1, rtol=1e-6)
    assert together[0] @ together[1] > 0.5 > 0.2 > together[0] @ together[2]
    model, _ = embedder.open_embedder(fetching.DEFAULT, "auto")
    alone = [model._network.embed([text], 1, lambda steps: None)[0] for text in texts[:4]]
    assert_array_equal(alone, together[:4])


def test_a_pipeline_takes_other_columns_too_and_pickles(snapshot):
    preparer = TablePreparer(["minutes"], text="message").fit(TICKETS)
    matrix = pickle.loads(pickle.dumps(preparer)).transform(TICKETS)
    assert (matrix.shape, preparer.metric_) == ((72, 385), "euclidean")
    assert_array_equal(matrix, preparer.transform(TICKETS[::-1])[::-1])
    alone = TablePreparer(text="message").fit(TICKETS)
    labels = gpuclust.DBSCAN(0.45).fit_predict(alone.transform(TICKETS))
    assert adjusted_rand_score(TICKETS["topic"], labels) == 1
    assert gpuclust.describe(TICKETS, labels, alone)["topic"].str.contains("|".join(FRAMES)).all()


def test_a_model_notices_another_embedder_and_follows_a_moved_one(own_folder):
    TICKETS[::8].to_csv("a.csv", index=False)
    succeed("fit", "a.csv", "--text", "message", "--embedder", "mine", "--save", "model")
    own_folder.rename("moved")
    predict = ["predict", "model", "a.csv", "-o", "b.npy"]
    assert "There is no folder" in fail(*predict)
    succeed(*predict, "--embedder", "moved")
    Path("moved/1_Pooling").mkdir()
    Path("moved/1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    assert "not the one that this model was fitted with" in fail(*predict, "--embedder", "moved")


def test_a_folder_that_holds_no_model_is_named(own_folder):
    (own_folder / "model.onnx").unlink()
    with pytest.raises(TableError, match=r"has no onnx/model\.onnx.*optimum-cli"):
        TablePreparer(text="message", embedder=own_folder).fit(TICKETS)
    (own_folder / "model.onnx").write_text("cut short")
    with pytest.raises(TableError, match="cannot be loaded"):
        TablePreparer(text="message", embedder=own_folder).fit(TICKETS)


def test_with_no_network_the_error_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    TICKETS.to_csv("a.csv", index=False)
    message = fail("fit", "a.csv", "--text", "message")
    assert "`hf download Xenova/all-MiniLM-L6-v2 --local-dir model`" in message
    assert "--embedder" in message
    assert "Hint      'message' holds prose" in succeed("fit", "a.csv")


def test_the_size_is_told_before_anything_is_fetched(monkeypatch, capsys, tmp_path):
    files = ["onnx/model.onnx", "tokenizer.json", "model.safetensors"]
    listing = SimpleNamespace(siblings=[SimpleNamespace(rfilename=file) for file in files])
    told = {}

    def download(name, file, revision):
        told[file] = capsys.readouterr().err
        return tmp_path / "c0ffee" / file

    monkeypatch.setattr(hub, "model_info", lambda *_, **__: listing)
    monkeypatch.setattr(hub, "get_hf_file_metadata", lambda _: SimpleNamespace(size=21_000_000))
    monkeypatch.setattr(hub, "hf_hub_download", download)
    assert fetching.fetched(fetching.Origin("some/model"))[1] == ("some/model", "c0ffee")
    assert list(told) == ["tokenizer.json", "onnx/model.onnx"]
    assert "some/model (42 MB)" in told["tokenizer.json"]


def test_a_gpu_is_used_where_onnx_runtime_has_one(monkeypatch):
    runtime, asked = network.onnxruntime, []

    def session(path, options, providers):
        asked.append(providers[0])
        return SimpleNamespace(get_providers=lambda: ["CPUExecutionProvider"])

    monkeypatch.setattr(runtime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(runtime, "InferenceSession", session)
    folder = SimpleNamespace(network="model.onnx")
    network._session(folder, "cpu")
    with pytest.warns(UserWarning, match="embedded on the CPU"):
        network._session(folder, "auto")
    with pytest.raises(EmbedderError, match="onnxruntime-gpu"):
        network._session(folder, "cuda")
    assert [asked[0], asked[1][0]] == ["CPUExecutionProvider", "CUDAExecutionProvider"]


@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, my parcel is late", "late, again", "so late, and wet", "#late as ever"],
        ["order 17 is late", "order 4 is wet", "order 230 is lost"],
        ["#late as it is", "#wet", "#lost for good", "#late again", "order 17 is late"],
    ],
)
def test_a_file_with_a_text_on_each_line_is_one_column(save, lines):
    assert gpuclust.read_table(save("\n".join(["message", *lines]))).to_pydict() == {
        "message": lines
    }


def test_only_prose_gets_a_hint(save):
    names = [f"Moss, Mr. Albert {letter}." for letter in "ABCDEFGH" * 9]
    table = TICKETS.assign(message=[f"{name} {row}" for row, name in enumerate(names)])
    assert read(save(table.to_csv(index=False))).data.plan.hints == []
    assert "`text`" in TablePreparer().fit(TICKETS).notes_[-1]
    with pytest.raises(TableError, match="holds prose"):
        TablePreparer().fit(TICKETS[["message"]])
    with pytest.raises(TableError, match="holds numbers, not text"):
        TablePreparer(text="minutes").fit(TICKETS)
