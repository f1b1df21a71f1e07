"""TablePreparer: choose, encode, scale and fill."""

import warnings
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gpuclust.marked_rows import with_metric
from gpuclust.sentences.embedder import Identity
from gpuclust.storage.atomic import AnyPath
from gpuclust.storage.fields import Record
from gpuclust.tables import (
    blending,
    decimals,
    discrete,
    encoding,
    frames,
    geography,
    marks,
    prose,
    scaling,
)
from gpuclust.tables.column import Column, Kind
from gpuclust.tables.errors import TableError
from gpuclust.tables.filling import Donors
from gpuclust.tables.frames import Columns
from gpuclust.tables.memory import require_room
from gpuclust.tables.statistics import row_hashes, spaced_evenly
from gpuclust.tables.stored import PREPARER
from gpuclust.tables.survey import Survey, Wishes
from gpuclust.wording import counted, excerpt, listed

_DEVICES = ("auto", "cpu", "cuda")
# At the least, a value is held in single precision before and after it is scaled.
_BYTES_A_VALUE = 8
_METRIC_NOTES = {
    "cosine": "Embeddings are compared by angle (cosine distance).",
    "haversine": "Latitude and longitude are compared along the Earth's surface (haversine).",
}
_ENCODING_NOTES = {
    "category": "Used as categories",
    "truth": "Used as 1 for true and 0 for false",
    "rank": "Used as steps in their order",
    "date": "Used as points in time",
    "length": "Used as lengths of time",
}


class Prepared(NamedTuple):
    matrix: np.ndarray
    """A row for each of the table's, with no NaN."""

    incomplete: np.ndarray
    """Whether each row had an empty cell."""

    usable: np.ndarray
    """Whether it had at least half of its cells, or on a map both of them."""


class _Transformer(TransformerMixin):
    """scikit-learn puts this `transform`'s result in a frame, if `set_output` asks for one."""

    prepare: Callable[[Any], Prepared]
    get_feature_names_out: Callable[..., np.ndarray]

    def transform(self, X: Any) -> Any:
        matrix, _, usable = self.prepare(X)
        if n_guessed := int(np.sum(~usable)):
            warnings.warn(
                f"Too few cells are filled to place {counted(n_guessed, 'row')}, whose values in "
                "the matrix are guesses. TablePreparer.prepare tells which.",
                stacklevel=5,
            )
        return matrix


