"""Choosing the columns to cluster on, with a reason for each one that is left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpuclust.cli import identifiers
from gpuclust.cli.errors import UserError
from gpuclust.cli.sampling import sampled
from gpuclust.cli.tables import Column, Table
from gpuclust.cli.tables.base import STORED_INDEX
from gpuclust.cli.wording import excerpt, listed

# A list this long is an embedding, among whose small values a year or a price would decide alone.
_SHORTEST_EMBEDDING = 8


@dataclass(frozen=True)
class ColumnOptions:
    """Columns as the user names them: by name, by number from 1, or by a range such as 2-5."""

    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    truth: str | None = None
    weights: str | None = None
    latitude: str | None = None
    longitude: str | None = None


@dataclass(frozen=True)
class ColumnChoice:
    used: list[Column]

    left_out: dict[str, str]
    """The reason for each other column, in the file's order."""

    weights: Column | None = None


def choose_columns(table: Table, options: ColumnOptions, geographic: bool = False) -> ColumnChoice:
    """Read the columns that hold measurements. If `geographic`: latitude, then longitude."""
    reasons = dict.fromkeys(_positions(table, options.exclude, "--exclude"), "excluded")
    if options.truth is not None:
        reasons[table.find(options.truth, "--truth")] = "the true labels"
    weights = [] if options.weights is None else [table.find(options.weights, "--weights")]
    reasons |= dict.fromkeys(weights, "the weights")
    asked = [p for p in _positions(table, options.columns, "--columns") if p not in reasons]
    if options.columns and not asked:
        raise UserError("--columns names only columns that other options take away.")
    if geographic:
        asked = _coordinates(table, options, asked)
    elif options.latitude is not None or options.longitude is not None:
        raise UserError("--latitude and --longitude need --metric haversine.")
    everything = range(len(table.names))
    wanted = asked or [position for position in everything if position not in reasons]
    read = table.read_columns([*wanted, *weights])
    candidates = read[: len(wanted)]
    if asked:
        reasons = {p: reasons.get(p, "not asked for") for p in everything if p not in asked}
    else:
        reasons |= _reasons_against(table, candidates)
    used = [column for column in candidates if column.position not in reasons]
    left_out = {table.names[position]: reasons[position] for position in sorted(reasons)}
    if not used:
        reasons_given = listed([f"{excerpt(name)} ({why})" for name, why in left_out.items()])
        raise UserError(
            f"No column holds measurements: {reasons_given}. Use --columns to name some anyway, or "
            "--separator if the rows were split wrongly."
        )
    _require_header_is_no_row(table, candidates)
    _require_numbers(table, [*used, *read[len(wanted) :]])
    table.check_alignment(used)
    return ColumnChoice(used, left_out, read[-1] if weights else None)


def _positions(table: Table, items: Sequence[str], option: str) -> list[int]:
    """Each item is one name, or several names, numbers and ranges with commas between."""
    positions: list[int] = []
    for item in items:
        for part in [item] if item in table.names else filter(str.strip, item.split(",")):
            ends = None if part in table.names else re.fullmatch(r"\s*(\d+)-(\d+)\s*", part)
            if ends is None:
                positions.append(table.find(part, option))
            elif 1 <= int(ends[1]) <= int(ends[2]) <= len(table.names):
                positions += range(int(ends[1]) - 1, int(ends[2]))
            else:
                raise UserError(f"{option}: {part} is not a range within 1-{len(table.names)}.")
    return list(dict.fromkeys(positions))


def _coordinates(table: Table, options: ColumnOptions, asked: list[int]) -> list[int]:
    """Swapping the two would go unnoticed in most places, so their order is never assumed."""
    positions = []
    for option, given, words in (
        ("--latitude", options.latitude, identifiers.LATITUDES),
        ("--longitude", options.longitude, identifiers.LONGITUDES),
    ):
        if given is not None:
            positions.append(table.find(given, option))
            continue
        named = {p: identifiers.words_of(table.names[p]) for p in asked or range(len(table.names))}
        exact = [position for position, name in named.items() if "".join(name) in words]
        matches = exact or [position for position, name in named.items() if words & set(name)]
        if len(matches) != 1:
            raise UserError(
                f"The column names do not show which one is the {option[2:]}. Pass --latitude and "
                f"--longitude with two of: {listed(table.names)}."
            )
        positions += matches
    if positions[0] == positions[1] or not set(asked) <= set(positions):
        raise UserError("--metric haversine uses two columns: one latitude and one longitude.")
    return positions


def _reasons_against(table: Table, columns: list[Column]) -> dict[int, str]:
    reasons = {c.position: why for c in columns if (why := _reason_against(table, c)) is not None}
    for rule in (_mostly_empty, _beside_embedding, _unnamed_labels):
        remaining = [column for column in columns if column.position not in reasons]
        found = rule(table, remaining) if len(remaining) > 1 else {}
        if len(found) < len(remaining):
            reasons |= found
    return reasons


def _reason_against(table: Table, column: Column) -> str | None:
    if column.unsuitable or column.values is None:
        return column.unsuitable
    if column.values.ndim == 2:
        return None
    name = table.header[column.position] if table.has_header else None
    # pandas, Dask and R write their index as a first column with no name.
    is_index = column.position == 0 and name is not None and not name.strip()
    reason = identifiers.why_no_measurement(name, column.values)
    return STORED_INDEX if is_index and reason is None else reason


def _mostly_empty(table: Table, columns: list[Column]) -> dict[int, str]:
    """Such a column would leave most rows without a cluster."""
    sparse = [column for column in columns if np.isnan(sampled(column.numbers)).mean() > 0.5]
    return {column.position: "mostly empty" for column in sparse if column.fault is None}


def _beside_embedding(table: Table, columns: list[Column]) -> dict[int, str]:
    short = [column for column in columns if column.width < _SHORTEST_EMBEDDING]
    return {column.position: "beside an embedding" for column in short}


def _unnamed_labels(table: Table, columns: list[Column]) -> dict[int, str]:
    """Labelled data often ends in a column of classes that is called y, or nothing."""
    *others, last = columns
    names = [column.name.lower() for column in columns]
    if last.width > 1 or (table.has_header and (names[-1] != "y" or names == ["x", "y"])):
        return {}
    if all(identifiers.is_whole(sampled(column.numbers)) for column in others):
        return {}
    are_labels = identifiers.look_like_labels(last.numbers, in_runs=not table.has_header)
    return {last.position: "labels"} if are_labels else {}


def _require_header_is_no_row(table: Table, columns: list[Column]) -> None:
    """A word in the first row may be a name, even in a column that is not used."""
    faults = [column for column in columns if column.fault is not None and column.fault.row == 0]
    if faults and not table.has_header:
        advice = "If that line is a header, pass --header. Otherwise mend or empty the cell."
        raise _fault_error(table, faults[0], advice)


def _require_numbers(table: Table, columns: list[Column]) -> None:
    for column in columns:
        if column.values is None:
            raise UserError(f"Column {column.name!r} holds no numbers ({column.unsuitable}).")
    faulty = [(column.fault.row, column.position, column) for column in columns if column.fault]
    if faulty:
        row, _, column = min(faulty)
        advice = "Mend or empty the cell, or leave the column out with --exclude."
        if row == 0:
            advice += " If the table starts further down, pass --skip-lines."
        raise _fault_error(table, column, advice)


def _fault_error(table: Table, column: Column, advice: str) -> UserError:
    assert column.fault is not None
    place = table.place(column.fault.row)
    return UserError(f"In {place}, column {column.name!r} holds {column.fault.problem}. {advice}")
