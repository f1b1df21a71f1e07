"""Closing the gaps in an .xlsx file whose cells lie far apart.

Calamine makes room for the whole rectangle that a sheet's cells span. One stray space in its last
row costs a gigabyte, and one in its last cell ends the process.
"""

import io
import re
import zipfile
from contextlib import suppress
from functools import reduce
from itertools import chain
from pathlib import Path
from string import ascii_uppercase

from gpuclust.tables.io.source import require_room_for

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_EXTENT = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_ADDRESS = re.compile(rb'(<(?:\w+:)?(?:c|row)\s(?:[^>]*?\s)?r=")([A-Z]*)(\d+)')
_HEAD_BYTES = 4096
# A cell takes about 40 bytes of XML, and more than as many in memory.
_BYTES_A_CELL = 10


def compacted(path: Path) -> tuple[Path | io.BytesIO, list[int] | None]:
    """The workbook with no gap of over one row or column, and the number that each row had."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as book:  # Calamine has the last word.
        sheets = [member for member in book.infolist() if _SHEET.fullmatch(member.filename)]
        require_room_for(max((member.file_size for member in sheets), default=0))
        if any(_is_mostly_gaps(book, member) for member in sheets):
            return _without_gaps(book, {member.filename: book.read(member) for member in sheets})
    return path, None


def _is_mostly_gaps(book: zipfile.ZipFile, sheet: zipfile.ZipInfo) -> bool:
    """Most programs state a sheet's extent at its start."""
    with book.open(sheet) as file:
        head = file.read(_HEAD_BYTES)
        stated = _EXTENT.search(head)
        columns, rows = (
            ({_number(stated[1])}, {int(stated[2])}) if stated else _used([head + file.read()])
        )
    return _BYTES_A_CELL * max(columns, default=0) * max(rows, default=0) > sheet.file_size


def _without_gaps(book: zipfile.ZipFile, sheets: dict[str, bytes]) -> tuple[io.BytesIO, list[int]]:
    columns, rows = (
        sorted({1, *used, *(one + 1 for one in used)}) for used in _used([*sheets.values()])
    )
    new_columns = {_letters(old): _letters(new) for new, old in enumerate(columns, 1)} | {b"": b""}
    new_rows = {old: b"%d" % new for new, old in enumerate(rows, 1)}

    def moved(address: re.Match[bytes]) -> bytes:
        return address[1] + new_columns[address[2]] + new_rows[int(address[3])]

    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as written:
        for name in book.namelist():
            is_sheet = name in sheets
            written.writestr(
                name, _ADDRESS.sub(moved, sheets[name]) if is_sheet else book.read(name)
            )
    copy.seek(0)
    return copy, rows


def _used(sheets: list[bytes]) -> tuple[set[int], set[int]]:
    """The numbers of the columns and of the rows."""
    letters, digits = set(), set()
    for address in chain.from_iterable(map(_ADDRESS.finditer, sheets)):
        letters.add(address[2])
        digits.add(address[3])
    return set(map(_number, letters - {b""})), set(map(int, digits))


def _number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _letters(number: int) -> bytes:
    rest, last = divmod(number - 1, 26)
    return (_letters(rest) if rest else b"") + ascii_uppercase[last].encode()
