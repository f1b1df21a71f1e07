"""One job at one size, for us and for its rivals."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.usage import Meter

Work = Callable[[], object]

# Work is repeated until it has taken this long, or so often.
ENOUGH_SECONDS = 1.5
MOST_REPEATS = 15


class Race(NamedTuple):
    job: str
    ours: Work

    rivals: dict[str, Work]
    """The fastest counts. Where there is no peer, it is a job of ours that sets the scale."""

    is_here: bool = True
    """Whether our work is done in this process, whose memory is then measured."""


Races = Callable[[int], Iterator[Race]]
"""Takes the number of rows."""


class Timing(NamedTuple):
    seconds: float
    """The median."""

    peak: int
    """How far the first run raised the process's memory."""


def timed(work: Work) -> Timing:
    meter, times, peak = Meter.here(), list[float](), 0
    while len(times) < MOST_REPEATS and sum(times) < ENOUGH_SECONDS:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
        peak = meter.read().peak if len(times) == 1 else peak
    return Timing(float(np.median(times)), peak)
