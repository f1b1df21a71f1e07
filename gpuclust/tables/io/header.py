"""Which of a text file's first rows is its header, and what names it gives."""

from gpuclust.tables import cells
from gpuclust.tables.errors import TableError
from gpuclust.tables.io.sample import Sample, is_prose, is_value, starts_with_hash
from gpuclust.tables.io.splitting import WHITESPACE, Record

_YEARS = range(1800, 2200)


def find_header(sample: Sample, is_certain: bool) -> Record | None:
    """The row of words over the numbers. If `is_certain` that there is a header, any wide row."""
    if not sample.numeric:
        return sample.records[0]
    candidates = [record for record in sample.preamble() if _could_be_header(sample, record.cells)]
    if candidates:
        # Of equals the first wins, so that a row of words under the header is reported, not lost.
        return max(candidates, key=lambda record: _merit(sample, record))
    wide = (record for record in sample.records if 2 * _n_filled(record.cells) > sample.width)
    first = next((record for record in wide if len(record.cells) >= sample.width), None)
    first = first or sample.records[0]
    return first if is_certain or _is_numbered(sample, first) else None


def column_names(sample: Sample, header: list[str]) -> list[str]:
    """The header's cells in line with the columns, less those that trailing separators make."""
    names = _aligned(sample, header)
    width = max(filled_width([names]), filled_width(sample.body))
    return (names + [""] * width)[:width]


def filled_width(rows: list[list[str]]) -> int:
    return max(map(_filled_length, rows), default=0)


def has_only_units(sample: Sample, row: list[str]) -> bool:
    """Whether the row holds units where numbers belong, or only dashes in their place."""
    texts = sample.in_numeric_columns(row)
    are_units = bool(texts) and all(cells.is_unit(text) and not is_value(text) for text in texts)
    return are_units or not "".join(row).strip("-– ")


def _could_be_header(sample: Sample, row: list[str]) -> bool:
    names = _aligned(sample, row)
    n_columns = filled_width(sample.body)
    if len(names) < n_columns or (len(row) != sample.width and any(map(is_prose, row[1:]))):
        return False
    if len(names) != sample.width and sample.dialect.separator == WHITESPACE:
        return False
    n_named = _n_filled(names) + (not names[0].strip())  # pandas leaves its index unnamed.
    return sample.has_names(names) and 2 * n_named > n_columns


def _merit(sample: Sample, record: Record) -> tuple[int, ...]:
    names = _aligned(sample, record.cells)
    below = (row for line, row in sample.records if line == record.line + 1)
    return (
        not starts_with_hash(record.cells),
        len(names) == sample.width,
        min(_n_filled(names), sample.width),
        not any(map(is_prose, names[1:])),
        any(not starts_with_hash(row) for row in below),
    )


def _filled_length(row: list[str]) -> int:
    return next((length for length in range(len(row), 0, -1) if row[length - 1].strip()), 0)


def _n_filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _aligned(sample: Sample, header: list[str]) -> list[str]:
    """Allow for NumPy's '# x y', and for R, which puts no name over the row names."""
    if header[0] == "#" and len(header) > sample.width:
        header = header[1:]
    elif header[0].startswith("# ") and not header[0].startswith("# of"):
        header = [header[0][2:], *header[1:]]
    if len(header) == sample.width - 1 > 1 and _has_row_names(sample):
        return ["", *header]
    return header


def _has_row_names(sample: Sample) -> bool:
    names = [row[0] for row in sample.body]
    are_names = 0 not in sample.numeric or all(map(str.isdecimal, names))
    return are_names and len(set(names)) == len(names) and filled_width(sample.body) == sample.width


def _is_numbered(sample: Sample, record: Record) -> bool:
    """Whether the row names its columns 0, 1, 2, as pandas does, or by years or wavelengths."""
    line, row = record
    places = [place for place in sample.numeric if place < len(row) and is_value(row[place])]
    names = _even_steps([row[place] for place in places])
    below = [other for other in sample.body if other is not row]
    if not names or not below:
        return False
    is_usual = (names.start == 0 and names.step == 1) or names.start in _YEARS
    has_corner = not row[0].strip() and all(other[0].strip() for other in below)
    if is_usual and (has_corner or len(places) < len(sample.numeric)):
        return True  # A name or an empty cell stands where a row would have a value.
    values = [other[place] for other in below for place in places]
    if sum(map(str.isdecimal, values)) < 0.1 * len(values):  # Integers over fractions.
        return is_usual or len(names) > 2
    if is_usual and len(names) > 2 and not _even_steps([below[0][place] for place in places]):
        raise TableError(
            f"Line {line:,} may be a header or a row of numbers. "
            "Pass `header=True` or `header=False`."
        )
    return False


def _even_steps(texts: list[str]) -> range:
    """The range that these cells spell, or an empty one."""
    if len(texts) < 2 or not all(text.strip().isdecimal() and len(text) < 10 for text in texts):
        return range(0)
    numbers = [int(text) for text in texts]
    steps = range(numbers[0], numbers[-1] + 1, max(1, numbers[1] - numbers[0]))
    return steps if len(steps) == len(numbers) and list(steps) == numbers else range(0)
