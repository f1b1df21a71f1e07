"""Columns of free text: noticing them, and turning them into embeddings."""

import os
import statistics
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.sentences.embedder import Embedder, Identity, open_embedder
from gpuclust.sentences.fetching import Origin, origin_of
from gpuclust.sentences.folder import EmbedderError
from gpuclust.tables import marks
from gpuclust.tables.column import Column, Kind
from gpuclust.tables.errors import TableError
from gpuclust.tables.frames import Columns, length_of
from gpuclust.tables.texts import glance, text_keys
from gpuclust.wording import excerpt

# Names and addresses have fewer words than this, or have fewer in lower case than that.
_MANY_WORDS, _MANY_IN_LOWER_CASE = 7, 3
_SOME_ROWS = 256


def hints(columns: Iterable[Column]) -> list[str]:
    """A sentence, if one of these unused columns holds prose."""
    name = next((column.name for column in columns if _is_prose(column)), None)
    if name is None:
        return []
    return [
        f"{excerpt(name)!r} holds prose. To cluster the rows by its meaning, name it in `text`."
    ]


def as_text(column: Column) -> Column:
    """With its cells as they are written, even where they spell numbers."""
    if column.n_filled and not column.is_written:
        raise TableError(f"`text`: column {column.name!r} holds {column.kind.value}, not text.")
    return Column(marks.marked(column.field, content=marks.TEXT), column.stored)


def opened(
    name: str | os.PathLike[str] | None, device: str, fitted: Identity | None = None
) -> tuple[Embedder, Identity]:
    """Another `name` than the `fitted` one says where that same model is now."""
    asked = "" if name is None else str(name)
    is_same = fitted is not None and fitted.asked == asked
    try:
        origin = Origin(fitted.source, fitted.revision) if fitted and is_same else origin_of(name)
        embedder, origin = open_embedder(origin, device)
    except EmbedderError as error:
        raise TableError(str(error)) from error
    if fitted is not None and embedder.checksum != fitted.checksum:
        raise TableError(
            f"The sentence model {origin.source} is not the one that this model was fitted with: "
            f"its checksum is {embedder.checksum[:12]}, and was {fitted.checksum[:12]}. Give "
            f"`embedder` a copy of the earlier {fitted.source}, or fit again."
        )
    return embedder, Identity(asked, *origin, embedder.checksum)


def embedded(column: Column, embedder: Embedder, n_jobs: int | None) -> Column:
    """The same column as lists of numbers. An empty cell stays empty."""
    column = as_text(column)
    texts = column.texts if column.n_filled else pa.chunked_array([pa.nulls(len(column.stored))])
    vectors = embedder.embed(texts, n_jobs)
    is_empty = pa.array(~vectors.any(axis=1))
    lists = pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), embedder.width, mask=is_empty)
    return Column(pa.field(column.name, lists.type), pa.chunked_array([lists]))


def some_rows(table: Columns) -> Columns:
    """A few with text in each column, chosen by their content and not their order."""
    keys = np.zeros(length_of(table), np.int64)
    for column in table.values():
        if not column.n_filled:
            raise TableError(f"Column {column.name!r} is empty.")
        keys += np.where(pc.is_valid(column.texts), text_keys(column.texts), 2**40)
    is_filled = (pc.is_valid(column.texts).to_numpy() for column in table.values())
    lowest = [np.unique(keys[rows])[:_SOME_ROWS] for rows in is_filled]
    rows = np.flatnonzero(np.isin(keys, np.concatenate(lowest)))
    return {name: Column(column.field, column.stored.take(rows)) for name, column in table.items()}


def _is_prose(column: Column) -> bool:
    if column.kind != Kind.TEXT or not (glanced := glance(column.texts)):
        return False
    words = [text.split() for text in glanced]
    in_lower_case = (sum(word.isalpha() and not word[0].isupper() for word in one) for one in words)
    return 2 * len(set(glanced)) > len(glanced) and (
        statistics.median(map(len, words)) >= _MANY_WORDS
        or statistics.median(in_lower_case) >= _MANY_IN_LOWER_CASE
    )
