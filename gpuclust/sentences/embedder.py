"""A loaded sentence model, which embeds each distinct text once."""

import os
import sys
import threading
from functools import lru_cache
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust import progress
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.memory import require_memory
from gpuclust.sentences.fetching import Origin, fetched
from gpuclust.sentences.folder import EmbedderError, ModelFolder
from gpuclust.wording import counted

# A fit, its summary and its report all ask for the same texts, so the latest are remembered.
REMEMBERED_BYTES = 2**28
# Fewer texts take a second or two.
_FEWEST_WITH_A_BAR = 1000
_LOCK = threading.Lock()


class Identity(NamedTuple):
    """What a fitted model records of its embedder."""

    asked: str
    """The name that the user gave, if any."""
    source: str
    revision: str
    checksum: str

    @property
    def name(self) -> str:
        """Without the folders above it, which are no reader's business."""
        return os.path.basename(self.source) if os.path.isabs(self.source) else self.source


class Embedder:
    def __init__(self, folder: ModelFolder, device: str) -> None:
        from gpuclust.sentences.network import Network

        self._network, self.checksum = Network(folder, device), folder.checksum()
        self.width = self._network.width
        self._texts = pa.array([], pa.large_string())
        self._vectors = np.empty((0, self.width), np.float32)

    def embed(self, texts: pa.ChunkedArray, n_jobs: int | None = None) -> np.ndarray:
        """A float32 row of length 1 for each text, or of zeros for a null."""
        backend, texts = CpuBackend(n_jobs), texts.cast(pa.large_string())
        require_memory(
            backend,
            2 * len(texts) * self.width * self._vectors.itemsize,
            f"Embedding {counted(len(texts), 'text')}",
            "Fit a part of the rows, and label all with predict.",
        )
        with _LOCK:
            distinct = texts.unique().drop_null()
            new = distinct.filter(pc.invert(pc.is_in(distinct, self._texts)))
            known, vectors = self._texts, self._vectors
            if len(new):
                known = pa.concat_arrays([new, known])
                vectors = np.concatenate([self._embed_new(new, backend.threads), vectors])
                n_kept = REMEMBERED_BYTES * len(known) // (vectors.nbytes + known.nbytes)
                self._texts, self._vectors = known[:n_kept], vectors
                if n_kept < len(known):
                    self._vectors = vectors[:n_kept].copy()
        places = pc.index_in(texts, known).fill_null(-1).to_numpy()
        if not len(known):
            return np.zeros((len(texts), self.width), np.float32)
        rows = vectors[places]
        rows[places < 0] = 0
        return rows

    def _embed_new(self, texts: pa.Array, n_threads: int) -> np.ndarray:
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        is_watched &= threading.current_thread() is threading.main_thread()
        with (
            progress.bar(is_watched and len(texts) >= _FEWEST_WITH_A_BAR),
            progress.stage("Embedding texts", len(texts)) as advance,
        ):
            return self._network.embed(texts.to_pylist(), n_threads, advance)


def open_embedder(origin: Origin, device: str) -> tuple[Embedder, Origin]:
    """Also gives the origin with its revision."""
    if not all(map(find_spec, ["onnxruntime", "tokenizers", "huggingface_hub"])):
        raise EmbedderError('`text` needs more packages. In a clone, run: pip install ".[text]"')
    with _LOCK:
        path, origin = fetched(origin)
        return _loaded(ModelFolder.at(path, origin.source), device), origin


_loaded = lru_cache(maxsize=1)(Embedder)
