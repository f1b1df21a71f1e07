"""Edits to a checked kernel's x86-64 assembly, for two things that no compiler flag can do."""

import re

_FLOAT32_INSTRUCTION = re.compile(
    r"^\t((add|sub|mul|div|sqrt|min|max|u?comi|cmp\w+)ss|cvtss2sd|cvtsd2ss)\t.*$", re.MULTILINE
)

# Values of the MXCSR register: the usual one, and that with subnormals read and written as zero.
_CONTROL_WORDS = """
    .section .rodata
.Lkeep_subnormals: .long 0x1f80
.Lflush_subnormals: .long 0x9fc0
"""

_THREAD_LOCAL_SECTION = re.compile(r"^\t\.section\t\.tbss.*\n(?:\t\.align (\d+)\n)?", re.MULTILINE)

# That of float4, the widest type that a kernel loads.
_WIDEST_ALIGNMENT = 16

# An index that is off by a warp of doubles still lands in the gap.
_GAP_BYTES = 256


def flush_float32_subnormals(assembly: str) -> str:
    """Imitate CuPy's -ftz=true, which spares float64.

    x86 has one switch for both widths, so this throws it around each float32 instruction.
    """
    wrapped = r"\tldmxcsr .Lflush_subnormals(%rip)\n\g<0>\n\tldmxcsr .Lkeep_subnormals(%rip)"
    return _FLOAT32_INSTRUCTION.sub(wrapped, assembly) + _CONTROL_WORDS


def isolate_shared_variables(assembly: str) -> str:
    """Put a gap before each shared variable, and align it no better than it asked for.

    Otherwise an overrun could land in the next variable, and a missing __align__ could pass by
    luck. Each variable must have a section of its own (-fdata-sections).
    """

    def with_gap(section: re.Match) -> str:
        alignment = int(section[1] or 1)
        return f"{section[0]}\t.align {_WIDEST_ALIGNMENT}\n\t.zero {_GAP_BYTES + alignment}\n"

    return _THREAD_LOCAL_SECTION.sub(with_gap, assembly)
