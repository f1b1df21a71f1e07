"""Spelling the times that Arrow would write as bare counts."""

from collections.abc import Iterable

import pyarrow as pa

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
