"""The .cu files: where they are, which kernels each offers, and how they are compiled."""

import re
from functools import cached_property
from pathlib import Path

# Fusing a multiply with an add would round the deciding distance differently from the CPU.
COMPILER_OPTIONS = ("--std=c++17", "--fmad=false")

# A wheel holds kernels/ inside the package; a checkout holds it beside the package.
_PACKAGE = Path(__file__).resolve().parents[2]
KERNEL_FOLDER = (_PACKAGE if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent) / "kernels"

_INCLUDE = re.compile(r'#include "(.+)"')


class KernelFile:
    """A file of kernels/, with every kernel and template instance that is launched from it."""

    def __init__(self, filename: str, *names: str) -> None:
        self.filename = filename
        self.names = names

    @cached_property
    def source(self) -> str:
        """The text with its headers pasted in, since CuPy's cache does not hash included files."""
        return _with_headers(self.filename, set())


def _with_headers(filename: str, seen: set[str]) -> str:
    if filename in seen:
        return ""
    seen.add(filename)
    lines = [f'#line 1 "{filename}"']
    text = (KERNEL_FOLDER / filename).read_text(encoding="utf-8")
    for number, line in enumerate(text.splitlines(), start=1):
        if include := _INCLUDE.match(line):
            lines += [_with_headers(include[1], seen), f'#line {number + 1} "{filename}"']
        else:
            lines.append("" if line == "#pragma once" else line)
    return "\n".join(lines) + "\n"
