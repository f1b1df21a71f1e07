"""Numbers in different files must mean the same, as they must within one file."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from gpuclust.cli.columns import ColumnChoice
from gpuclust.cli.errors import UserError
from gpuclust.cli.tables import Table, cells


class Notation(NamedTuple):
    """How one file writes the numbers that are used."""

    units: dict[str, str]
    """Of each column's cells, by the column's name. Plain numbers have the unit ""."""

    header_units: dict[str, str]
    """From a row of units under the header, which need not be in every file."""

    decimal: cells.DecimalMark | None

    @classmethod
    def of(cls, table: Table, choice: ColumnChoice) -> Self:
        columns = [*choice.used, *filter(None, [choice.weights])]
        # True and false are 1 and 0 in any file.
        units = {column.name: column.unit.replace(cells.TRUTH_UNIT, "") for column in columns}
        stated = {name: unit for name, unit in table.header_units.items() if name in units}
        return cls(units, stated, table.decimal)


def require_agreement(notations: Mapping[str, Notation]) -> None:
    """`notations` has an entry for each file with numbers, by the file's name."""
    _require_same_units({file: notation.units for file, notation in notations.items()})
    _require_same_units({file: notation.header_units for file, notation in notations.items()})
    marks = {file: one.decimal for file, one in notations.items() if one.decimal is not None}
    users = {decimal.mark: file for file, decimal in marks.items()}
    for file, (mark, doubtful) in marks.items():
        if doubtful and (other := users.get(cells.OTHER_MARK[mark])):
            raise UserError(
                f"{file}: Numbers such as {doubtful!r} are ambiguous, since decimals follow a "
                f"{cells.MARK_NAMES[cells.OTHER_MARK[mark]]} in {other}. Pass --decimal, or save "
                "the files with one decimal mark."
            )


def _require_same_units(units_by_file: Mapping[str, Mapping[str, str]]) -> None:
    first: dict[str, tuple[str, str]] = {}
    for file, units in units_by_file.items():
        for name, unit in units.items():
            first_file, first_unit = first.setdefault(name, (file, unit))
            if unit != first_unit:
                raise UserError(
                    f"{file}: The numbers in column {name!r} have {unit or 'no unit'}, while in "
                    f"{first_file} they have {first_unit or 'no unit'}. Give them one unit, or "
                    "leave the column out with --exclude."
                )
