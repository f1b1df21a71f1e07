"""Compiled loops are kept outside the package, and never outlive a source that went into them."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numba
import pytest

import gpuclust

PACKAGE = Path(gpuclust.__file__).parent
SOURCES = {
    "__init__.py": "",
    "unrelated.py": "",
    "constants.py": "FACTOR = 2\n",
    "helpers.py": """
from gpuclust.backends.cpu.jit import helper
from toy import (
    constants,
)
@helper
def scaled(x):
    return constants.FACTOR * x
""",
    "loops.py": """
from gpuclust.backends.cpu.jit import compiled
from toy.helpers import scaled
@compiled
def loop(x):
    return scaled(x)
""",
}


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "toy" / name).write_text(source)
    return tmp_path / "toy"


def run(toy, first=""):
    """The loop's result for 10 in a new process, and whether it came from the cache."""
    script = f"{first}\nfrom toy.loops import loop; print(loop(10), len(loop.stats.cache_hits))"
    settings = {"NUMBA_CACHE_DIR": str(toy.parent / "cache"), "PYTHONPATH": str(PACKAGE.parent)}
    command = [sys.executable, "-B", "-c", script]
    printed = subprocess.check_output(command, cwd=toy.parent, env=os.environ | settings)
    return tuple(map(int, printed.split()))


def test_a_loop_is_compiled_again_only_if_one_of_its_sources_changed(toy):
    assert run(toy) == (20, False)
    (toy / "unrelated.py").write_text("FACTOR = 5\n")
    assert run(toy) == (20, True)
    (toy / "constants.py").write_text("FACTOR = 3\n")
    assert run(toy) == (30, False)


def test_a_cache_that_cannot_be_written_stops_nothing(toy):
    pytest.importorskip("resource")
    assert run(toy, "from resource import *; setrlimit(RLIMIT_FSIZE, (100, 100))") == (20, False)
    (toy.parent / "cache").rename(toy.parent / "aside")
    (toy.parent / "cache").touch()
    assert run(toy) == (20, False)


def test_every_loop_is_kept_outside_the_package():
    modules = [
        import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
        for path in PACKAGE.rglob("*.py")
        if "\n@compiled" in path.read_text(encoding="utf-8")
    ]
    folders = {
        value.stats.cache_path
        for module in modules
        for value in vars(module).values()
        if isinstance(value, numba.core.dispatcher.Dispatcher) and value.targetoptions.get("nogil")
    }
    assert None not in folders
    assert len(folders) == len(modules)
    assert not any(Path(folder).is_relative_to(PACKAGE) for folder in folders)


def test_the_rehearsal_compiles_nothing_that_a_fit_would_not():
    script = """
import gc, numba, sklearn.datasets, gpuclust
from gpuclust.auto.rehearsal import rehearse
def count():
    loops = [one for one in gc.get_objects() if isinstance(one, numba.core.dispatcher.Dispatcher)]
    return sum(len(one.signatures) for one in loops)
gpuclust.AutoCluster().fit(sklearn.datasets.load_digits().data)
before = count()
rehearse()
print(count() - before)
"""
    settings = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
    assert subprocess.check_output([sys.executable, "-c", script], env=settings).strip() == b"0"
