"""Launchers of kernels/centres.cu."""

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.centre_protocol import Survey, TwoNearest
from gpuclust.backends.coordinates import Coordinates
from gpuclust.backends.cuda.convert import as_arguments
from gpuclust.backends.cuda.device import Device
from gpuclust.backends.cuda.sources import KernelFile

KERNELS = KernelFile("centres.cu", "survey_points", "two_nearest", "add_digits")

# Terms of distances in one launch, sized for about 100 ms on a GPU with slow float64.
LAUNCH_TERMS = 1 << 33


class CudaCentres:
    """Implements `CentrePrimitives`."""

    def __init__(self, device: Device) -> None:
        self._device = device

    def survey(self, points: Coordinates) -> Survey:
        kinds = (np.int64, np.float64, np.float64)
        survey = Survey(*(self._device.xp.empty(len(points), kind) for kind in kinds))
        self._launch("survey_points", len(points), points, *survey)
        return survey

    def two_nearest(self, points: Coordinates, centres: Array) -> TwoNearest:
        kinds = (np.int32, np.float64, np.float64)
        found = TwoNearest(*(self._device.xp.empty(len(points), kind) for kind in kinds))
        most = LAUNCH_TERMS // (len(centres) * points.columns)
        for rows in self._device.in_turns(len(points), most):
            arguments = (centres, np.int32(len(centres)), *(part[rows] for part in found))
            self._launch("two_nearest", rows.stop - rows.start, points[rows], *arguments)
        return found

    def add_digits(
        self,
        points: Coordinates,
        labels: Array,
        weights: Array,
        scale: float,
        base: float,
        sums: Array,
    ) -> None:
        digits = np.float64(scale), np.float64(base), np.int32(sums.shape[1])
        arguments = (labels, weights, *digits, sums.view(np.uint64))
        self._launch("add_digits", len(points) * points.columns, points, *arguments)

    def _launch(self, name: str, threads: int, points: Coordinates, *arguments: object) -> None:
        shape = np.int64(len(points)), np.int32(points.columns)
        given = as_arguments(self._device, points)
        self._device.launch_threads(KERNELS, name, threads, *given, *shape, *arguments)
