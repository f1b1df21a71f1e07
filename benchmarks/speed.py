"""Run gpuclust beside each installed peer on the same data, and print Markdown tables.

    python -m benchmarks.speed                  # the CPU suites: peers, scaling and awkward
    python -m benchmarks.speed gpu              # on a GPU, with the input already there

The exit status is 1 if one of gpuclust's answers is wrong.
"""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from benchmarks import report
from benchmarks.contenders import PEERS, US
from benchmarks.measure import Measurement, measure
from benchmarks.workloads import SUITES, Job

FEWEST_ROWS = 600


def main(arguments: list[str] | None = None) -> int:
    options = _parse(arguments)
    all_right = True
    for suite in options.suites or ("peers", "scaling", "awkward"):
        device = "cuda" if suite == "gpu" else "cpu"
        print(f"\n## {suite}\n\n{report.hardware(device)}\n\n{report.HEADER}", flush=True)
        ours = []
        for full_job in SUITES[suite]:
            if options.only not in str(full_job):
                continue
            job = replace(full_job, rows=max(FEWEST_ROWS, round(full_job.rows * options.scale)))
            outcomes = _run_job(job, device, options)
            print(*report.table_rows(job, outcomes), sep="\n", flush=True)
            all_right &= report.our_answer_is_right(job, outcomes)
            if isinstance(outcome := outcomes[US], Measurement):
                ours.append((job, outcome))
        stages = (report.stage_line(job, outcome) for job, outcome in ours if outcome.stages)
        print("\nSeconds by stage:\n", *stages, sep="\n")
        if suite == "scaling" and options.plot:
            report.draw_scaling(ours, options.plot)
    if not all_right:
        print("\nAn answer of gpuclust was wrong or missing.", file=sys.stderr)
    return 0 if all_right else 1


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--only", default="", help="run only the jobs whose name contains this")
    parser.add_argument("--scale", type=float, default=1, help="multiply the numbers of rows")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--plot", type=Path, help="save the scaling suite as a picture")
    parser.add_argument(
        "--in-process", action="store_true", help="for profilers; spoils the memory figures"
    )
    options = parser.parse_args(arguments)
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    return options


def _run_job(job: Job, device: str, options: argparse.Namespace) -> report.Outcomes:
    outcomes: report.Outcomes = {}
    for name in (US,) if options.no_peers else (US, *job.peers):
        if name != US and find_spec(PEERS[name].module) is None:
            outcomes[name] = "skipped: not installed"
        elif options.in_process:
            outcomes[name] = measure(job, name, device, options.repeats)
        else:
            # A peer's clustering does not depend on which of our estimators it stands beside.
            is_shared = name != US and job.task in ("AutoCluster", "HDBSCAN")
            task = "MSTDC" if is_shared else job.task
            outcomes[name] = _measure_apart(replace(job, task=task), name, device, options.repeats)
    return outcomes


@cache
def _measure_apart(job: Job, name: str, device: str, repeats: int) -> Measurement | str:
    """In a fresh process, so that peaks of memory and pools of threads do not mix."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(measure, job, name, device, repeats).result()
        except Exception as error:
            return f"failed: {type(error).__name__}: {' '.join(str(error).split())[:120]}"


if __name__ == "__main__":
    sys.exit(main())
