"""What is typical of each cluster, and what sets it apart, in the table's own terms."""

import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables import choice, dates, encoding, frames, identifiers, marks, traits, units
from gpuclust.tables.column import Column, Kind
from gpuclust.tables.errors import TableError
from gpuclust.tables.geography import USUAL_UNIT, Place, place_of
from gpuclust.tables.markers import Marker
from gpuclust.tables.preparer import Prepared, TablePreparer
from gpuclust.tables.statistics import row_hashes, spaced_evenly
from gpuclust.tables.traits import Contrast, Groups, Trait
from gpuclust.wording import LONGEST_EXCERPT, MIDDLING, counted, excerpt, rounded

# Of the used columns, and again of the others.
_MOST_TRAITS = 3
_MOST_TYPICAL = 5
# Weights become integers up to this, whose sums are exact in any order.
_HEAVIEST = 2**24
_TOPIC_WORDS, _NAMED_GENES = 3, 5
# More columns than these are too many to take in.
_MOST_SPELLED = 32
# The median of this many rows is within a few per cent of the spread from that of all.
_CANDIDATES = 2000
_ALWAYS_GIVEN = ("cluster", "size", "share", "typical_row", "name", "set_apart_by")


@dataclass
class Profile:
    cluster: int
    size: int

    typical_rows: list[int]
    """The positions of the members nearest to the cluster's median, the nearest first."""

    name: str | None
    values: dict[str, float]
    """Both of the first typical row."""

    traits: list[Trait]
    """What sets the cluster apart, the strongest first."""

    overview: list[Trait]
    """The first columns, whether or not they set it apart."""

    place: Place | None = None

    topic: str | None = None
    """If texts were clustered: its most distinctive words."""

    markers: Sequence[Marker] = ()

    is_middling: bool = False
    """Whether it lies amid the other rows in every column of numbers that was used."""

    @property
    def distinctions(self) -> list[str]:
        return [MIDDLING] * self.is_middling + list(map(str, self.traits))


def describe(table: Any, labels: Any, preparer: TablePreparer | None = None) -> Any:
    """Say what each cluster is like, in the table's own units, categories and words.

    Parameters
    ----------
    table : data frame, Arrow table or matrix
        With all its columns: those that were not clustered often explain the most.
    labels : array-like of shape (n_rows,), or the name of a column
        Integers from any method. Negative ones are noise, and rows with none are ignored.
    preparer : TablePreparer, optional
        The fitted preparer that the labels came from. By default one is fitted on `table`. What it
        was told to `exclude` is not described.

    Returns
    -------
    pandas or Polars frame if `table` is one, else pyarrow.Table
        A row for each cluster, with `cluster`, `size`, `share`, `typical_row` (a position, from 0),
        that row's `name` if a column names the rows, and `set_apart_by`. Then comes each column's
        median, or on a map the centre's `latitude` and `longitude` and `radius_km`. A cluster
        of texts has a `topic`.

    Examples
    --------
    >>> import gpuclust
    >>> table = {"age": [21, 25, 23, 64, 61], "rent": [500, 650, 560, 600, 540]}
    >>> gpuclust.describe(table, [0, 0, 0, 1, 1])["set_apart_by"].to_pylist()
    ['age 23 vs 62.5', 'age 62.5 vs 23']
    """
    columns = shown_columns(table, preparer)
    source = labels if isinstance(labels, str) else getattr(labels, "name", None)
    if isinstance(labels, str):
        named = frames.columns_of(table, [labels]) or columns
        frames.require_names(named, labels, "labels")
        labels = named[labels].cells
    if preparer is None:
        with suppress(TableError):  # Texts alone, whose embeddings were clustered elsewhere.
            preparer = TablePreparer(exclude=[source] if source in columns else []).fit(table)
    profiles = profile_clusters(table, labels, preparer)
    n_labelled = np.ma.count(_as_labels(labels))
    rows = [_as_row(profile, n_labelled) for profile in profiles]
    names = dict.fromkeys([*_ALWAYS_GIVEN, *(name for row in rows for name in row)])
    result = pa.table({name: [row.get(name) for row in rows] for name in names})
    if all(profile.name is None for profile in profiles):
        result = result.drop_columns("name")
    if frames.is_polars(table):
        return import_module("polars").from_arrow(result)
    return result.to_pandas() if frames.is_pandas(table) else result


