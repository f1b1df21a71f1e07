import pytest

from tests.cli.reading import read


@pytest.fixture
def save(tmp_path):
    """Write text exactly as given, and return its path."""

    def write(text, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture
def read_text(save):
    return lambda text, **options: read(save(text), **options)


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def anndata():
    """Before 0.13, it cannot write the strings of pandas 3."""
    with pytest.importorskip("pandas").option_context("future.infer_string", False):
        yield pytest.importorskip("anndata")