class TablePreparer(_Transformer, BaseEstimator):
    """Turn a table into the matrix to cluster, as the command line does.

    It takes a pandas or Polars frame, a PyArrow table, a dict of columns, or a matrix. Its matrix
    does not depend on the order of the rows.

    Parameters
    ----------
    columns : list of str, optional
        Use exactly these, which may also hold categories, true or false, and dates. By default,
        every column of measurements is used, and those other kinds if they are most of the table.
    exclude : list of str, optional
        Leave these out.
    scale : "auto" or bool, default="auto"
        "auto" takes logarithms of long-tailed amounts and standardises, but only where the columns
        are evidently in different units. It also gives flags, small counts and categories a say
        only as far as they agree with other columns. True standardises every column, and False
        none; with either, each column counts as it is.
    metric : {"auto", "euclidean", "cosine", "haversine"}, default="auto"
        The distance to prepare for. "auto" is haversine for latitude and longitude alone, cosine
        for an embedding, and otherwise Euclidean.
    latitude, longitude : str, optional
        The two columns, in degrees, where their names do not show it. They imply haversine.
    decimal : {"point", "comma"}, optional
        The decimal mark of numbers that are stored as text, where they do not show it.
    text : str or list of str, optional
        Embed this column of free text, and use only that and any `columns`. It needs the extra
        "text", and downloads the sentence model once.
    embedder : str or path-like, optional
        A sentence model in ONNX form: its folder, or its name on the Hugging Face Hub. By default
        all-MiniLM-L6-v2. Once fitted, another value says where the same model is now.
    device : {"auto", "cpu", "cuda"}, default="auto"
    n_jobs : int, optional
        Where texts are embedded, and on how many threads of a CPU.

    Attributes
    ----------
    columns_ : list of str
        The columns used. `get_feature_names_out` names those of the matrix.
    left_out_ : dict of str to str
        The reason for each other column.
    metric_ : str
        The matrix carries it to any estimator of gpuclust's that is left at the default metric.
    scaled_ : bool
        Whether the columns are standardised.
    logged_ : list of str
        The columns whose logarithms are taken first.
    embedder_ : named tuple or None
        With `text`: the sentence model's `source`, `revision` and `checksum`.
    notes_ : list of str
        Sentences on what was done to the columns, and why.

    Examples
    --------
    >>> import gpuclust
    >>> table = {"id": [7, 8, 9], "age": [25, 61, 40], "income": [31e3, 58e3, None]}
    >>> preparer = gpuclust.TablePreparer().fit(table)
    >>> preparer.columns_, preparer.left_out_, preparer.scaled_
    (['age', 'income'], {'id': 'ids'}, True)
    >>> preparer.prepare(table).incomplete.tolist()
    [False, False, True]
    """

    # What a preparer from before these existed has.
    decimal: str | None = None
    text: str | Sequence[str] | None = None
    embedder: AnyPath | None = None
    device = "auto"
    n_jobs: int | None = None
    embedder_: Identity | None = None
    blend_: blending.Blend | None = None
    habits_ = marks.Habits()

    def __init__(
        self,
        columns: Sequence[str] | None = None,
        *,
        exclude: Sequence[str] | None = None,
        scale: str | bool = "auto",
        metric: str = "auto",
        latitude: str | None = None,
        longitude: str | None = None,
        decimal: str | None = None,
        text: str | Sequence[str] | None = None,
        embedder: AnyPath | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.columns = columns
        self.exclude = exclude
        self.scale = scale
        self.metric = metric
        self.latitude = latitude
        self.longitude = longitude
        self.decimal = decimal
        self.text = text
        self.embedder = embedder
        self.device = device
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the columns, and learn how to encode, scale and fill them."""
        survey = self._survey(X)
        table, metric = {column.name: column for column in survey.used}, survey.metric
        if len(table) == len(survey.texts) and self.scale in ("auto", False):
            table = prose.some_rows(table)  # Nothing is learned from them but how to fill gaps.
        table, identity = self._embedded(table, survey.texts, None)
        used = list(table.values())
        encodings = [encoding.learn_encoding(c, c.name in survey.texts) for c in used]
        if metric == "haversine" and any(e["kind"] not in ("number", "place") for e in encodings):
            raise TableError("Haversine needs single numbers as latitude and longitude.")
        self.habits_ = max((column.habits for column in used), key=lambda one: bool(one.decimal))
        values = self._read(table, encodings, metric)
        usable = _gaps(values, encodings, metric)[1]
        if not usable.any():
            raise TableError(
                f"No row has enough filled cells in {listed([c.name for c in used])}. Leave out "
                "the emptiest columns with `exclude`."
            )
        is_automatic = self.scale == "auto" and metric == "euclidean"
        spans = discrete.discrete_spans(values, used, encodings) if is_automatic else []
        scaler, evidence = self._learn_scaling(values, used, encodings, metric, spans)
        scaled = scaler.apply(values)
        donors = Donors.choose(scaled, usable)
        verdict = _judged(scaled, usable, donors, spans)
        self.donors_, self.blur_ = donors
        self.blend_ = verdict.blend
        self.knees_, self.centres_, self.spreads_ = scaler
        self.names_in_ = list(survey.table)
        self.encodings_ = encodings
        self.columns_ = [column.name for column in used]
        self.left_out_ = survey.left_out
        self.embedder_ = identity
        self.metric_ = metric
        self.scaled_ = evidence is not None or self.scale not in ("auto", False)
        self.logged_ = list(compress(encoding.feature_names(encodings), scaler.knees))
        self.notes_ = self._notes(evidence) + verdict.notes(encodings, spans) + survey.hints
        return self

    def choose(self, X: Any) -> tuple[list[str], dict[str, str]]:
        """The `columns_` and `left_out_` that `fit` would give, without fitting."""
        survey = self._survey(X)
        return [column.name for column in survey.used], survey.left_out

    def transform(self, X: Any) -> np.ndarray:
        """The matrix, with a row for each of the table's. Columns are matched by name."""
        return with_metric(super().transform(X), self.metric_)

    def prepare(self, X: Any) -> Prepared:
        """The matrix of `transform`, with which rows are `incomplete` and which are `usable`."""
        matrix, incomplete, usable = self._filled(X)
        if self.blend_ is not None:
            matrix = self.blend_.apply(matrix)
        return Prepared(with_metric(matrix, self.metric_), incomplete, usable)

    def in_own_units(self, X: Any) -> np.ndarray:
        """The columns of the matrix as the table has them, but filled. A map's are in radians."""
        return self._kept(self._scaling.undo(np.asarray(self._filled(X).matrix)).T).T

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each column of the matrix, such as 'age', 'city=Oslo' or 'vector[3]'."""
        check_is_fitted(self)
        return self._kept(np.array(encoding.feature_names(self.encodings_), object))

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(self.names_in_, object)

    @property
    def n_features_in_(self) -> int:
        return len(self.names_in_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _scaling(self) -> scaling.Scaling:
        return scaling.Scaling(self.knees_, self.centres_, self.spreads_)

    def _kept(self, encoded: np.ndarray) -> np.ndarray:
        return encoded if self.blend_ is None else encoded[self.blend_.kept]

    def _filled(self, X: Any) -> Prepared:
        try:
            values = self._values(X)
        except TableError as error:
            raise TableError(error.problem, error.row) from None  # Too late to leave a column out.
        incomplete, usable = _gaps(values, self.encodings_, self.metric_)
        matrix = self._scaling.apply(values)
        if incomplete.any():
            matrix = matrix.copy()
            matrix[incomplete] = Donors(self.donors_, self.blur_).fill(matrix[incomplete])
        return Prepared(matrix, incomplete, usable)

    def _record(self) -> Record:
        return PREPARER

    def _fitted_state(self) -> dict[str, Any]:
        return PREPARER.stored(self)

    def _survey(self, X: Any) -> Survey:
        if self.device not in _DEVICES:
            raise ValueError(f"device must be one of {', '.join(_DEVICES)}, not {self.device!r}.")
        return Wishes(*(getattr(self, name) for name in Wishes._fields)).survey(X)

    def _embedded(
        self, table: Columns, texts: list[str], fitted: Identity | None
    ) -> tuple[Columns, Identity | None]:
        if not texts:
            return table, None
        embedder, identity = prose.opened(self.embedder, self.device, fitted)
        return table | {n: prose.embedded(table[n], embedder, self.n_jobs) for n in texts}, identity

    def _learn_scaling(
        self,
        values: np.ndarray,
        used: list[Column],
        encodings: list[encoding.Encoding],
        metric: str,
        apart: list[range],
    ) -> tuple[scaling.Scaling, str | None]:
        if self.scale == "auto" and metric == "euclidean":
            return scaling.scale_if_needed(values, used, encodings, apart)
        if self.scale in ("auto", False):  # Centring would change the angles.
            return scaling.Scaling.none(values.shape[1]), None
        return scaling.standardise_all(values, encodings), None

    def _notes(self, evidence: str | None) -> list[str]:
        notes = [] if evidence is None else [f"Standardised the columns, since {evidence}."]
        if self.logged_:
            names = listed([excerpt(name) for name in self.logged_])
            notes.append(f"Took logarithms of amounts with long tails: {names}.")
        kinds = {
            e["column"]: "length" if encoding.is_length(e) else e["kind"] for e in self.encodings_
        }
        for kind, words in _ENCODING_NOTES.items():
            if found := [excerpt(name) for name in kinds if kinds[name] == kind]:
                notes.append(f"{words}: {listed(found)}.")
        if self.embedder_ is not None:
            names = listed([excerpt(name) for name in encoding.text_names(self.encodings_)])
            notes.append(f"Embedded {names} with the sentence model {self.embedder_.name}.")
        if self.metric == "auto" and self.metric_ in _METRIC_NOTES:
            notes.append(_METRIC_NOTES[self.metric_])
        return notes

    def _values(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if frames.has_names(X):
            table = frames.columns_of(X, self.columns_, self.decimal, self.habits_)
        else:
            table = frames.renamed(
                frames.columns_of(X, None, self.decimal, self.habits_), self.names_in_
            )
        if missing := [repr(name) for name in self.columns_ if name not in table]:
            raise TableError(
                f"The table lacks {counted(len(missing), 'column')} that the model was fitted on: "
                f"{listed(missing)}."
            )
        for one in filter(encoding.takes_numbers, self.encodings_):
            _require_same_mark(table[one["column"]], self.habits_)
        table, _ = self._embedded(table, encoding.text_names(self.encodings_), self.embedder_)
        return self._read(table, self.encodings_, self.metric_)

    def _read(self, table: Columns, encodings: list[encoding.Encoding], metric: str) -> np.ndarray:
        """In the table's units, or in radians, with NaN for empty cells."""
        n_rows, width = frames.length_of(table), sum(one["width"] for one in encodings)
        require_room(
            n_rows * width * _BYTES_A_VALUE,
            f"A matrix of {counted(n_rows, 'row')} and {counted(width, 'column')}",
            "Use fewer rows or columns.",
        )
        values = encoding.encode(table, encodings)
        if metric == "haversine":
            return geography.as_radians(values, encoding.feature_names(encodings))
        is_centred = self.scale not in ("auto", False)
        if (
            metric != "cosine"
            or is_centred
            or (has_direction := np.asarray(values.any(axis=1))).all()
        ):
            return values
        if self.metric == "cosine":
            row = int(has_direction.argmin())
            raise TableError("only zeros are used, which have no direction for cosine.", row)
        return np.where(has_direction[:, None], values, np.nan)  # What a failed embedding leaves.


def _judged(
    scaled: np.ndarray, usable: np.ndarray, donors: Donors, spans: list[range]
) -> blending.Verdict:
    if not spans:
        return blending.Verdict(None, [])
    rows = np.flatnonzero(usable)
    most = blending.rows_wanted(scaled.shape[1])
    [some] = spaced_evenly(row_hashes(scaled)[rows], np.zeros(len(rows), np.int8), most)
    sample = scaled[rows[some]]
    has_gaps = np.isnan(sample).any(axis=1)
    sample[has_gaps] = donors.fill(sample[has_gaps])
    return blending.learn_blend(sample, spans)


def _require_same_mark(column: Column, fitted: marks.Habits) -> None:
    """A table that does not show its decimal mark may not be given another than the fitted one."""
    habits = column.habits
    differs = habits.doubtful and fitted.decimal and habits.decimal not in ("", fitted.decimal)
    if differs and column.kind == Kind.NUMBERS and np.any(column.numbers % 1 > 0):
        raise decimals.ambiguous(habits.doubtful, ", as it did when the model was fitted")


def _gaps(
    values: np.ndarray, encodings: list[encoding.Encoding], metric: str
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are incomplete, and which are usable. A category's indicators are one cell."""
    is_empty = np.isnan(values)
    incomplete = is_empty.any(axis=1)
    usable = ~incomplete
    if metric != "haversine":
        spans = zip(encodings, encoding.spans_of(encodings), strict=True)
        cells = [i for e, span in spans for i in (span[:1] if e["kind"] == "category" else span)]
        usable[incomplete] = 2 * is_empty[np.ix_(incomplete, cells)].sum(axis=1) <= len(cells)
    return incomplete, usable
