"""The levels of a column of categories, and the other spellings of each."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables import cells
from gpuclust.tables.column import Column

# Each level is a column of the matrix, so their number bounds its size.
MOST_LEVELS = 100
_MOST_SPELLINGS = 20 * MOST_LEVELS
# In codes as short as the genotypes AA and Aa, the case may be the whole difference.
_LONGEST_CODE = 2
_PLAIN_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")

UNKNOWN = -1
EMPTY = -2


def commonest(column: Column) -> dict[str, int]:
    """The count of each of the commonest levels, under its commonest spelling."""
    tally = pa.Table.from_struct_array(pc.value_counts(column.texts.drop_null()))
    top = tally.sort_by([("counts", "descending"), ("values", "ascending")])[:_MOST_SPELLINGS]
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for text, count in zip(top["values"].to_pylist(), top["counts"].to_pylist(), strict=True):
        is_exact = column.is_categorical or len(text) <= _LONGEST_CODE
        counts[text if is_exact else spellings.setdefault(folded(text), text)] += count
    return dict(counts.most_common(MOST_LEVELS))


def in_order(column: Column) -> list[str]:
    """All that an ordered column declares. Parquet keeps no order for numbers, so those ascend."""
    if pa.types.is_dictionary(column.stored.type):
        declared = pa.chunked_array([chunk.dictionary for chunk in column.stored.chunks])
    else:
        declared = pa.chunked_array([column.cells.unique().sort()])
    texts = Column(pa.field(column.name, declared.type), declared).spellings
    return texts.unique().drop_null().to_pylist()


def places_among(levels: Sequence[str], column: Column) -> np.ndarray:
    """Each cell's level, or UNKNOWN or EMPTY. Another spelling counts if it fits just one level."""
    distinct = column.spellings.unique().drop_null()
    places = np.full(len(distinct) + 1, UNKNOWN)
    texts = distinct.to_pylist()
    for key in (str, folded, _loosened):
        keys = list(map(key, levels))
        counts = Counter(keys)
        known = {one: place for place, one in enumerate(keys) if counts[one] == 1}
        for index in np.flatnonzero(places[:-1] == UNKNOWN).tolist():
            places[index] = known.get(key(texts[index]), UNKNOWN)
    found = places[pc.index_in(column.spellings, distinct).fill_null(-1).to_numpy()]
    return np.where((found == UNKNOWN) & pc.is_null(column.texts).to_numpy(), EMPTY, found)


def folded(text: str) -> str:
    """The same for texts that differ only in case, spaces or how an accent is stored."""
    return unicodedata.normalize("NFKD", " ".join(text.split())).casefold()


def _loosened(text: str) -> str:
    """Also the same for 7 and 7.0, yes and true, Zürich and Zurich, or new_york and New York."""
    if _PLAIN_NUMBER.fullmatch(text):
        return str(Decimal(text.replace(",", ".")).normalize())
    if (number := cells.read_number(text, cells.POINT)) and number.unit == cells.TRUTH_UNIT:
        return f"{number.value:g}"
    unaccented = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", folded(text))
    return re.sub(r"(?<=[^\W\d_])[-_ ]+(?=[^\W\d_])", " ", unaccented).replace("’", "'")
