"""The facts that `gpuclust fit` reports. The text and the JSON both come from here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from gpuclust import metrics
from gpuclust.cli.columns import ColumnChoice
from gpuclust.cli.errors import UserError
from gpuclust.cli.features import Features
from gpuclust.cli.geography import Place
from gpuclust.cli.identifiers import LATITUDES, LONGITUDES, words_of
from gpuclust.cli.profiles import Trait, profile_clusters, swamping_columns
from gpuclust.cli.tables import Table, cells
from gpuclust.cli.tables.base import STORED_INDEX
from gpuclust.cli.wording import counted, listed

# A typical row is spelled out only where it is short enough to take in.
_MOST_SPELLED = 32
_NAMING_REASONS = ("text", "ids", "codes with leading zeros", STORED_INDEX)
_WIDEST_WITH_UNITS = 64

TOTALS_NOTE = "No cluster for the last row, which holds the totals of the others."


@dataclass
class TypicalRow:
    row: int
    """Among the file's rows, counting from 1."""

    values: dict[str, float]
    name: str | None = None


@dataclass
class ClusterSummary:
    cluster: int
    size: int
    typical_row: TypicalRow
    set_apart_by: list[Trait]
    place: Place | None = None
    """For latitude and longitude."""


@dataclass
class Summary:
    file: str
    n_rows: int
    n_clusters: int
    n_noise: int

    n_left_out: int
    """Rows that took no part, and have no cluster."""

    columns_used: list[str]
    columns_left_out: dict[str, str]
    scaled: bool
    method: str
    metric: str
    chosen: dict[str, Any]
    device: str
    clusters: list[ClusterSummary]
    alternatives: list[dict[str, Any]]
    seconds: float = 0.0
    scores: dict[str, float] | None = None
    notes: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)


def describe_clusters(features: Features, labels: np.ndarray) -> list[ClusterSummary]:
    """`labels` has an entry for each row of the features."""
    sizes = np.bincount(labels[labels >= 0])
    rows = np.flatnonzero(features.included)
    spelled = features.names if len(features.names) <= _MOST_SPELLED else []
    profiles = profile_clusters(features.values, features.matrix, labels, features.names)
    clusters = []
    for label, profile in enumerate(profiles):
        values = dict(zip(spelled, map(float, features.values[profile.typical]), strict=False))
        typical = TypicalRow(int(rows[profile.typical]) + 1, values)
        clusters.append(ClusterSummary(label, int(sizes[label]), typical, profile.traits))
    return clusters


def name_typical_rows(table: Table, choice: ColumnChoice, clusters: list[ClusterSummary]) -> None:
    """Take the rows' names from the first column of text or ids in which they all differ."""
    wanted = {cluster.typical_row.row - 1: cluster.typical_row for cluster in clusters}
    naming = (name for name, reason in choice.left_out.items() if reason in _NAMING_REASONS)
    for name in naming if wanted else ():
        head = list(islice(table.read_texts(table.names.index(name)), 100))
        if 2 * len(set(head)) > len(head):
            texts = islice(table.read_texts(table.names.index(name)), max(wanted) + 1)
            for row, text in enumerate(texts):
                if row in wanted:
                    wanted[row].name = text
            return


def read_classes(texts: Iterable[str], included: np.ndarray) -> np.ma.MaskedArray:
    """Number the known labels of the included rows. Empty ones are masked, and -1 is noise."""
    numbers = {"": -2, "-1": -1, "-1.0": -1}
    stripped = (text.strip() for text in compress(texts, included))
    classes = np.fromiter((numbers.setdefault(text, len(numbers)) for text in stripped), np.int64)
    blanks = [n for text, n in numbers.items() if cells.is_blank(text) and text.lower() != "none"]
    unknown = np.isin(classes, blanks)
    if unknown.all():
        raise UserError("--truth names a column that is empty.")
    return np.ma.MaskedArray(classes, unknown)


def score(classes: np.ma.MaskedArray, labels: np.ndarray) -> dict[str, float]:
    known = ~np.ma.getmaskarray(classes)
    true, found = classes.data[known], labels[known]
    return {
        "n_scored": len(true),
        "n_classes": len(np.unique(true[true >= 0])),
        "adjusted_rand_index": metrics.noise_aware_ari(true, found),
        "adjusted_mutual_information": float(adjusted_mutual_info_score(true, found)),
        "accuracy": metrics.matched_accuracy(true, found),
    }


def data_notes(features: Features, choice: ColumnChoice, metric: str, scaled: bool) -> list[str]:
    """What the user should know about the rows and columns before trusting the result."""
    n_incomplete = int(np.count_nonzero(~features.included)) - features.has_total_row
    notes = gaps_note(n_incomplete, columns_with_gaps(choice)) if n_incomplete else []
    if features.has_total_row:
        notes.append(TOTALS_NOTE)
    if not scaled and metric != "haversine":
        notes += swamping_note(features.matrix, features.names)
    is_embedding = any(column.width > _WIDEST_WITH_UNITS for column in choice.used)
    if is_embedding and metric == "euclidean":
        notes.append("Embeddings are usually compared by angle: try --metric cosine.")
    if metric == "euclidean" and _are_coordinates([column.name for column in choice.used]):
        notes.append(
            "For distances along the Earth's surface, use --metric haversine, or for hot spots "
            "--eps 200m."
        )
    return notes


def columns_with_gaps(choice: ColumnChoice) -> list[str]:
    columns = [*choice.used, *filter(None, [choice.weights])]
    return [column.name for column in columns if np.isnan(column.numbers).any()]


def gaps_note(n_incomplete: int, gaps: Sequence[str]) -> list[str]:
    rows = counted(n_incomplete, "row")
    return [f"No cluster for {rows} with an empty cell in {listed(gaps)}."] if n_incomplete else []


def swamping_note(matrix: np.ndarray, names: Sequence[str]) -> list[str]:
    widest, ratio = swamping_columns(matrix, names)
    if not widest:
        return []
    return [
        f"The spread of {listed(widest)} is {ratio:,.0f} times that of any other column, which "
        "swamps the rest. If the columns are in different units, try --scale."
    ]


def _are_coordinates(names: list[str]) -> bool:
    words = {word for name in names for word in words_of(name)}
    return len(names) == 2 and bool(words & LATITUDES and words & LONGITUDES)
