"""Some rows with all their cells, from which the clusters are described and drawn."""

from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from gpuclust.cli.dataset import Dataset
from gpuclust.cli.files import InputFile
from gpuclust.cli.formats.joining import concatenated
from gpuclust.cli.formats.reader import Reader
from gpuclust.cli.outcomes import NO_PART, Outcome, Tally
from gpuclust.cli.parts import Plan
from gpuclust.cli.runners import Runner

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
        task = partial(_draw, data.plan, chances)
        drawn = runner.fetch("Sampling", task, data.files, range(len(outcomes)), outcomes)
        tables, labels, places, lengths = zip(*drawn, strict=True)
        self.table = concatenated([table for table in tables if table is not None])
        self.labels = np.concatenate(labels)
        self.stands_for = 1 / chances[self.labels - NO_PART]
        self.numbers = np.concatenate(list(map(np.add, places, accumulate(lengths, initial=1))))
        """Of the rows through all the files, counting from 1."""


def _draw(plan: Plan, chances: np.ndarray, file: InputFile, seed: int, outcome: Outcome) -> tuple:
    labels = outcome.cluster
    is_drawn = np.random.default_rng(seed).random(len(labels)) < chances[labels - NO_PART]
    table, runs, start = None, [], 0
    if is_drawn.any():
        with file.opened() as source:
            for run in source.read(plan.telling):
                runs.append(run.filter(is_drawn[start : start + len(run)]))
                start += len(run)
            table = Reader(source, plan.used, plan.numeric).typed(pa.concat_tables(runs))
    return table, labels[is_drawn], np.flatnonzero(is_drawn), len(labels)
