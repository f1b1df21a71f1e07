"""`gpuclust fit`: from a file to labels, a picture and a summary."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gpuclust import progress
from gpuclust.cli import findings, methods, output, pictures, report, summary
from gpuclust.cli.columns import ColumnChoice, ColumnOptions, choose_columns
from gpuclust.cli.errors import UserError
from gpuclust.cli.features import Features, build_features
from gpuclust.cli.geography import USUAL_UNIT, Length, places_of
from gpuclust.cli.options import Method, Picture
from gpuclust.cli.tables import Table, TextOptions, open_table

_EPS_PARAMETERS = {Method.HDBSCAN: "cluster_selection_epsilon", Method.DBSCAN: "eps"}


@dataclass(frozen=True)
class FitRequest:
    """The command's options."""

    file: Path
    reading: TextOptions
    array: str | None
    columns: ColumnOptions
    scale: bool
    method: Method

    parameters: dict[str, Any]
    """Those of the estimator's that were given."""

    output: Path | None
    plot: Path | None
    plot_kind: Picture | None
    as_json: bool
    eps: Length | None = None

    def with_eps(self, text: str | None) -> "FitRequest":
        """Take in --eps. A length on the Earth also chooses the metric."""
        if text is None:
            if self.method == Method.DBSCAN:
                raise UserError("--method dbscan needs --eps, such as 0.3, or 200m on a map.")
            return self
        if self.method not in _EPS_PARAMETERS:
            raise UserError(f"--eps needs --method {' or '.join(_EPS_PARAMETERS)}.")
        eps = Length.parse(text)
        parameters = {**self.parameters, _EPS_PARAMETERS[self.method]: eps.for_estimator()}
        if eps.unit and parameters.setdefault("metric", "haversine") != "haversine":
            raise UserError(f"--eps {text} is for latitude and longitude. Leave out --metric.")
        if not eps.unit and self.metric == "haversine":
            raise UserError("On a map, --eps needs a unit, such as 200m or 1.5km.")
        return replace(self, parameters=parameters, eps=eps)

    @property
    def metric(self) -> str:
        return self.parameters.get("metric", "euclidean")


def run_fit(request: FitRequest) -> None:
    started = time.perf_counter()
    check_request(request)
    table = open_table(request.file, request.reading, request.array)
    estimator = methods.build_estimator(request.method, request.parameters)
    with methods.progress_on_terminal():
        with progress.stage("Reading"):
            choice = choose_columns(table, request.columns, request.metric == "haversine")
            features = build_features(table, choice, request.metric, request.scale)
            classes = _read_classes(request, table, features)
        with methods.clustering(estimator):
            estimator.fit(features.matrix, sample_weight=features.weights)
        with progress.stage("Summarising"):
            result = summarise(request, table.names, choice, features, estimator)
            summary.name_typical_rows(table, choice, result.clusters)
            result.notes[:0] = table.notes
            result.scores = None if classes is None else summary.score(classes, estimator.labels_)
        if request.output is not None:
            with progress.stage("Writing"):
                labels = features.labels_of_rows(estimator.labels_)
                output.write_labelled(request.output, table, choice.used, labels)
        if request.plot is not None:
            with progress.stage("Drawing"):
                figure = pictures.draw(request.plot_kind, estimator, features, result)
                pictures.save_figure(figure, request.plot)
    result.written = [str(path) for path in (request.output, request.plot) if path is not None]
    result.seconds = round(time.perf_counter() - started, 3)
    (report.print_json if request.as_json else report.print_summary)(result)


def check_request(request: FitRequest) -> None:
    """Refuse options that clash and paths that cannot be written, before any work."""
    if request.scale and request.metric == "haversine":
        raise UserError("--scale would distort latitude and longitude. Leave it out.")
    if request.plot_kind is not None:
        if request.plot is None:
            raise UserError("--plot-kind needs --plot FILE.")
        pictures.check_kind(request.plot_kind, request.method)
    if request.output is not None:
        output.check_destination(request.output, output.TABLE_SUFFIXES, request.file)
    if request.plot is not None:
        output.check_destination(request.plot, output.PICTURE_SUFFIXES, request.file)


def _read_classes(
    request: FitRequest, table: Table, features: Features
) -> np.ma.MaskedArray | None:
    if request.columns.truth is None:
        return None
    texts = table.read_texts(table.find(request.columns.truth, "--truth"))
    return summary.read_classes(texts, features.included)


def summarise(
    request: FitRequest, names: list[str], choice: ColumnChoice, features: Features, estimator: Any
) -> summary.Summary:
    clusters = summary.describe_clusters(features, estimator.labels_)
    if request.metric == "haversine":
        unit = USUAL_UNIT if request.eps is None else request.eps.unit
        places = places_of(features.matrix, estimator.labels_, unit)
        for cluster, place in zip(clusters, places, strict=True):
            cluster.place = place
    chosen = findings.what_was_chosen(estimator)
    if request.eps is not None:
        chosen = {"eps": str(request.eps), **chosen}
    notes = [
        *summary.data_notes(features, choice, request.metric, request.scale),
        *findings.result_notes(estimator),
    ]
    new_column = output.cluster_column(names)
    if request.output and request.output.suffix.lower() != ".npy" and new_column != "cluster":
        notes.append(f"The file has a cluster column already, so the new one is {new_column}.")
    return summary.Summary(
        file=str(request.file),
        n_rows=len(features.included),
        n_clusters=int(estimator.n_clusters_),
        n_noise=int(np.count_nonzero(estimator.labels_ < 0)),
        n_left_out=int(np.count_nonzero(~features.included)),
        columns_used=[column.name for column in choice.used],
        columns_left_out=choice.left_out,
        scaled=request.scale,
        method=request.method.value,
        metric=request.metric,
        chosen=chosen,
        device=estimator.device_,
        clusters=clusters,
        alternatives=findings.alternatives(estimator),
        notes=notes,
    )
