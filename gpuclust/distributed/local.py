"""A cluster of processes on this machine that no other machine can reach."""

import logging

import dask
from distributed import LocalCluster

# A terminal sends Ctrl-C to the workers too. It is this process that should stop them, quietly.
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"

# Dask has glibc return each freed array to the system, so a search's scratch is always new pages,
# which costs half as much again. These are the limits that glibc would reach by itself.
_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": 32 << 20, "MALLOC_TRIM_THRESHOLD_": 64 << 20}


def loopback_cluster(workers: int, threads: int, memory_limit: str | int = "auto") -> LocalCluster:
    """Whoever reaches a Dask port can run code, so all bind to loopback. There is no dashboard."""
    with dask.config.set({_ENVIRONMENT: {**dask.config.get(_ENVIRONMENT), **_MALLOC}}):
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
