"""Columns as the user names them: by name, by number from 1, or by a range such as 2-5."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpuclust.tables.errors import TableError
from gpuclust.tables.levels import folded
from gpuclust.tables.marks import EXCLUDED
from gpuclust.wording import listed


class Names:
    """A table's names, for looking up any number of others among them."""

    def __init__(self, names: Sequence[str]) -> None:
        self.all = names
        keys = list(map(folded, names))
        counts = Counter(keys)
        self._exact = set(names)
        self._alike = {key: name for key, name in zip(keys, names, strict=True) if counts[key] == 1}

    def find(self, wanted: str) -> str | None:
        """The column with this name or, failing that, the only one that differs just in case."""
        return wanted if wanted in self._exact else self._alike.get(folded(wanted))

    def one(self, wanted: str, option: str) -> str:
        if name := self.find(wanted):
            return name
        if wanted.strip().isdecimal() and 1 <= int(wanted) <= len(self.all):
            return self.all[int(wanted) - 1]
        raise TableError(
            f"`{option}`: there is no column {wanted!r}. The columns are {listed(self.all)}."
        )

    def several(self, items: Sequence[str], option: str) -> list[str]:
        """Each item is one name, or several names, numbers and ranges with commas between."""
        found: list[str] = []
        for item in items:
            for part in [item] if item in self._exact else filter(str.strip, item.split(",")):
                ends = None if part in self._exact else re.fullmatch(r"\s*(\d+)-(\d+)\s*", part)
                if ends is None:
                    found.append(self.one(part, option))
                elif 1 <= int(ends[1]) <= int(ends[2]) <= len(self.all):
                    found += self.all[int(ends[1]) - 1 : int(ends[2])]
                else:
                    raise TableError(f"`{option}`: {part} is not a range within 1-{len(self.all)}.")
        return list(dict.fromkeys(found))


class Selection(NamedTuple):
    """The parts that the user gives to columns."""

    columns: list[str] | None = None
    exclude: list[str] | None = None
    text: list[str] | None = None
    truth: str | None = None
    weights: str | None = None
    latitude: str | None = None
    longitude: str | None = None

    def resolved(self, names: Sequence[str]) -> "Selection":
        """The same, with each column under its one name among `names`."""
        known = Names(names)
        found: dict[str, Any] = {
            option: (known.one if isinstance(given, str) else known.several)(given, option)
            for option, given in self._asdict().items()
            if given is not None
        }
        return Selection(**found)

    def taken_away(self, names: Sequence[str]) -> dict[str, str]:
        """Once resolved: the reason for each column that is kept from being used."""
        wanted = {
            *(self.columns or self.text or names),
            *(self.text or ()),
            self.latitude,
            self.longitude,
        }
        reasons = {name: "not asked for" for name in names if name not in wanted}
        roles = {self.truth: "the true labels", self.weights: "the weights"}
        reasons |= {name: role for name, role in roles.items() if name is not None}
        reasons |= dict.fromkeys(self.exclude or (), EXCLUDED)
        if taken := [name for name in self.text or () if name in reasons]:
            raise TableError(f"`text`: {taken[0]!r} is {reasons[taken[0]]}, and so cannot be used.")
        if len(reasons) == len(names):
            raise TableError("No column is left, since the options take them all away.")
        return reasons
