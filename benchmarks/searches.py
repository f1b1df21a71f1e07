"""CPU seconds on one thread, as ratios from one run.

python -m benchmarks.searches metrics    # each metric that the engine searches, over Euclidean
python -m benchmarks.searches one-row    # predict, over the hdbscan package's approximate_predict
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

import gpuclust
from benchmarks.workloads import blobs

METRICS = ("manhattan", "chebyshev", "seuclidean", "mahalanobis", "correlation")
DEFAULT_ROWS = {"metrics": 60_000, "one-row": 200_000}
WARM_UP_ROWS = 500
PREDICTED_ROWS = 300

# The package's model has this share of the rows, since its fit and its prediction grow with them.
PEER_SHARE = 10


def least_seconds(action: Callable[[], Any], repeats: int) -> float:
    def once() -> float:
        start = time.process_time()
        action()
        return time.process_time() - start

    return min(once() for _ in range(repeats))


def metrics(rows: int, repeats: int) -> None:
    X = blobs(rows, 8)[0]
    print("| | " + " | ".join(METRICS) + " |", "|---" * (len(METRICS) + 1) + "|", sep="\n")
    for model in (gpuclust.AutoCluster(), gpuclust.HDBSCAN(15), gpuclust.RNNLDH()):
        seconds = []
        for metric in ("euclidean", *METRICS):
            model.set_params(metric=metric, device="cpu", n_jobs=1).fit(X[:WARM_UP_ROWS])
            seconds.append(least_seconds(partial(model.fit, X), repeats))
        ratios = " | ".join(f"{one / seconds[0]:.2f}" for one in seconds[1:])
        print(f"| {type(model).__name__} | {ratios} |", flush=True)


def one_row(rows: int, repeats: int) -> None:
    import hdbscan

    for columns in (3, 16):
        X = blobs(rows, columns)[0]
        peer = hdbscan.HDBSCAN(15, prediction_data=True).fit(X[: rows // PEER_SHARE])
        model, new = gpuclust.AutoCluster(device="cpu").fit(X), X[:PREDICTED_ROWS, None] + 0.05
        ours, theirs = (
            least_seconds(lambda one=predict, new=new: [*map(one, new)], 1 + repeats) / len(new)
            for predict in (model.predict, partial(hdbscan.approximate_predict, peer))
        )
        times = f"{ours * 1e6:.0f} µs, hdbscan {theirs * 1e6:.0f} µs"
        print(f"{columns} columns: {times}. Ratio: {ours / theirs:.2f}")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=DEFAULT_ROWS)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(arguments)
    with threadpool_limits(1):
        run = metrics if options.job == "metrics" else one_row
        run(options.rows or DEFAULT_ROWS[options.job], options.repeats)


if __name__ == "__main__":
    main()
