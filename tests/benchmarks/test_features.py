"""The benchmark of every feature runs, at a small size."""

import pytest

from benchmarks.features import __main__ as features
from benchmarks.features import race


def test_a_row_for_each_job_and_size(capsys, monkeypatch):
    monkeypatch.setattr(race, "MOST_REPEATS", 1)
    features.main(["--only", "steering", "other_inputs", "--rows", "200", "300"])
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    assert [row[1] for row in rows] == ["200", "300"] * 5
    for *_, ours, _, _, theirs, ratio in rows:
        assert float(ratio) == pytest.approx(float(ours) / float(theirs), rel=0.02, abs=0.01)
