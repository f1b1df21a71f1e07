"""The benchmark of metrics and of one row's prediction runs."""

import pytest

from benchmarks import searches

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(("job", "lines"), [("metrics", 5), ("one-row", 2)])
def test_small_runs(job, lines, capsys, monkeypatch):
    pytest.importorskip("hdbscan")
    monkeypatch.setattr(searches, "METRICS", searches.METRICS[:1])
    monkeypatch.setattr(searches, "PREDICTED_ROWS", 5)
    searches.main([job, "--rows", "500", "--repeats", "1"])
    assert len(capsys.readouterr().out.splitlines()) == lines
