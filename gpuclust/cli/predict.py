"""`gpuclust predict`: a saved model's clusters for new rows."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gpuclust
from gpuclust.cli import methods, printing, summary
from gpuclust.cli.errors import UserError
from gpuclust.cli.options import FitOptions, PredictOptions, Reading, Running, values_of
from gpuclust.storage import ModelFileError
from gpuclust.tables.files.destinations import check_file
from gpuclust.tables.files.labelling import Labeller
from gpuclust.tables.files.outcomes import Legend, Tally
from gpuclust.tables.files.output import Output
from gpuclust.tables.files.runners import Runner
from gpuclust.tables.io.options import ReadOptions
from gpuclust.tables.io.paths import is_pattern, matching_files


def read_model(path: Path) -> Any:
    try:
        return gpuclust.load(path)
    except ModelFileError as error:
        raise UserError(str(error)) from error
    except OSError as error:
        raise UserError(f"Cannot read the model {path}: {error.strerror or error}.") from error


def load_model(path: Path, options: FitOptions | PredictOptions) -> Labeller:
    model = Labeller(read_model(path))
    model.run_with(options.embedder, **values_of(options, Running))
    return model


def run_predict(options: PredictOptions) -> None:
    started = time.perf_counter()
    model = load_model(options.model, options)
    reading = ReadOptions(**values_of(options, Reading), fitted=model.habits)
    files = matching_files(options.file, reading)
    inputs = [options.model, *(file.path for file in files)]
    output = Output(options.output, files, inputs, is_pattern(options.file), options.probabilities)
    check_file(options.report, (".html", ".htm"), inputs)
    if options.report is not None and len(files) > 1:
        raise UserError("predict writes a report on one file only.")
    runner = Runner(1)  # The estimator has threads of its own.
    with methods.progress_on_terminal(), methods.clustering(Running):
        found = runner.fetch("Labelling", partial(model.label_file, options.probabilities), files)
        if not any(found):
            raise UserError("The files have no rows.")
        outcomes = [outcome for outcome, _ in filter(None, found)]
        tally, legend = Tally(runner, outcomes), Legend.of(model.estimator)
        by_file = {file.name: one and one[1] for file, one in zip(files, found, strict=True)}
        output.write(runner, by_file, outcomes, tally, legend)
    counts = summary.counts(options.file, tally, legend, by_file, output)
    if options.report is not None:
        from gpuclust.cli.reporting import report_predictions

        labels = np.concatenate([outcome.cluster for outcome in outcomes])
        report_predictions(options.report, files, model, labels, counts)
    written = [str(path) for path in (output.path, options.report) if path]
    counts |= {"written": written, "seconds": round(time.perf_counter() - started, 3)}
    (printing.print_json if options.as_json else printing.print_counts)(counts)
