"""A copy of each input, with its rows' clusters."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.storage import atomic
from gpuclust.tables.errors import TableError
from gpuclust.tables.files import destinations
from gpuclust.tables.files.destinations import writing
from gpuclust.tables.files.outcomes import NO_PART, Legend, Outcome, Tally
from gpuclust.tables.files.runners import Runner
from gpuclust.tables.io.amending import write_h5ad
from gpuclust.tables.io.annotated import is_h5ad
from gpuclust.tables.io.formats import PARQUET_SUFFIXES
from gpuclust.tables.io.paths import InputFile
from gpuclust.tables.io.reader import Notation
from gpuclust.tables.io.source import unused_name
from gpuclust.tables.io.writing import write_parquet, write_text


class Output:
    def __init__(
        self,
        path: Path,
        files: Sequence[InputFile],
        inputs: Sequence[Path],
        may_be_folder: bool,
        has_strengths: bool,
    ) -> None:
        """Refuses a path that cannot be written, or is one of `inputs`."""
        self.path, self._files = path, files
        is_one_table = len(files) == 1 and destinations.is_table_name(path)
        self._copies = {file.name: Path(path.name) for file in files}
        """Where each file's copy goes, below the folder that holds `path`."""
        if may_be_folder and not is_one_table:
            destinations.check_folder(path, list(self._copies))
            self._copies = {n: Path(path.name, destinations.copy_name(n)) for n in self._copies}
        else:
            destinations.check_file(path, destinations.TABLE_SUFFIXES, inputs)
        if any(is_h5ad(copy) and not is_h5ad(name) for name, copy in self._copies.items()):
            raise TableError(f"Cannot write {path}: only an .h5ad file has an .h5ad copy.")
        if has_strengths and any(copy.suffix.lower() == ".npy" for copy in self._copies.values()):
            raise TableError(
                "`probabilities` needs a table as output: .npy holds the labels alone."
            )

    def require_shared(self, runner: Runner) -> None:
        with writing(), atomic.hidden_folder(self.path) as folder:
            runner.on_each_worker(partial(_require_visible, folder))

    def write(
        self, runner: Runner, notations: Mapping, outcomes: list, tally: Tally, legend: Legend
    ) -> None:
        """A file with no rows has no notation or outcome. Nothing appears until all is whole."""
        files = [file for file in self._files if notations[file.name]]
        with writing(), atomic.drafted(self.path) as draft:
            paths = [draft.parent / self._copies[file.name] for file in files]
            for path in paths:
                path.parent.mkdir(parents=True, exist_ok=True)
            columns = files, paths, [notations[file.name] for file in files], outcomes
            runner.fetch("Writing", partial(_write_copy, tally.n_incomplete > 0, legend), *columns)

    def notes(self, names: Sequence[str]) -> list[str]:
        name = _new_name("cluster", names)
        if name == "cluster" or self.path.suffix.lower() == ".npy":
            return []
        return [f"The file has a cluster column already, so the new one is {name}."]


def _require_visible(folder: Path) -> None:
    if not folder.is_dir():
        raise TableError(
            "A worker cannot see the output's folder. It must be on a file system that this "
            "machine and the workers share, under the same path."
        )


def _new_name(name: str, names: Sequence[str]) -> str:
    return unused_name(name, {other.lower() for other in names})


def _added_columns(marks_gaps: bool, legend: Legend, outcome: Outcome) -> dict[str, pa.Array]:
    added = {
        title: pa.array(values, mask=outcome.cluster == NO_PART)
        for title, values in outcome._asdict().items()
        if values is not None and (marks_gaps or title != "incomplete")
    }

    def by_cluster(values: dict) -> pa.Array:
        return pa.array([*values.values()]).take(
            pc.index_in(added["cluster"], pa.array([*values], pa.int32()))
        )

    if legend.confidences and outcome.outlier_score is not None:
        added["confidence"] = by_cluster(legend.confidences)
    if legend.names:
        added["cluster_name"] = by_cluster(legend.names)
    return added


def _write_copy(
    marks_gaps: bool,
    legend: Legend,
    file: InputFile,
    path: Path,
    notation: Notation,
    outcome: Outcome,
) -> None:
    name = path.name.lower()
    with file.opened() as source, atomic.written(path) as sink:
        if name.endswith(".npy"):
            np.save(sink, np.maximum(outcome.cluster, -1))
            return
        columns = _added_columns(marks_gaps, legend, outcome)
        added = {_new_name(title, source.names): values for title, values in columns.items()}
        if name.endswith(PARQUET_SUFFIXES):
            write_parquet(sink, source, notation, pa.table(added))
        elif is_h5ad(name):
            write_h5ad(sink, file.path, pa.table(added))
        else:
            write_text(sink, name, source, notation, pa.table(added))
