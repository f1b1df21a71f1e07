"""The summary of many files: exact counts, and everything else from a sample of the rows."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from gpuclust.cli import summary
from gpuclust.cli.features import Features
from gpuclust.cli.fit import FitRequest, summarise
from gpuclust.cli.parts import workers
from gpuclust.cli.parts.files import PartFile
from gpuclust.cli.parts.table import PartedTable
from gpuclust.cli.parts.workers import Part
from gpuclust.cli.wording import counted
from gpuclust.distributed.rows import first_rows
from gpuclust.distributed.tasks import Tasks, each

# Shares in a sample of this size are right to a few tenths of a per cent. Wide rows are held to
# 64 MB. A table that is smaller gets the very summary that one file would.
SAMPLE_ROWS = 200_000
_SAMPLE_VALUES = 2**23

# The rows that a small cluster can expect in the sample. The chance of none is e^-50.
_ROWS_OF_EACH = 50


class _PartSample(NamedTuple):
    rows: np.ndarray
    """Among the file's rows."""

    values: np.ndarray
    labels: np.ndarray

    is_fair: np.ndarray
    """False for a row that was drawn only because its cluster is small."""

    truth: list[str]


@dataclass(frozen=True)
class Sample:
    sizes: np.ndarray
    """Of the noise and then of each cluster, over all rows."""

    features: Features
    labels: np.ndarray
    parts: list[_PartSample]

    @classmethod
    def draw(cls, table: PartedTable, labels: Tasks, n_clusters: int) -> Self:
        counts = table.cluster.fetch(each(_count_labels, labels, [n_clusters]), None)
        sizes = np.sum(counts, axis=0)
        wanted = min(SAMPLE_ROWS, _SAMPLE_VALUES // len(table.names))
        task = partial(_sample_part, table.request, wanted / sizes.sum(), sizes)
        seeds = range(len(table.files))
        parts = table.cluster.fetch(each(task, table.files, seeds, table.parts, labels), "Sampling")
        values = np.concatenate([part.values for part in parts])
        everyone = np.ones(len(values), bool)
        features = Features(values, table.as_clustered(values), table.names, everyone)
        return cls(sizes, features, np.concatenate([part.labels for part in parts]), parts)


def describe(table: PartedTable, sample: Sample, estimator: Any) -> summary.Summary:
    """`estimator.labels_` must be the sample's."""
    layout = table.layout
    result = summarise(table.request, layout.names, layout.choice, sample.features, estimator)
    result.n_rows = sum(facts.n_rows for facts in table.facts)
    result.n_left_out = result.n_rows - sum(table.lengths)
    result.n_noise = int(sample.sizes[0])
    for cluster, size in zip(result.clusters, sample.sizes[1:], strict=True):
        cluster.size = int(size)
    _place_typical_rows(table, sample, result.clusters)
    result.notes[:0] = _file_notes(table, result.n_left_out)
    if table.request.columns.truth is not None:
        is_fair = np.concatenate([part.is_fair for part in sample.parts])
        classes = summary.read_classes(chain(*(part.truth for part in sample.parts)), is_fair)
        result.scores = summary.score(classes, sample.labels[is_fair])
    return result


def _count_labels(labels: np.ndarray, n_clusters: int) -> np.ndarray:
    return np.bincount(labels + 1, minlength=n_clusters + 1)


def _sample_part(
    request: FitRequest,
    share: float,
    sizes: np.ndarray,
    file: PartFile,
    seed: int,
    part: Part,
    labels: np.ndarray,
) -> _PartSample:
    draws = np.random.default_rng(seed).random(len(labels))
    chances = np.maximum(share, _ROWS_OF_EACH / np.maximum(sizes, 1))
    chosen = np.flatnonzero(draws < chances[labels + 1])
    rows = np.flatnonzero(part.included)[chosen]
    truth = workers.read_truth(request, file, rows)
    return _PartSample(rows, part.values[chosen], labels[chosen], draws[chosen] < share, truth)


def _place_typical_rows(
    table: PartedTable, sample: Sample, clusters: list[summary.ClusterSummary]
) -> None:
    """Number the typical rows through all the files, and have each file name its own."""
    rows = np.concatenate([part.rows for part in sample.parts])
    homes = np.repeat(range(len(sample.parts)), [len(part.rows) for part in sample.parts])
    by_file = defaultdict(list)
    for cluster in clusters:
        place = cluster.typical_row.row - 1
        cluster.typical_row = replace(cluster.typical_row, row=int(rows[place]) + 1)
        by_file[homes[place]].append(cluster)
    if not by_file:
        return
    task = partial(workers.name_rows, table.request, table.layout)
    files = [table.files[home] for home in by_file]
    names = table.cluster.fetch(each(task, files, list(by_file.values())), None)
    starts = first_rows([facts.n_rows for facts in table.facts])
    for (home, housed), their_names in zip(by_file.items(), names, strict=True):
        for cluster, name in zip(housed, their_names, strict=True):
            cluster.typical_row.row += starts[home]
            cluster.typical_row.name = name


def _file_notes(table: PartedTable, n_left_out: int) -> list[str]:
    files_by_note = defaultdict(list)
    for file, facts in zip(table.files, table.facts, strict=True):
        for note in facts.notes:
            files_by_note[note].append(file.name)
    notes = [
        f"In {names[0] if len(names) == 1 else counted(len(names), 'file')}: {note}"
        for note, names in files_by_note.items()
    ]
    n_incomplete = n_left_out - sum(facts.has_total_row for facts in table.facts)
    gaps = dict.fromkeys(chain(*(facts.gaps for facts in table.facts)))
    return notes + summary.gaps_note(n_incomplete, list(gaps))
