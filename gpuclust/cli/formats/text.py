"""Delimited text: the rows of its table, without the lines that are something else."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.cli.errors import UserError
from gpuclust.cli.formats import cells, decoding
from gpuclust.cli.formats.layout import find_layout
from gpuclust.cli.formats.source import Source
from gpuclust.cli.formats.splitting import Block, Record
from gpuclust.cli.options import Reading
from gpuclust.tables.marks import STORED_INDEX
from gpuclust.wording import counted, excerpt


def open_text(path: Path, options: Reading) -> Source:
    encoding = options.encoding or decoding.encoding_of(path)
    source = TextSource(partial(decoding.opened, path, encoding), options)
    source.needs_byte_order_mark = encoding not in ("ascii", "utf-8")
    if encoding == "cp1252" and options.encoding is None:
        source.notes.append("Read the text as Windows-1252. --encoding names another code page.")
    return source


class TextSource(Source):
    has_text = True

    def __init__(self, open_lines: Callable[[], AbstractContextManager], options: Reading) -> None:
        self._open = open_lines
        with self._open() as lines:
            self._layout = layout = find_layout(lines, options)
        super().__init__(layout.header or [""] * layout.width, layout.header is not None)
        self.separator = ";" if layout.dialect.separator == ";" else ","
        units = zip(self.names, layout.units, strict=False)
        self.header_units = {name: u.strip("()[] ") for name, u in units if cells.is_unit(u)}
        if layout.width > 1 and not self.header[0].strip():  # As pandas, Dask and R write it.
            self.reasons[self.names[0]] = STORED_INDEX
        self._short_lines: set[int] = set()
        self._short_rows: set[int] = set()

    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        return (table.select(names) for table, _ in self._runs())

    def unsure_rows(self, used: Collection[str]) -> Collection[int]:
        """Some programs leave out the empty cells at a row's end, but a cell may also be lost.

        If the last column is text, it would be noticed among numbers.
        """
        if self._short_lines and self.names[-1] not in used:
            raise UserError(
                f"Line {min(self._short_lines):,} has fewer than {len(self.names)} cells, and it "
                "is unclear which is missing. Give it a separator for each empty cell."
            )
        return self._short_rows

    def place(self, row: int) -> str:
        lines = chain.from_iterable(lines for _, lines in self._runs())
        return f"{super().place(row)} (line {next(islice(lines, row, None)):,})"

    def _runs(self) -> Iterator[tuple[pa.Table, np.ndarray]]:
        """Yield rows with their lines, and at the end note what else there was."""
        layout, n_rows = self._layout, 0
        skipped: dict[str, list[Record]] = defaultdict(list, {"title line": [*layout.titles]})
        with self._open() as file:
            deque(islice(file, layout.first_line - 1), 0)
            for block in layout.dialect.blocks(file, layout.first_line, layout.usual_cells):
                table, lines = self._sift(block, skipped)
                are_short = np.isin(lines, [*self._short_lines])
                self._short_rows.update((n_rows + np.flatnonzero(are_short)).tolist())
                n_rows += len(table)
                if len(table):
                    yield table, lines
        skipped["footnote"] = skipped.pop("footnote", [])
        notes = (_skipping_note(kind, records) for kind, records in skipped.items() if records)
        self.notes = list(dict.fromkeys([*self.notes, *notes]))

    def _sift(self, block: Block, skipped: dict[str, list[Record]]) -> tuple[pa.Table, np.ndarray]:
        """The real rows. What looks like a footnote is one only while no row follows it."""
        layout = self._layout
        table, lines, doubtful = block
        if (is_doubtful := self._are_doubtful(table)).any():
            rows = zip(*table.filter(is_doubtful).to_pydict().values(), strict=True)
            doubtful = [*doubtful, *map(Record, lines[is_doubtful].tolist(), map(list, rows))]
            table, lines = table.filter(~is_doubtful), lines[~is_doubtful]
        table = pa.table(table.columns[: layout.width], self.names)
        for record in sorted(doubtful):
            skipped[layout.kind_of(record.cells)].append(record)
        kept, remarks = skipped.pop("row", []), skipped["footnote"]
        last_line = max([*lines[-1:], *(line for line, _ in kept[-1:])], default=0)
        kept = sorted(kept + [remark for remark in remarks if remark.line < last_line])
        remarks[:] = [remark for remark in remarks if remark.line > last_line]
        if not kept:
            return table, lines
        mended = pa.table(list(zip(*map(self._fitted, kept), strict=True)), schema=table.schema)
        lines = np.append(lines, [line for line, _ in kept])
        order = np.argsort(lines, kind="stable")
        return pa.concat_tables([table, mended]).take(order), lines[order]

    def _are_doubtful(self, table: pa.Table) -> np.ndarray:
        """A quick test that finds every row that `_sift` might drop or `_fitted` refuse."""
        layout = self._layout
        doubtful = np.ones(len(table), bool)
        for column in reversed(table.columns[1 : layout.width] or table.columns[:1]):
            is_void = pc.or_(pc.equal(column, ""), pc.starts_with(column, " "))
            doubtful &= pc.or_(is_void, pc.utf8_is_space(column)).to_numpy()
            if not doubtful.any():
                break
        doubtful |= pc.starts_with(table[0], "#").to_numpy()
        if layout.header:
            doubtful |= pc.equal(table[0], layout.header[0]).to_numpy()
        for column in table.columns[layout.width :]:
            doubtful |= pc.not_equal(column, "").to_numpy()
        return doubtful

    def _fitted(self, record: Record) -> list[str]:
        line, row = record
        width = self._layout.width
        if len(row) < width and self._layout.ends_with_number:
            self._short_lines.add(line)
        elif "".join(row[width:]).strip():
            raise UserError(
                f"Line {line:,} has {len(row)} cells, while the table has "
                f"{counted(width, 'column')}. Put quotes around a cell that holds the separator, "
                "or see --separator and --skip-lines."
            )
        return (row + [""] * width)[:width]


def _skipping_note(kind: str, records: list[Record]) -> str:
    is_plain = kind in ("empty row", "repeated header")
    example = "" if is_plain else f" ({excerpt(' '.join(records[0].cells))!r})"
    return f"Skipped {counted(len(records), kind)}{example}."
