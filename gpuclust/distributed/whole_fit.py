"""A fit in one process, which gathers all the rows."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from gpuclust.backends import Backend
from gpuclust.distributed import limits
from gpuclust.distributed.job import Job
from gpuclust.distributed.tasks import each
from gpuclust.distributed.worker import DeviceChoice
from gpuclust.inputs import RowWeights
from gpuclust.neighbors.coordinates import require_searchable
from gpuclust.neighbors.weights import summable_weights

Attributes = dict[str, Any]

FitRows = Callable[[Backend, np.ndarray, RowWeights | None], Attributes]


class Fitted(NamedTuple):
    """What a fit gave in another process, and what it warned of there."""

    attributes: Attributes
    warnings: list[Warning | str]

    @classmethod
    def by(cls, fit: Callable[..., Attributes], *arguments: Any) -> Self:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            attributes = fit(*arguments)
        return cls(attributes, [one.message for one in caught])


def fit_whole(job: Job, fit: FitRows) -> Fitted:
    """On the worker with the most memory or, with no client, in this process."""
    cluster, rows = job.cluster, job.rows
    require_searchable(rows.shape[0])
    limits.require_room_to_gather(job.workers, rows)
    task = partial(_fit, job.choice, fit)
    if cluster.client is None:
        (weights,) = cluster.fetch(rows.gathered_weights(), None)
        return task(weights, *cluster.fetch(rows.gathered(), "Gathering rows"))
    home = limits.roomiest(job.workers).address
    fitting = each(task, rows.gathered_weights(), rows.gathered())
    fitted: Fitted = cluster.results(cluster.run(fitting, "Clustering", worker=home))[0]
    return fitted


def _fit(
    choice: DeviceChoice, fit: FitRows, weights: np.ndarray | None, matrix: np.ndarray
) -> Fitted:
    backend = choice.backend(whole_worker=True)
    with backend.pooled():
        return Fitted.by(fit, backend, matrix, summable_weights(backend, weights, len(matrix)))
