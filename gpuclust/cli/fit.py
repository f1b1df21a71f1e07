"""`gpuclust fit`: from files to labels, a model, pictures and a summary."""

import time
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from itertools import accumulate, pairwise
from operator import methodcaller
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.pipeline import Pipeline

from gpuclust import progress
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.cli import methods, pictures, printing, summary
from gpuclust.cli.errors import UserError, with_flags
from gpuclust.cli.options import FitOptions
from gpuclust.cli.predict import load_model
from gpuclust.cli.request import FitRequest
from gpuclust.storage import Renumbering, renumber_like
from gpuclust.tables import TableError
from gpuclust.tables.files.dataset import Dataset
from gpuclust.tables.files.destinations import writing
from gpuclust.tables.files.labelling import Labeller
from gpuclust.tables.files.outcomes import NO_PART, Legend, Outcome, Tally
from gpuclust.tables.files.runners import Runner
from gpuclust.tables.files.sample import Sample
from gpuclust.tables.io.paths import matching_files
from gpuclust.tables.outliers import most_outlying

_CHANGES = ("kept", "new", "retired")


def run_fit(options: FitOptions) -> None:
    started = time.perf_counter()
    request = FitRequest(options)
    files = matching_files(options.file, request.reading)
    output = request.check(files)
    estimator = methods.build_estimator(request.method, request.parameters, request.is_on_dask)
    earlier = load_model(options.like, options) if options.like else None
    with methods.progress_on_terminal(), _runner(request) as runner:
        if output:
            output.require_shared(runner)
        data = Dataset(runner, files, request.selection, request.preparer())
        if earlier:
            earlier.matched(data.plan.telling)
        outcomes = _cluster(runner, data, estimator, options.probabilities)
        gives_radii = data.preparer.metric_ == "haversine" and len(files) == 1
        sample = Sample(runner, data, outcomes, is_whole=request.draws_every_row or gives_radii)
        change = None
        if earlier:
            change = _renumber(estimator, earlier, sample)
            outcomes = runner.hold(None, methodcaller("renumbered", change), outcomes)
        model = Pipeline([("prepare", data.preparer), ("cluster", estimator)])
        tally, legend = Tally(runner, outcomes), Legend.of(estimator)
        with progress.stage("Summarising"):
            result = summary.counts(options.file, tally, legend, data.notations, output)
            summary.add_findings(result, request, model, sample)
            result["columns_left_out"] = data.plan.left_out
            result["hints"] = list(map(with_flags, data.plan.hints))
            result["like"] = change and {key: getattr(change, key) for key in _CHANGES}
            result["moved"] = change and summary.moved(change)
            result["outliers"] = _outliers(runner, data, estimator)
            result["scores"] = None
            if options.truth:
                from gpuclust.cli.scores import score_files

                result["scores"] = score_files(runner, data.truths, outcomes)
        if output:
            output.write(runner, data.notations, outcomes, tally, legend)
        _hand_over(options, model, sample, dict(tally.sizes))
        if options.report is not None:
            from gpuclust.cli.reporting import report

            report(options.report, options, data.plan, model, sample, result)
    result["written"] = list(map(str, request.destinations))
    result["seconds"] = round(time.perf_counter() - started, 3)
    (printing.print_json if options.as_json else printing.print_summary)(result)


def _runner(request: FitRequest) -> AbstractContextManager[Runner]:
    n_threads = CpuBackend(request.options.n_jobs).threads
    if not request.is_on_dask:
        return nullcontext(Runner(n_threads))
    if find_spec("distributed") is None:
        raise UserError('This needs Dask. In a clone of gpuclust, run: pip install ".[dask]"')
    from gpuclust.cli.cluster import connected

    return connected(request.options.scheduler, request.options.workers, n_threads)


def _cluster(runner: Runner, data: Dataset, estimator: Any, has_strengths: bool) -> list[Any]:
    """Fit the estimator, and hold each file's `Outcome`."""
    pa.default_memory_pool().release_unused()  # Of the cells that were read.
    if "metric" in estimator.get_params():
        estimator.set_params(metric=data.preparer.metric_)
    with methods.clustering():
        estimator.fit(data.matrix, sample_weight=data.weights)
        labels = runner.split(estimator.labels_, data.lengths)
    strengths: list[Any] = [None] * len(labels)
    if has_strengths and hasattr(estimator, "probabilities_"):
        strengths = runner.split(estimator.probabilities_, data.lengths)
    elif has_strengths:
        strengths = runner.hold(None, lambda some: some >= 0, labels)
    columns = [data.included, data.incomplete, labels, strengths]
    if has_strengths and hasattr(estimator, "chosen_"):
        columns.append(runner.split(estimator.outlier_scores_, data.lengths))
    return runner.hold(None, Outcome.of, *columns)


def _outliers(runner: Runner, data: Dataset, estimator: Any) -> list[dict[str, Any]]:
    """The rows that are likeliest to be noise, numbered from 1 through all the files."""
    scores = estimator.outlier_scores_ if hasattr(estimator, "chosen_") else np.zeros(0)
    places = most_outlying(scores)
    starts = np.cumsum([0, *data.lengths])
    asked = [
        np.sort(places[(start <= places) & (places < stop)]) - start
        for start, stop in pairwise(starts)
    ]
    rows, lengths = zip(*runner.fetch(None, _rows_at, data.included, asked), strict=True)
    numbers = np.concatenate(list(map(np.add, rows, accumulate(lengths, initial=1))))
    numbers = numbers[np.searchsorted(np.sort(places), places)]
    return [
        {"row": int(row), "score": float(scores[at])}
        for row, at in zip(numbers, places, strict=True)
    ]


def _rows_at(included: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, int]:
    return np.flatnonzero(included)[places], len(included)


def _renumber(estimator: Any, earlier: Labeller, sample: Sample) -> Renumbering:
    """The estimator and the sample take the earlier model's numbers."""
    try:
        with methods.clustering():
            before = earlier.label(sample.with_excluded).cluster
    except TableError as error:
        raise UserError(f"--like: {error.problem}") from error
    known = before != NO_PART
    rows = {"labels": sample.labels[known], "weights": sample.stands_for[known]}
    change = renumber_like(estimator, earlier.estimator, before[known], **rows)
    sample.renumber(change)
    return change


def _hand_over(options: FitOptions, model: Any, sample: Sample, sizes: dict) -> None:
    if options.save is not None:
        with progress.stage("Saving the model"), writing():
            model[-1].save(options.save, model[0])
    if options.plot is not None:
        with progress.stage("Drawing"):
            figure = pictures.draw(options.plot_kind, model, sample.table, sample.labels, sizes)
            pictures.save_figure(figure, options.plot)
