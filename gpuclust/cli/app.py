"""The commands. Each hands its options to a module that is imported only then."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import fields
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

import typer

from gpuclust import __version__
from gpuclust.cli.deferral import defer
from gpuclust.cli.errors import reporting_errors
from gpuclust.cli.options import Device, EditOptions, FitOptions, PredictOptions

# Imports and compiling make many objects that last. Python's own 700 would scan them over and over.
_OBJECTS_A_COLLECTION = 200_000

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    if sys.platform == "linux":
        import resource

        # Arrow's own allocator reserves a gigabyte of addresses, which `ulimit -v` would count.
        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # On Windows, Typer would turn a pattern into many arguments, quoted or not.
    try:
        app(prog_name="gpuclust", windows_expand_args=False)
    finally:
        gc.freeze()  # Nothing that is left needs collecting before the process ends.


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


def _file_command(run: Callable[[Any], None]) -> None:
    """Register `run`, with the fields of its one parameter as the command's options."""
    kind = run.__annotations__["options"]

    def command(**given: Any) -> None:
        defer("scipy.stats")  # scikit-learn imports it, which takes a fifth of a small fit's time.
        with reporting_errors(given["file"], is_fitting=kind is FitOptions):
            run(kind(**given))

    command.__annotations__ = {one.name: one.type for one in fields(kind)}
    declared = [(one.name, one.metadata["declared"]) for one in fields(kind)]
    parameters = [Parameter(name, Parameter.KEYWORD_ONLY, default=how) for name, how in declared]
    vars(command)["__signature__"] = Signature(parameters)
    app.command(run.__name__, help=run.__doc__, no_args_is_help=True)(command)


@_file_command
def fit(options: FitOptions) -> None:
    """Cluster the rows of a file.

    For example: gpuclust fit data.csv -o labelled.csv --report clusters.html
    """
    from gpuclust.cli.warm_up import compiling_ahead

    is_default = options.method == "auto" or (options.method is None and options.eps is None)
    with compiling_ahead(options.n_jobs) if is_default else nullcontext():
        from gpuclust.cli.fit import run_fit

        run_fit(options)


@_file_command
def predict(options: PredictOptions) -> None:
    """Give new rows the clusters of a saved model. Columns are matched by name.

    For example: gpuclust predict customers.gpuclust new.csv -o labelled.csv
    """
    from gpuclust.cli.predict import run_predict

    run_predict(options)


@_file_command
def edit(options: EditOptions) -> None:
    """Split, merge or name a saved model's clusters, or just list them.

    For example: gpuclust edit customers.gpuclust --split 0 --merge 1,4 --name 2=Students
    """
    from gpuclust.cli.edit import run_edit

    run_edit(options)


@app.command()
def demo(
    plot: Annotated[Path, typer.Option(metavar="FILE")] = Path("gpuclust-demo.png"),
    device: Device = "auto",
) -> None:
    """Cluster 1,797 handwritten digits, and save a picture."""
    from gpuclust.cli.warm_up import compiling_ahead

    with reporting_errors(), compiling_ahead():
        from gpuclust.cli.demo import run_demo

        run_demo(plot, device)


@app.command()
def info() -> None:
    """Name the GPU and check it against the CPU, or say why none can be used."""
    from gpuclust.cli.info import run_info

    with reporting_errors():
        run_info()
