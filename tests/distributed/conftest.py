"""One cluster of two one-thread processes serves all these tests."""

from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("distributed") else ["test_*.py"]


@pytest.fixture(scope="session")
def cluster():
    import dask

    from gpuclust.distributed.local import loopback_cluster

    # Dask's profiler would keep the cluster busy while other tests run.
    quiet = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}
    with dask.config.set(quiet):
        started = loopback_cluster(workers=2, threads=1, memory_limit="1GB")
    with started:
        yield started


@pytest.fixture
def client(cluster):
    """The current client, for one test only."""
    from distributed import Client

    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


@pytest.fixture(params=["cluster", "local scheduler"])
def scheduler(request):
    if request.param == "cluster":
        request.getfixturevalue("client")
