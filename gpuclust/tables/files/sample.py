"""Some rows with all their cells, from which the clusters are described and drawn."""

from collections import Counter
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from gpuclust.tables.files.dataset import Dataset
from gpuclust.tables.files.genes import markers_in_files
from gpuclust.tables.files.outcomes import NO_PART, Outcome, Tally
from gpuclust.tables.files.parts import Plan
from gpuclust.tables.files.runners import Runner
from gpuclust.tables.frames import as_table, columns_of
from gpuclust.tables.io.joining import concatenated
from gpuclust.tables.io.paths import InputFile
from gpuclust.tables.io.reader import Reader
from gpuclust.tables.marks import Habits

# Shares in a sample of this size are right to a few tenths of a per cent. Wide rows get fewer.
SAMPLE_ROWS = 200_000
_SAMPLE_VALUES = 2**23

# The rows that a small cluster can expect in the sample. The chance of none is e^-50.
_ROWS_OF_EACH = 50


class Sample:
    def __init__(self, runner: Runner, data: Dataset, outcomes: list[Any], is_whole: bool) -> None:
        tally = Tally(runner, outcomes)
        sizes = np.array([tally.sizes[label] for label in range(-1, max(tally.sizes) + 1)])
        width = data.matrix.shape[1] + len(data.plan.left_out)
        share = 1 if is_whole else min(SAMPLE_ROWS, _SAMPLE_VALUES // width) / sizes.sum()
        chances = np.append(0, np.maximum(share, _ROWS_OF_EACH / sizes.clip(1)).clip(max=1))
        habits = [data.notations[file.name].habits for file in data.files]
        # Cells stay as they were written, unless the files' spellings could then be confused.
        spellings = {(one.separator, one.mark) for one in habits}
        are_alike = len(habits) == 1 or (len(spellings) == 1 and bool(habits[0].separator))
        task = partial(_draw, data.plan, chances, are_alike)
        drawn = runner.fetch(
            "Sampling", task, data.files, habits, range(len(outcomes)), outcomes, data.file_weights
        )
        tables, labels, places, lengths, weights, totals = zip(*drawn, strict=True)
        self.with_excluded = whole = concatenated([table for table in tables if table is not None])
        """Only for an earlier model to label, which may have used other columns."""
        self.table = columns_of(whole, set(whole.column_names) - data.plan.excluded)
        self.labels = np.concatenate(labels)
        self.stands_for = 1 / chances[self.labels - NO_PART]
        self.weights = np.concatenate(weights) if data.plan.asked.weights else None
        self.totals = dict(sum(totals, Counter()))
        """The weight of all rows with each label."""
        self.numbers = np.concatenate(list(map(np.add, places, accumulate(lengths, initial=1))))
        """Of the rows through all the files, counting from 1."""
        self.markers = markers_in_files(
            runner, data.files, outcomes, tally.sizes, data.plan.excluded
        )
        """From all the cells of .h5ad files."""

    def renumber(self, change: Any) -> None:
        self.labels = change.apply(self.labels)
        self.markers, self.totals = (
            dict(zip(change.apply(np.array([*one], np.int32)).tolist(), one.values(), strict=True))
            for one in (self.markers, self.totals)
        )


def _draw(
    plan: Plan,
    chances: np.ndarray,
    keeps_text: bool,
    file: InputFile,
    habits: Habits,
    seed: int,
    outcome: Outcome,
    weights: np.ndarray | None,
) -> tuple:
    labels = outcome.cluster
    is_drawn = np.random.default_rng(seed).random(len(labels)) < chances[labels - NO_PART]
    table, runs, start = None, [], 0
    if is_drawn.any():
        with file.opened() as source:
            for run in source.read(plan.telling):
                runs.append(run.filter(is_drawn[start : start + len(run)]))
                start += len(run)
            reader = Reader(source, plan.telling, plan.numeric, habits if habits.decimal else None)
            columns = reader.columns(pa.concat_tables(runs)).values()
            table = as_table(c if keeps_text else c.settled() for c in columns)
    took_part = labels != NO_PART
    weights = np.ones(int(took_part.sum())) if weights is None else weights
    totals = Counter(dict(enumerate(np.bincount(labels[took_part] + 1, weights).tolist(), -1)))
    drawn = weights[is_drawn[took_part]]
    return table, labels[is_drawn], np.flatnonzero(is_drawn), len(labels), drawn, totals
