"""Refusals honour the limits of containers and of `ulimit`."""

import numpy as np
import psutil
import pytest

import gpuclust
from gpuclust.backends.cpu import free_memory
from gpuclust.backends.cpu.backend import CpuBackend

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="Only Linux has these limits.")

MB = 10**6
V1 = {
    "memory.limit_in_bytes": 100 * MB,
    "memory.usage_in_bytes": 90 * MB,
    "memory.stat": f"inactive_file 0\ntotal_active_file {5 * MB}\ntotal_inactive_file {15 * MB}",
}
V2 = {
    "memory.max": 100 * MB,
    "memory.current": 90 * MB,
    "memory.stat": f"file {60 * MB}\nactive_file {5 * MB}\ninactive_file {15 * MB}",
}


@pytest.fixture
def join_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(free_memory, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(free_memory, "GROUPS", tmp_path)

    def join(memberships, groups):
        (tmp_path / "memberships").write_text(memberships)
        for group, files in groups.items():
            (tmp_path / group).mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (tmp_path / group / name).write_text(f"{content}\n")

    return join


@pytest.mark.parametrize(
    ("memberships", "groups", "megabytes"),
    [
        ("0::/\n", {".": V2}, 30),
        ("0::/job/step\n", {"job": V2, "job/step": V2 | {"memory.max": "max"}}, 30),
        ("0::/job/step\n", {"job": V2, "job/step": V2 | {"memory.max": 80 * MB}}, 10),
        ("0::/\n", {".": {"memory.max": 100 * MB, "memory.current": 101 * MB}}, 0),
        ("5:cpu,cpuacct:/other\n4:memory:/a:b\n0::/\n", {"memory/a:b": V1}, 30),
        ("4:memory:/docker/unseen\n", {"memory": V1}, 30),
    ],
    ids=["container", "parent", "own", "over", "version 1", "version 1 container"],
)
def test_the_tightest_group_decides(join_groups, memberships, groups, megabytes):
    join_groups(memberships, groups)
    assert CpuBackend().free_bytes() == megabytes * MB


def test_without_a_cap_the_machine_decides(join_groups):
    assert CpuBackend().free_bytes() > 100 * MB
    join_groups("4:memory:/\n", {"memory": V1 | {"memory.limit_in_bytes": 2**63 - 4096}})
    assert 100 * MB < CpuBackend().free_bytes() < psutil.virtual_memory().total


@pytest.mark.parametrize(("name", "measure"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_work_beyond_a_ulimit_is_refused_and_small_work_is_not(name, measure):
    X = np.random.default_rng(0).random((20_000, 2))
    expected = gpuclust.pairwise_distances(X[:9], device="cpu")
    process, kind = psutil.Process(), getattr(psutil, name)
    limits = process.rlimit(kind)
    process.rlimit(kind, (getattr(process.memory_info(), measure) + 500 * MB, limits[1]))
    try:
        with pytest.raises(MemoryError, match=r"needs 3\.2 GB of memory, and \d+ MB is free"):
            gpuclust.pairwise_distances(X, device="cpu")
        small = gpuclust.pairwise_distances(X[:9], device="cpu", n_jobs=64)
    finally:
        process.rlimit(kind, limits)
    np.testing.assert_array_equal(small, expected)
