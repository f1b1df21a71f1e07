"""Write sentence embeddings of labelled texts from a Debian system, for benchmarks.quality.

Needs the extra `text`, `apt-cache`, and the package `fortunes`.
"""

import argparse
import ast
import random
import re
import subprocess
import sysconfig
from pathlib import Path

import numpy as np

import gpuclust

Topics = dict[str, set[str]]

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


def write_set(stem: Path, topics: Topics) -> None:
    texts, labels = [], []
    for label, candidates in enumerate(topics.values(), start=1):
        usable = sorted(text for text in candidates if len(text) >= FEWEST_CHARACTERS)
        drawn = random.Random(0).sample(usable, min(TEXTS_PER_TOPIC, len(usable)))
        texts += drawn
        labels += [label] * len(drawn)
    vectors = gpuclust.TablePreparer(text="text").fit_transform({"text": texts})
    np.savetxt(f"{stem}.data.gz", vectors, fmt="%.6f")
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
