"""A cluster of processes on this machine that no other machine can reach."""

import logging

from distributed import LocalCluster

# A terminal sends Ctrl-C to the workers too. It is this process that should stop them, quietly.
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"


def loopback_cluster(workers: int, threads: int, memory_limit: str | int = "auto") -> LocalCluster:
    """Whoever reaches a Dask port can run code, so all bind to loopback. There is no dashboard."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=threads,
        memory_limit=memory_limit,
        host="127.0.0.1",
        dashboard_address=None,
        # The scheduler serves HTTP even with no dashboard, by default on a fixed port.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
        preload=[_IGNORE_CTRL_C],
    )
