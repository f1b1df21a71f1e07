"""The commands' signatures. Each hands its options to a module that is imported only then."""

import gc
import glob
from pathlib import Path
from typing import Annotated

import typer

from gpuclust import __version__
from gpuclust.cli import options as o
from gpuclust.cli.errors import reporting_errors

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


# Each row of text is a short-lived list. At Python's default threshold, the collector takes
# over half of the time spent reading.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # On Windows, Typer would turn a pattern into many arguments, quoted or not.
    app(prog_name="gpuclust", windows_expand_args=False)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"gpuclust {__version__}")
        raise typer.Exit


@app.callback()
def _describe(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find clusters of any shape in a table, with nothing to tune, on a GPU or a CPU."""


@app.command(no_args_is_help=True)
def fit(
    file: o.File,
    output: o.Output = None,
    plot: o.Plot = None,
    plot_kind: o.PlotKind = None,
    as_json: o.Json = False,
    columns: o.Columns = None,
    exclude: o.Exclude = None,
    scale: o.Scale = False,
    truth: o.Truth = None,
    weights: o.Weights = None,
    latitude: o.Latitude = None,
    longitude: o.Longitude = None,
    method: o.MethodName = None,
    metric: o.MetricName = None,
    device: o.DeviceName = o.Device.AUTO,
    n_clusters: o.NClusters = None,
    min_cluster_size: o.MinClusterSize = None,
    assign_noise: o.AssignNoise = False,
    neighbors: o.Neighbors = None,
    n_jobs: o.NJobs = None,
    n_neighbors: o.NNeighbors = None,
    cut: o.Cut = None,
    n_std: o.NStd = None,
    eps: o.Eps = None,
    min_samples: o.MinSamples = None,
    cluster_selection_method: o.Selection = None,
    bins: o.Bins = None,
    limits: o.Range = None,
    min_population: o.MinPopulation = None,
    drop_fraction: o.DropFraction = None,
    techniques: o.Techniques = None,
    consensus: o.Consensus = None,
    consensus_threshold: o.ConsensusThreshold = None,
    embedding: o.Embedding = None,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
    separator: o.Separator = None,
    decimal: o.DecimalMark = None,
    header: o.Header = None,
    skip_lines: o.SkipLines = 0,
    no_quotes: o.NoQuotes = False,
    array: o.ArrayName = None,
) -> None:
    """Cluster the rows of a file.

    For example: gpuclust fit data.csv -o labelled.csv --plot clusters.png
    """
    from gpuclust.cli.columns import ColumnOptions
    from gpuclust.cli.fit import FitRequest, run_fit
    from gpuclust.cli.tables import TextOptions

    parameters = {
        "metric": metric and metric.value,
        "device": device.value,
        "n_clusters": n_clusters,
        "min_cluster_size": min_cluster_size,
        "assign_noise": assign_noise,
        "neighbors": neighbors,
        "n_jobs": n_jobs,
        "n_neighbors": n_neighbors,
        "cut": cut,
        "n_std": n_std,
        "min_samples": min_samples,
        "cluster_selection_method": cluster_selection_method,
        "bins": bins,
        "range": limits,
        "min_population": min_population,
        "drop_fraction": drop_fraction,
        "techniques": techniques,
        "consensus": consensus,
        "consensus_threshold": consensus_threshold,
        "embedding": embedding,
    }
    with reporting_errors(file):
        request = FitRequest(
            file=file,
            reading=TextOptions.parse(separator, decimal, header, skip_lines, not no_quotes),
            array=array,
            columns=ColumnOptions(
                columns or (), exclude or (), truth, weights, latitude, longitude
            ),
            scale=scale,
            method=method or (o.Method.AUTO if eps is None else o.Method.DBSCAN),
            parameters={name: value for name, value in parameters.items() if value is not None},
            output=output,
            plot=plot,
            plot_kind=plot_kind,
            as_json=as_json,
        ).with_eps(eps)
        is_pattern = not file.exists() and glob.escape(str(file)) != str(file)
        if is_pattern or scheduler is not None or workers is not None:
            from gpuclust.cli.parts.command import run_fit_parts

            run_fit_parts(request, scheduler, workers)
        else:
            run_fit(request)


@app.command()
def demo(plot: o.Plot = None, device: o.DeviceName = o.Device.AUTO) -> None:
    """Cluster 1,797 handwritten digits, and save a picture as gpuclust-demo.png."""
    from gpuclust.cli.demo import run_demo

    with reporting_errors():
        run_demo(Path("gpuclust-demo.png") if plot is None else plot, device.value)


@app.command()
def info() -> None:
    """Name the GPU and check it against the CPU, or say why none can be used."""
    from gpuclust.cli.info import run_info

    with reporting_errors():
        run_info()
