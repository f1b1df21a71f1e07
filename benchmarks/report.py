"""The speed benchmark's tables, its plot, and its verdict on the answers."""

import math
import platform
from collections import Counter
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import joblib
import psutil

from benchmarks.contenders import US
from benchmarks.measure import Measurement
from benchmarks.workloads import Job, blobs
from gpuclust.backends.cuda import discovery
from gpuclust.backends.memory import format_bytes

Outcomes = dict[str, Measurement | str]
"""For each contender of a job, its measurement or the reason why there is none."""

HEADER = (
    "| Job | Contender | Seconds (range) | Our time ÷ theirs | Target | Peak memory | Answer |\n"
    "|---|---|---|---|---|---|---|"
)

LEAST_ARI = 0.95

# The search aims at 0.98, and gets less where it reaches its limit of probes.
LEAST_RECALL = 0.8

LISTED_KERNELS = 5

# Peers measure lengths in float32, so their trees may be longer by about this share.
TREE_TOLERANCE = 1e-6

_PACKAGES = (
    "numpy",
    "numba",
    "scipy",
    "quitefastmst",
    "faiss-cpu",
    "fast_plscan",
    "fast_hdbscan",
    "evoc",
    "scikit-learn",
    "torch",
    "cupy-cuda12x",
    "cupy-cuda13x",
)


def hardware(device: str) -> str:
    cpu_info = Path("/proc/cpuinfo")
    lines = cpu_info.read_text().splitlines() if cpu_info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    parts = [
        f"{joblib.cpu_count()} cores of {next(names, platform.processor())}",
        f"{format_bytes(psutil.virtual_memory().total)} of memory",
        f"GPU {discovery.open_device().name}" if device == "cuda" else "no GPU used",
        f"Python {platform.python_version()}",
    ]
    for package in _PACKAGES:
        try:
            parts.append(f"{package} {version(package)}")
        except PackageNotFoundError:
            continue
    return ", ".join(parts) + "."


def table_rows(job: Job, outcomes: Outcomes) -> list[str]:
    ours = outcomes[US]
    rows = []
    for name, outcome in outcomes.items():
        cells = [str(job) if name == US else "", name]
        if isinstance(outcome, str):
            cells += [outcome, "", "", "", ""]
        else:
            ratio = ours.median / outcome.median if isinstance(ours, Measurement) else math.nan
            cells += [
                f"{outcome.median:.3g} ({min(outcome.seconds):.3g}–{max(outcome.seconds):.3g})",
                "" if name == US else f"{ratio:.2f}",
                _verdict(outcome.median, job.target_seconds, " s")
                if name == US
                else _verdict(ratio, job.peers[name]),
                _memory(outcome),
                _answer(job, outcome.score),
            ]
        rows.append(f"| {' | '.join(cells)} |")
    return rows


def stage_line(job: Job, ours: Measurement) -> str:
    rest = ours.seconds[-1] - sum(ours.stages.values())
    stages = (
        f"{name.lower()} {seconds:.2f}" for name, seconds in {**ours.stages, "other": rest}.items()
    )
    lines = [f"- {job}: {', '.join(stages)}"]
    if ours.kernels:
        costliest = Counter(ours.kernels).most_common(LISTED_KERNELS)
        kernels = ", ".join(f"`{name}` {seconds:.3f}" for name, seconds in costliest)
        lines.append(f"  - Our kernels, {sum(ours.kernels.values()):.3f} in all: {kernels}")
    return "\n".join(lines)


def our_answer_is_right(job: Job, outcomes: Outcomes) -> bool:
    ours = outcomes[US]
    if isinstance(ours, str):
        return False
    if job.task == "knn":
        return ours.score == 1
    if job.task == "approximate knn":
        return ours.score >= LEAST_RECALL
    if job.task == "tree":
        lengths = [other.score for other in outcomes.values() if isinstance(other, Measurement)]
        return ours.score <= min(lengths) * (1 + TREE_TOLERANCE)
    # DBSCAN's radius is a given, and makes noise of the tails. In a plane some blobs overlap.
    is_judged = job.data is blobs and job.task != "DBSCAN" and job.columns > 2
    return not is_judged or ours.score >= LEAST_ARI


def draw_scaling(results: list[tuple[Job, Measurement]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    time_axes, memory_axes = figure.subplots(1, 2)
    for task in dict.fromkeys(job.task for job, _ in results):
        own = [(job.rows, outcome) for job, outcome in results if job.task == task]
        rows = [count for count, _ in own]
        time_axes.loglog(rows, [outcome.median for _, outcome in own], "o-", label=task)
        memory_axes.semilogx(rows, [outcome.host_bytes / 1e9 for _, outcome in own], "o-")
    time_axes.set(xlabel="rows of 3 columns", ylabel="seconds")
    memory_axes.set(xlabel="rows of 3 columns", ylabel="peak of the process, GB", ylim=(0, None))
    time_axes.legend()
    for axes in (time_axes, memory_axes):
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=100)


def _verdict(value: float, target: float | None, unit: str = "") -> str:
    if target is None:
        return ""
    return f"≤ {target:g}{unit}: {'met' if value <= target else 'MISSED'}"


def _memory(outcome: Measurement) -> str:
    on_gpu = f", GPU {format_bytes(outcome.gpu_bytes)}" if outcome.gpu_bytes else ""
    return format_bytes(outcome.host_bytes) + on_gpu


def _answer(job: Job, score: float) -> str:
    if job.task == "knn":
        return f"{score:.0%} exact"
    if job.task == "approximate knn":
        return f"recall {score:.3f}"
    return f"length {score:.8g}" if job.task == "tree" else f"ARI {score:.3f}"
