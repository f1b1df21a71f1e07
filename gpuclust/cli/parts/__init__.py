"""`gpuclust fit` for a table in many files, on Dask. A task handles one file."""

from importlib.util import find_spec

from gpuclust.cli.errors import UserError

if find_spec("distributed") is None:
    raise UserError(
        "Patterns, --workers and --scheduler need Dask. In a clone of gpuclust, run: "
        'pip install ".[dask]"'
    )
