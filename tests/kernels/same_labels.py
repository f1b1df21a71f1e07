"""Hold `gpuclust fit` of a wide file on the CUDA backend against the CPU, with both searches.

    python -m tests.kernels.same_labels FILE [OPTION OF FIT ...]

With no GPU, real CuPy runs over the stand-ins, and the kernels in the emulator. The exit status is
1 unless the labels are the same and tensor cores made each search.
"""

import io
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import numpy as np

from gpuclust.backends.cuda import discovery
from gpuclust.backends.cuda.tensor_check import tensor_cores_work
from gpuclust.cli.app import app
from tests import stand_ins
from tests.stand_ins import capsules

TENSOR_KERNELS = {"exact": "filter_tiles", "approximate": "filter_cells"}


def labels_of(arguments, *options):
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        path = Path(folder, "labels.npy")
        app(["fit", *arguments, *options, "-o", str(path)], standalone_mode=False)
        return np.load(path)


def compare(device, arguments, neighbors):
    expected = labels_of(arguments, "--neighbors", neighbors, "--device", "cpu")
    launches, run = Counter(), device._run

    def counted_run(file, name, *rest):
        launches[name] += 1
        run(file, name, *rest)

    with mock.patch.object(device, "_run", counted_run):
        labels = labels_of(arguments, "--neighbors", neighbors, "--device", "cuda")
    differing = np.count_nonzero(labels != expected)
    searches = {name: launches[name] for name in (*TENSOR_KERNELS.values(), "search_tiles")}
    print(f"{neighbors} on {device.name}: {differing} of {len(labels):,} labels differ; {searches}")
    return differing == 0 and launches[TENSOR_KERNELS[neighbors]] > 0


def main(arguments):
    try:
        device = discovery.open_device()
    except discovery.GpuUnavailableError:
        stand_ins.install()
        device = discovery.open_device()
    tensor_cores_work(device)  # So that the launches of its check are not counted.
    passed = [compare(device, arguments, neighbors) for neighbors in TENSOR_KERNELS]
    return int(not all(passed) or bool(capsules.failures))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
