"""Building the runtime and single kernels with g++, through a cache on disk."""

import hashlib
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from gpuclust.backends.cuda.sources import COMPILER_OPTIONS
from tests.emulator.assembly import flush_float32_subnormals, isolate_shared_variables

FOLDER = Path(__file__).parent
CACHE_FOLDER = FOLDER.parents[1] / "build" / "emulator"

IS_X86 = platform.machine() == "x86_64"

_COMMON_FLAGS = ("-std=c++17", "-fPIC", "-fno-plt", "-fno-semantic-interposition")
_RUNTIME_FLAGS = (*_COMMON_FLAGS, "-O3", "-ffp-contract=off", "-fno-trapping-math")
_KERNEL_FLAGS = (
    *_COMMON_FLAGS,
    "-ffp-contract=off" if "--fmad=false" in COMPILER_OPTIONS else "-ffp-contract=fast",
    "-fno-strict-aliasing",
    "-fno-math-errno",
    "-fno-exceptions",
    "-fno-gnu-unique",  # Or two libraries would share a template's shared memory.
    "-fsigned-char",
    "-Werror=return-type",
)
_CHECKED_FLAGS = (
    "-DEMULATOR_CHECKED",
    "-O1",
    "-fdata-sections",
    "-gdwarf-4",
    "-g1",
    "-fsanitize=thread,bounds,alignment,shift-exponent,signed-integer-overflow",
    "-fsanitize=integer-divide-by-zero,float-cast-overflow",
    "--param=tsan-distinguish-volatile=1",
    "--param=tsan-instrument-func-entry-exit=0",
)

_LAUNCH_BOUNDS = re.compile(r"__launch_bounds__(\((?:[^()]|\([^()]*\))*\))([^{;]*\{)")


class CompileError(RuntimeError):
    """g++ refused a kernel. If it lacks an intrinsic, see shim/cuda.h."""


def is_available() -> bool:
    return sys.platform == "linux" and shutil.which("g++") is not None


@cache
def build_runtime() -> Path:
    def build(target: Path) -> None:
        _gxx(*_RUNTIME_FLAGS, "-shared", FOLDER / "runtime" / "launch.cpp", "-o", target)

    return _cached(_fingerprint("runtime/*"), build)


def build_kernel(source: str, name: str, checked: bool) -> Path:
    """Return a library that holds kernel `name` alone, so that its shared memory is its own."""
    # No macro can reach from an attribute into the function's body.
    bounded = _LAUNCH_BOUNDS.sub(r"\2 emulator::check_launch_bounds\1;", source)
    text = f'#include "{FOLDER / "shim" / "cuda.h"}"\n{bounded}\nEMULATOR_EXPORT({name})\n'
    flags = (*_KERNEL_FLAGS, *(_CHECKED_FLAGS if checked else ("-O2",)))

    def build(target: Path) -> None:
        assembly = _gxx(*flags, "-S", "-xc++", "-", "-o", "-", text=text)
        if checked and IS_X86:
            assembly = isolate_shared_variables(flush_float32_subnormals(assembly))
        libraries = (build_runtime(), "-nodefaultlibs", "-lm", "-lc", "-lgcc")
        linking = ("-shared", "-Wl,-Bsymbolic,-z,defs", "-o", target)
        _gxx(*linking, "-xassembler", "-", "-xnone", *libraries, text=assembly)

    return _cached((text, flags, _fingerprint("shim/*"), build_runtime()), build)


def shared_variables(library: Path) -> list[range]:
    """The bytes that each __shared__ variable takes in the library's thread-local segment."""
    symbols = subprocess.check_output(["readelf", "--syms", "--wide", library], text=True)
    places = set(re.findall(r"(\w+) +(\w+) TLS ", symbols))
    return [range(int(start, 16), int(start, 16) + int(size, 0)) for start, size in places]


def source_lines(library: Path, offset: int) -> list[str]:
    """The lines of kernel source that an instruction came from, innermost first."""
    command = ["addr2line", "--basenames", "--inlines", "-e", library, hex(offset)]
    output = subprocess.check_output(command, text=True)
    return re.findall(r"\S+\.cuh?:\d+", output)


@cache
def _fingerprint(pattern: str) -> tuple[str, ...]:
    files = [Path(__file__), FOLDER / "assembly.py", *sorted(FOLDER.glob(pattern))]
    return (_gxx("--version"), *(file.read_text(encoding="utf-8") for file in files))


def _cached(key, build) -> Path:
    target = CACHE_FOLDER / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.so"
    if not target.exists():
        CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
        # Processes may build the same file at once; a rename shows each of them a whole one.
        with tempfile.TemporaryDirectory(dir=CACHE_FOLDER) as scratch:
            draft = Path(scratch, target.name)
            build(draft)
            draft.replace(target)
    return target


def _gxx(*arguments, text: str = "") -> str:
    result = subprocess.run(["g++", *arguments], input=text, capture_output=True, text=True)
    if result.returncode != 0:
        raise CompileError(result.stderr)
    return result.stdout
