"""The whole `gpuclust fit` command from CSV to CSV, against Parquet to Parquet.

python -m benchmarks.tables [--rows 1000000] [--columns 3]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv
from sklearn.datasets import make_blobs

TARGET = 1.3
FORMATS = ("csv", "parquet")
# Enough rows to compile every loop that the real run will need.
WARM_UP_ROWS = 50_000


def save_tables(folder: Path, n_rows: int, n_columns: int) -> None:
    """Measurements in full precision, beside an id and a category."""
    X, groups = make_blobs(n_rows, n_columns, centers=20, center_box=(-40, 40), random_state=0)
    columns = {"id": np.arange(n_rows), "site": np.array(["north", "south"])[groups % 2]}
    table = pa.table(columns | {f"x{place}": values for place, values in enumerate(X.T)})
    csv.write_csv(table, folder / "in.csv")
    pq.write_table(table, folder / "in.parquet")


def run(folder: Path, suffix: str) -> tuple[float, float]:
    """Seconds on the clock and of CPU time, from the start of the process."""
    paths = [folder / f"in.{suffix}", "-o", folder / f"out.{suffix}"]
    start, before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run(
        [sys.executable, "-m", "gpuclust", "fit", *paths], check=True, capture_output=True
    )
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_tables(folder, WARM_UP_ROWS, options.columns)
        run(folder, "csv")
        save_tables(folder, options.rows, options.columns)
        runs = [[run(folder, suffix) for suffix in FORMATS] for _ in range(options.repeats)]
        copies = csv.read_csv(folder / "out.csv"), pq.read_table(folder / "out.parquet")
    if not np.array_equal(*(copy["cluster"] for copy in copies)):
        sys.exit("The two formats gave different clusters.")
    medians = np.median(runs, axis=0)
    for suffix, (clock, cpu) in zip(FORMATS, medians, strict=True):
        print(f"{suffix:8} {clock:5.1f} s, {cpu:5.1f} s of CPU time")
    clock, cpu = medians[0] / medians[1]
    print(f"CSV takes {clock:.2f} times as long ({cpu:.2f} in CPU time). The target is {TARGET}.")
    sys.exit(int(clock > TARGET))


if __name__ == "__main__":
    main()