def profile_clusters(
    table: Any,
    labels: Any,
    preparer: TablePreparer | None,
    prepared: Prepared | None = None,
    unit: str = USUAL_UNIT,
    markers: Mapping[int, Sequence[Marker]] | None = None,
    weights: np.ndarray | None = None,
) -> list[Profile]:
    """What `describe` tabulates. `prepared` saves preparing the table again.

    `markers`, from `marker_genes`, take the place of the columns that were clustered. The rows'
    `weights` count in medians and shares.
    """
    columns = shown_columns(table, preparer)
    labels = _as_labels(labels)
    if len(labels) != (n_rows := frames.length_of(columns)):
        raise ValueError(f"There are {counted(len(labels), 'label')} for {counted(n_rows, 'row')}.")
    numbers, groups = _grouped(labels, weights)
    if not len(numbers):
        return []
    used = {} if preparer is None else {one["column"]: one for one in preparer.encodings_}
    is_map = preparer is not None and preparer.metric_ == "haversine"
    if preparer is not None and prepared is None:
        prepared = preparer.prepare(columns)

    mute = units.anonymous(list(columns.values())) | set(used if is_map or markers else ())
    telling = [column for name, column in columns.items() if name not in mute]
    own = [each for c in telling if c.name in used for each in _of_used(c, used[c.name], groups)]
    beside = [c for c in telling if c.name not in used and not _repeats(c, labels)]
    others, words_held = _of_left_out(beside, groups)
    typical = _typical_rows(prepared, words_held, groups)
    firsts = np.array([rows[0] for rows in typical])
    texts = encoding.text_names(list(used.values()))
    naming = [columns[name] for name in texts] or list(filter(choice.names_rows, beside))
    names = _names_of(firsts, naming)
    values = _values_of(firsts, [columns[name] for name in used])
    sizes = groups.sizes(groups.of_row >= 0)
    profiles = [
        Profile(
            int(numbers[group]),
            int(sizes[group]),
            typical[group],
            names[group],
            values[group],
            _strongest(group, own, others),
            [t for contrast in [*own, *others][:_MOST_SPELLED] if (t := contrast.trait(group))],
        )
        for group in range(len(numbers))
    ]
    compact = [contrast.is_compact for contrast in own if contrast.is_compact is not None]
    for group, profile in enumerate(profiles):
        is_plain = bool(compact) and not any(contrast.strengths[group] for contrast in own)
        profile.is_middling = is_plain and all(each[group] for each in compact)
        words = (trait.inside.split(", ") for trait in profile.overview if trait.column in texts)
        profile.topic = ", ".join(next(words, [])[:_TOPIC_WORDS]) or None
        if found := (markers or {}).get(profile.cluster):
            genes = ", ".join(excerpt(marker.gene) for marker in found[:_NAMED_GENES])
            profile.markers = found
            profile.traits.insert(0, Trait("marker genes", "words", genes))
    if is_map and prepared is not None:
        rows = np.flatnonzero(prepared.usable & (groups.of_row >= 0))
        rows = rows[np.argsort(groups.of_row[rows])]
        members = np.split(rows, np.cumsum(groups.sizes(rows)))
        for profile, some in zip(profiles, members, strict=False):
            profile.place = place_of(prepared.matrix[some], unit) if len(some) else None
    return profiles


def shown_columns(table: Any, preparer: TablePreparer | None) -> frames.Columns:
    """As the preparer reads them, and without those that it was told to exclude."""
    if preparer is None:
        return frames.columns_of(table)
    columns = frames.columns_of(table, None, preparer.decimal, preparer.habits_)
    if not frames.has_names(table):
        columns = frames.renamed(columns, preparer.names_in_)
    return {n: c for n, c in columns.items() if preparer.left_out_.get(n) != marks.EXCLUDED}


