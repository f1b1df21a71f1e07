"""What follows from the options of `gpuclust fit`, before any file is read."""

import re
from collections.abc import Sequence

from gpuclust.cli import pictures
from gpuclust.cli.errors import UserError
from gpuclust.cli.options import Columns, FitOptions, Parameters, Reading, values_of
from gpuclust.tables import TablePreparer
from gpuclust.tables.files import destinations
from gpuclust.tables.files.labelling import embedding_on
from gpuclust.tables.files.output import Output
from gpuclust.tables.files.selection import Selection
from gpuclust.tables.geography import METRES, RADIUS_METRES
from gpuclust.tables.io.options import ReadOptions
from gpuclust.tables.io.paths import InputFile, is_pattern

_EPS_PARAMETERS = {"hdbscan": "cluster_selection_epsilon", "dbscan": "eps"}
_LENGTH = re.compile(rf"\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*({'|'.join(METRES)}|)\s*")


class FitRequest:
    def __init__(self, options: FitOptions) -> None:
        self.options = options
        self.method = options.method or ("auto" if options.eps is None else "dbscan")
        self.is_on_dask = options.scheduler is not None or options.workers is not None
        self.draws_every_row = options.plot_kind in ("parents", "tree")
        paths = (options.output, options.save, options.plot, options.report)
        self.destinations = [path for path in paths if path is not None]
        self.reading = ReadOptions(**values_of(options, Reading))
        self.selection = Selection(**values_of(options, Columns))
        given = values_of(options, Parameters)
        self.parameters = {name: value for name, value in given.items() if value is not None}
        self.eps = self.eps_unit = ""
        if options.eps is not None:
            self._take_eps(options.eps)
        elif self.method == "dbscan":
            raise UserError("--method dbscan needs --eps, such as 0.3, or 200m on a map.")

    def preparer(self) -> TablePreparer:
        """--eps and --range are in the file's units, so they leave those as they are."""
        usual_scale = False if self.eps or self.options.range else "auto"
        usual_metric = "euclidean" if self.method in ("path-length", "k-means") else "auto"
        return TablePreparer(
            scale=usual_scale if self.options.scale is None else self.options.scale,
            metric=self.parameters.get("metric", usual_metric),
            embedder=self.options.embedder,
            **embedding_on(self.options.device, self.options.n_jobs),
        )

    def check(self, files: Sequence[InputFile]) -> Output | None:
        """Refuse options that clash and paths that cannot be written."""
        options = self.options
        if options.scheduler is not None and options.workers is not None:
            raise UserError("--scheduler joins a cluster and --workers starts one. Pass only one.")
        if options.probabilities and options.output is None:
            raise UserError("--probabilities needs -o FILE.")
        if options.embedder is not None and not options.text:
            raise UserError("--embedder needs --text NAME.")
        if options.plot_kind is not None and options.plot is None:
            raise UserError("--plot-kind needs --plot FILE.")
        pictures.check_kind(options.plot_kind, self.method)
        if self.is_on_dask and self.draws_every_row:
            raise UserError(f"--plot-kind {options.plot_kind} needs all rows, so not on Dask.")
        destinations.check_apart(self.destinations)
        inputs = [*(file.path for file in files), *filter(None, [options.like])]
        destinations.check_file(options.save, (), inputs)
        destinations.check_file(options.plot, destinations.PICTURE_SUFFIXES, inputs)
        destinations.check_file(options.report, (".html", ".htm"), inputs)
        if options.output is None:
            return None
        may_be_folder = self.is_on_dask or is_pattern(options.file)
        return Output(options.output, files, inputs, may_be_folder, options.probabilities)

    def _take_eps(self, text: str) -> None:
        """A length on the Earth also chooses the metric, and becomes radians."""
        if self.method not in _EPS_PARAMETERS:
            raise UserError(f"--eps needs --method {' or '.join(_EPS_PARAMETERS)}.")
        if (match := _LENGTH.fullmatch(text.lower())) is None:
            raise UserError(
                f"--eps takes a number, or on a map a length in {', '.join(METRES)} such as 200m "
                f"or 1.5km, not {text!r}."
            )
        eps, unit = float(match[1]), match[2]
        is_on_map = unit or self.options.latitude or self.options.longitude
        usual = "cosine" if self.options.text and not self.options.columns else "euclidean"
        metric = self.parameters.setdefault("metric", "haversine" if is_on_map else usual)
        if unit and metric != "haversine":
            raise UserError(f"--eps {text} is for latitude and longitude. Leave out --metric.")
        if not unit and metric == "haversine":
            raise UserError("On a map, --eps needs a unit, such as 200m or 1.5km.")
        radius = eps * METRES[unit] / RADIUS_METRES if unit else eps
        self.parameters[_EPS_PARAMETERS[self.method]] = radius
        self.eps, self.eps_unit = f"{eps:g} {unit}".strip(), unit
