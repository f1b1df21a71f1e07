"""What every method on Dask starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from gpuclust.backends.selection import check_device
from gpuclust.distributed.cluster import Cluster
from gpuclust.distributed.rows import DaskRows
from gpuclust.distributed.worker import DeviceChoice, WorkerFacts


@dataclass(frozen=True)
class Job:
    """Rows, the cluster that reads them, and how its workers choose their devices."""

    cluster: Cluster
    rows: DaskRows
    choice: DeviceChoice

    @classmethod
    def open(cls, X: Any, device: str, n_jobs: int | None, sample_weight: Any = None) -> Self:
        check_device(device, n_jobs)
        cluster = Cluster(n_jobs)
        rows = DaskRows.open(cluster, X, sample_weight)
        return cls(cluster, rows, DeviceChoice(device, n_jobs, rows.shape))

    @cached_property
    def workers(self) -> list[WorkerFacts]:
        """Asking raises an error if a worker lacks the device."""
        return self.cluster.survey(self.choice)
