"""The commands' options, with their help."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Method(StrEnum):
    AUTO = "auto"
    RNN_LDH = "rnn-ldh"
    MST_DC = "mst-dc"
    PATH_LENGTH = "path-length"
    HDBSCAN = "hdbscan"
    DBSCAN = "dbscan"


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class Metric(StrEnum):
    EUCLIDEAN = "euclidean"
    COSINE = "cosine"
    HAVERSINE = "haversine"


class Picture(StrEnum):
    CLUSTERS = "clusters"
    SCALES = "scales"
    PARENTS = "parents"
    TREE = "tree"
    VISIBILITY = "visibility"
    TECHNIQUES = "techniques"
    HIERARCHY = "hierarchy"


class Decimal(StrEnum):
    POINT = "point"
    COMMA = "comma"


def _panel(title: str) -> Any:
    def option(*flags: str, help: str, **settings: Any) -> Any:
        return typer.Option(
            *flags, help=help, rich_help_panel=title, show_default=False, **settings
        )

    return option


_results = _panel("Results")
_columns = _panel("Columns (by name, or by number from 1)")
_method = _panel("Clustering")
_density = _panel("For rnn-ldh and mst-dc")
_classic = _panel("For hdbscan and dbscan")
_grid = _panel("For path-length")
_dask = _panel("Many files or machines (needs the dask extra)")
_reading = _panel("Reading (found from the file unless given)")

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV or whitespace-separated text (also gzipped), Parquet, .npy or .npz. "
        "A quoted pattern such as 'parts/*.parquet' makes one table of many files.",
        show_default=False,
    ),
]

Output = Annotated[
    Path | None,
    _results(
        "--output",
        "-o",
        metavar="FILE",
        help="Write the rows with a cluster column (.csv, .tsv, .parquet), or the labels (.npy). "
        "For many files, a new folder.",
    ),
]
Plot = Annotated[Path | None, _results(metavar="FILE", help="Save a picture (.png, .svg, .pdf).")]
PlotKind = Annotated[
    Picture | None,
    _results(
        metavar="KIND",
        help="Draw the clusters (default), or scales (auto), parents (rnn-ldh), tree (mst-dc), "
        "visibility or techniques (path-length), or hierarchy (hdbscan).",
    ),
]
Json = Annotated[bool, _results("--json", help="Print the summary as JSON.")]

Columns = Annotated[
    list[str] | None,
    _columns(metavar="A,B", help="Use exactly these. Default: all that hold measurements."),
]
Exclude = Annotated[list[str] | None, _columns(metavar="A,B", help="Leave these out.")]
Scale = Annotated[
    bool, _columns("--scale", help="Standardise each column, for columns in different units.")
]
Truth = Annotated[str | None, _columns(metavar="NAME", help="Score against these known labels.")]
Weights = Annotated[str | None, _columns(metavar="NAME", help="Count each row this many times.")]
Latitude = Annotated[str | None, _columns(metavar="NAME", help="For --metric haversine.")]
Longitude = Annotated[str | None, _columns(metavar="NAME", help="For --metric haversine.")]

MethodName = Annotated[
    Method | None,
    _method(
        "--method",
        metavar="NAME",
        help="auto (default), rnn-ldh, mst-dc, path-length, hdbscan or dbscan.",
    ),
]
MetricName = Annotated[
    Metric | None,
    _method(
        "--metric",
        metavar="NAME",
        help="euclidean (default), cosine (for embeddings) or haversine (for degrees of latitude "
        "and longitude).",
    ),
]
DeviceName = Annotated[
    Device, _method("--device", metavar="NAME", help="auto (default), cpu or cuda.")
]
NClusters = Annotated[
    int | None, _method(metavar="N", min=1, help="Aim at this many clusters, and never more.")
]
MinClusterSize = Annotated[
    int | None, _method(metavar="N", min=1, help="Allow no cluster with fewer rows.")
]
AssignNoise = Annotated[
    bool, _method("--assign-noise", help="Give noise rows the nearest cluster, instead of -1.")
]
Neighbors = Annotated[
    str | None,
    _method(metavar="KIND", help="auto (default: exact unless slow), exact or approximate."),
]
NJobs = Annotated[int | None, _method(metavar="N", help="CPU threads. Default: all.")]

NNeighbors = Annotated[
    int | None, _density(metavar="K", min=1, help="Neighbours a point. Default: chosen.")
]
Cut = Annotated[
    str | None, _density(metavar="RULE", help="mst-dc: adaptive (default), or the paper's global.")
]
NStd = Annotated[
    float | None,
    _density(metavar="T", help="With --cut global, cut edges T standard deviations over the mean."),
]

Eps = Annotated[
    str | None,
    _classic(
        metavar="LENGTH",
        help="dbscan's radius, such as 0.3, or 200m or 1.5km for latitude and longitude. For "
        "hdbscan, clusters nearer than this stay together. Alone, it chooses dbscan.",
    ),
]
MinSamples = Annotated[
    int | None, _classic(metavar="N", min=1, help="Rows around a core row, itself included.")
]
Selection = Annotated[
    str | None, _classic(metavar="RULE", help="hdbscan: eom (default), or leaf for the finest.")
]

Bins = Annotated[
    str | None, _grid(metavar="N[,N]", help="Bins for all columns, or for each. Default: chosen.")
]
Range = Annotated[
    str | None,
    _grid("--range", metavar="LO:HI[,..]", help="The grid's limits, for all columns or each."),
]
MinPopulation = Annotated[
    int | None, _grid(metavar="N", min=0, help="Keep only cells with more rows than this.")
]
DropFraction = Annotated[
    float | None, _grid(metavar="SHARE", help="Drop the lightest cells, up to this share of rows.")
]
Techniques = Annotated[
    str | None, _grid(metavar="A,B", help="maxpathl (default), robust, all, or a list of names.")
]
Consensus = Annotated[
    str | None,
    _grid(
        metavar="RULE",
        help="coassociation (default), fractured, majority, all_changed, no_overlap.",
    ),
]
ConsensusThreshold = Annotated[
    float | None, _grid(metavar="SHARE", help="The share of techniques that must agree.")
]
Embedding = Annotated[
    str | None,
    _grid(metavar="NAME", help="Spectral embedding: random_walk (default) or symmetric."),
]

Scheduler = Annotated[
    str | None, _dask(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
Workers = Annotated[
    int | None, _dask(metavar="N", min=1, help="Start N worker processes on this machine.")
]

Separator = Annotated[
    str | None, _reading(metavar="CHAR", help="One character, or tab, or space for any whitespace.")
]
DecimalMark = Annotated[
    Decimal | None, _reading("--decimal", metavar="MARK", help="point or comma.")
]
Header = Annotated[
    bool | None, _reading("--header/--no-header", help="Whether the first row names the columns.")
]
SkipLines = Annotated[int, _reading(metavar="N", min=0, help="Ignore the first N lines.")]
NoQuotes = Annotated[bool, _reading("--no-quotes", help='Take " for an ordinary character.')]
ArrayName = Annotated[
    str | None, _reading("--array", metavar="NAME", help="The array to read from an .npz file.")
]
