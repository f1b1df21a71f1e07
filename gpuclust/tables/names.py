"""What a column's name says: its words, its unit, and the series that it is numbered in."""

import re
from collections.abc import Iterable

LATITUDES = {"lat", "latitude"}
LONGITUDES = {"lon", "lng", "long", "longitude"}

_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[^\W\dA-Z_]+|#")
# Left out are those that often mean something else at the end of a name: in, min, s, l, h.
_UNITS = {"mm", "cm", "m", "km", "ft", "mi", "mg", "g", "kg", "lb", "lbs", "oz", "ml", "kcal"}
_UNITS |= {"ms", "sec", "seconds", "minutes", "hours", "days", "months", "years", "hz", "kw"}
_UNITS |= {"kwh", "mph", "kmh", "usd", "eur", "gbp", "pct", "percent", "kb", "mb", "gb", "bytes"}
_DEGREES = {"deg", "degree", "degrees", "dd", "dec", "decimal", "wgs", "n", "e", "north", "east"}
_AXES = {"x", "y", "z"}
_LEARNED = {"emb", "embed", "embedding", "embeddings", "vec", "vector", "latent"}
_PROJECTED = {"pc", "pca", "component", "svd", "umap", "tsne"}


def words_of(name: str) -> list[str]:
    """Split 'customerID' or 'zip_code' into lower-case words."""
    return [word.lower() for word in _WORD.findall(name)]


def unit_in(name: str) -> str:
    """The unit at the end of 'body_mass_g' or 'Length (cm)', or nothing."""
    words = words_of(name)
    return words[-1] if len(words) > 1 and words[-1] in _UNITS else ""


def series_of(name: str) -> str:
    """What 'pixel_3_4' shares with 'pixel_0_12', 'accel_x' with 'accel_y', and 'b' with 'c'."""
    if is_axis(name):
        return " ".join("x" if word in _AXES else word for word in words_of(name))
    return "a" if len(name) == 1 and name.isalpha() else re.sub(r"\d+", "0", name)


def is_axis(name: str) -> bool:
    """Unlike 'x2' or 'X[2]', where the number tells the columns apart."""
    return bool(_AXES & set(words_of(name))) and not re.fullmatch(r"[xX]\W*_?\d+\W*", name)


def degree_columns(names: Iterable[str]) -> dict[str, int]:
    """0 for each name of a latitude, and 1 for each of a longitude.

    A short form that qualifies another word, as in long_jump, needs a twin such as lat_jump.
    """
    found = {}
    for name in names:
        words = [word for word in words_of(name) if word not in _DEGREES]
        for axis, spellings in enumerate((LATITUDES, LONGITUDES)):
            if own := spellings.intersection(words):
                rest = tuple(word for word in words if word not in own)
                is_last = words[-1] in own - {"long"}
                is_plain = is_last or not rest or bool(own & {"latitude", "longitude"})
                found[name] = axis, rest, is_plain
    twins = {(1 - axis, rest) for axis, rest, _ in found.values()}
    return {n: axis for n, (axis, rest, plain) in found.items() if plain or (axis, rest) in twins}


def is_grid_axis(name: str) -> bool:
    return bool({"easting", "northing"} & set(words_of(name)))


def is_learned(name: str) -> bool:
    """Whether this is named as one coordinate of an embedding."""
    return bool(_LEARNED & set(words_of(name)))


def is_projected(name: str) -> bool:
    return bool(_PROJECTED & {*words_of(name), "".join(words_of(name))})
