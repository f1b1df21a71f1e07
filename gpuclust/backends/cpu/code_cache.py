"""Where compiled loops are kept between runs.

Numba's own cache will not do. It writes into the package, where an uninstaller leaves its files
as a folder that shadows the next install. And it watches only a loop's own file, though helpers
and constants from other files are compiled into the loop.
"""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import numba
from numba.core import caching
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

# Ruff allows only absolute imports, one to a statement.
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) import (\([^)]*\)|.+)|import ([\w.]+))", re.MULTILINE)


def keep_on_disk(loop: Any) -> None:
    """With no folder to write to, or no source files to read, each process compiles."""
    with suppress(RuntimeError):
        loop._cache = _Cache(loop.py_func)


def is_awaited(loop: Any) -> bool:
    """Whether a loop has a folder, but no code in it yet."""
    folder = loop._cache.cache_path
    return folder is not None and not any(Path(folder).glob(f"*.{loop.__name__}-*.nbc"))


def fingerprint(module: str) -> str:
    """A hash of a module's source and of all that it imports from its package, at any remove."""
    root = Path(inspect.getfile(sys.modules[module.partition(".")[0]])).parent
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name], imported = _read_module(root, name)
            waiting += imported
    return hashlib.sha256(repr([numba.__version__, sorted(sources.items())]).encode()).hexdigest()


@cache
def _read_module(root: Path, module: str) -> tuple[str, list[str]]:
    """The hash of its source, and the package's modules that it imports."""
    source = _source_file(root, module).read_text(encoding="utf-8")
    imported = []
    for origin, names, whole in _IMPORT.findall(source):
        if (origin or whole).partition(".")[0] != root.name:
            continue
        is_package = _source_file(root, origin or whole).stem == "__init__"
        for name in re.findall(r"\w+", names):
            is_module = is_package and _source_file(root, f"{origin}.{name}").is_file()
            imported.append(f"{origin}.{name}" if is_module else origin)
        imported += [whole] if whole else []
    return hashlib.sha256(source.encode()).hexdigest(), imported


@cache
def _source_file(root: Path, module: str) -> Path:
    path = root.parent.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


class _Locator(caching._CacheLocator):
    """A folder for each version of a module, so that no file ever holds another version's code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        chosen = numba.config.CACHE_DIR
        home = Path(chosen, "gpuclust") if chosen else Path(user_cache_dir("gpuclust", False))
        self._fingerprint = fingerprint(function.__module__)
        self._folder = home / f"{function.__module__}-{self._fingerprint[:16]}"
        # Numba's warnings read these two.
        self._py_file = function.__code__.co_filename
        self._lineno = function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., Any], _: str) -> Self | None:
        try:
            locator = cls(function)
            locator.ensure_cache_path()
        except OSError:
            return None
        return locator

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._fingerprint

    def get_disambiguator(self) -> str:
        return str(self._lineno)


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):
    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that it could compile, which takes a fifth of a second."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk costs the next run a compilation, and no more.
            super().save_overload(signature, compiled)
