"""The commands' options. Each is declared once, as a field with its help."""

from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, Literal

import typer

Method = Literal["auto", "rnn-ldh", "mst-dc", "path-length", "hdbscan", "dbscan", "k-means"]
Picture = Literal["clusters", "scales", "parents", "tree", "visibility", "techniques", "hierarchy"]
Device = Literal["auto", "cpu", "cuda"]


def _option(
    panel: str, metavar: str, help: str, *flags: str, default: Any = None, **limits: int
) -> Any:
    shown: dict = {"metavar": metavar or None, "rich_help_panel": panel, **limits}
    declared = typer.Option(default, *flags, help=help, show_default=False, **shown)
    return field(default=default, metadata={"declared": declared})


def _argument(metavar: str, help: str) -> Any:
    return field(metadata={"declared": typer.Argument(metavar=metavar, help=help)})


_results = partial(_option, "Results")
_edits = partial(_option, "Edits (splits come first, then merges, then names)")
_columns = partial(_option, "Columns (by name, or by number from 1)")
_method = partial(_option, "Clustering")
_density = partial(_option, "For rnn-ldh and mst-dc")
_classic = partial(_option, "For hdbscan and dbscan")
_grid = partial(_option, "For path-length")
_dask = partial(_option, "Many processes or machines (needs the dask extra)")
_reading = partial(_option, "Reading (found from the file unless given)")

_FILE = (
    "CSV and similar text, a workbook, Parquet, JSON, .npy, .npz or .h5ad. A quoted pattern "
    "such as 'parts/*.parquet' makes one table of many files."
)
_OUTPUT = (
    "Write the rows with a cluster column (.csv, .tsv, .parquet, .h5ad), or the labels (.npy). "
    "For many files, a new folder."
)


def values_of(options: Any, group: type) -> dict[str, Any]:
    return {one.name: getattr(options, one.name) for one in fields(group)}


@dataclass(frozen=True, kw_only=True)
class Reading:
    separator: str | None = _reading("CHAR", "One character, or tab, or space for any whitespace.")
    decimal: Literal["point", "comma"] | None = _reading("MARK", "point or comma.")
    header: bool | None = _reading("", "Whether the first row holds names.", "--header/--no-header")
    skip_lines: int = _reading("N", "Ignore the first N lines.", default=0, min=0)
    no_quotes: bool = _reading("", 'Read " as plain text.', "--no-quotes", default=False)
    encoding: str | None = _reading("NAME", "Such as cp1251. UTF and cp1252 need no name.")
    part: str | None = _reading("NAME", "Of a workbook, .npz or .h5ad.", "--sheet", "--array")


@dataclass(frozen=True, kw_only=True)
class Columns:
    columns: list[str] | None = _columns("A,B", "Use exactly these. Default: the measurements.")
    exclude: list[str] | None = _columns("A,B", "Leave these out.")
    text: list[str] | None = _columns("NAME", "Cluster this free text by its meaning.")
    truth: str | None = _columns("NAME", "Score against these known labels.")
    weights: str | None = _columns("NAME", "Count each row this many times.")
    latitude: str | None = _columns("NAME", "In degrees, if its name does not show it.")
    longitude: str | None = _columns("NAME", "Likewise.")


@dataclass(frozen=True, kw_only=True)
class Running:
    device: Device = _method("NAME", "auto (default), cpu or cuda.", default="auto")
    n_jobs: int | None = _method("N", "CPU threads. Default: all.")


