"""Score AutoCluster with each of its rules switched off in turn, and print a Markdown table.

SETS is a folder as quality.py reads it, and TEXTS a folder of embeddings as recall.py reads it.
"""

import argparse
import math
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import gpuclust
from benchmarks.quality import Labelled, print_row, read_sets
from benchmarks.recall import read_embeddings
from benchmarks.workloads import topics
from tests.density import plain

# For each rule, a name in gpuclust and the value that switches it off.
RULES: dict[str, dict[str, object]] = {
    "None": {},
    "Spreading rounded columns": {"estimators.auto.AutoCluster._spreads_rounding": False},
    "Gaps": {"auto.gaps._closed_sets": lambda graph: None},
    "Inner groups": {"auto.gaps.INNER_SHARE": 2.0},
    "Clusters of near copies": {"auto.default._cluster_centres": lambda *_: None},
    "Piles": {"auto.default._are_piles": lambda *_: False},
    "Dips": {"auto.findings.find_dips": lambda *_: {}},
    "Smoothing peaks": {"auto.dips.PEAK_SMOOTHING": 0},
    "Deeper dips along a line": {"auto.dips.LINE_DEPTH": 0.0},
    "Deeper dips at a small k": {"auto.dips.SKEW": 0},
    "The least error of a radius": {"auto.dips.STEADIEST_DIMENSION": math.inf},
    "Leaving ragged dips to necks": {"auto.dips.SURFACE": 1e6},
    "Necks": {"auto.findings.community_levels": lambda *_: []},
    "Rivalry among resolutions": {"auto.findings.RIVALRY": 0.0},
    "The margin for narrow shapes": {"auto.neck_evidence.LINE_MARGIN": 0.0},
    "The limit on leaning": {"auto.neck_evidence.MOST_LEANING": 1e30},
    "Evidence from the far side": {"auto.neck_evidence.LENT_SHARE": 0.0},
    "Evidence from company": {"auto.necks.COMPANY": 0.0},
    "Settling borders": {"auto.cells.SETTLING_ROUNDS": 0},
    "Background": {"auto.background.CHANCE": 0.0},
    "Sparing tails": {"auto.background.SLOWEST_TAIL": 50.0},
    "Outliers": {"auto.background.OUTLIER_VOLUME": math.inf},
}


def fit(rows: np.ndarray, metric: str = "euclidean") -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=gpuclust.WeakAgreementWarning):
        return gpuclust.AutoCluster(metric=metric, n_jobs=1).fit_predict(rows)


def score_without(rule: str, sets: list[Labelled], texts: list[Labelled], seeds: int) -> list[str]:
    with ExitStack() as patches:
        for name, value in RULES[rule].items():
            patches.enter_context(patch(f"gpuclust.{name}", value))
        cases = (
            make(np.random.default_rng(seed))
            for make in plain.CASES.values()
            for seed in range(seeds)
        )
        wrong = sum(not plain.is_right(truth, fit(rows)) for rows, truth in cases)
        on_sets = np.mean([data.score(fit(data.rows)) for data in sets])
        on_texts = np.mean([data.score(fit(data.rows, "cosine")) for data in texts])
        rows, truth = topics(20_000, 384, count=60)
        on_topics = Labelled("topics", rows, [truth]).score(fit(rows, "cosine"))
    return [rule, str(wrong), *(f"{score:.3f}" for score in (on_sets, on_texts, on_topics))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, metavar="SETS")
    parser.add_argument("texts", type=Path, metavar="TEXTS")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rules", nargs="+", choices=RULES, default=list(RULES), metavar="RULE")
    options = parser.parse_args()
    sets, texts = list(read_sets(options.sets, "*/*")), read_embeddings(options.texts)
    if not sets or not texts:
        parser.error("one of the folders holds no data")

    cases = f"Wrong, of {options.seeds * len(plain.CASES)} plain cases"
    print_row("Rule switched off", cases, "Public sets", "Texts", "Topics")
    print_row(*["---"] * 5)
    score = partial(score_without, sets=sets, texts=texts, seeds=options.seeds)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for row in pool.map(score, options.rules):
            print_row(*row)


if __name__ == "__main__":
    main()
