"""Whether a table's decimals follow a point or a comma."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.tables import cells, objects
from gpuclust.tables.cells import COMMA, MARK_NAMES, OTHER_MARK, POINT
from gpuclust.tables.errors import TableError
from gpuclust.tables.marks import Habits
from gpuclust.tables.texts import glance, holds_any

_READS_BOTH_WAYS = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
# Where these stand before an amount, decimals follow a point.
_DOLLARS_OR_POUNDS = re.compile(r"[-(\s]*[$£]")
_VOTES_A_COLUMN = 50
_ENOUGH_VOTES = 2000


def settle_mark(
    runs: Iterable[pa.Table], names: Collection[str], habits: Habits, fitted: Habits | None = None
) -> Habits:
    """Decide once for the text in the columns `names`, reading only as far as needed.

    Most numbers can be read one way only, and those decide, if need be from the other columns.
    If all are like 1.234 or 1,234, the mark is that of the `fitted` table if this one is of its
    kind, or else theirs if that is the usual one for the separator. Otherwise it is ambiguous.
    """
    doubtful: dict[str, str] = {}
    names = set(names)
    for run in runs:
        columns = list(zip(run.column_names, run.columns, strict=True))
        proofs = _proofs((cells for name, cells in columns if name in names), doubtful)
        if doubtful and not proofs:
            proofs = _proofs((cells for name, cells in columns if name not in names), {})
        if proofs:
            return habits._replace(decimal=proofs.most_common(1)[0][0])
        if doubtful and fitted and fitted.decimal and fitted.separator == habits.separator:
            return habits._replace(decimal=fitted.decimal)
        if set(doubtful) == {habits.usual_mark}:
            return habits._replace(decimal=habits.usual_mark, doubtful=doubtful[habits.usual_mark])
    return habits._replace(doubtful=doubtful.get(OTHER_MARK[habits.usual_mark], ""))


def may_show_mark(column: pa.ChunkedArray) -> bool:
    return holds_any(objects.texts_in(column), POINT + COMMA)


def named_mark(name: str | None) -> str:
    """The mark that the parameter `decimal` names, if any."""
    if name is not None and name not in cells.MARKS:
        raise TableError(f"`decimal` takes point or comma, not {name!r}.")
    return cells.MARKS.get(name or "", "")


def ambiguous(doubtful: str, evidence: str = "") -> TableError:
    mark = POINT if POINT in doubtful else COMMA
    own, other = MARK_NAMES[mark], MARK_NAMES[OTHER_MARK[mark]]
    return TableError(
        f"Numbers such as {doubtful!r} are ambiguous: the {own} may mark decimals or thousands"
        f'{evidence}. Pass `decimal="{own}"` if it marks decimals, or `decimal="{other}"` if it '
        "marks thousands."
    )


def _proofs(columns: Iterable[pa.ChunkedArray], doubtful: dict[str, str]) -> Counter[str]:
    """Votes from the columns of numbers. A number that proves nothing goes into `doubtful`."""
    proofs: Counter[str] = Counter()
    for texts in map(objects.texts_in, filter(may_show_mark, columns)):
        glanced = glance(texts)
        if 2 * sum(map(cells.is_number, glanced)) < len(glanced):
            continue
        marked = texts.filter(pc.match_substring_regex(texts, r"[.,]\d|\d[.,]"))
        telling_first = pc.sort_indices(pc.match_substring_regex(marked, _READS_BOTH_WAYS))
        for text in marked.take(telling_first[:_VOTES_A_COLUMN]).to_pylist():
            marks = [mark for mark in OTHER_MARK if cells.read_number(text, mark)]
            if len(marks) == 1 or (marks and COMMA in text and _DOLLARS_OR_POUNDS.match(text)):
                proofs[marks[0]] += 1
            elif marks:
                doubtful.setdefault(POINT if POINT in text else COMMA, text.strip())
        if proofs.total() > _ENOUGH_VOTES:
            break
    return proofs
