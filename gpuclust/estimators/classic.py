"""What HDBSCAN and DBSCAN share: scikit-learn's options, and rows that are taken as they are."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

from gpuclust.backends import Backend
from gpuclust.estimators.density import DensityClusterer
from gpuclust.inputs import RowWeights, as_count, as_length
from gpuclust.neighbors.graph import NeighborGraph
from gpuclust.neighbors.host_metric import HostMetric
from gpuclust.neighbors.indexing import exact_points
from gpuclust.neighbors.points import Points
from gpuclust.neighbors.precomputed import graph_points

if TYPE_CHECKING:
    from gpuclust.distributed.job import Job

ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree")


class ClassicClusterer(DensityClusterer):
    """They need no neighbour table, and their searches are always exact."""

    metric_params: dict[str, Any] | None
    algorithm: str
    leaf_size: int
    p: float | None

    neighbors = "exact"
    _algorithms: tuple[str, ...] = ALGORITHMS

    @abstractmethod
    def _fit_points(self, graph: NeighborGraph, matrix: Any) -> None: ...

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not isinstance(self.metric_params, dict | None):
            raise ValueError(f"metric_params must be a dict or None, not {self.metric_params!r}.")
        if not isinstance(self.algorithm, str) or self.algorithm not in self._algorithms:
            allowed = self._algorithms
            raise ValueError(f"algorithm must be one of {allowed}, not {self.algorithm!r}.")
        if self.p is not None:
            as_length(self.p, "p")
        as_count(self.leaf_size, "leaf_size")

    def _host_metric(self) -> HostMetric:
        algorithm = self.algorithm if self.algorithm in ALGORITHMS else "auto"
        search = {"algorithm": algorithm, "leaf_size": self.leaf_size, "n_jobs": self._jobs()}
        power = {"p": self.p} if self.metric == "minkowski" and self.p is not None else {}
        return HostMetric(super()._host_metric().metric, power | (self.metric_params or {}), search)

    def _indexed_points(self, backend: Backend, matrix: Any, weights: RowWeights | None) -> Points:
        return exact_points(backend, matrix, self._engine_metric(), weights)

    def _graph_points(self, backend: Backend, graph: Any, weights: RowWeights | None) -> Points:
        """A row with no neighbours stays, since it may weigh enough on its own."""
        return graph_points(backend, graph, weights, only_equal=True)

    def _table_widths(self, count: int, most_neighbors: int) -> list[int]:
        return [0]

    def _fit_table(self, graph: NeighborGraph, matrix: Any, is_widest: bool) -> bool:
        self._fit_points(graph, matrix)
        return True

    def _fit_job(self, job: "Job") -> str:
        from gpuclust.distributed.sharded_fit import fit_by_searches

        if len(job.workers) == 1:
            return super()._fit_job(job)
        self._require_coordinates()

        def fit(graph: NeighborGraph, matrix: Any) -> None:
            self._fit_points(graph, matrix)
            if not hasattr(self, "_locator"):
                self._keep_rows(graph.points, matrix)

        fit_by_searches(job, self._engine_metric(), fit)
        self._chunk_lengths = job.rows.lengths
        self._adopt(self._rank_labels)
        return job.workers[0].device
