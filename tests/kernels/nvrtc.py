"""Compiling kernels as CuPy would, with no driver.

`python -m tests.kernels.nvrtc [ARCHITECTURE ...]` prints what each kernel needs of a GPU.
"""

import importlib.util
import io
import os
import pkgutil
import re
import sys
from dataclasses import dataclass

import pytest

from gpuclust.backends import cuda
from gpuclust.backends.cuda.sources import COMPILER_OPTIONS, KernelFile

# Turing, the oldest that CUDA 13 compiles for, then Ampere, Hopper and Blackwell.
ARCHITECTURES = (75, 80, 90, 120)

# What CuPy adds to a RawModule's options.
_CUPY_OPTIONS = ("-ftz=true", "--device-as-default-execution-space")

needs_nvrtc = pytest.mark.skipif(
    importlib.util.find_spec("cupy") is None and os.environ.get("CI") != "true",
    reason="Compiling the kernels needs the nvrtc extra.",
)


@dataclass(frozen=True)
class Resources:
    """What one kernel needs: registers, stack and spills a thread, and shared memory a block."""

    registers: int
    shared_bytes: int
    stack_bytes: int
    spilled_bytes: int


@dataclass(frozen=True)
class Compilation:
    warnings: list[str]
    resources: dict[str, Resources]


def shipped_kernel_files() -> list[KernelFile]:
    """Every KernelFile that a launcher declares."""
    found = set()
    for module in pkgutil.walk_packages(cuda.__path__, f"{cuda.__name__}."):
        if ".cupy_" not in module.name:  # Those declare no kernels, and need CuPy.
            members = vars(importlib.import_module(module.name)).values()
            found.update(member for member in members if isinstance(member, KernelFile))
    return sorted(found, key=lambda file: (file.filename, file.names))


def compile_for(file: KernelFile, architecture: int) -> Compilation:
    options = (*COMPILER_OPTIONS, f"-arch=sm_{architecture}", "--ptxas-options=-v")
    _, symbols, log = _run_nvrtc(file, options, "cubin")
    reports = dict(re.findall(r"entry function '(\w+)'(.*?)(?=entry function|\Z)", log, re.DOTALL))
    return Compilation(
        warnings=[line for line in log.splitlines() if "warning" in line.lower()],
        resources={name: _parse_report(reports[symbols[name]]) for name in file.names},
    )


def ptx_of(file: KernelFile, options: tuple[str, ...] = COMPILER_OPTIONS) -> str:
    ptx, _, _ = _run_nvrtc(file, (*options, f"-arch=compute_{ARCHITECTURES[0]}"), "ptx")
    return ptx.decode()


def _run_nvrtc(file, options, output):
    # CuPy's public ways to compile all ask the driver for a device first.
    from cupy._core.core import assemble_cupy_compiler_options
    from cupy.cuda.compiler import _NVRTCProgram

    log = io.StringIO()
    program = _NVRTCProgram(file.source, file.filename, name_expressions=file.names, method=output)
    code, symbols = program.compile(assemble_cupy_compiler_options(options) + _CUPY_OPTIONS, log)
    return code, symbols, log.getvalue()


def _parse_report(report: str) -> Resources:
    def total(unit: str) -> int:
        return sum(int(number) for number in re.findall(rf"(\d+) {unit}", report))

    return Resources(
        registers=total("registers"),
        shared_bytes=total("bytes smem"),
        stack_bytes=total("bytes stack frame"),
        spilled_bytes=total("bytes spill stores"),
    )


def print_resources(architectures) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table("File", "Kernel", "sm", "Registers", "Shared", "Stack", "Spilled", box=None)
    for file in shipped_kernel_files():
        for architecture in architectures:
            for name, needs in compile_for(file, architecture).resources.items():
                table.add_row(file.filename, name, *map(str, (architecture, *vars(needs).values())))
    Console(width=120).print(table)


if __name__ == "__main__":
    print_resources([int(word) for word in sys.argv[1:]] or ARCHITECTURES)
