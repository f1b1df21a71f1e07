"""Write sentence embeddings of labelled texts from a Debian system, for benchmarks.quality.

Needs onnxruntime, tokenizers<0.23 and huggingface_hub, `apt-cache`, and the package `fortunes`.
"""

import argparse
import ast
import random
import re
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

Topics = dict[str, set[str]]

MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 56
BATCH_TEXTS = 32
TEXTS_PER_TOPIC = 150
FEWEST_CHARACTERS = 30

SECTIONS = (
    "database",
    "electronics",
    "fonts",
    "games",
    "hamradio",
    "mail",
    "math",
    "sound",
    "vcs",
    "video",
)
FORTUNES = ("education", "food", "law", "linux", "love", "perl", "politics", "sports", "startrek")
PACKAGES = ("asyncio", "email", "http", "importlib", "logging", "tkinter", "unittest", "xml")


def package_synopses() -> Topics:
    topics: Topics = {section: set() for section in SECTIONS}
    for record in subprocess.check_output(["apt-cache", "dumpavail"], text=True).split("\n\n"):
        fields = dict(re.findall(r"^(Section|Description)(?:-en)?: (.*)", record, re.MULTILINE))
        if fields.get("Section") in topics:
            topics[fields["Section"]].add(fields["Description"])
    return topics


def fortunes(folder: Path) -> Topics:
    return {
        name: set((folder / name).read_text(encoding="utf-8").split("\n%\n")) for name in FORTUNES
    }


def docstrings() -> Topics:
    library = Path(sysconfig.get_path("stdlib"))
    return {
        package: {
            ast.get_docstring(node) or ""
            for path in (library / package).rglob("*.py")
            for node in ast.walk(ast.parse(path.read_bytes()))
            if isinstance(node, ast.FunctionDef | ast.ClassDef)
        }
        for package in PACKAGES
    }


def embed(texts: list[str]) -> np.ndarray:
    """Unit vectors: the mean of the model's output over each text's tokens."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_truncation(MOST_TOKENS)
    tokenizer.enable_padding()
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
    batches = []
    for start in range(0, len(texts), BATCH_TEXTS):
        encoded = tokenizer.encode_batch(texts[start : start + BATCH_TEXTS])
        tokens = np.array([text.ids for text in encoded])
        mask = np.array([text.attention_mask for text in encoded])
        inputs = {
            "input_ids": tokens,
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(tokens),
        }
        batches.append((session.run(None, inputs)[0] * mask[..., None]).sum(axis=1))
    vectors = np.vstack(batches)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def write_set(stem: Path, topics: Topics) -> None:
    texts, labels = [], []
    for label, candidates in enumerate(topics.values(), start=1):
        usable = sorted(text for text in candidates if len(text) >= FEWEST_CHARACTERS)
        drawn = random.Random(0).sample(usable, min(TEXTS_PER_TOPIC, len(usable)))
        texts += drawn
        labels += [label] * len(drawn)
    np.savetxt(f"{stem}.data.gz", embed(texts), fmt="%.6f")
    np.savetxt(f"{stem}.labels0.gz", labels, fmt="%d")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write text/NAME.data.gz")
    parser.add_argument("--fortunes", type=Path, default=Path("/usr/share/games/fortunes"))
    arguments = parser.parse_args()
    battery = arguments.folder / "text"
    battery.mkdir(parents=True, exist_ok=True)
    write_set(battery / "packages", package_synopses())
    write_set(battery / "fortunes", fortunes(arguments.fortunes))
    write_set(battery / "docstrings", docstrings())


if __name__ == "__main__":
    main()
