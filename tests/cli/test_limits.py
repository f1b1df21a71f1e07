"""Too large a table is refused before it is read, wide ones take linear work, and Ctrl-C stops."""

import gzip
import json
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpuclust
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.tables.io import splitting
from tests.cli.groups import fail
from tests.cli.reading import read

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "a.npz", "a.jsonl.gz"])
def test_a_table_that_cannot_fit_is_refused_with_the_amount(name, monkeypatch):
    if name.endswith(".gz"):
        line = b'{"x": 1.5, "y": 2.5}\n' if "json" in name else b"1.5,2.5\n"
        Path(name).write_bytes(gzip.compress(line * 2_000_000, 1))
    elif name.endswith(".npz"):
        np.savez_compressed(name, np.zeros((1_000_000, 2)))
    else:
        pd.DataFrame(np.zeros((1_000_000, 2)), columns=["x", "y"]).to_parquet(name)
    monkeypatch.setattr(CpuBackend, "free_bytes", lambda self: 9_000_000)
    monkeypatch.setattr(splitting.arrow_csv, "read_csv", None)
    assert " MB of memory, and 9 MB is free" in fail("fit", name)
    with pytest.raises(MemoryError, match=r"needs [\d.]+ MB"):
        gpuclust.read_table(name)


def n_calls(work):
    """Of Python's and C's functions: unlike seconds, the same on every run."""
    count = 0

    def note(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("kind", ["headers", "repeated headers", "keys"])
def test_the_work_grows_in_line_with_the_columns(save, kind):
    def calls(width):
        names = [f"Gene {n}" if kind != "repeated headers" else "gene" for n in range(width)]
        rows = np.random.default_rng(0).random((4, width)).round(2)
        table = pd.DataFrame(rows, columns=names)
        if kind == "keys":
            path = save("\n".join(map(json.dumps, table.to_dict("records"))), "a.jsonl")
        else:
            path = save(table.to_csv(index=False))
        asked = [name.upper() for name in names] if kind == "headers" else None
        return n_calls(lambda: read(path, columns=asked))

    calls(10)
    assert calls(240) < 4.5 * calls(60)


def test_ctrl_c_stops_a_read_that_is_still_under_way(save, monkeypatch):
    path, is_stopped = save("x,y\n1.5,2\n"), threading.Event()

    def interrupted_read(*arguments):
        assert threading.current_thread() is not threading.main_thread()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        is_stopped.wait(30)

    monkeypatch.setattr(splitting.arrow_csv, "read_csv", interrupted_read)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            gpuclust.read_table(path)
    finally:
        is_stopped.set()
        signal.signal(signal.SIGINT, earlier)
