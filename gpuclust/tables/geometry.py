"""Columns of geometry, as GeoParquet and GeoArrow declare them, and the points that they hold."""

import json
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables import marks
from gpuclust.tables.parsing import Parsed

# Well-known binary: the byte order, the type of shape, and for a point its x and y.
_POINT_FIELDS = [("is_little", "u1"), ("shape", "<u4"), ("x", "<f8"), ("y", "<f8")]
_POINT = np.dtype(_POINT_FIELDS)
# A point, and one with a height, a measure or both, as ISO and as PostGIS number them.
_POINT_SHAPES = [1, 1001, 2001, 3001, 0x80000001, 0x40000001, 0xC0000001]
_IN_DEGREES = ("CRS84", "4326", "4269", "4258", "GEOGCRS[", "GeographicCRS")


def declared(schema: pa.Schema) -> dict[str, str]:
    """`marks.PLACES` or `marks.SHAPES` for each column of geometry."""
    found = _as_object((schema.metadata or {}).get(b"geo")).get("columns", {})
    for field in schema:
        notes = field.metadata or {}
        if notes.get(b"ARROW:extension:name", b"").startswith(b"geoarrow."):
            found.setdefault(field.name, _as_object(notes.get(b"ARROW:extension:metadata")))
        elif getattr(field.type, "extension_name", "").startswith("geoarrow."):
            found.setdefault(field.name, _as_object(field.type.__arrow_ext_serialize__()))
    return {name: _content(about.get("crs")) for name, about in found.items()}


def parse_points(shapes: pa.ChunkedArray, content: str) -> Parsed:
    """Latitude and longitude, or x and y. Other shapes stay as they are."""
    if pa.types.is_struct(shapes.type) and shapes.type.get_field_index("y") >= 0:
        x, y = (pc.struct_field(shapes, axis).cast(pa.float64()).to_numpy() for axis in "xy")
        is_other = np.zeros(len(shapes), bool)
    elif pa.types.is_binary(shapes.type) or pa.types.is_large_binary(shapes.type):
        x, y, is_other = _from_binary(shapes)
    else:
        return Parsed(shapes, reason="geometry")
    if 2 * is_other.sum() > len(shapes) - shapes.null_count:
        return Parsed(shapes, reason="geometry")
    pairs = np.column_stack([y, x] if content == marks.PLACES else [x, y])
    is_empty = pa.array(np.isnan(pairs).any(axis=1))
    points = pa.FixedSizeListArray.from_arrays(pairs.reshape(-1), 2, mask=is_empty)
    fault = (int(is_other.argmax()), "a shape that is no point") if is_other.any() else None
    return Parsed(pa.chunked_array([points]), fault=fault)


def _from_binary(shapes: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = _POINT.itemsize
    rows = np.flatnonzero(pc.binary_length(shapes).fill_null(0).to_numpy() >= size)
    starts = pc.binary_slice(shapes.take(rows), 0, size).cast(pa.binary(size)).combine_chunks()
    found = np.frombuffer(starts.buffers()[1] or b"", _POINT, len(rows))
    found = np.where(found["is_little"] == 1, found, found.byteswap())
    is_point = np.isin(found["shape"], _POINT_SHAPES)
    x, y = np.full((2, len(shapes)), np.nan)
    x[rows[is_point]], y[rows[is_point]] = found["x"][is_point], found["y"][is_point]
    is_other = pc.is_valid(shapes).to_numpy().copy()
    is_other[rows[is_point]] = False
    return x, y, is_other


def _content(reference: Any) -> str:
    """With no reference system named, the specification says longitude and latitude."""
    if isinstance(reference, dict):
        reference = reference.get("components", [reference])[0].get("type", "")
    is_projected = reference and (
        "PROJCRS[" in reference or not any(map(reference.count, _IN_DEGREES))
    )
    return marks.SHAPES if is_projected else marks.PLACES


def _as_object(written: bytes | None) -> dict[str, Any]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(written or b"{}"))
    return {}
