"""`gpuclust info`: what is installed, and whether the GPU gives the CPU's answers."""

import platform
from collections.abc import Callable
from importlib import metadata

import joblib
import numpy as np

import gpuclust
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.cuda import discovery
from gpuclust.backends.cuda.sources import KERNEL_FOLDER
from gpuclust.backends.memory import format_bytes
from gpuclust.cli.errors import UserError
from gpuclust.cli.methods import compiling_notice
from gpuclust.cli.report import print_facts
from gpuclust.cli.wording import counted

_PACKAGES = ("numpy", "numba", "scikit-learn", "cupy", "cupy-cuda12x", "cupy-cuda13x")
_EXTRAS = ("cuml-cu12", "cuml-cu13", "dask")
_CHECK_ROWS = 600


def run_info() -> None:
    """Having no GPU is no failure. Having one that is unusable, or that answers wrongly, is."""
    free = format_bytes(CpuBackend().free_bytes())
    n_kernel_files = len(list(KERNEL_FOLDER.glob("*.cu")))
    facts = [
        ("gpuclust", f"{gpuclust.__version__} on Python {platform.python_version()}"),
        ("Packages", ", ".join(_installed(*_PACKAGES, *_EXTRAS))),
        ("Kernels", f"{counted(n_kernel_files, 'file')} in {KERNEL_FOLDER}"),
        ("CPU", f"{counted(joblib.cpu_count(), 'thread')}, {free} free"),
    ]
    try:
        gpu = discovery.open_device()
    except discovery.GpuUnavailableError as error:
        print_facts([*facts, ("GPU", str(error))])
        if error.gpu_present:
            raise UserError("The GPU cannot be used, so everything runs on the CPU.") from error
        return
    print_facts([*facts, ("GPU", f"{gpu.name}, {format_bytes(gpu.free_bytes())} free")])
    with compiling_notice():
        agreements = {
            name: np.array_equal(check("cuda"), check("cpu")) for name, check in _checks().items()
        }
    print_facts(
        [
            ("Check   ", f"{name}: {'same as' if same else 'DIFFERENT from'} the CPU")
            for name, same in agreements.items()
        ]
    )
    if not all(agreements.values()):
        raise UserError("The GPU disagrees with the CPU. Use --device cpu, and please report this.")


def _installed(*names: str) -> list[str]:
    found = []
    for name in names:
        try:
            found.append(f"{name} {metadata.version(name)}")
        except metadata.PackageNotFoundError:
            continue
    return found


def _checks() -> dict[str, Callable[[str], np.ndarray]]:
    """Small runs through each family of kernels, on rounded data, where ties expose rounding."""
    random = np.random.default_rng(0)
    centers = 8 * np.eye(3, 40)[random.integers(3, size=_CHECK_ROWS)]
    wide = np.round(centers + random.normal(size=centers.shape), 1)
    narrow = wide[:, :2]
    return {
        "neighbours in 2 columns": lambda device: gpuclust.knn(narrow, 10, device=device)[1],
        "neighbours in 40 columns": lambda device: gpuclust.knn(wide, 10, device=device)[1],
        "density clusters": lambda device: gpuclust.AutoCluster(device=device).fit_predict(narrow),
        "grid clusters": lambda device: gpuclust.PathLengthClustering(device=device).fit_predict(
            narrow
        ),
    }