@dataclass(frozen=True, kw_only=True)
class Parameters(Running):
    """Each sets the estimator's parameter of the same name."""

    metric: Literal["euclidean", "cosine", "haversine"] | None = _method(
        "NAME", "euclidean (default), cosine (for an embedding) or haversine (on a map)."
    )
    n_clusters: int | None = _method("N", "Aim at this many clusters, and never more.", min=1)
    min_cluster_size: int | None = _method("N", "Allow no cluster with fewer rows.", min=1)
    assign_noise: bool | None = _method("", "Give noise the nearest cluster.", "--assign-noise")
    neighbors: str | None = _method("KIND", "auto (exact unless slow), exact or approximate.")
    n_neighbors: int | None = _density("K", "Neighbours a point. Default: chosen.", min=1)
    cut: str | None = _density("RULE", "mst-dc: adaptive (default), or the paper's global.")
    n_std: float | None = _density("T", "--cut global cuts T standard deviations over the mean.")
    min_samples: int | None = _classic("N", "Rows around a core row, itself included.", min=1)
    cluster_selection_method: str | None = _classic("RULE", "hdbscan: eom (default) or leaf.")
    bins: str | None = _grid("N[,N]", "Bins for all columns, or for each. Default: chosen.")
    range: str | None = _grid("LO:HI[,..]", "The grid's limits, for all columns or each.")
    min_population: int | None = _grid("N", "Keep only cells with more rows than this.", min=0)
    drop_fraction: float | None = _grid("SHARE", "Drop light cells, up to this share of the rows.")
    techniques: str | None = _grid("A,B", "maxpathl (default), robust, all, or a list of names.")
    consensus: str | None = _grid(
        "RULE", "coassociation (default), fractured, majority, all_changed, no_overlap."
    )
    consensus_threshold: float | None = _grid("SHARE", "The share of techniques that must agree.")
    embedding: str | None = _grid("NAME", "Spectral embedding: random_walk (default) or symmetric.")


@dataclass(frozen=True, kw_only=True)
class Results:
    output: Path | None = _results("FILE", _OUTPUT, "--output", "-o")
    probabilities: bool = _results(
        "",
        "Add each row's strength, and for auto its outlier score and its cluster's confidence.",
        "--probabilities",
        default=False,
    )
    as_json: bool = _results("", "Print the summary as JSON.", "--json", default=False)


@dataclass(frozen=True, kw_only=True)
class FitOptions(Reading, Parameters, Columns, Results):
    file: Path = _argument("FILE", _FILE)
    save: Path | None = _results("MODEL", "Save the model and its preparation, for predict.")
    like: Path | None = _results("MODEL", "Keep this model's numbers for clusters that persist.")
    report: Path | None = _results("FILE.html", "Write one page that shows the clusters.")
    plot: Path | None = _results("FILE", "Save a picture (.png, .svg, .pdf).")
    plot_kind: Picture | None = _results(
        "KIND",
        "Draw the clusters (default), or scales (auto), parents (rnn-ldh), tree (mst-dc), "
        "visibility or techniques (path-length), or hierarchy (hdbscan).",
    )
    scale: bool | None = _columns(
        "", "Standardise all, or none. Default: if their units differ.", "--scale/--no-scale"
    )
    embedder: str | None = _columns("MODEL", "For --text: a sentence model's name or folder.")
    method: Method | None = _method(
        "NAME", "auto (default), rnn-ldh, mst-dc, path-length, hdbscan, dbscan or k-means."
    )
    eps: str | None = _classic(
        "LENGTH",
        "dbscan's radius, such as 0.3, or 200m or 1.5km for latitude and longitude. For hdbscan, "
        "clusters nearer than this stay together. Alone, it chooses dbscan.",
    )
    scheduler: str | None = _dask("ADDRESS", "Run on the Dask cluster with this scheduler.")
    workers: int | None = _dask("N", "Start N worker processes on this machine.", min=1)


@dataclass(frozen=True, kw_only=True)
class PredictOptions(Reading, Running, Results):
    model: Path = _argument("MODEL", "From fit --save.")
    file: Path = _argument("FILE", _FILE)
    output: Path = _results("FILE", _OUTPUT, "--output", "-o", default=...)
    embedder: str | None = _reading("FOLDER", "Where the model's sentence model is now.")
    report: Path | None = _results("FILE.html", "Write one page that shows these rows' clusters.")


@dataclass(frozen=True, kw_only=True)
class EditOptions:
    file: Path = _argument("MODEL", "From fit --save, with the default method.")
    split: list[int] | None = _edits("N", "Divide this cluster in two. It can be repeated.")
    merge: list[str] | None = _edits("A,B", "Make one cluster of these. It can be repeated.")
    name: list[str] | None = _edits("N=NAME", "Name a cluster; N= takes its name away.")
    save: Path | None = _results(
        "MODEL", "Write the edited model here, and leave the other as it is."
    )
    as_json: bool = _results("", "Print the summary as JSON.", "--json", default=False)
