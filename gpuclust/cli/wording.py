"""Small pieces of the messages' English."""

import unicodedata
from collections.abc import Sequence
from typing import TextIO

# What fits a line or two of a terminal.
MOST_LISTED = 12
LONGEST_EXCERPT = 40


def counted(count: int, noun: str) -> str:
    """Spell '1 row' or '2,000 rows'."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Sequence[str]) -> str:
    """Join names with commas, leaving out the middle of a long list."""
    if len(names) > MOST_LISTED:
        names = [*names[:3], f"({len(names) - 4:,} more)", names[-1]]
    return ", ".join(names)


def excerpt(text: str) -> str:
    """The start of `text`, on one line."""
    line = " ".join(text.split())
    return line if len(line) <= LONGEST_EXCERPT else line[: LONGEST_EXCERPT - 3] + "..."


def printable(text: str, stream: TextIO) -> str:
    """Escape what the stream cannot encode, and control characters, which a terminal would obey."""
    shown = "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)
    encoding = stream.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def rounded(value: float) -> str:
    """Spell a number to four digits or its whole part, with no exponent at everyday sizes."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
