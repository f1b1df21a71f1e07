"""Time every feature at two sizes beside its fastest rival, and print a Markdown table.

It needs glibc, hdbscan, fast_plscan and quitefastmst. Each job first runs once untimed.
"""

import argparse
import contextlib
import tempfile
import warnings
from functools import cache

from benchmarks.features import commands, fits, results, workers
from benchmarks.features.race import Races, timed

SIZES: dict[Races, tuple[int, ...]] = {
    fits.density: (500, 5000, 200_000),
    fits.k_means: (3000, 100_000),
    fits.grid: (10_000, 3_000_000),
    fits.searches: (2000, 300_000),
    fits.metrics: (3000, 60_000),
    fits.other_inputs: (2000, 20_000),
    fits.distance_matrix: (500, 5000),
    results.prediction: (5000, 200_000),
    results.steering: (5000, 1_000_000),
    results.tables: (2000, 200_000),
    commands.files: (1000, 1_000_000),
    commands.demo: (1797,),
    workers.spread: (20_000, 1_000_000),
}


def main(arguments: list[str] | None = None) -> None:
    named = {races.__name__: races for races in SIZES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(named), default=list(named))
    parser.add_argument("--rows", type=int, nargs="+", help="in place of each job's own sizes")
    options = parser.parse_args(arguments)
    print("| Job | Rows | Seconds | Memory, MB | Fastest rival | Its seconds | Ratio |")
    print("|---" * 7 + "|", flush=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        for races in map(named.__getitem__, options.only):
            print(*table_rows(races, options.rows or list(SIZES[races])), sep="\n", flush=True)


def table_rows(races: Races, sizes: list[int]) -> list[str]:
    by_size, once = [], cache(timed)
    for rows in sizes:
        lines = []
        for job, ours, rivals, is_here in races(rows):
            for work in (ours, *rivals.values()) if rows == sizes[0] else ():
                work()
            own = timed(ours)
            seconds, rival = min((once(work).seconds, name) for name, work in rivals.items())
            memory = f"{own.peak / 1e6:,.0f}" if is_here else ""
            cells = job, f"{rows:,}", f"{own.seconds:.3g}", memory, rival, f"{seconds:.3g}"
            lines.append(f"| {' | '.join(cells)} | {own.seconds / seconds:.2f} |")
        by_size.append(lines)
    return [line for lines in zip(*by_size, strict=True) for line in lines]


if __name__ == "__main__":
    main()
