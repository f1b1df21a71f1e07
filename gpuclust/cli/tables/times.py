"""Times that Arrow would change, or would spell as bare counts."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.cli.errors import UserError

# Of a second, in each of Arrow's units.
_DECIMALS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def spell_durations(counts: Iterable[int | None], unit: str) -> list[str]:
    """Spell '1 days 02:03:04.500' or '-1 days +23:00:00', as pandas does."""
    return ["" if count is None else _spell_duration(count, _DECIMALS[unit]) for count in counts]


def _spell_duration(count: int, decimals: int) -> str:
    seconds, fraction = divmod(count, 10**decimals)
    minutes, second = divmod(seconds, 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    clock = f"{'+' if days < 0 else ''}{hour:02}:{minute:02}:{second:02}"
    return f"{days} days {clock}" + (f".{fraction:0{decimals}}" if fraction else "")


def spell_periods(counts: pa.Array, frequency: str) -> list[str]:
    """Spell pandas' months, quarters and so on, which it stores as counts from 1970."""
    try:
        import pandas as pd
    except ImportError as error:
        raise UserError(
            "A column holds pandas periods, which only pandas can spell. Install it, or write "
            "Parquet."
        ) from error
    return [
        "" if count is None else str(pd.Period(ordinal=count, freq=frequency))
        for count in counts.to_pylist()
    ]


def int96_unit(name: str, parts: Iterable[tuple[pa.Array, pa.Array]]) -> str:
    """What holds every time of a column: "us", "ns" or, failing both, "text".

    Spark, Hive and Impala store times as INT96, which has nanoseconds in any year. `parts` are the
    column as Arrow reads it in microseconds, which drops digits, and in nanoseconds, which wraps
    around outside the years 1677 to 2262.
    """
    has_nanoseconds = is_far = False
    for coarse, fine in parts:
        has_nanoseconds |= not coarse.cast(fine.type, safe=False).equals(fine)
        try:
            coarse.cast(fine.type)
        except pa.ArrowInvalid:
            is_far = True
    if not (has_nanoseconds and is_far):
        return "ns" if has_nanoseconds else "us"
    if not pa.types.is_timestamp(fine.type):
        raise UserError(
            f"Column {name!r} nests times that have both nanoseconds and years outside 1677 to "
            "2262, which no copy can hold. Write the labels alone, to .npy."
        )
    return "text"


def exact_int96(unit: str | None, coarse: pa.Array, fine: pa.Array) -> pa.Array:
    """A part of a column, from its two readings, in the unit that `int96_unit` chose."""
    if unit != "text":
        return fine if unit == "ns" else coarse
    # Both sides wrap around alike, so their difference is the last three digits.
    rest = pc.subtract(fine.cast(pa.int64()), pc.multiply(coarse.cast(pa.int64()), 1000))
    digits = pc.utf8_lpad(rest.cast(pa.string()), 3, "0")
    return pc.binary_join_element_wise(coarse.cast(pa.string()), digits, "")
