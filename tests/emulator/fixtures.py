"""Small kernels that test the emulator and the NVRTC checks themselves."""

from pathlib import Path

from gpuclust.backends.cuda.sources import KernelFile

_FOLDER = Path(__file__).parent / "tests" / "kernels"


def kernel_from_text(source: str, *names: str, filename: str = "fixture.cu") -> KernelFile:
    file = KernelFile(filename, *names)
    file.source = f'#line 1 "{filename}"\n{source}'
    return file


def fixture_file(filename: str, *names: str) -> KernelFile:
    source = (_FOLDER / filename).read_text(encoding="utf-8")
    source = source.replace('#include "ptx.cuh"', KernelFile("ptx.cuh").source)
    return kernel_from_text(source, *names, filename=filename)


def with_bug(file: KernelFile, correct: str, faulty: str) -> KernelFile:
    """A copy of `file` in which the one occurrence of `correct` has become `faulty`."""
    assert file.source.count(correct) == 1
    return kernel_from_text(file.source.replace(correct, faulty), *file.names)


PATTERNS = fixture_file(
    "patterns.cu",
    "scaled_sum<float>",
    "scaled_sum<double>",
    "tiled_dot",
    "count_values",
    "count_above",
    "rotate_in_warp",
    "unite",
    "spread",
)
INTRINSICS = fixture_file(
    "intrinsics.cu",
    "shuffles<int>",
    "shuffles<double>",
    "votes",
    "reductions<int>",
    "reductions<unsigned>",
    "bit_counts",
    "roundings",
    "float64_maths",
    "float32_maths",
    "atomics<int>",
    "atomics<long long>",
    "narrow_types",
)
MATRIX = fixture_file("matrix.cu", "halves", "product")
READS = fixture_file("reads.cu", "strided_reads<float>", "strided_reads<double>", "uneven_reads")