def _as_labels(labels: Any) -> np.ma.MaskedArray:
    given = np.ma.asarray(labels if isinstance(labels, np.ndarray) else np.asarray(labels))
    if given.ndim == 1 and given.dtype.kind in "iufO":
        with suppress(TypeError, ValueError):
            values = np.ma.masked_invalid(given.astype(np.float64))
            if identifiers.is_whole(values.filled(0)):
                return np.ma.MaskedArray(values.filled(-1).astype(np.int64), values.mask)
    raise ValueError(f"labels must be one integer a row, not {given.dtype} of shape {given.shape}.")


def _grouped(labels: np.ma.MaskedArray, weights: np.ndarray | None) -> tuple[np.ndarray, Groups]:
    numbers = np.unique(labels.data[labels.data >= 0])
    of_row = np.where(labels.data < 0, len(numbers), np.searchsorted(numbers, labels.data))
    of_row[np.ma.getmaskarray(labels)] = -1
    # NumPy sorts narrow integers in linear time.
    of_row = of_row.astype(np.min_scalar_type(-len(numbers) - 1))
    units = np.ones(len(of_row), np.int64)
    if weights is not None and weights.any():
        # A power of two keeps whole weights in their exact ratios.
        units = np.rint(np.ldexp(weights, -np.frexp(weights.max())[1]) * _HEAVIEST).astype(np.int64)
    return numbers, Groups(of_row, len(numbers), units)


def _repeats(column: Column, labels: np.ma.MaskedArray) -> bool:
    """Whether the column is these very labels, which would explain nothing."""
    return column.kind == Kind.NUMBERS and bool(np.all(labels == column.numbers))


def _of_used(column: Column, how: encoding.Encoding, groups: Groups) -> list[Contrast]:
    if column.n_filled == 0:
        return []
    if how["kind"] in ("category", "rank", "truth"):
        return [traits.contrast_levels(column.name, column.texts, groups, True)]
    if how["kind"] == "text":
        return [traits.contrast_words(column.name, column.texts, groups, True)[0]]
    if how["kind"] == "date":
        return [_of_dates(column, how["form"], groups, True)]
    return _of_numbers(column.as_numbers(), groups, True)


def _of_left_out(columns: Sequence[Column], groups: Groups) -> tuple[list[Contrast], np.ndarray]:
    contrasts, words_held = [], np.zeros(len(groups.of_row), int)
    for column in columns:
        if column.kind in (Kind.LISTS, Kind.OTHER) or column.n_filled == 0:
            continue
        reason = choice.reason_in_cells(column)
        if reason is None and marks.reason_of(column.field) != marks.STORED_INDEX:
            contrasts += _of_numbers(column, groups, False)
        elif encoding.holds_dates(column):
            with suppress(TableError):  # Dates that cannot be read have nothing to say.
                contrasts.append(_of_dates(column, column.date_form(), groups, False))
        elif reason != identifiers.DATES and _are_levels(column):
            contrasts.append(traits.contrast_levels(column.name, column.texts, groups, False))
        elif reason == Kind.TEXT:
            contrast, held = traits.contrast_words(column.name, column.texts, groups, False)
            contrasts.append(contrast)
            words_held += held
    return contrasts, words_held


def _are_levels(column: Column) -> bool:
    """Whether the values recur, and are short enough to quote."""
    if 2 * column.n_distinct > column.n_filled:
        return False
    return pc.mean(pc.utf8_length(column.texts)).as_py() <= LONGEST_EXCERPT


def _of_numbers(column: Column, groups: Groups, is_used: bool) -> list[Contrast]:
    if column.kind == Kind.NUMBERS and not column.unit and _is_flag(column.numbers):
        return [traits.contrast_flag(column.name, column.numbers, groups, is_used)]
    spell = partial(_with_unit, column.unit)
    parts = column.numbers.reshape(-1, column.width).T
    return [
        traits.contrast_numbers(name, "number", values, spell, groups, is_used)
        for name, values in zip(column.part_names, parts, strict=True)
    ]


