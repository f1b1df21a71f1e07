"""From the files to the one matrix that is clustered."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from operator import attrgetter, itemgetter, methodcaller
from typing import Any

import numpy as np
import pyarrow as pa

from gpuclust.tables.errors import TableError
from gpuclust.tables.files import parts
from gpuclust.tables.files.parts import Part
from gpuclust.tables.files.runners import Runner
from gpuclust.tables.files.selection import Selection
from gpuclust.tables.io.joining import concatenated
from gpuclust.tables.io.paths import InputFile
from gpuclust.tables.io.reader import require_agreement
from gpuclust.tables.preparer import TablePreparer

# The preparation is learned from all rows up to about this size, or that of the largest file.
POOLED_BYTES = 2**28


class Dataset:
    """Its lists have an entry for each file with rows. The runner holds those with one a row."""

    def __init__(
        self, runner: Runner, files: Sequence[InputFile], asked: Selection, preparer: TablePreparer
    ) -> None:
        self._runner = runner
        held = self._read(files, asked, preparer)
        self.truths = runner.hold(None, attrgetter("truth"), held)
        if asked.truth and not any(runner.fetch(None, lambda t: len(t.drop_null()), self.truths)):
            raise TableError("`truth` names a column that is empty.")
        self.preparer = self._fit(self.plan.preparer, held)
        prepared = runner.hold("Preparing", partial(_prepare, self.preparer), self.files, held)
        fields = (runner.hold(None, itemgetter(field), prepared) for field in range(4))
        self.included, self.incomplete, matrices, weights = fields
        self.lengths = runner.fetch(None, len, matrices)
        """How many rows take part."""
        if not sum(self.lengths):
            raise TableError("No row has both a weight and enough filled cells.")
        kind = np.result_type(*set(runner.fetch(None, attrgetter("dtype"), matrices)))
        matrices = runner.hold(None, methodcaller("astype", kind, copy=False), matrices)
        empty = np.empty((0, len(self.preparer.get_feature_names_out())), kind)
        self.matrix = runner.joined(matrices, self.lengths, empty)
        self.file_weights = weights
        """Of the rows that take part, or None."""
        self.weights = runner.joined(weights, self.lengths, np.empty(0)) if asked.weights else None

    def _read(self, files: Sequence[InputFile], asked: Selection, preparer: TablePreparer) -> list:
        """The largest file with rows decides which columns are used."""
        runner = self._runner
        n_bytes = sum(file.size for file in files) if runner.is_local else 0
        for leader in sorted(files, key=lambda file: -file.size):
            first = runner.hold("Reading", partial(parts.lead, asked, preparer, n_bytes), [leader])
            (self.plan,) = runner.fetch(None, lambda part: part and part.plan, first)
            if self.plan:
                break
        else:
            raise TableError("The files have no rows.")
        rest = [file for file in files if file is not leader]
        follow = partial(parts.follow, self.plan)
        held = runner.hold("Reading the rest", follow, rest) if rest else []
        held.insert(files.index(leader), first[0])
        found = runner.fetch(None, lambda part: part and part.notation, held)
        self.notations = {file.name: one for file, one in zip(files, found, strict=True)}
        """Of every file. None if it has no rows."""
        require_agreement({name: one for name, one in self.notations.items() if one})
        self.files = list(compress(files, found))
        return list(compress(held, found))

    def _fit(self, preparer: TablePreparer, held: list[Any]) -> TablePreparer:
        sizes = self._runner.fetch(None, attrgetter("table.nbytes"), held)
        share = max(POOLED_BYTES, *sizes) / max(sum(sizes), 1)
        pooled = self._runner.fetch(None, partial(_pooled, share), range(len(held)), held)
        try:
            preparer.fit(concatenated([table for _, table in pooled]))
        except TableError as error:
            place = error.row
            for file, (rows, _) in zip(self.files, pooled, strict=True):
                if place is not None and place < len(rows):
                    with file.opened():
                        raise error.at(int(rows[place])) from None
                place = place and place - len(rows)
            raise
        excluded = self.plan.excluded
        preparer.left_out_ = {n: why for n, why in self.plan.left_out.items() if n not in excluded}
        return preparer


def _pooled(share: float, seed: int, part: Part) -> tuple[Any, pa.Table]:
    if share >= 1:
        return range(len(part.table)), part.table
    rows = np.flatnonzero(np.random.default_rng(seed).random(len(part.table)) < share)
    return rows, part.table.take(rows)


def _prepare(preparer: TablePreparer, file: InputFile, part: Part) -> tuple:
    """Whether each row takes part and is incomplete; the matrix and weights of those that do."""
    try:
        matrix, incomplete, usable = preparer.prepare(part.table)
    except TableError:
        with file.opened():
            raise
    weights = part.weights
    if weights is not None:
        usable &= ~np.isnan(weights)
        weights = weights[usable]
    totals = np.zeros(int(part.notation.has_totals), bool)
    matrix = matrix if usable.all() else matrix[usable]
    return np.append(usable, totals), np.append(incomplete, totals), matrix, weights
