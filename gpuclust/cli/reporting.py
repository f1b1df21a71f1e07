"""--report: what the page cannot learn from the model, for a reader who never ran the command."""

import os
import shlex
import subprocess
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gpuclust import progress
from gpuclust.cli.options import (
    Columns,
    FitOptions,
    Parameters,
    Reading,
    Running,
)
from gpuclust.cli.printing import Summary, moves_sentence, numbers_sentence
from gpuclust.report import write_report
from gpuclust.tables.files.destinations import writing
from gpuclust.tables.files.labelling import Labeller
from gpuclust.tables.files.outcomes import NO_PART
from gpuclust.tables.files.parts import Plan
from gpuclust.tables.files.sample import Sample
from gpuclust.tables.files.selection import Names
from gpuclust.tables.io.paths import InputFile, is_pattern
from gpuclust.tables.io.whole import read_whole
from gpuclust.wording import counted

_DENSE = "Rows that lie close together form a cluster, and sparse stretches part the clusters"
_METHODS = {
    "auto": f"{_DENSE}. This was gpuclust's default method",
    "k-means": "Each row joins the nearest of a set number of centres. This was k-means",
    "path-length": f"{_DENSE}. This was path-length clustering on a grid",
}
# Only AutoCluster has levels, and these are all the options that bear on its result.
_DECIDING = {one.name for group in (Reading, Columns, Parameters) for one in fields(group)}
_DECIDING = _DECIDING - {one.name for one in fields(Running)} | {"scale", "embedder"}


def report(
    path: Path, options: FitOptions, plan: Plan, model: Any, sample: Sample, summary: Summary
) -> None:
    sizes = {one["cluster"]: one["size"] for one in summary["clusters"]}
    with progress.stage("Reporting"), writing():
        write_report(
            path,
            sample.table,
            sample.labels,
            model,
            title=options.file.name,
            facts=_facts(summary),
            sizes=sizes | {-1: summary["n_noise"], NO_PART: summary["n_left_out"]},
            row_numbers=sample.numbers,
            markers=sample.markers,
            weights=sample.weights,
            totals=sample.totals,
            warnings=summary["cautions"],
            command=partial(level_command, options, plan),
        )


def report_predictions(
    path: Path, files: list[InputFile], model: Labeller, labels: np.ndarray, summary: Summary
) -> None:
    """It reads the rows again, and holds them all."""
    with progress.stage("Reporting"), writing():
        table = model.as_fitted(read_whole(files, model.habits))
        about: dict[str, Any] = {
            "title": Path(summary["file"]).name,
            "warnings": summary["cautions"],
        }
        write_report(path, table, labels[: len(table)], model.model, **about)


def level_command(options: FitOptions, plan: Plan, n_clusters: int) -> str:
    """The same fit, told this many clusters."""
    given = {one.name: getattr(options, one.name) for one in fields(options)}
    given |= {"n_clusters": n_clusters, "exclude": _by_number(plan) or options.exclude}
    file = str(options.file)
    words = ["gpuclust", "fit", os.path.join(".", file) if file.startswith("-") else file]
    for one in fields(options):
        if one.name in _DECIDING and (value := given[one.name]) is not one.default:
            flag = "sheet" if one.name == "part" else one.name.replace("_", "-")
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                for item in value if isinstance(value, list) else [value]:
                    words += [f"--{flag}", "tab" if item == "\t" else str(item)]
    words += ["-o", f"{n_clusters}-clusters" + ("" if is_pattern(options.file) else ".csv")]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _by_number(plan: Plan) -> str:
    """The excluded columns, whose very names may be private, unless names are numbers here."""
    numbers = {str(at): name for at, name in enumerate(plan.names, 1) if name in plan.excluded}
    known = Names(plan.names)
    is_clear = all(known.one(number, "exclude") == name for number, name in numbers.items())
    return ",".join(numbers) if is_clear else ""


def _facts(summary: Summary) -> list[tuple[str, str]]:
    method = _METHODS.get(summary["method"], f"{_DENSE}. This was {summary['method'].upper()}")
    radius = summary["chosen"].get("eps")
    facts = [("Method", f"{method}, with a radius of {radius}." if radius else f"{method}.")]
    if scores := summary["scores"]:
        sentence = (
            f"Each of the {scores['n_classes']:,} known groups was paired with its best cluster, "
            f"and {scores['accuracy']:.1%} of {counted(scores['n_scored'], 'row')} are then in "
            "the right one."
        )
        facts.append(("Check", sentence))
    if summary["like"]:
        facts.append(("Numbers", f"Against the earlier model: {numbers_sentence(summary['like'])}"))
        facts.append(("Moved", f"Now in another cluster: {moves_sentence(summary)}"))
    return facts + [("Note", note) for note in summary["notes"] if note not in summary["cautions"]]
