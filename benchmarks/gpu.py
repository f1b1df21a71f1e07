"""Everything to run on a real GPU, most important first, in at most eight minutes.

    python -m benchmarks.gpu [--output gpu-report.md] [STEP ...]

The report holds each step's outcome, and the tables that docs/benchmarks.md publishes. It is
written again after each step. The exit status is 1 unless every step ran to its end and passed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import joblib
import psutil

ROOT = Path(__file__).parents[1]

# Each process of the tests holds a CUDA context of some hundred megabytes.
MOST_TEST_PROCESSES = 12

LINES_OF_A_FAILURE = 60


class Step(NamedTuple):
    name: str
    seconds: float
    command: list[str]
    is_published: bool = False


class Outcome(NamedTuple):
    step: Step
    verdict: str
    seconds: float
    output: str


def steps() -> list[Step]:
    pytest = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-m", "gpu"]
    processes = min(joblib.cpu_count(), MOST_TEST_PROCESSES)
    spread = ["-n", str(processes)] if find_spec("xdist") else []
    sanitizer = ["compute-sanitizer", "--error-exitcode", "1", "--tool"]
    kernels = [f"tests/backends/test_{name}.py" for name in ("search", "graph", "tensor_bound")]
    kernels.append("tests/grid/test_primitives.py")
    return [
        Step("tests", 140, [*pytest, *spread]),
        Step("memcheck", 60, [*sanitizer, "memcheck", *pytest, *kernels]),
        Step("benchmark", 220, [sys.executable, "-m", "benchmarks.speed", "gpu"], True),
        Step("racecheck", 50, [*sanitizer, "racecheck", *pytest, kernels[0]]),
    ]


def run(step: Step) -> Outcome:
    if shutil.which(step.command[0]) is None:
        return Outcome(step, f"not run: {step.command[0]} is not installed", 0, "")
    settings = {**os.environ, "GPUCLUST_REQUIRE_GPU": "1", "PYTHONUNBUFFERED": "1"}
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        process = psutil.Popen(
            step.command, cwd=ROOT, env=settings, stdout=log, stderr=subprocess.STDOUT
        )
        try:
            verdict = "FAILED" if process.wait(step.seconds) else "passed"
        except psutil.TimeoutExpired:
            verdict = f"STOPPED at its limit of {step.seconds:g} s"
            for each in (*process.children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            process.wait()
        log.seek(0)
        return Outcome(step, verdict, time.perf_counter() - start, log.read())


def report(outcomes: list[Outcome]) -> str:
    lines = ["| Step | Outcome | Seconds | Last line |", "|---|---|---|---|"]
    details = []
    for step, verdict, seconds, output in outcomes:
        printed = output.strip().splitlines()
        last = printed[-1].strip("= ") if printed and not step.is_published else ""
        lines.append(f"| {step.name} | {verdict} | {seconds:.0f} | {last} |")
        if step.is_published:
            details.append(output)
        elif verdict != "passed" and printed:
            details += [f"\n## {step.name}\n", "```", *printed[-LINES_OF_A_FAILURE:], "```"]
    return "\n".join([*lines, *details]) + "\n"


def main(arguments: list[str] | None = None) -> int:
    known = {step.name: step for step in steps()}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("steps", nargs="*", metavar="STEP", help=", ".join(known))
    parser.add_argument("--output", type=Path, default=Path("gpu-report.md"))
    options = parser.parse_args(arguments)
    if unknown := set(options.steps) - set(known):
        parser.error(f"no such step: {', '.join(unknown)}")

    outcomes = []
    for name in options.steps or known:
        outcomes.append(run(known[name]))
        print(f"{name}: {outcomes[-1].verdict}", flush=True)
        options.output.write_text(report(outcomes), encoding="utf-8")
    print(f"Wrote {options.output}")
    return int(any(outcome.verdict != "passed" for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
