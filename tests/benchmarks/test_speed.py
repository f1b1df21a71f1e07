"""The speed benchmark runs, at small sizes, and its checks of the answers can fail."""

import numpy as np
import pytest

from benchmarks import contenders, measure, speed


def run(capsys, *arguments):
    status = speed.main([*arguments, "--scale", "1e-4", "--repeats", "1", "--in-process"])
    return status, capsys.readouterr().out


def test_gpu_suite_runs_with_input_on_the_device(cuda_device, capsys, monkeypatch):
    monkeypatch.setattr(measure, "WARM_UP_ROWS", 70)
    status, output = run(capsys, "gpu", "--no-peers")
    assert status == 0
    assert output.count("100% exact") == 4
    assert "finding neighbours" in output
    assert "`filter_tiles`" in output
    assert "| recall " in output


def test_a_missing_peer_is_named(capsys, monkeypatch):
    monkeypatch.setitem(contenders.PEERS, "quitefastmst", contenders.Peer("no_such_module", None))
    status, output = run(capsys, "peers", "--only", "knn, k=16: blobs, 1,000,000")
    assert status == 0
    assert "| quitefastmst | skipped: not installed |" in output
    assert output.count("100% exact") == 2


@pytest.mark.parametrize(
    ("only", "wrong_answer"),
    [
        ("knn, k=16: blobs, 200,000", lambda rows: np.tile(np.arange(16), (rows, 1))),
        ("tree", lambda rows: np.zeros((rows - 1, 2), int)),
        ("MSTDC: blobs, 200,000", lambda rows: np.zeros(rows, int)),
    ],
)
def test_a_wrong_answer_fails(capsys, monkeypatch, only, wrong_answer):
    monkeypatch.setattr(measure, "run_gpuclust", lambda task, X, k, device: wrong_answer(len(X)))
    assert run(capsys, "peers", "--only", only, "--no-peers")[0] == 1
