"""Small pieces of the messages' English."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

# What fits a line or two of a terminal.
MOST_LISTED = 12
LONGEST_EXCERPT = 40

MIDDLING = "middling in every column"
ONE_READING = "The data have no clear clusters, so this is one reading among several."


def counted(count: int, noun: str) -> str:
    """Spell '1 row' or '2,000 rows'."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def share(fraction: float) -> str:
    return "<0.1%" if 0 < fraction < 0.001 else f"{fraction:.1%}"


def length(metres: float) -> str:
    """In metres, up to a distance that no one would give in those."""
    return f"{metres:,.0f} m" if metres < 10_000 else f"{rounded(float(f'{metres / 1000:.3g}'))} km"


def listed(names: Sequence[str]) -> str:
    """Join names with commas, leaving out the middle of a long list."""
    if len(names) > MOST_LISTED:
        names = [*names[:3], f"({len(names) - 4:,} more)", names[-1]]
    return ", ".join(names)


def listed_by_reason(reasons: Mapping[str, str]) -> str:
    """Spell 'a, b (text); c (ids)'."""
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(excerpt(name))
    return "; ".join(f"{listed(some)} ({reason})" for reason, some in names.items())


def excerpt(text: str) -> str:
    """The start of `text`, on one line."""
    line = " ".join(text.split())
    return line if len(line) <= LONGEST_EXCERPT else line[: LONGEST_EXCERPT - 3] + "..."


def rounded(value: float, step: float = math.inf) -> str:
    """Spell four digits or the whole part, and more if it takes more to be right to `step`."""
    if value == 0 or not math.isfinite(value):
        return f"{value + 0.0:g}"
    power = math.floor(math.log10(abs(value)))
    needed = power - math.floor(math.log10(step)) + 1 if 0 < step < math.inf else 0
    digits = min(max(4, needed), 17)
    if not -4 <= power < 15:
        return f"{value:.{digits}g}"
    # Years have no comma.
    text = f"{value:{',' * (power > 3)}.{max(digits - power - 1, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
