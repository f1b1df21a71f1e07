"""The stored form of what finds the nearest fitted point of a new row."""

from typing import Any

from gpuclust.neighbors.coordinates import METRICS
from gpuclust.neighbors.host_metric import HostMetric
from gpuclust.neighbors.host_source import FeatureLocator
from gpuclust.neighbors.locator import CoordinateLocator
from gpuclust.neighbors.points import NO_POINT
from gpuclust.neighbors.precomputed import GraphLocator
from gpuclust.storage.fields import (
    ANYTHING,
    NUMBER,
    TEXT,
    Array,
    Axes,
    ByName,
    Entry,
    Matrix,
    OneOf,
    Record,
    require,
)


class _Coordinates(Record):
    def stored(self, value: Any) -> Any:
        return super().stored(value.on_host())

    def check(self, plain: Any, name: str, axes: Axes) -> None:
        super().check(plain, name, axes)
        metric, row_metric = plain["metric"], plain["row_metric"]
        require(metric in METRICS and row_metric in (metric, "euclidean"), "metric", "known")
        is_on_sphere = metric == "haversine" and row_metric == "euclidean"
        axes.agree(3 if is_on_sphere else "columns", plain["rows"].shape[1], "rows")


_COORDINATES = _Coordinates(
    CoordinateLocator,
    {
        "rows": Array("biuf", "lenders", "coordinates"),
        "row_metric": TEXT,
        "scale": NUMBER,
        "metric": TEXT,
    },
)
_HOST_METRIC = Record(
    HostMetric,
    {
        "name": Entry("metric", ANYTHING),
        "parameters": Entry("params", ByName(ANYTHING)),
        "search_options": Entry("search", ByName(ANYTHING)),
    },
)
_FEATURES = Record(FeatureLocator, {"rows": Matrix("lenders", "columns"), "metric": _HOST_METRIC})
_DISTANCES = Record(
    GraphLocator,
    {"point_of_column": Entry("rank_of_row", Array("i", "columns", into="points", least=NO_POINT))},
)

LOCATOR = OneOf(
    {
        "coordinates": (CoordinateLocator, _COORDINATES),
        "features": (FeatureLocator, _FEATURES),
        "distances": (GraphLocator, _DISTANCES),
    }
)
