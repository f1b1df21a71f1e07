"""The INT96 times of Spark, Hive and Impala: a day in any year, and nanoseconds within it.

Arrow reads them either *coarse*, in microseconds, which drops three digits, or *fine*, in
nanoseconds, which wraps around outside the years 1677 to 2262. Together the two hold everything.
"""

from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables.errors import TableError

Reading = Callable[[pa.Array, pa.Array], pa.Array]
"""Gives part of a column its true values, from its coarse and its fine form."""

# Older versions of Arrow wrote negative nanoseconds before 1970. Read coarse, those times are
# 2⁶⁴ ns late, which shows in their last three digits.
_LATE_MICROSECONDS, _LATE_DIGITS = divmod(2**64, 1000)


def choose_reading(name: str, parts: Iterable[tuple[pa.Array, pa.Array]], writer: str) -> Reading:
    """Microseconds if they lose nothing, else nanoseconds if they reach, else text."""
    has_digits = is_far = False
    digits: set[int] = set()
    for coarse, fine in parts:
        has_digits |= not coarse.cast(fine.type, safe=False).equals(fine)
        if pa.types.is_timestamp(fine.type):
            digits.update(_last_digits(coarse, fine).unique().drop_null().to_pylist())
        try:
            coarse.cast(fine.type)
        except pa.ArrowInvalid:
            is_far = True
    if not (has_digits and is_far):
        return _as_fine if has_digits else _as_coarse
    if not digits:
        raise TableError(
            f"Column {name!r} nests times that have both nanoseconds and years outside 1677 to "
            "2262, which no copy can hold. Write the labels alone, to .npy."
        )
    if digits <= {0, _LATE_DIGITS}:
        return _as_mended
    # Arrow has no type with both nanoseconds and far years, so its times only look far.
    return _as_fine if writer.startswith("parquet-cpp") else _as_text


def _as_coarse(coarse: pa.Array, fine: pa.Array) -> pa.Array:
    return coarse


def _as_fine(coarse: pa.Array, fine: pa.Array) -> pa.Array:
    return fine


def _as_mended(coarse: pa.Array, fine: pa.Array) -> pa.Array:
    earlier = pc.subtract(coarse, pa.scalar(_LATE_MICROSECONDS, pa.duration("us")))
    return pc.if_else(pc.equal(_last_digits(coarse, fine), _LATE_DIGITS), earlier, coarse)


def _as_text(coarse: pa.Array, fine: pa.Array) -> pa.Array:
    digits = pc.utf8_lpad(_last_digits(coarse, fine).cast(pa.string()), 3, "0")
    return pc.binary_join_element_wise(coarse.cast(pa.string()), digits, "")


def _last_digits(coarse: pa.Array, fine: pa.Array) -> pa.Array:
    """Both sides wrap around alike, so their difference is exact."""
    return pc.subtract(fine.cast(pa.int64()), pc.multiply(coarse.cast(pa.int64()), 1000))
