"""The snippets of docs/coming-from.md for other packages. `.ci/check-integrations` runs these."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import gpuclust

pytestmark = pytest.mark.skipif(
    os.environ.get("GPUCLUST_SLOW_TESTS") != "1", reason="UMAP compiles for a minute"
)

PAGE = (Path(__file__).parents[1] / "docs" / "coming-from.md").read_text(encoding="utf-8")
SUBJECTS = ("rocket", "pasta", "violin", "tennis", "mortgage")


def run_snippet(section, number, **names):
    text = PAGE.split(f"\n## {section}\n")[1].split("\n## ")[0]
    exec(re.findall(r"^```py\n(.*?)^```", text, re.DOTALL | re.MULTILINE)[number], names)
    return names


def corpus(count, seed):
    """Texts about five subjects, with embeddings that lie around a direction for each."""
    random, truth = np.random.default_rng(seed), np.arange(count) % len(SUBJECTS)
    documents = [f"note {random.integers(99)} on the {SUBJECTS[one]}" for one in truth]
    embeddings = np.eye(len(SUBJECTS), 48)[truth] + random.normal(0, 0.08, (count, 48))
    return documents, embeddings, truth


def assert_finds_the_subjects(topic_model, topics):
    """Returns what it says of new texts."""
    assert adjusted_rand_score(corpus(500, 0)[2], topics) > 0.95
    documents, embeddings, truth = corpus(50, 1)
    found, probabilities = topic_model.transform(documents, embeddings)
    words = [topic_model.get_topic(topic)[0][0] if topic >= 0 else "" for topic in found]
    assert np.mean(np.array(words) == np.array(SUBJECTS)[truth]) > 0.9
    return np.array(found), probabilities


def test_bertopic_gives_a_probability_for_every_topic():
    pytest.importorskip("bertopic")
    documents, embeddings, _ = corpus(500, 0)
    names = run_snippet("BERTopic", 0, documents=documents, embeddings=embeddings)
    fitted = np.array(names["topics"]), names["probabilities"]
    for topics, probabilities in (
        fitted,
        assert_finds_the_subjects(names["topic_model"], fitted[0]),
    ):
        assert probabilities.shape == (len(topics), len(SUBJECTS))
        assert (probabilities.argmax(axis=1) == topics)[topics >= 0].all()


def test_bertopic_takes_the_default_with_no_umap():
    pytest.importorskip("bertopic")
    documents, embeddings, _ = corpus(500, 0)
    names = run_snippet("BERTopic", 1, documents=documents, embeddings=embeddings)
    assert_finds_the_subjects(names["topic_model"], names["topics"])
    assert names["probabilities"].shape == (500,)


@pytest.mark.parametrize("model", [gpuclust.HDBSCAN(10), gpuclust.KMeans(5)], ids=str)
def test_bertopic_takes_the_other_estimators(model):
    topic_model = pytest.importorskip("bertopic").BERTopic(hdbscan_model=model)
    assert_finds_the_subjects(topic_model, topic_model.fit_transform(*corpus(500, 0)[:2])[0])


def test_scanpy_takes_the_labels_and_lends_its_graph():
    scanpy = pytest.importorskip("scanpy")
    truth = np.arange(600) % 4
    counts = np.random.default_rng(0).poisson(1 + 5 * (np.arange(200) % 4 == truth[:, None]))
    adata = scanpy.AnnData(counts.astype(np.float32))
    scanpy.pp.log1p(adata)
    scanpy.pp.pca(adata, 20)
    run_snippet("scanpy", 0, adata=adata)
    assert adjusted_rand_score(truth, adata.obs["cluster"]) > 0.95
    scanpy.tl.rank_genes_groups(adata, "cluster", groups=["0"])
    markers = adata.uns["rank_genes_groups"]["names"]["0"][:10].astype(int)
    assert set(markers % 4) == {np.median(truth[adata.obs["cluster"] == "0"])}

    scanpy.pp.neighbors(adata)
    labels = gpuclust.AutoCluster(metric="precomputed").fit_predict(adata.obsp["distances"])
    assert adjusted_rand_score(truth, labels) > 0.95
