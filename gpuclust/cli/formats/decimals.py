"""Whether a file's decimals follow a point or a comma."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.cli.errors import UserError
from gpuclust.cli.formats import cells
from gpuclust.cli.formats.cells import COMMA, MARK_NAMES, OTHER_MARK, POINT
from gpuclust.cli.formats.numbers import glance
from gpuclust.cli.formats.source import holds_any

_READS_BOTH_WAYS = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
_VOTES_A_COLUMN = 50
_ENOUGH_VOTES = 2000


class DecimalMark(NamedTuple):
    mark: str

    doubtful: str = ""
    """If no number proved the mark: one that the other mark would read differently."""


def settle_mark(runs: Iterable[pa.Table], names: Sequence[str], usual: str) -> DecimalMark | None:
    """Decide once for the columns `names`, reading only as far as needed.

    Most numbers can be read one way only, and those decide, if need be from the other columns.
    If all are like 1.234 or 1,234, they are decimals when their mark is the `usual` one for the
    file's separator, and otherwise the file is ambiguous. None if no number has either mark.
    """
    doubtful: dict[str, str] = {}
    for run in runs:
        proofs = _proofs(run.select(names), doubtful)
        if doubtful and not proofs:
            proofs = _proofs(run.drop_columns(names), {})
        if proofs:
            return DecimalMark(proofs.most_common(1)[0][0])
        if set(doubtful) == {usual}:
            return DecimalMark(usual, doubtful[usual])
    if doubtful:
        mark = OTHER_MARK[usual]
        raise UserError(
            f"Numbers such as {doubtful[mark]!r} are ambiguous: the {MARK_NAMES[mark]} may mark "
            f"decimals or thousands. Pass --decimal {MARK_NAMES[mark]} if it marks decimals, or "
            f"--decimal {MARK_NAMES[usual]} if it marks thousands."
        )
    return None


def _proofs(run: pa.Table, doubtful: dict[str, str]) -> Counter[str]:
    """Votes from the columns of numbers. A number that proves nothing goes into `doubtful`."""
    proofs: Counter[str] = Counter()
    for texts in run.columns:
        if proofs.total() > _ENOUGH_VOTES or not holds_any(texts, POINT + COMMA):
            continue
        glanced = glance(texts)
        if 2 * sum(map(cells.is_number, glanced)) < len(glanced):
            continue
        marked = texts.filter(pc.match_substring_regex(texts, r"[.,]\d|\d[.,]"))
        telling_first = pc.sort_indices(pc.match_substring_regex(marked, _READS_BOTH_WAYS))
        for text in marked.take(telling_first[:_VOTES_A_COLUMN]).to_pylist():
            marks = [mark for mark in OTHER_MARK if cells.read_number(text, mark)]
            if len(marks) == 1:
                proofs[marks[0]] += 1
            elif marks:
                doubtful.setdefault(POINT if POINT in text else COMMA, text.strip())
    return proofs
