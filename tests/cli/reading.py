"""Reading and copying a file as `gpuclust fit` does, without clustering it."""

from types import SimpleNamespace

import numpy as np

from gpuclust.cli.errors import with_flags
from gpuclust.cli.options import FitOptions
from gpuclust.cli.request import FitRequest
from gpuclust.tables import TableError
from gpuclust.tables.files.dataset import Dataset
from gpuclust.tables.files.outcomes import Legend, Outcome, Tally
from gpuclust.tables.files.output import Output
from gpuclust.tables.files.runners import Runner
from gpuclust.tables.io.paths import matching_files


def read(path, **given):
    options = FitOptions(file=path, scale=False, **given)
    request = FitRequest(options)
    try:
        files = matching_files(path, request.reading)
        data = Dataset(Runner(1), files, request.selection, request.preparer())
    except TableError as error:
        raise TableError(with_flags(str(error))) from error
    return SimpleNamespace(
        data=data,
        names=data.plan.used,
        left_out=data.plan.left_out,
        notes=list(map(with_flags, data.notations[path.name].notes)),
        rows=data.matrix.tolist(),
        included=data.included[0].tolist(),
        incomplete=data.incomplete[0].tolist(),
    )


def write(source, name, **given):
    return write_read(read(source, **given).data, source.parent / name)


def write_read(data, path):
    """The rows that take part get the clusters -1, 0, 1 and so on."""
    labels = np.arange(len(data.matrix)) - 1
    outcomes = [Outcome.of(data.included[0], data.incomplete[0], labels, None)]
    output = Output(path, data.files, [data.files[0].path], False, False)
    output.write(Runner(1), data.notations, outcomes, Tally(Runner(1), outcomes), Legend({}, {}))
    return path
