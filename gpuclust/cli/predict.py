"""`gpuclust predict`: a saved model's clusters for new rows."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.pipeline import Pipeline

from gpuclust import PathLengthClustering, load, storage
from gpuclust.cli import methods, printing, summary
from gpuclust.cli.columns import named
from gpuclust.cli.errors import UserError
from gpuclust.cli.files import InputFile, is_pattern, matching_files
from gpuclust.cli.formats.reader import Notation, Reader
from gpuclust.cli.formats.source import regrouped
from gpuclust.cli.options import PredictOptions, Running
from gpuclust.cli.outcomes import Outcome, Tally
from gpuclust.cli.output import Output
from gpuclust.cli.runners import Runner
from gpuclust.storage.pipeline import for_matrices
from gpuclust.tables import Prepared, marks
from gpuclust.tables.frames import columns_of
from gpuclust.wording import counted, listed

# Enough rows to keep every thread busy.
RUN_BYTES = 2**24


class SavedModel:
    """An estimator that was saved with no preparer takes the numbers as they are."""

    def __init__(self, path: Path, options: Running) -> None:
        try:
            model = load(path)
        except storage.ModelFileError as error:
            raise UserError(str(error)) from error
        except OSError as error:
            raise UserError(f"Cannot read the model {path}: {error.strerror or error}.") from error
        steps: Any = model if isinstance(model, Pipeline) else (None, model)
        self._preparer, self.estimator = steps[0], for_matrices(steps[1])
        self.estimator.set_params(device=options.device, n_jobs=options.n_jobs, verbose=False)
        self._encodings = {e["column"]: e for e in getattr(self._preparer, "encodings_", [])}
        self._columns = list(self._encodings or getattr(model, "feature_names_in_", []))

    def matched(self, names: Sequence[str]) -> dict[str, str]:
        """The model's name for each of these columns that it needs, in its order."""
        found = {own: named(names, own) for own in self._columns or names}
        if missing := [repr(own) for own, name in found.items() if name is None]:
            raise UserError(
                f"The file lacks {counted(len(missing), 'column')} that the model was fitted on: "
                f"{listed(missing)}. It has {listed(names)}."
            )
        return {str(name): own for own, name in found.items()}

    def takes_numbers(self, own_name: str) -> bool:
        return self._encodings.get(own_name, {}).get("kind") not in ("category", "date")

    def label(self, table: pa.Table, has_strengths: bool = False) -> Outcome:
        own_names = self.matched(table.column_names)
        table = table.select(own_names).rename_columns(list(own_names.values()))
        matrix, incomplete, usable = self._prepare(table)
        labels, strengths = np.empty(0, np.int32), np.empty(0)
        if usable.any() and isinstance(self.estimator, PathLengthClustering):
            labels = self.estimator.predict(matrix[usable])
            strengths = labels >= 0
        elif usable.any():
            labels, strengths = self.estimator.predict(matrix[usable], return_probabilities=True)
        return Outcome.of(usable, incomplete, labels, strengths if has_strengths else None)

    def _prepare(self, table: pa.Table) -> Prepared:
        """A unit may be left unsaid, unless it is per cent: 45% is often saved as 0.45."""
        if self._preparer is None:
            matrix = np.column_stack([column.numbers for column in columns_of(table).values()])
            return Prepared(matrix, np.zeros(len(table), bool), ~np.isnan(matrix).any(axis=1))
        for name, encoding in self._encodings.items():
            unit, fitted = marks.unit_of(table.field(name)), encoding.get("unit", "")
            is_filled = table[name].null_count < len(table)
            if is_filled and unit != fitted and ((unit and fitted) or "%" in unit + fitted):
                raise UserError(
                    f"The numbers in column {name!r} have {unit or 'no unit'}, while the model's "
                    f"have {fitted or 'no unit'}."
                )
        return self._preparer.prepare(table)


def run_predict(options: PredictOptions) -> None:
    started = time.perf_counter()
    model = SavedModel(options.model, options)
    files = matching_files(options.file, options)
    inputs = [options.model, *(file.path for file in files)]
    output = Output(options.output, files, inputs, is_pattern(options.file), options.probabilities)
    runner = Runner(1)  # The estimator has threads of its own.
    with methods.progress_on_terminal(), methods.clustering(model.estimator):
        found = runner.fetch("Labelling", partial(_label, model, options.probabilities), files)
        if not any(found):
            raise UserError("The files have no rows.")
        outcomes = [outcome for outcome, _ in filter(None, found)]
        tally = Tally(runner, outcomes)
        by_file = {file.name: one and one[1] for file, one in zip(files, found, strict=True)}
        output.write(runner, by_file, outcomes, tally)
    counts = summary.counts(options.file, tally, by_file, output)
    counts |= {"written": [str(output.path)], "seconds": round(time.perf_counter() - started, 3)}
    (printing.print_json if options.as_json else printing.print_counts)(counts)


def _label(
    model: SavedModel, has_strengths: bool, file: InputFile
) -> tuple[Outcome, Notation] | None:
    """Only a run of rows is in memory at a time, and a few bytes for each row before it."""
    with file.unless_empty(), file.opened() as source:
        own_names = model.matched(source.names)
        names = list(own_names)
        reader = Reader(source, names, {n: model.takes_numbers(own_names[n]) for n in names})
        runs = []
        for run in regrouped(source.read(names), RUN_BYTES):
            with reader.sound_run(run) as table:
                runs.append(model.label(table, has_strengths))
        fields: list = [
            None if some[0] is None else np.concatenate(some) for some in zip(*runs, strict=True)
        ]
        return Outcome(*fields), reader.notation(names)
    return None