def _is_flag(values: np.ndarray) -> bool:
    is_one, is_zero = values == 1, values == 0
    return bool(is_one.any() and is_zero.any() and np.all(is_one | is_zero | np.isnan(values)))


def _of_dates(column: Column, form: str, groups: Groups, is_used: bool) -> Contrast:
    if getattr(column.cells.type, "tz", None):  # As the table shows them.
        column = Column(column.field, pc.local_timestamp(column.cells))
    days, spell = column.days(form), partial(dates.spelled, column.is_length)
    return traits.contrast_numbers(column.name, "date", days, spell, groups, is_used)


def _with_unit(unit: str, value: float, step: float) -> str:
    number = rounded(value, step)
    if unit and unicodedata.category(unit[-1]) == "Sc":
        return f"{'-' * (value < 0)}{unit}{number.lstrip('-')}"
    return number + unit if unit in ("", "%") else f"{number} {unit}"


def _strongest(group: int, *families: Sequence[Contrast]) -> list[Trait]:
    def weakness(contrast: Contrast) -> float:
        return -contrast.strengths[group]

    best = [each for family in families for each in sorted(family, key=weakness)[:_MOST_TRAITS]]
    found = (each.trait(group) for each in sorted(best, key=weakness) if weakness(each) < 0)
    return [trait for trait in found if trait is not None]


def _typical_rows(
    prepared: Prepared | None, words_held: np.ndarray, groups: Groups
) -> list[list[int]]:
    """Whole rows come before filled ones. Where the matrix does not decide, words do."""
    n_rows = len(groups.of_row)
    matrix = np.zeros((n_rows, 1)) if prepared is None else prepared.matrix
    incomplete = np.zeros(n_rows, bool) if prepared is None else prepared.incomplete
    rows = np.flatnonzero((groups.of_row >= 0) & (groups.of_row < groups.n_clusters))
    keys = row_hashes(matrix)[rows] + words_held[rows].astype(np.uint64)
    typical = []
    for some in spaced_evenly(keys, groups.of_row[rows], _CANDIDATES):
        members = rows[some]
        points = matrix[members].astype(np.float64)
        whole = points if incomplete[members].all() else points[~incomplete[members]]
        distances = np.abs(points - np.median(whole, axis=0)).sum(axis=1)
        order = np.lexsort((-words_held[members], distances, incomplete[members]))
        firsts = np.sort(np.unique(keys[some][order], return_index=True)[1])
        order = order if prepared is None else order[firsts]  # Copies would add nothing.
        typical.append(members[order[:_MOST_TYPICAL]].tolist())
    return typical


def _values_of(rows: np.ndarray, used: Sequence[Column]) -> list[dict[str, float]]:
    numeric = [column for column in used if column.kind in (Kind.NUMBERS, Kind.TRUTHS, Kind.LISTS)]
    names = [name for column in numeric for name in column.part_names]
    if not 0 < len(names) <= _MOST_SPELLED:
        return [{} for _ in rows]
    cells = np.column_stack([column.numbers[rows] for column in numeric]).tolist()
    return [{n: v for n, v in zip(names, row, strict=True) if not np.isnan(v)} for row in cells]


def _names_of(rows: np.ndarray, naming: Sequence[Column]) -> list[str | None]:
    """Text says more than a number does."""
    column = min(naming, key=lambda column: column.kind != Kind.TEXT, default=None)
    if column is None:
        return [None] * len(rows)
    return column.spellings.take(rows).to_pylist()


def _as_row(profile: Profile, n_labelled: int) -> dict[str, Any]:
    row = {
        "cluster": profile.cluster,
        "size": profile.size,
        "share": profile.size / n_labelled,
        "typical_row": profile.typical_rows[0],
        "name": profile.name,
        "set_apart_by": "; ".join(profile.distinctions),
    }
    if profile.topic is not None:
        row["topic"] = profile.topic
    if profile.place is not None:
        place = asdict(profile.place)
        place[f"radius_{place.pop('unit')}"] = place.pop("radius")
        row |= place
    return row | {f"median {t.column}": t.median for t in profile.overview if t.kind == "number"}
