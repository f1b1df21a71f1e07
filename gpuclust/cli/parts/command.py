"""From a pattern of files to a folder of labelled copies, a picture and a summary."""

import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from distributed import Client, KilledWorker

from gpuclust import progress
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.cli import methods, pictures, report
from gpuclust.cli.errors import UserError, tell
from gpuclust.cli.fit import FitRequest, check_request
from gpuclust.cli.options import Picture
from gpuclust.cli.parts import workers
from gpuclust.cli.parts.describe import Sample, describe
from gpuclust.cli.parts.files import Draft, PartFile, drafting, matching_files
from gpuclust.cli.parts.table import PartedTable
from gpuclust.cli.summary import Summary
from gpuclust.distributed.cluster import Cluster
from gpuclust.distributed.local import loopback_cluster
from gpuclust.distributed.tasks import Tasks, each
from gpuclust.distributed.worker import DeviceChoice

# A scheduler that is up answers at once, and Dask's own 30 seconds look like a hang.
_CONNECT_SECONDS = 10


def run_fit_parts(request: FitRequest, scheduler: str | None, n_workers: int | None) -> None:
    started = time.perf_counter()
    files = matching_files(request.file)
    _check_options(request, files, scheduler, n_workers)
    # Whether a GPU can be used is for the workers to say.
    estimator = methods.build_estimator(request.method, request.parameters | {"device": "cpu"})
    estimator.set_params(device=request.parameters["device"])
    with (
        nullcontext() if request.output is None else drafting(request.output, files) as draft,
        methods.progress_on_terminal(),
        _connected(scheduler, n_workers, estimator.n_jobs) as cluster,
    ):
        result = _fit(cluster, request, files, estimator, draft)
    result.written = [str(path) for path in (request.output, request.plot) if path is not None]
    result.seconds = round(time.perf_counter() - started, 3)
    (report.print_json if request.as_json else report.print_summary)(result)


def _check_options(
    request: FitRequest, files: list[PartFile], scheduler: str | None, n_workers: int | None
) -> None:
    if scheduler is not None and n_workers is not None:
        raise UserError("--scheduler joins a cluster and --workers starts one. Pass only one.")
    if request.plot_kind in (Picture.PARENTS, Picture.TREE):
        raise UserError(f"--plot-kind {request.plot_kind} needs all rows, so not on Dask.")
    check_request(replace(request, output=None))
    if (
        request.plot
        and request.output
        and request.output.resolve() in request.plot.resolve().parents
    ):
        raise UserError("--plot must lie outside the output's folder, which appears in one step.")


@contextmanager
def _connected(
    scheduler: str | None, n_workers: int | None, n_jobs: int | None
) -> Iterator[Cluster]:
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # The labels, a byte a row.
        if n_workers is not None:
            with progress.stage("Starting workers"):
                threads = max(1, CpuBackend(n_jobs).threads // n_workers)
                local = stack.enter_context(loopback_cluster(n_workers, threads))
                stack.enter_context(Client(local))
        elif scheduler is not None:
            client = stack.enter_context(_join(scheduler))
            if not client.nthreads():
                tell(f"Waiting for a worker to join {scheduler}.")
        try:
            yield Cluster(n_jobs)
        except KilledWorker as error:
            raise UserError(
                "Workers died again and again on one task, most likely for lack of memory. Give "
                "each more, or split the largest files."
            ) from error


def _join(scheduler: str) -> Client:
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error


def _fit(
    cluster: Cluster,
    request: FitRequest,
    files: list[PartFile],
    estimator: Any,
    draft: Draft | None,
) -> Summary:
    if draft is not None:
        cluster.run_on_each_worker(lambda: each(workers.require_shared, [draft.folder]), None)
    if estimator.device == "cuda":
        with methods.clustering(estimator):
            cluster.survey(DeviceChoice("cuda", None, (1, 1)))
    table = PartedTable.read(cluster, request, files)
    with methods.clustering(estimator):
        estimator.fit(table.matrix(), sample_weight=table.weights())
        labels = cluster.run(Tasks.of_chunks(estimator.labels_), "Labelling rows")

    sample = Sample.draw(table, labels, estimator.n_clusters_)
    estimator.labels_ = sample.labels
    result = describe(table, sample, estimator)
    if draft is not None:
        paths = [draft.paths[file.name] for file in files]
        write = partial(workers.write_part, request, table.layout)
        cluster.run(each(write, files, paths, table.parts, labels), "Writing")
    if request.plot is not None:
        with progress.stage("Drawing"):
            figure = pictures.draw(request.plot_kind, estimator, sample.features, result)
            is_scatter = request.plot_kind in (None, Picture.CLUSTERS)
            if is_scatter and len(sample.labels) < sum(table.lengths):
                figure.suptitle(f"A sample of the {sum(table.lengths):,} rows")
            pictures.save_figure(figure, request.plot)
    return result
