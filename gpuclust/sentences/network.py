"""Running a sentence model on texts."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from gpuclust.sentences.folder import EmbedderError, ModelFolder

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
# A core is quickest while a batch's layers stay in its cache, and a GPU needs far more at once.
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 256, 16_384
# So many texts are sorted by length at a time.
_BLOCK_TEXTS = 16_384
# A tokenizer reads all of a long text before it cuts it. No usual token is this long.
_CHARACTERS_A_TOKEN = 32
_WHOLE_TEXTS = "sentence_embedding"
_POOLED: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda tokens: tokens.mean(axis=1),
    "max": lambda tokens: tokens.max(axis=1),
    "cls": lambda tokens: tokens[:, 0],
    "last": lambda tokens: tokens[:, -1],
}


class Network:
    """A batch holds texts of one length, and runs on one thread.

    So no work goes into padding, and a text's vector owes nothing to the others or to the threads.
    """

    def __init__(self, folder: ModelFolder, device: str) -> None:
        self._folder = folder
        try:
            self._tokenizer = Tokenizer.from_file(str(folder.tokenizer))
            self._session = _session(folder, device)
        except EmbedderError:
            raise
        except Exception as error:  # Neither library has a base class of its own.
            raise EmbedderError(f"The sentence model cannot be loaded: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(folder.most_tokens)
        self._is_on_gpu = _CUDA in self._session.get_providers()
        self._inputs = {one.name: one.type for one in self._session.get_inputs()}
        outputs = [one.name for one in self._session.get_outputs()]
        self._output = _WHOLE_TEXTS if _WHOLE_TEXTS in outputs else outputs[0]
        self._require_known_parts()
        self.width = self._run(np.array([self._tokenizer.encode("a").ids])).shape[1]

    def embed(
        self, texts: Sequence[str], n_threads: int, advance: Callable[[int], None]
    ) -> np.ndarray:
        """A float32 row of length 1 for each text."""
        vectors = np.zeros((len(texts), self.width), np.float32)
        pool = ThreadPoolExecutor(1 if self._is_on_gpu else n_threads)
        try:
            for start in range(0, len(texts), _BLOCK_TEXTS):
                batches = list(self._batches(texts[start : start + _BLOCK_TEXTS]))
                results = pool.map(self._run, (tokens for _, tokens in batches))
                for (rows, _), result in zip(batches, results, strict=True):
                    vectors[start + rows] = result
                    advance(len(rows))
        finally:
            pool.shutdown(cancel_futures=True)
        return vectors

    def _batches(self, texts: Sequence[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        longest = _CHARACTERS_A_TOKEN * self._folder.most_tokens
        encoded = self._tokenizer.encode_batch_fast([text[:longest] for text in texts])
        lengths = np.array([len(one) for one in encoded])
        budget = _GPU_BATCH_TOKENS if self._is_on_gpu else _CPU_BATCH_TOKENS
        for length in np.unique(lengths[lengths > 0])[::-1].tolist():
            alike, size = np.flatnonzero(lengths == length), max(1, budget // length)
            for rows in np.split(alike, range(size, len(alike), size)):
                yield rows, np.array([encoded[row].ids for row in rows])

    def _run(self, tokens: np.ndarray) -> np.ndarray:
        offered = _inputs_for(tokens)
        given = {
            name: offered[name].astype(np.int32 if "int32" in kind else np.int64)
            for name, kind in self._inputs.items()
        }
        result = self._session.run([self._output], given)[0].astype(np.float64)
        vectors = _POOLED[self._folder.pooling](result) if result.ndim == 3 else result
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _require_known_parts(self) -> None:
        unknown = [*self._inputs.keys() - _inputs_for(np.zeros((1, 1))).keys()]
        if self._output != _WHOLE_TEXTS:
            unknown += [*self._folder.other_layers, *{self._folder.pooling} - _POOLED.keys()]
        if unknown:
            raise EmbedderError(
                f"The sentence model needs {', '.join(sorted(unknown))}, which gpuclust cannot "
                "give it. Name another with `embedder`."
            )


def _inputs_for(tokens: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
        "position_ids": np.indices(tokens.shape)[1],
    }


def _session(folder: ModelFolder, device: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3  # Errors only.
    wants_gpu = device != "cpu" and _CUDA in onnxruntime.get_available_providers()
    # TF32 keeps only 10 bits, which would part a GPU's vectors from a CPU's.
    providers = [(_CUDA, {"use_tf32": "0"}), _CPU] if wants_gpu else [_CPU]
    session = onnxruntime.InferenceSession(str(folder.network), options, providers)
    if (wants_gpu or device == "cuda") and _CUDA not in session.get_providers():
        problem = (
            "ONNX Runtime cannot use a GPU. That needs onnxruntime-gpu in place of onnxruntime, "
            "with the CUDA and cuDNN that it was built for."
        )
        if device == "cuda":
            raise EmbedderError(problem)
        warnings.warn(f"{problem} The texts are embedded on the CPU.", stacklevel=2)
    return session
