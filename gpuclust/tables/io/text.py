"""Delimited text: the rows of its table, without the lines that are something else."""

import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables.errors import TableError
from gpuclust.tables.io import decoding
from gpuclust.tables.io.layout import Skipped, find_layout
from gpuclust.tables.io.options import ReadOptions
from gpuclust.tables.io.source import Size, Source
from gpuclust.tables.io.splitting import Block, Record
from gpuclust.tables.marks import Habits
from gpuclust.wording import counted

_SHEET_NAME = re.compile(r"\.[ct]sv(\.(gz|bz2|xz))?$")
_WEIGHED_CHARACTERS = 2**20
# Arrow notes where each cell starts, and a number becomes a float64.
_OFFSET_BYTES, _NUMBER_BYTES = 4, 8

Run = tuple[pa.Table, np.ndarray]
"""Rows, and the line on which each starts."""


class TextSource(Source):
    is_text = True

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path, self._encoding = path, decoding.encoding_of(path, options)
        with decoding.opened(path, self._encoding) as lines:
            self._layout = layout = find_layout(lines, options)
            lines.seek(0)
            has_mark = lines.read(1) == "\ufeff"
        super().__init__(layout.header or [""] * layout.width, layout.header is not None)
        self.take_layout(layout)
        code_page = decoding.named_code_page(options)
        self.habits = Habits(separator=layout.dialect.separator, code_page=code_page)
        self.needs_byte_order_mark = has_mark or self._encoding not in ("ascii", decoding.UTF_8)
        self.opens_as_sheet = _SHEET_NAME.search(path.name.lower()) is not None
        if options.encoding is None and not self._encoding.startswith("utf"):
            name = self._encoding.replace(decoding.WINDOWS, "Windows-1252")
            self.notes.append(f"Read the text as {name}. `encoding` names another code page.")
        self._short_lines: set[int] = set()
        self._short_rows: set[int] = set()
        self._kept: list[Run] | None = None

    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        positions = self.positions(names)
        return (table.select(positions) for table, _ in self._runs())

    def size(self, names: Sequence[str]) -> Size:
        n_rows, n_bytes = self._extent
        n_numeric = len(set(self.positions(names)).intersection(self._layout.numeric))
        n_cell_bytes = n_bytes * len(names) // len(self.names) + _OFFSET_BYTES * n_rows * len(names)
        return Size(n_cell_bytes, _NUMBER_BYTES * n_rows * n_numeric)

    def keep_rows(self) -> None:
        self._kept = list(self._runs())

    def unsure_rows(self, used: Collection[str]) -> Collection[int]:
        """Some programs leave out the empty cells at a row's end, but a cell may also be lost.

        If the last column is text, it would be noticed among numbers.
        """
        if self._short_lines and self.names[-1] not in used:
            raise TableError(
                f"Line {min(self._short_lines):,} has fewer than {len(self.names)} cells, and it "
                "is unclear which is missing. Give it a separator for each empty cell."
            )
        return self._short_rows

    def place(self, row: int) -> str:
        lines = chain.from_iterable(lines for _, lines in self._runs())
        return f"{super().place(row)} (line {next(islice(lines, row, None)):,})"

    @cached_property
    def _extent(self) -> tuple[int, int]:
        """About how many rows and bytes there are."""
        n_bytes = decoding.unpacked_size(self._path) // (2 if "16" in self._encoding else 1)
        with decoding.opened(self._path, self._encoding) as file:
            lines = file.readlines(_WEIGHED_CHARACTERS)
        n_rows = sum(1 for _ in self._layout.dialect.records(lines, 1))
        return n_rows * n_bytes // sum(map(len, lines)), n_bytes

    def _runs(self) -> Iterator[Run]:
        return self._parse() if self._kept is None else iter(self._kept)

    def _parse(self) -> Iterator[Run]:
        """At the end, note what other lines there were."""
        layout, n_rows = self._layout, 0
        skipped = Skipped(layout.titles)
        with decoding.opened(self._path, self._encoding) as file:
            deque(islice(file, layout.first_line - 1), 0)
            if layout.first_line == 1 and file.read(1) != "\ufeff":
                file.seek(0)
            for block in layout.dialect.blocks(file, layout.first_line, layout.usual_cells):
                table, lines = self._sift(block, skipped)
                are_short = np.isin(lines, [*self._short_lines])
                self._short_rows.update((n_rows + np.flatnonzero(are_short)).tolist())
                n_rows += len(table)
                if len(table):
                    yield table, lines
        self.skipped = skipped

    def _sift(self, block: Block, skipped: Skipped) -> Run:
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
            raise TableError(
                f"Line {line:,} has {len(row)} cells, while the table has "
                f"{counted(width, 'column')}. Put quotes around a cell that holds the separator, "
                "or see `separator` and `skip_lines`."
            )
        return (row + [""] * width)[:width]
