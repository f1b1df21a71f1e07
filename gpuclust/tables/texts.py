"""Quick looks at a column of text."""

import zlib
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables import cells

# If under a quarter of so many cells are numbers, then far under half of all are.
_GLANCED_CELLS = 200
_RUN_ROWS = 65_536
# Among words, "none" is one too.
_BLANKS = pa.array(sorted(cells.BLANKS - {"none"}))


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def trimmed(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """With null for a cell that holds nothing but spaces."""
    texts = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.equal(texts, ""), None, texts)


def without_blanks(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trimmed texts, with null for each way of saying that there is no value.

    Na is sodium, and among other codes of two capitals NA is Namibia or North America.
    """
    is_blank = pc.and_(pc.is_in(pc.ascii_lower(texts), _BLANKS), pc.not_equal(texts, cells.SODIUM))
    if not pc.any(is_blank).as_py():
        return texts
    if mostly(pc.match_substring_regex(texts.filter(pc.invert(is_blank)), "^[A-Z]{2}$")):
        is_blank = pc.and_(is_blank, pc.not_equal(texts, "NA"))
    return pc.if_else(is_blank, None, texts)


def mostly(truths: pa.ChunkedArray) -> bool:
    """Of the cells that are not null."""
    return 2 * pc.sum(truths, min_count=0).as_py() > len(truths) - truths.null_count


def glance(texts: pa.ChunkedArray) -> list[str]:
    """Some of the filled cells, the same on every run."""
    texts = texts.drop_null()
    some = texts if len(texts) <= _GLANCED_CELLS else texts.take(_glanced_rows(len(texts)))
    return [text for text in some.to_pylist() if not cells.is_blank(text)]


def holds_any(texts: pa.ChunkedArray, characters: str) -> bool:
    """False if no cell has one of these characters. Far quicker than looking at each cell."""
    if not is_text(texts.type):
        return False
    stored = (bytes(_characters(chunk)) for chunk in texts.chunks if len(chunk))
    return any(character.encode() in data for data in stored for character in characters)


def text_keys(texts: pa.ChunkedArray) -> np.ndarray:
    """An integer for each text that looks random, and is the same for equal ones."""
    stored = texts.fill_null("").cast(pa.large_binary())
    return np.fromiter(map(zlib.crc32, stored.to_numpy()), np.int64, len(texts))


def in_runs(table: pa.Table) -> Iterator[pa.Table]:
    return (table.slice(start, _RUN_ROWS) for start in range(0, len(table), _RUN_ROWS))


def _characters(texts: pa.Array) -> pa.Buffer | bytes:
    """A slice shares the buffer of the whole, and has only a part of it."""
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(
        offsets,
        np.int32 if pa.types.is_string(texts.type) else np.int64,
        texts.offset + len(texts) + 1,
    )
    return data[ends[texts.offset] : ends[-1]] if data else b""


@lru_cache(maxsize=4)  # A table's columns are equally long.
def _glanced_rows(n_rows: int) -> np.ndarray:
    return np.random.default_rng(0).choice(n_rows, _GLANCED_CELLS, replace=False)
