"""`gpuclust info`: what is installed, and whether the GPU gives the CPU's answers."""

import platform
from importlib import metadata

import joblib
import numpy as np

import gpuclust
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.cuda import discovery
from gpuclust.backends.cuda.device import TURING
from gpuclust.backends.cuda.sources import KERNEL_FOLDER
from gpuclust.backends.cuda.tensor_check import tensor_fault
from gpuclust.backends.memory import format_bytes
from gpuclust.cli.errors import UserError
from gpuclust.cli.gpu_checks import checks, timings
from gpuclust.cli.methods import compiling_notice
from gpuclust.cli.printing import print_facts
from gpuclust.wording import counted

_PACKAGES = ("numpy", "numba", "scikit-learn", "cupy", "cupy-cuda12x", "cupy-cuda13x")
_EXTRAS = ("cuml-cu12", "cuml-cu13", "dask")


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
    described = f"{gpu.name}, sm_{gpu.architecture()}, {format_bytes(gpu.free_bytes())} free"
    print_facts([*facts, ("GPU", described)])
    fault = tensor_fault(gpu) if gpu.architecture() >= TURING else "needs sm_75 or later"
    _print_line("Check", f"the search on tensor cores {fault or 'passed its own test'}")
    agrees = True
    with compiling_notice():
        for name, check in checks().items():
            same = np.array_equal(check("cuda"), check("cpu"))
            _print_line("Check", f"{name}: {'same as' if same else 'DIFFERENT from'} the CPU")
            agrees &= same
        if not agrees:
            raise UserError(
                "The GPU disagrees with the CPU. Use --device cpu, and please report this."
            )
        for job, seconds in timings(gpu):
            _print_line("Time", f"{job}: {seconds:.3f} s")


def _print_line(heading: str, text: str) -> None:
    print_facts([(heading.ljust(len("gpuclust")), text)])


def _installed(*names: str) -> list[str]:
    found = []
    for name in names:
        try:
            found.append(f"{name} {metadata.version(name)}")
        except metadata.PackageNotFoundError:
            continue
    return found
