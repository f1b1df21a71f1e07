"""A sentence model's files, as sentence-transformers and its ONNX exports lay them out."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

TOKENIZER = "tokenizer.json"
NETWORKS = ("onnx/model.onnx", "model.onnx")
_MODULES, _POOLING = "modules.json", "1_Pooling/config.json"
_LIMITS = {
    "sentence_bert_config.json": "max_seq_length",
    "tokenizer_config.json": "model_max_length",
}
SETTINGS = (_MODULES, _POOLING, *_LIMITS)

# What all-MiniLM-L6-v2 reads. A tokenizer's own limit is often far beyond a model's training.
_USUAL_TOKENS = 256
_POOLINGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max", "lasttoken": "last"}
_KNOWN_MODULES = ("Transformer", "Pooling", "Normalize")


class EmbedderError(ValueError):
    """A sentence model cannot be had or run. Parameters are in backticks."""


class ModelFolder(NamedTuple):
    network: Path
    tokenizer: Path
    most_tokens: int
    pooling: str
    other_layers: tuple[str, ...]
    """Those after the pooling, which only a network that gives whole texts' vectors includes."""
    stamps: tuple[tuple[int, int], ...]
    """The files' sizes and times, so that a folder is unequal to itself once they change."""

    @classmethod
    def at(cls, folder: Path, name: str) -> "ModelFolder":
        network = network_among({one for one in FILES if (folder / one).is_file()}, name)
        own, tokenizers = (_settings(folder / file).get(key) for file, key in _LIMITS.items())
        modes = _settings(folder / _POOLING)
        named = [mode for key, mode in _POOLINGS.items() if modes.get(f"pooling_mode_{key}")]
        pooling = str(modes.get("pooling_mode") or [*named, "mean"][0])
        modules = (one["type"].rpartition(".")[2] for one in _settings(folder / _MODULES))
        statuses = (file.stat() for file in _weighed(folder / network, folder / TOKENIZER))
        return cls(
            folder / network,
            folder / TOKENIZER,
            int(own or min(tokenizers or _USUAL_TOKENS, _USUAL_TOKENS)),
            _POOLINGS.get(pooling, pooling),
            tuple(module for module in modules if module not in _KNOWN_MODULES),
            tuple((status.st_size, status.st_mtime_ns) for status in statuses),
        )

    def checksum(self) -> str:
        """The SHA-256 of all that decides a text's vector."""
        whole = hashlib.sha256(f"{self.most_tokens} {self.pooling}".encode())
        for path in _weighed(self.network, self.tokenizer):
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()


FILES = (TOKENIZER, *NETWORKS)


def network_among(files: set[str], name: str) -> str:
    found = [network for network in NETWORKS if network in files]
    if not found or TOKENIZER not in files:
        raise EmbedderError(
            f"The sentence model {name} has no {TOKENIZER if found else NETWORKS[0]}. Give "
            "`embedder` a model that was exported to ONNX, or the folder that `optimum-cli export "
            "onnx` makes of this one."
        )
    return found[0]


def weights_of(network: str) -> str:
    """A large network keeps them in a file of their own."""
    return f"{network}_data"


def _weighed(network: Path, tokenizer: Path) -> list[Path]:
    return [file for file in (network, Path(weights_of(str(network))), tokenizer) if file.exists()]


def _settings(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise EmbedderError(f"{path} is not valid JSON: {error}.") from error
