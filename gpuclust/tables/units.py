"""Which columns share a unit, judging by their names and values."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from gpuclust.tables import marks, names
from gpuclust.tables.column import Column, Kind
from gpuclust.tables.encoding import Encoding, spans_of
from gpuclust.tables.geography import MOST_DEGREES
from gpuclust.tables.statistics import Shape

STEPPED = ("date", "truth", "rank")
"""The kinds whose steps are their own unit, and which are no amounts."""

# The series of a map's axes. No name has this one, since `series_of` leaves no digit but 0.
_MAP = "map 1"
# Shorter lists are coordinates or colours.
SHORTEST_VECTOR = 8
# Tables of measurements seldom have this many numbered columns, and embeddings seldom fewer.
SHORTEST_UNNAMED = 64
# Two or three axes may be a map or a scan, which can be this many times as long as it is wide.
# Names such as x, y and z are better evidence, and also cover a road or flat ground.
_MOST_AXES = 3
_LONGEST_SCENE = 25
_LONGEST_NAMED_SCENE = 1000
# Pixels and channels fill one range: but for a few, none has over twice that of the median one.
_RANGE_RATIO = 2
_BUT_FOR_A_FEW = 0.95
# Components are centred, and a large part of their rows still is to within this many spreads.
_OFF_CENTRE = 0.25


@dataclass(frozen=True)
class Block:
    """Columns of the matrix that are scaled as one, so that the shape which they form is kept."""

    places: Sequence[int]
    unit: str = ""
    """Empty if it is not known."""
    is_embedding: bool = False


def vectors(columns: Sequence[Column]) -> set[str]:
    """The columns that are long lists, or are named as the parts of one: emb_0, emb_1 and so on."""
    found = {column.name for column in columns if column.width >= SHORTEST_VECTOR}
    for name, parts in _series([c for c in columns if c.kind == Kind.NUMBERS]).items():
        if len(parts) >= SHORTEST_VECTOR and names.is_learned(name):
            sizes = np.array([np.nanmax(np.abs(part.numbers), initial=0) for part in parts])
            found |= {part.name for part in parts} if _are_alike(sizes, _LONGEST_SCENE) else set()
    return found


def are_embeddings(columns: Sequence[Column]) -> bool:
    """A list with no name is a whole matrix of anything, and one of counts may be a picture."""
    return len(vectors(columns)) == len(columns) and not any(
        marks.is_unnamed(column.field) or _are_counts(column) for column in columns
    )


def anonymous(columns: Sequence[Column]) -> set[str]:
    """The columns whose single values mean nothing to a reader."""
    numeric = [c for c in columns if c.kind == Kind.NUMBERS]
    found = vectors(numeric)
    for column in (c for c in columns if c.kind == Kind.LISTS):
        is_matrix = marks.is_unnamed(column.field)
        if column.longest >= (SHORTEST_UNNAMED if is_matrix else SHORTEST_VECTOR):
            found.add(column.name)
    for parts in _series(numeric).values():
        if len(parts) >= SHORTEST_UNNAMED and any(np.any(part.numbers < 0) for part in parts):
            found |= {part.name for part in parts}
    return found


def find_blocks(
    columns: Sequence[Column],
    encodings: Sequence[Encoding],
    shapes: Sequence[Shape],
    apart: Container[range] = (),
) -> list[Block]:
    """Each column of numbers or dates is in one block, unless it is `apart`. No category is."""
    blocks = []
    degrees = names.degree_columns(column.name for column in columns)
    series: dict[tuple[str, str], list[int]] = defaultdict(list)
    for column, encoding, span in zip(columns, encodings, spans_of(encodings), strict=True):
        unit = column.unit or names.unit_in(column.name)
        if span in apart:
            continue
        if encoding["kind"] in STEPPED:
            blocks.append(Block(span, encoding["kind"]))
        elif column.width >= SHORTEST_VECTOR and not marks.is_unnamed(column.field):
            blocks.append(Block(span, is_embedding=True))
        elif encoding["kind"] != "category":
            name = "" if marks.is_unnamed(column.field) else names.series_of(column.name)
            is_on_map = column.is_place or column.name in degrees or names.is_grid_axis(name)
            series[
                _MAP if is_on_map or marks.content_of(column.field) == marks.SHAPES else name, unit
            ] += span
    for (name, unit), places in series.items():
        if _share_a_unit(name, [shapes[place] for place in places if shapes[place].spread > 0]):
            blocks.append(Block(places, unit))
        else:
            blocks += [Block([place], unit) for place in places]
    return blocks


def _series(columns: Sequence[Column]) -> dict[str, list[Column]]:
    series = defaultdict(list)
    for column in columns:
        series[names.series_of(column.name)].append(column)
    return series


def _are_counts(column: Column) -> bool:
    if names.is_learned(column.name) or np.any(column.numbers < 0):
        return False
    return not np.any(column.numbers % 1 > 0)


def _share_a_unit(name: str, shapes: Sequence[Shape]) -> bool:
    """Of columns that are named alike. That alone shows little: x1 to x9 may be anything."""
    if len(shapes) < 2:
        return False
    means, spreads, reaches, _ = np.array(shapes).T
    are_centred = np.all(np.abs(means) <= _OFF_CENTRE * spreads)
    if name == _MAP and len(set(np.abs(means) <= max(MOST_DEGREES))) == 1:
        return True  # All may be degrees, or none.
    is_named = names.is_learned(name) or names.is_projected(name)
    if is_named and (np.all(np.abs(means) <= reaches) or _are_alike(spreads, _LONGEST_SCENE)):
        return True
    if len(shapes) <= _MOST_AXES:
        longest = _LONGEST_NAMED_SCENE if names.is_axis(name) else _LONGEST_SCENE
        return spreads.max() / longest <= spreads.min()
    if len(shapes) < SHORTEST_VECTOR:
        return False
    return _are_alike(reaches, _RANGE_RATIO) or bool(are_centred and spreads.argmax() == 0)


def _are_alike(sizes: np.ndarray, ratio: float) -> bool:
    """Whether, but for a few, none is over `ratio` times the median."""
    largest = np.quantile(sizes, _BUT_FOR_A_FEW, method="higher")
    return bool(largest / ratio <= (np.median(sizes) if len(sizes) > 2 else sizes.min()))
