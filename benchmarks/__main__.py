"""Run all the CPU's timings in one go: `python -m benchmarks`. docs/benchmarks.md has the peers."""

import subprocess
import sys

PARTS = (
    "speed peers --repeats 1",
    "speed embeddings --only 200,000 --repeats 1",
    "features",
    "kmeans",
    "grid_speed --repeats 1",
    "scaling",
    "scaling --rows 50000 --columns 384 --jobs knn predict DBSCAN",
    "speed scaling awkward --repeats 1",
)


def main() -> int:
    """Each part has its own process. The status is 1 if any found a wrong answer or a miss."""
    statuses = []
    for part in PARTS:
        print(f"\n# python -m benchmarks.{part}\n", flush=True)
        statuses.append(subprocess.call([sys.executable, "-m", *f"benchmarks.{part}".split()]))
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
