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
