"""A write that fails, however late, is reported and costs nothing that was there before."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from typer.testing import CliRunner

import gpuclust
from gpuclust.cli.app import app
from gpuclust.storage import atomic
from gpuclust.tables.files import destinations

X = make_blobs(900, centers=10 * np.eye(3, 2), random_state=0)[0]
posix_only = pytest.mark.skipif(os.name != "posix", reason="Needs POSIX limits and signals.")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(*arguments):
    return CliRunner().invoke(app, ["fit", "--method", "mst-dc", *arguments])


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@contextmanager
def files_limited_to(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def assert_fails_in_the_last_byte(whole, *arguments):
    before = contents()
    with files_limited_to(Path(whole).stat().st_size - 1):
        result = fit(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert contents() == before
    return result.stderr


@posix_only
@pytest.mark.parametrize("suffix", [*destinations.TABLE_SUFFIXES, *destinations.PICTURE_SUFFIXES])
def test_a_failure_in_the_last_byte_keeps_the_old_file(suffix, request):
    if suffix in destinations.PICTURE_SUFFIXES:
        pytest.importorskip("matplotlib")
    np.save("x.npy", X)
    name = f"out{suffix}"
    arguments = ["x.npy", "-o" if suffix in destinations.TABLE_SUFFIXES else "--plot", name]
    if suffix == ".h5ad":
        arguments[0] = "x.h5ad"
        request.getfixturevalue("anndata").AnnData(X).write_h5ad("x.h5ad")
    assert fit(*arguments).exit_code == 0
    assert f"Cannot write {name}: File too large." in assert_fails_in_the_last_byte(
        name, *arguments
    )


@posix_only
@pytest.mark.parametrize("suffix", [".npy", ".csv.gz", ".parquet"])
def test_a_failure_in_the_last_byte_of_one_of_many_files_leaves_no_folder(suffix):
    for name, rows in (("a", X[:300]), ("b", X[300:])):
        np.save(f"{name}.npy", rows)
        if suffix != ".npy":
            fit(f"{name}.npy", "-o", name + suffix)
    assert fit(f"*{suffix}", "-o", "whole").exit_code == 0
    message = assert_fails_in_the_last_byte(f"whole/b{suffix}", f"*{suffix}", "-o", "out")
    assert "File too large" in message


@posix_only
@pytest.mark.parametrize(("name", "is_ignored"), [("SIGTERM", 0), ("SIGHUP", 0), ("SIGHUP", 1)])
def test_a_signal_removes_every_draft_unless_it_is_ignored(name, is_ignored):
    Path("old.csv").write_text("old")
    script = f"""if True:
        import os, pathlib, signal
        from gpuclust.storage import atomic
        signal.signal(signal.{name}, signal.SIG_IGN if {is_ignored} else signal.SIG_DFL)
        with atomic.hidden_folder(pathlib.Path("out")):
            with atomic.drafted(pathlib.Path("old.csv")) as draft:
                draft.write_bytes(b"new")
                os.kill(os.getpid(), signal.{name})
    """
    environment = os.environ | {"PYTHONPATH": str(Path(gpuclust.__file__).parents[1])}
    status = subprocess.run([sys.executable, "-c", script], env=environment).returncode
    expected = (0, b"new") if is_ignored else (-getattr(signal, name), b"old")
    assert (status, contents()) == (expected[0], {Path("old.csv"): expected[1]})


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else():
    Path("old.csv").write_text("old")

    def interrupted():
        with atomic.drafted(Path("old.csv")) as draft:
            draft.write_bytes(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert contents() == {Path("old.csv"): b"old"}


def publish_folder():
    with atomic.hidden_folder(Path("out")) as hidden:
        (hidden / "files").mkdir()
        (hidden / "files" / "a.csv").write_text("new")
        atomic.publish(hidden / "files", Path("out"))


def test_an_empty_folder_is_replaced_where_no_rename_can_do_that(monkeypatch):
    def replace_as_windows_does(source, target):
        if target.is_dir():
            raise PermissionError(13, "Access is denied")
        source.rename(target)

    monkeypatch.setattr(Path, "replace", replace_as_windows_does)
    Path("out").mkdir()
    publish_folder()
    assert contents() == {Path("out"): False, Path("out/a.csv"): b"new"}


def test_a_result_that_cannot_take_its_name_is_kept():
    Path("out").mkdir()
    Path("out/theirs.csv").write_text("theirs")
    with pytest.raises(OSError, match=r"is kept as .*out") as error:
        publish_folder()
    kept = Path(error.value.strerror.partition("is kept as ")[2])
    assert (kept / "a.csv").read_text() == "new"
    assert os.listdir("out") == ["theirs.csv"]
