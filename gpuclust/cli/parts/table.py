"""Many files as one table, whose numbers are read once and then held by the workers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Self

import dask.array as da
import numpy as np

from gpuclust.cli.errors import UserError
from gpuclust.cli.features import dimension_names
from gpuclust.cli.fit import FitRequest
from gpuclust.cli.parts import workers
from gpuclust.cli.parts.agreement import require_agreement
from gpuclust.cli.parts.files import PartFile
from gpuclust.cli.parts.workers import Layout, Part, PartFacts
from gpuclust.cli.scaling import Scaling, column_limits, column_sums
from gpuclust.distributed.cluster import Cluster
from gpuclust.distributed.tasks import Tasks, each


@dataclass(frozen=True)
class PartedTable:
    cluster: Cluster
    request: FitRequest
    files: Sequence[PartFile]
    layout: Layout
    parts: Tasks
    facts: list[PartFacts]
    scaling: Scaling | None

    @classmethod
    def read(cls, cluster: Cluster, request: FitRequest, files: Sequence[PartFile]) -> Self:
        layout = _choose_layout(cluster, request, files)
        parts = cluster.run(each(partial(workers.load_part, request, layout), files), "Reading")
        facts = cluster.fetch(each(attrgetter("facts"), parts), None)
        by_file = zip(files, facts, strict=True)
        require_agreement({file.name: one.notation for file, one in by_file if one.notation})
        n_included = sum(one.n_included for one in facts)
        if n_included == 0:
            raise UserError("Every row has an empty cell. Leave out some columns with --exclude.")
        scaling = _find_scaling(cluster, parts, n_included) if request.scale else None
        return cls(cluster, request, files, layout, parts, facts, scaling)

    @property
    def names(self) -> list[str]:
        """One for each dimension."""
        return dimension_names(self.layout.choice.used)

    @property
    def lengths(self) -> tuple[int, ...]:
        """How many of each file's rows take part."""
        return tuple(one.n_included for one in self.facts)

    @property
    def dtype(self) -> np.dtype:
        return np.result_type(*{one.dtype for one in self.facts})

    def as_clustered(self, values: np.ndarray) -> np.ndarray:
        return workers.clustered(self.request, self.scaling, self.dtype, values)

    def matrix(self) -> da.Array:
        """What the estimator gets, with a chunk for each file."""
        task = partial(workers.clustered, self.request, self.scaling, self.dtype)
        chunks = each(task, each(attrgetter("values"), self.parts))
        meta = self.as_clustered(np.empty((0, len(self.names))))
        return chunks.as_array((self.lengths, (len(self.names),)), meta)

    def weights(self) -> da.Array | None:
        if self.layout.choice.weights is None:
            return None
        return each(attrgetter("weights"), self.parts).as_array((self.lengths,), np.empty(0))


def _choose_layout(cluster: Cluster, request: FitRequest, files: Sequence[PartFile]) -> Layout:
    """The largest file decides which columns hold measurements."""
    for file in sorted(files, key=lambda file: -file.size):
        (layout,) = cluster.fetch(
            each(workers.choose_layout, [request], [file]), "Choosing columns"
        )
        if layout is not None:
            return layout
    raise UserError("The files have no rows.")


def _find_scaling(cluster: Cluster, parts: Tasks, n_rows: int) -> Scaling:
    found = cluster.fetch(each(_part_limits, parts), None)
    limits = column_limits([one for one in found if one is not None])
    sums = cluster.fetch(each(partial(_part_sums, limits), parts), "Scaling")
    return Scaling.from_sums(limits, np.sum(sums, axis=0), n_rows)


def _part_limits(part: Part) -> np.ndarray | None:
    return column_limits([part.values]) if len(part.values) else None


def _part_sums(limits: np.ndarray, part: Part) -> np.ndarray:
    return column_sums(part.values, limits)
