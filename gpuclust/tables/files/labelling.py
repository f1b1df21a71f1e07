"""A fitted model's clusters for the rows of a table, or of a file of any size."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.pipeline import Pipeline

from gpuclust.storage.pipeline import for_matrices
from gpuclust.tables import encoding
from gpuclust.tables.errors import NoRowsError, TableError
from gpuclust.tables.files.outcomes import Outcome
from gpuclust.tables.files.selection import Names
from gpuclust.tables.frames import columns_of
from gpuclust.tables.io.paths import InputFile
from gpuclust.tables.io.reader import Notation, Reader
from gpuclust.tables.io.source import regrouped
from gpuclust.tables.marks import EXCLUDED, Habits
from gpuclust.tables.preparer import Prepared
from gpuclust.wording import counted, listed

# Enough rows to keep every thread busy.
RUN_BYTES = 2**24


def embedding_on(device: str, n_jobs: int | None) -> dict[str, Any]:
    """A GPU that is required for the clustering need not be one that ONNX Runtime can use."""
    return {"device": "cpu" if device == "cpu" else "auto", "n_jobs": n_jobs}


class Labeller:
    """An estimator with no preparer takes the numbers as they are."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self._preparer: Any
        self._preparer, estimator = model if isinstance(model, Pipeline) else (None, model)
        self.estimator = for_matrices(estimator)
        self.habits: Habits = getattr(self._preparer, "habits_", Habits())
        encodings = getattr(self._preparer, "encodings_", [])
        self._numeric = {one["column"]: encoding.takes_numbers(one) for one in encodings}
        self._columns = list(self._numeric or getattr(model, "feature_names_in_", []))

    def run_with(self, embedder: str | None, **running: Any) -> None:
        """Set the device and the threads, and say where a sentence model is if it has moved."""
        self.estimator.set_params(**running, verbose=False)
        if self._preparer is not None:
            self._preparer.set_params(**embedding_on(**running))
            self._preparer.embedder = embedder or self._preparer.embedder

    def matched(self, names: Sequence[str]) -> dict[str, str]:
        """The model's name for each of these columns that it needs, in its order."""
        known = Names(names)
        found = {own: known.find(own) for own in self._columns or names}
        takers = {name: own for own, name in found.items() if name is not None}
        takers |= {own: own for own, name in found.items() if name == own}
        if missing := [repr(own) for own, name in found.items() if takers.get(name or "") != own]:
            raise TableError(
                f"The file lacks {counted(len(missing), 'column')} that the model was fitted on: "
                f"{listed(missing)}. It has {listed(names)}."
            )
        return takers

    def as_fitted(self, table: pa.Table) -> pa.Table:
        """Only the columns that the fit saw, under its names. It may have excluded the others."""
        known, reasons = Names(table.column_names), getattr(self._preparer, "left_out_", {})
        seen = {known.find(name): name for name, why in reasons.items() if why != EXCLUDED}
        seen.update(self.matched(table.column_names).items())
        names = [name for name in table.column_names if name in seen]
        return table.select(names).rename_columns([seen[name] for name in names])

    def label(self, table: pa.Table, has_strengths: bool = False) -> Outcome:
        own_names = self.matched(table.column_names)
        matrix, incomplete, usable = self._prepare(
            table.select(own_names).rename_columns(list(own_names.values()))
        )
        takes = signature(self.estimator.predict).parameters
        asked = {
            name: True
            for name in ("return_probabilities", "return_outlier_scores")
            if name in takes
        }
        found: Any = [np.empty(0, np.int32)] * 3
        if usable.any():
            found = self.estimator.predict(matrix[usable], **asked)
            found = found if asked else [found, found >= 0]
        extras = found[1 : 1 + max(1, len(asked))] if has_strengths else [None]
        return Outcome.of(usable, incomplete, found[0], *extras)

    def label_file(self, has_strengths: bool, file: InputFile) -> tuple[Outcome, Notation] | None:
        """Only a run of rows is in memory at a time, and a few bytes for each row before it."""
        with file.unless_empty(), file.opened() as source:
            numeric = {
                n: self._numeric.get(own, True) for n, own in self.matched(source.names).items()
            }
            names = list(numeric)
            reader = Reader(source, names, numeric, fitted=self.habits)
            runs = []
            for run in regrouped(source.read(names), RUN_BYTES):
                table = reader.sound(reader.columns(run), names)
                with reader.naming_rows():
                    runs.append(self.label(table, has_strengths))
            if not runs:
                raise NoRowsError("The file has no rows.")
            fields: list = [
                None if some[0] is None else np.concatenate(some)
                for some in zip(*runs, strict=True)
            ]
            return Outcome(*fields), reader.notation(names)
        return None

    def _prepare(self, table: pa.Table) -> Prepared:
        if self._preparer is not None:
            return self._preparer.prepare(table)
        matrix = np.column_stack([column.numbers for column in columns_of(table).values()])
        return Prepared(matrix, np.zeros(len(table), bool), ~np.isnan(matrix).any(axis=1))
