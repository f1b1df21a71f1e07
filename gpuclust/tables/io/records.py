"""JSON. PyArrow's own reader refuses NaN and columns of mixed types, so Python's reads it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from gpuclust.tables import objects
from gpuclust.tables.errors import NoRowsError, TableError
from gpuclust.tables.io import decoding
from gpuclust.tables.io.background import stop_if_abandoned
from gpuclust.tables.io.joining import widest
from gpuclust.tables.io.options import ReadOptions
from gpuclust.tables.io.source import HeldSource, Source, require_room_for

# So many values are Python's objects at a time.
_PARSED_ROWS = 4096
# For each byte of the file: its columns, or a document's text and Python's objects.
_BYTES_IN_COLUMNS, _BYTES_IN_OBJECTS = 0.5, 4
_BYTES_A_CELL = 4

Key = tuple[str, ...]
"""The path to a value. {"a": {"b": 1}} has the column a.b."""


def open_json(path: Path, options: ReadOptions) -> Source:
    """Held whole, since any row may bring a new key."""
    size = decoding.unpacked_size(path)
    require_room_for(_BYTES_IN_COLUMNS * size)
    with decoding.opened(path, decoding.encoding_of(path, options)) as file:
        columns = _columns(_rows(file, size))
    if not columns:
        raise NoRowsError("The file has no rows.")
    header = [objects.spelled_value(".".join(key)) for key in columns]
    source = HeldSource(list(columns.values()), header, has_header=not all(map(_is_place, columns)))
    source.habits = source.habits._replace(code_page=decoding.named_code_page(options))
    return source


def _rows(file: IO[str], size: int) -> Iterator[dict]:
    """An object on each line, or one document that holds them all."""
    lines = (
        (line, text.removeprefix("\ufeff")) for line, text in enumerate(file, 1) if text.strip()
    )
    first = list(islice(lines, 1))
    if first and len(first[0][1]) > size // 2:
        require_room_for(_BYTES_IN_OBJECTS * size)
    if first and not _is_whole(first[0][1]):
        require_room_for(_BYTES_IN_OBJECTS * size)
        yield from _rows_in(_parsed(first[0][0], first[0][1] + file.read()))
    elif len(first := [*first, *islice(lines, 1)]) == 1:
        yield from _rows_in(_parsed(*first[0]))
    else:
        for line, text in chain(first, lines):
            if not isinstance(row := _parsed(line, text.rstrip()), dict):
                raise TableError(f"From line {line:,} on, each row must be a JSON object.")
            yield row


def _is_whole(line: str) -> bool:
    """Whether it closes what it opens, unlike the first line of an indented document."""
    return line.rstrip().endswith("}" if line.lstrip().startswith("{") else "]")


def _parsed(line: int, text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = line + error.lineno - 1
        raise TableError(f"Line {place:,} is not valid JSON: {error.msg}.") from error
    except (RecursionError, ValueError) as error:
        raise TableError(f"From line {line:,} on, the JSON cannot be read: {error}.") from error


def _rows_in(document: Any) -> Iterable[dict]:
    """A list of rows, bare or under a key, or a table in any of pandas' orientations."""
    if _is_list_of(dict, document):
        return document
    if _is_list_of(list, document):
        is_headed = all(isinstance(cell, str) for cell in document[0])
        names = document[0] if is_headed else [f"\0{place}" for place in range(len(document[0]))]
        return _named(names, document[is_headed:])
    if not isinstance(document, dict):
        raise TableError("Each row must be a JSON object.")
    values = list(document.values())
    if _is_list_of(list, document.get("data")) and isinstance(document.get("columns"), list):
        return _named(list(map(str, document["columns"])), document["data"])
    if len(lists := [one for one in values if one and _is_list_of(dict, one)]) == 1:
        return lists[0]
    if len(values) > 1 and _is_list_of(list, values) and len(set(map(len, values))) == 1:
        return _named(list(document), zip(*values, strict=True))
    if values and _is_list_of(dict, values):
        return _rows_by_index(document)
    return [document]


def _rows_by_index(document: dict[str, dict]) -> Iterable[dict]:
    """Of objects within an object, the keys that are numbers are those of the rows."""
    inner = dict.fromkeys(chain.from_iterable(document.values()))
    by_outer, by_inner = (
        all(key.lstrip("-").isdecimal() for key in keys) for keys in (document, inner)
    )
    if by_outer != by_inner:
        by_columns = ({name: cells.get(key) for name, cells in document.items()} for key in inner)
        return document.values() if by_outer else by_columns
    if len(document) == 1 or len(inner) == sum(map(len, document.values())):
        return [document]  # No key recurs, so this is one row of nested values.
    raise TableError(
        "The file is one object of objects, which may be its rows or its columns. Save an object "
        'on each line, as pandas does with to_json(orient="records", lines=True).'
    )


def _named(names: list[str], rows: Iterable[Any]) -> Iterator[dict]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(set(names)):
            raise TableError(f"Row {number:,} does not have one value for each of the columns.")
        yield dict(zip(names, row, strict=True))


def _is_list_of(kind: type, values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)


def _is_place(key: Key) -> bool:
    """Whether `_rows_in` made it up, for a list with no names."""
    return key[0].startswith("\0")


def _columns(rows: Iterator[dict]) -> dict[Key, pa.ChunkedArray]:
    """The work follows the values that are there, however few rows have each key."""
    parts: dict[Key, list[tuple[np.ndarray, pa.ChunkedArray]]] = defaultdict(list)
    n_rows = 0
    while run := list(islice(rows, _PARSED_ROWS)):
        for key, places, values in _flattened((), range(n_rows, n_rows + len(run)), run):
            parts[key].append((np.array(places), objects.as_column(values)))
        n_rows += len(run)
        stop_if_abandoned()
    nested = {key[:end] for key in parts for end in range(1, len(key))}
    require_room_for(_BYTES_A_CELL * n_rows * len(parts))
    columns = {key: _joined(parts.pop(key), n_rows) for key in list(parts)}
    return {k: c for k, c in columns.items() if k not in nested or c.null_count < n_rows}


def _flattened(
    path: Key, places: Iterable[int], rows: list[dict]
) -> Iterator[tuple[Key, list[int], list]]:
    """Each key, with the rows that have it and their values."""
    found: dict[str, tuple[list[int], list]] = defaultdict(lambda: ([], []))
    for place, row in zip(places, rows, strict=True):
        for name, value in row.items():
            holders, values = found[name]
            holders.append(place)
            values.append(value)
    for name, (holders, values) in found.items():
        if dict in set(map(type, values)):
            inner = [value if isinstance(value, dict) else {} for value in values]
            yield from _flattened((*path, name), holders, inner)
            values = [None if isinstance(value, dict) else value for value in values]
        yield (*path, name), holders, values


def _joined(parts: list[tuple[np.ndarray, pa.ChunkedArray]], n_rows: int) -> pa.ChunkedArray:
    places, columns = zip(*parts, strict=True)
    try:
        kind = widest(column.type for column in columns)
        values = pa.chunked_array([c for one in columns for c in one.cast(kind).chunks], kind)
    except pa.ArrowException:
        values = objects.as_column([v for column in columns for v in objects.as_objects(column)])
    if len(values) == n_rows:
        return values
    sources = np.full(n_rows, -1)
    sources[np.concatenate(places)] = np.arange(len(values))
    return values.take(pa.array(sources, mask=sources < 0))
