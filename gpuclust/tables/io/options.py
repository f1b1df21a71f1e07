"""What a caller may say about how a file is to be read."""

from dataclasses import dataclass

from gpuclust.tables.marks import Habits


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """`read_table` describes them."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_lines: int = 0
    no_quotes: bool = False
    encoding: str | None = None
    part: str | None = None
    """The sheet or the array."""

    fitted: Habits = Habits()  # noqa: RUF009
    """Those of the file that a model was fitted on. They settle what this one leaves open."""
