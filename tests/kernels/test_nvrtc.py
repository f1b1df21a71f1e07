"""Every kernel compiles with CuPy's own compiler and the shipped options."""

import re

import pytest

from gpuclust.backends.cuda.sources import COMPILER_OPTIONS, KERNEL_FOLDER
from tests.emulator.fixtures import INTRINSICS, MATRIX, PATTERNS, READS, kernel_from_text
from tests.kernels.nvrtc import (
    ARCHITECTURES,
    compile_for,
    needs_nvrtc,
    ptx_of,
    shipped_kernel_files,
)

each_shipped_file = pytest.mark.parametrize(
    "file", shipped_kernel_files(), ids=lambda file: file.filename
)

# The assembler may fuse a float64 operation that names no rounding mode.
FUSED_OR_FUSABLE = re.compile(r"\b(?:fma\.rn|mad\.rn|add|sub|mul)\.f64\b")

SQUARED_DISTANCE = kernel_from_text(
    """
    __global__ void squared_distance(const double* gaps, double* result) {
      *result = gaps[0] * gaps[0] + gaps[1] * gaps[1];
    }
    """,
    "squared_distance",
)

# A block of 1,024 threads leaves each 64 registers, and these sums need 160.
SPILLING = kernel_from_text(
    """
    __global__ void __launch_bounds__(1024) spilling(double* values, int rounds) {
      int unused;
      double sums[80] = {};
      for (int round = 0; round < rounds; ++round) {
        #pragma unroll
        for (int place = 0; place < 80; ++place) sums[place] += values[round * 80 + place];
      }
      #pragma unroll
      for (int place = 0; place < 80; ++place) values[place] = sums[place];
    }
    """,
    "spilling",
)


def kernels_defined_in(source):
    code = re.sub(r"//.*", "", source)
    unbounded = re.sub(r"__launch_bounds__\((?:[^()]|\([^()]*\))*\)", "", code)
    return set(re.findall(r"__global__\s+void\s+(\w+)", unbounded))


def kernels_listed_by(file):
    return {name.partition("<")[0] for name in file.names}


@needs_nvrtc
@each_shipped_file
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_kernels_compile_without_warnings_or_spills(file, architecture):
    compilation = compile_for(file, architecture)
    assert compilation.warnings == []
    assert {name: used for name, used in compilation.resources.items() if used.spilled_bytes} == {}


@needs_nvrtc
def test_warnings_and_spills_would_be_noticed():
    compilation = compile_for(SPILLING, ARCHITECTURES[0])
    assert any("unused" in warning for warning in compilation.warnings)
    assert compilation.resources["spilling"].spilled_bytes > 0
    assert 0 < compilation.resources["spilling"].registers <= 64


@needs_nvrtc
@each_shipped_file
def test_float64_is_never_fused(file):
    assert FUSED_OR_FUSABLE.findall(ptx_of(file)) == []


@needs_nvrtc
def test_fusing_would_be_noticed():
    careless = tuple(option for option in COMPILER_OPTIONS if "fmad" not in option)
    assert FUSED_OR_FUSABLE.search(ptx_of(SQUARED_DISTANCE, careless))
    assert not FUSED_OR_FUSABLE.search(ptx_of(SQUARED_DISTANCE))


def test_one_header_holds_all_the_inline_ptx():
    files = [path.name for path in KERNEL_FOLDER.glob("*.cu*") if "asm(" in path.read_text("utf-8")]
    assert files == ["ptx.cuh"]


@pytest.mark.parametrize("path", sorted(KERNEL_FOLDER.glob("*.cu")), ids=lambda path: path.name)
def test_every_kernel_is_listed_by_a_launcher(path):
    files = [file for file in shipped_kernel_files() if file.filename == path.name]
    assert files, "No KernelFile names this file."
    assert set().union(*map(kernels_listed_by, files)) == kernels_defined_in(files[0].source)


@needs_nvrtc
@pytest.mark.parametrize(
    "file", [INTRINSICS, MATRIX, PATTERNS, READS], ids=lambda file: file.filename
)
def test_what_the_emulator_is_tested_on_is_real_cuda(file):
    assert kernels_defined_in(file.source) == kernels_listed_by(file)
    for architecture in (ARCHITECTURES[0], ARCHITECTURES[-1]):
        assert compile_for(file, architecture).warnings == []
