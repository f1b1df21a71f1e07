"""The command line, from the start of its process to its end."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.features.data import customers
from benchmarks.features.race import Race, Work

_SCRIPT = """
import pandas, sklearn.preprocessing, fast_plscan
table = pandas.read_csv("in.csv")
rows = sklearn.preprocessing.scale(table.filter(like="amount").fillna(0))
table.assign(cluster=fast_plscan.PLSCAN().fit_predict(rows)).to_csv("theirs.csv")
"""


def python(*words: str, **settings: str) -> None:
    path = {"PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))}
    environment = os.environ | path | settings
    subprocess.run([sys.executable, *words], env=environment, check=True, capture_output=True)


def command(words: str) -> Work:
    return partial(python, "-m", "gpuclust", *words.split())


IMPORTS: dict[str, Work] = {
    "importing pandas and sklearn.cluster": partial(python, "-c", "import pandas, sklearn.cluster")
}


def files(rows: int) -> Iterator[Race]:
    table = customers(rows, 3)
    table.to_csv("in.csv", index=False)
    table.to_parquet("in.parquet")
    script: dict[str, Work] = {"pandas and fast_plscan": partial(python, "-c", _SCRIPT)}
    fitting = IMPORTS if rows < 10_000 else script
    for words, rivals in (
        ("fit in.csv -o out.csv", fitting),
        ("fit in.parquet -o out.parquet --save model", fitting),
        ("fit in.csv --report out.html", fitting),
        ("predict model in.csv -o out.csv", IMPORTS),
        ("edit model --name 0=First", IMPORTS),
    ):
        yield Race(f"`gpuclust {words}`", command(words), rivals, is_here=False)


def demo(_: int) -> Iterator[Race]:
    def first() -> None:
        with tempfile.TemporaryDirectory() as empty:
            python("-m", "gpuclust", "demo", NUMBA_CACHE_DIR=empty)

    yield Race("`gpuclust demo`, with nothing compiled", first, IMPORTS, is_here=False)
    yield Race("`gpuclust demo`", command("demo"), IMPORTS, is_here=False)
