"""The benchmark runs, and finds the answers right."""

from contextlib import nullcontext

import pytest

from benchmarks import distributed as benchmark


@pytest.mark.parametrize(("job", "line"), [("grid", "20 clusters"), ("knn", "tables: True")])
def test_small_runs(cluster, monkeypatch, capsys, job, line):
    monkeypatch.setattr(benchmark, "loopback_cluster", lambda *_: nullcontext(cluster))
    options = ["--rows", "40000", "--chunk-rows", "20000", "--repeats", "1", "--memory", "100GB"]
    assert benchmark.main([job, *options]) == 0
    assert line in capsys.readouterr().out


def test_a_small_sharded_fit(cluster, monkeypatch, capsys):
    monkeypatch.setattr(benchmark, "loopback_cluster", lambda *_: nullcontext(cluster))
    assert benchmark.main(["shards", "--rows", "600", "--workers", "2"]) == 0
    assert "Identical labels: True" in capsys.readouterr().out
