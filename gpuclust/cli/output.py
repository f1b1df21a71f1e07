"""-o: a copy of each input, with its rows' clusters."""

import gzip
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpuclust.cli import destinations
from gpuclust.cli.errors import UserError, writing
from gpuclust.cli.files import InputFile
from gpuclust.cli.formats import PARQUET_SUFFIXES, Source, numbers, spelling
from gpuclust.cli.formats.joining import recast
from gpuclust.cli.formats.reader import Notation
from gpuclust.cli.formats.source import regrouped, unused_name
from gpuclust.cli.outcomes import NO_PART, Outcome, Tally
from gpuclust.cli.runners import Runner
from gpuclust.storage import atomic

# Row groups of about this size keep Parquet quick to read and the writer lean.
_ROW_GROUP_BYTES = 64 * 2**20
# gzip's own default; Python's 9 takes several times as long for a few per cent.
_GZIP_LEVEL = 6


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
        if has_strengths and any(copy.suffix.lower() == ".npy" for copy in self._copies.values()):
            raise UserError("--probabilities needs a table as output: .npy holds the labels alone.")

    def require_shared(self, runner: Runner) -> None:
        with writing(), atomic.hidden_folder(self.path) as folder:
            runner.on_each_worker(partial(_require_visible, folder))

    def write(self, runner: Runner, notations: Mapping, outcomes: list, tally: Tally) -> None:
        """A file with no rows has no notation or outcome. Nothing appears until all is whole."""
        files = [file for file in self._files if notations[file.name]]
        with writing(), atomic.drafted(self.path) as draft:
            paths = [draft.parent / self._copies[file.name] for file in files]
            for path in paths:
                path.parent.mkdir(parents=True, exist_ok=True)
            columns = files, paths, [notations[file.name] for file in files], outcomes
            runner.fetch("Writing", partial(_write_copy, tally.n_incomplete > 0), *columns)

    def notes(self, names: Sequence[str]) -> list[str]:
        name = _new_name("cluster", names)
        if name == "cluster" or self.path.suffix.lower() == ".npy":
            return []
        return [f"The file has a cluster column already, so the new one is {name}."]


def _require_visible(folder: Path) -> None:
    if not folder.is_dir():
        raise UserError(
            "A worker cannot see the output's folder. It must be on a file system that this "
            "machine and the workers share, under the same path."
        )


def _new_name(name: str, names: Sequence[str]) -> str:
    return unused_name(name, {other.lower() for other in names})


def _write_copy(
    marks_gaps: bool, file: InputFile, path: Path, notation: Notation, outcome: Outcome
) -> None:
    name = path.name.lower()
    with file.opened() as source, atomic.written(path) as sink:
        if name.endswith(".npy"):
            np.save(sink, np.maximum(outcome.cluster, -1))
            return
        added = {
            _new_name(title, source.names): pa.array(values, mask=outcome.cluster == NO_PART)
            for title, values in outcome._asdict().items()
            if values is not None and (marks_gaps or title != "incomplete")
        }
        if name.endswith(PARQUET_SUFFIXES):
            _write_parquet(sink, _extended(_with_numbers(source, notation), pa.table(added)))
        else:
            _write_text(sink, name, source, notation.mark, pa.table(added))


def _extended(runs: Iterable[pa.Table], added: pa.Table) -> Iterator[pa.Table]:
    start = 0
    for run in runs:
        for name, column in zip(added.column_names, added.columns, strict=True):
            run = run.append_column(name, column.slice(start, len(run)))
        start += len(run)
        yield run


def _with_numbers(source: Source, notation: Notation) -> Iterator[pa.Table]:
    """Text gets numbers in the columns that were used as such, and null in its empty cells."""

    def typed(name: str, texts: pa.ChunkedArray) -> Any:
        if texts.type != pa.string():
            return texts
        if name not in notation.types:
            return pc.if_else(pc.equal(texts, ""), None, texts)
        return recast(numbers.parse_column(texts, notation.mark, True).values, notation.types[name])

    for run in source.read_for_copy():
        is_typed = not source.has_text
        yield run if is_typed else pa.table([*map(typed, source.names, run.columns)], source.names)


def _write_parquet(sink: BinaryIO, runs: Iterable[pa.Table]) -> None:
    groups = regrouped(runs, _ROW_GROUP_BYTES)
    first = next(groups)
    with pq.ParquetWriter(sink, first.schema) as writer:
        for group in chain([first], groups):
            writer.write_table(group)


def _write_text(sink: BinaryIO, name: str, source: Source, mark: str, added: pa.Table) -> None:
    separator = "\t" if name.endswith((".tsv", ".tsv.gz")) else source.separator
    texts = map(spelling.spelled, added.columns, added.schema)
    added = pa.table([pc.replace_substring(one, ".", mark) for one in texts], added.column_names)
    header = [*source.header, *added.column_names]
    titles = pa.table([[title] for title in header], header)
    with gzip.open(sink, "wb", _GZIP_LEVEL) if name.endswith(".gz") else nullcontext(sink) as file:
        file.write("\ufeff".encode() * source.needs_byte_order_mark)
        for run in chain([titles], _extended(source.read_for_copy(), added)):
            file.write(spelling.as_lines(run, separator, source.is_workbook))
