"""Columns as the user names them: by name, by number from 1, or by a range such as 2-5."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from gpuclust.cli.errors import UserError
from gpuclust.cli.options import Columns
from gpuclust.wording import listed


def resolved(asked: Columns, names: Sequence[str]) -> Columns:
    """The same options, with each column under its one name among `names`."""
    found: dict[str, Any] = {}
    for option in fields(Columns):
        if (given := getattr(asked, option.name)) is not None:
            find = _one if isinstance(given, str) else _several
            found[option.name] = find(names, given, option.name)
    return Columns(**found)


def taken_away(asked: Columns, names: Sequence[str]) -> dict[str, str]:
    """The reason for each column that resolved options keep from being used."""
    wanted = {*(asked.columns or names), asked.latitude, asked.longitude}
    reasons = {name: "not asked for" for name in names if name not in wanted}
    reasons |= dict.fromkeys(asked.exclude or (), "excluded")
    roles = {asked.truth: "the true labels", asked.weights: "the weights"}
    reasons |= {name: role for name, role in roles.items() if name is not None}
    if len(reasons) == len(names):
        raise UserError("No column is left, since the options take them all away.")
    return reasons


def named(names: Sequence[str], wanted: str) -> str | None:
    """The column with this name or, failing that, the only one that differs just in its case."""
    if wanted in names:
        return wanted
    alike = [name for name in names if _folded(name) == _folded(wanted)]
    return alike[0] if len(alike) == 1 else None


def _one(names: Sequence[str], wanted: str, option: str) -> str:
    if name := named(names, wanted):
        return name
    if wanted.strip().isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise UserError(f"--{option}: there is no column {wanted!r}. The columns are {listed(names)}.")


def _several(names: Sequence[str], items: Sequence[str], option: str) -> list[str]:
    """Each item is one name, or several names, numbers and ranges with commas between."""
    found: list[str] = []
    for item in items:
        for part in [item] if item in names else filter(str.strip, item.split(",")):
            ends = None if part in names else re.fullmatch(r"\s*(\d+)-(\d+)\s*", part)
            if ends is None:
                found.append(_one(names, part, option))
            elif 1 <= int(ends[1]) <= int(ends[2]) <= len(names):
                found += names[int(ends[1]) - 1 : int(ends[2])]
            else:
                raise UserError(f"--{option}: {part} is not a range within 1-{len(names)}.")
    return list(dict.fromkeys(found))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()
