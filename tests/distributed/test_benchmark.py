"""The benchmarks run, and find the answers right."""

import sys
from contextlib import nullcontext

import pytest

from benchmarks import distributed, scaling


def test_the_grid(cluster, monkeypatch, capsys):
    monkeypatch.setattr(distributed, "loopback_cluster", lambda *_: nullcontext(cluster))
    assert distributed.main(["--rows", "40000", "--chunk-rows", "20000", "--memory", "100GB"]) == 0
    assert "20 clusters" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="It reads a process's peak from /proc.")
def test_scaling(cluster, monkeypatch, capsys):
    monkeypatch.setattr(scaling, "loopback_cluster", lambda *_: nullcontext(cluster))
    monkeypatch.setattr(scaling, "CHUNKS", 2)
    assert scaling.main(["--rows", "2000", "--workers", "2", "--jobs", "knn", "predict"]) == 0
    rows = [line.split(" | ")[0] for line in capsys.readouterr().out.splitlines()[3:]]
    assert rows == ["| knn", "| predict", "Identical answers: True"]
