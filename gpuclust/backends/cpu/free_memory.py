"""How much more memory this process may take: the least that any limit on it leaves."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

MEMBERSHIPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")

# By controller, for cgroups v1 and then v2: the files of the limit and of the use, and how the
# statistics that include a group's children are named.
_GROUP_FILES = {
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    "": ("memory.max", "memory.current", ""),
}

# The addresses that a thread takes and mostly leaves unused: a stack and one of glibc's heaps.
_THREAD_BYTES = (8 + 64) << 20


def free_host_bytes(threads: int) -> int:
    """What is left for work on so many threads."""
    machine = psutil.virtual_memory()
    rooms = [machine.available]
    if psutil.LINUX:
        rooms += [*_room_in_groups(machine.total), *_room_in_address_space(threads)]
    return max(0, int(min(rooms)))


def _room_in_groups(machine_bytes: int) -> Iterator[int]:
    """Containers, Slurm and systemd cap a control group, which may be any above the process."""
    for folder, (limit_file, use_file, prefix) in _groups():
        # A folder may be missing, since a container sees its own group as the top. "max" is no cap.
        with suppress(OSError, ValueError):
            if (limit := int((folder / limit_file).read_text())) < machine_bytes:
                yield limit - int((folder / use_file).read_text()) + _cached_bytes(folder, prefix)


def _groups() -> Iterator[tuple[Path, tuple[str, str, str]]]:
    with suppress(OSError):
        for line in MEMBERSHIPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = PurePosixPath(name.lstrip("/"))
            for controller in _GROUP_FILES.keys() & controllers.split(","):
                for ancestor in (group, *group.parents):
                    yield GROUPS / controller / ancestor, _GROUP_FILES[controller]


def _cached_bytes(folder: Path, prefix: str) -> int:
    """Cached files count as used, but make way when the memory is needed."""
    with suppress(OSError):
        counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
        return sum(int(counts.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
    return 0


def _room_in_address_space(threads: int) -> Iterator[int]:
    """`ulimit -v` and `ulimit -d` count what is mapped, whether or not it is ever touched."""
    import resource

    for kind, measure in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
        limit, _ = resource.getrlimit(kind)
        if limit != resource.RLIM_INFINITY:
            room = limit - getattr(psutil.Process().memory_info(), measure)
            # Threads share heaps when addresses run short, so a small job is not refused for them.
            yield room - min(threads * _THREAD_BYTES, room // 2)
