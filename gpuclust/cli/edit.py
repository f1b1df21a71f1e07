"""`gpuclust edit`: split, merge and name a saved model's clusters."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from gpuclust import storage
from gpuclust.cli import printing, summary
from gpuclust.cli.errors import UserError
from gpuclust.cli.options import EditOptions
from gpuclust.cli.predict import read_model
from gpuclust.tables.files.destinations import check_file, writing
from gpuclust.tables.files.outcomes import Legend
from gpuclust.wording import listed


def run_edit(options: EditOptions) -> None:
    """Nothing is written unless every edit can be made."""
    model = read_model(options.file)
    estimator = model[-1] if isinstance(model, Pipeline) else model
    if not hasattr(estimator, "split"):
        kind = type(estimator).__name__
        raise UserError(f"Only the default method's models can be edited, and this is a {kind}.")
    try:
        edits = list(_edit(estimator, options))
    except ValueError as error:
        raise UserError(str(error)) from error
    path = options.save or (options.file if edits else None)
    if path is not None:
        check_file(path, ())
        with writing():
            storage.save(model, path)

    sizes = np.bincount(estimator.labels_ + 1)[1:].tolist()
    present = {number: sizes[number] for number in estimator.cluster_numbers_.tolist()}
    clusters = summary.clusters(present, Legend.of(estimator))
    for cluster in clusters:
        cluster["share"] = cluster["size"] / len(estimator.labels_)
    result = {"clusters": clusters, "edits": edits, "written": [str(path)] if path else []}
    (printing.print_json if options.as_json else printing.print_edits)(result)


def _edit(estimator: Any, options: EditOptions) -> Iterator[str]:
    """Yields a sentence for each edit."""
    for number in options.split or []:
        yield f"{number} is now {number} and {estimator.split(number).cluster_numbers_[-1]}"
    for text in options.merge or []:
        numbers = [_number(part, "--merge takes numbers such as 1,4") for part in text.split(",")]
        estimator.merge(numbers)
        yield f"{listed(list(map(str, numbers)))} are now {min(numbers)}"
    for text in options.name or []:
        part, sign, name = text.partition("=")
        number = _number(
            part if sign else f"{text}=", "--name takes a number and a name, such as 2=Students"
        )
        estimator.rename({number: name.strip() or None})
        yield f"{number} is named {name.strip()}" if name.strip() else f"{number} has no name"


def _number(text: str, advice: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise UserError(f"{advice}, not {text.removesuffix('=')!r}.") from None
