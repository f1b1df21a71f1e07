"""Which columns a preparer uses, and under which distance."""

from typing import Any, NamedTuple

from gpuclust.tables import choice, frames, geography, marks, prose, units
from gpuclust.tables.column import Column, Kind
from gpuclust.tables.errors import TableError
from gpuclust.tables.frames import Columns, require_names

_METRICS = ("auto", "euclidean", "cosine", "haversine")


class Survey(NamedTuple):
    table: Columns
    used: list[Column]
    texts: list[str]
    """Those of the used columns that are to be embedded."""
    left_out: dict[str, str]
    metric: str

    @property
    def hints(self) -> list[str]:
        unused = (self.table[name] for name, why in self.left_out.items() if why == Kind.TEXT)
        return prose.hints(unused)


class Wishes(NamedTuple):
    """The parameters of `TablePreparer` that have a say."""

    columns: Any
    exclude: Any
    text: Any
    scale: str | bool
    metric: str
    latitude: str | None
    longitude: str | None
    decimal: str | None

    def survey(self, X: Any) -> Survey:
        self._check()
        table = frames.columns_of(X, decimal=self.decimal)
        if not frames.length_of(table):
            raise TableError("The table has no rows.")
        texts = require_names(table, self.text, "text")
        table |= {name: prose.as_text(table[name]) for name in texts}
        is_matrix = not frames.has_names(X) and all(map(_is_plain, table.values()))
        names, reasons = self._choose(table, texts, is_matrix)
        used, metric = self._settle_metric([table[name] for name in names], texts)
        return Survey(table, used, texts, {n: reasons[n] for n in table if n in reasons}, metric)

    def _check(self) -> None:
        if self.scale not in ("auto", True, False):
            raise ValueError(f"scale must be 'auto', True or False, not {self.scale!r}.")
        if self.metric not in _METRICS:
            raise ValueError(f"metric must be one of {', '.join(_METRICS)}, not {self.metric!r}.")
        if self._is_on_map and self.metric not in ("auto", "haversine"):
            raise TableError("`latitude` and `longitude` need `metric` haversine.")
        if self._is_on_map and self.scale not in ("auto", False):
            raise TableError("`scale` would distort latitude and longitude. Leave it out.")
        if self._is_on_map and self.text is not None:
            raise TableError("A map has only latitude and longitude. Leave out `text`.")

    @property
    def _is_on_map(self) -> bool:
        return self.metric == "haversine" or (self.latitude, self.longitude) != (None, None)

    def _choose(
        self, table: Columns, texts: list[str], is_matrix: bool
    ) -> tuple[list[str], dict[str, str]]:
        reasons = dict.fromkeys(require_names(table, self.exclude, "exclude"), marks.EXCLUDED)
        if both := [name for name in texts if name in reasons]:
            raise TableError(f"{both[0]!r} is named in both `text` and `exclude`.")
        remaining = [name for name in table if name not in reasons]
        asked = [n for n in require_names(table, self.columns, "columns") if n not in reasons]
        asked = list(dict.fromkeys([*asked, *texts]))
        if not remaining or (self.columns is not None and not asked):
            raise TableError("No column is left to use. Check `columns` and `exclude`.")
        if self._is_on_map:
            asked = self._coordinates(table, asked, remaining)
        if asked or is_matrix:
            asked = asked or remaining
            return asked, {n: reasons.get(n, "not asked for") for n in table.keys() - set(asked)}
        may_blend = self.scale == "auto" and self.metric != "cosine"
        reasons |= choice.choose_columns([table[name] for name in remaining], may_blend)
        return [name for name in remaining if name not in reasons], reasons

    def _coordinates(self, table: Columns, asked: list[str], remaining: list[str]) -> list[str]:
        given = [
            next(iter(require_names(table, getattr(self, role), role)), None)
            for role in ("latitude", "longitude")
        ]
        places = [name for name in asked or remaining if table[name].is_place]
        if len(places) == 1 and not any(given) and len(asked) <= 1:
            return places
        pair = geography.find_coordinates(asked or remaining, given)
        if pair[0] == pair[1] or not set(asked) <= set(pair):
            raise TableError("Haversine uses two columns: one latitude and one longitude.")
        return pair

    def _settle_metric(self, used: list[Column], texts: list[str]) -> tuple[list[Column], str]:
        """Latitude comes before longitude, so the columns may change places."""
        if self._is_on_map:
            return used, "haversine"
        if self.metric != "auto":
            return used, self.metric
        if self.scale in ("auto", False) and (pair := geography.as_coordinates(used)):
            return pair, "haversine"
        others = [column for column in used if column.name not in texts]
        return used, "cosine" if units.are_embeddings(others) else "euclidean"


def _is_plain(column: Column) -> bool:
    return column.kind == Kind.NUMBERS and column.parsed.reason is None
