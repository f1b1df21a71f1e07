"""The recall benchmark runs, and its check can fail."""

import numpy as np

from benchmarks import recall
from benchmarks.workloads import topics
from gpuclust.neighbors import approximate


def test_too_few_probes_miss_the_target(tmp_path, capsys, monkeypatch):
    X, y = topics(600, 16, count=4)
    np.savez(tmp_path / "wide.npz", X=X, y=y)
    np.savez(tmp_path / "narrow.npz", X=X[:, :2], y=y)
    assert recall.main([str(tmp_path)]) == 0
    assert "| Pooled | 600 |" in capsys.readouterr().out
    monkeypatch.setattr(approximate, "MOST_SCANNED", 1)
    assert recall.main([str(tmp_path)]) == 1
