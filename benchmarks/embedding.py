"""Time the embedding of a column of text, beside sentence-transformers with the same model.

python -m benchmarks.embedding tickets.csv message --threads 1
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial

import numpy as np

import gpuclust
from gpuclust.sentences import embedder

PEER_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
REPEATS = 3


def timed(work: Callable[[], np.ndarray]) -> tuple[float, float, np.ndarray]:
    """Seconds on the clock and of the CPU, and the result."""
    clock, processor = time.perf_counter(), time.process_time()
    result = work()
    return time.perf_counter() - clock, time.process_time() - processor, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("column")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(arguments.threads)
    embedder.REMEMBERED_BYTES = 0
    texts = gpuclust.read_table(arguments.file)[arguments.column].drop_null().unique().to_pylist()
    table = {"text": texts}
    ours = gpuclust.TablePreparer(text="text", device="cpu", n_jobs=arguments.threads).fit(table)
    peer = SentenceTransformer(PEER_MODEL, device="cpu")
    contenders = {
        "gpuclust": partial(ours.transform, table),
        "sentence-transformers": partial(peer.encode, texts),
    }
    rounds = [[timed(work) for work in contenders.values()] for _ in range(REPEATS)]
    for name, runs in zip(contenders, zip(*rounds, strict=True), strict=True):
        clock, processor = (min(run[kind] for run in runs) for kind in (0, 1))
        print(f"{name}: {clock:.2f} s, and {processor:.2f} s of CPU, for {len(texts):,} texts")
    print(f"Largest difference: {np.abs(rounds[0][0][2] - rounds[0][1][2]).max():.1e}")


if __name__ == "__main__":
    main()
