"""Score AutoCluster on tables as they are and after TablePreparer, and print a Markdown table.

Give folders in the layout that quality.py reads, and CSV files as FILE:COLUMN, where the column
holds the known labels. docs/tables.md has the command.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import gpuclust
from benchmarks.quality import Labelled, print_row, read_sets


def read_tables(source: str) -> Iterator[tuple[str, pa.Table, Labelled]]:
    """Each table with the group in whose mean it counts."""
    if not Path(source).is_dir():
        path, _, truth = source.rpartition(":")
        table = pyarrow.csv.read_csv(path)
        classes = np.unique(table[truth].to_numpy(), return_inverse=True)[1]
        yield "CSV files", table.drop_columns(truth), Labelled(Path(path).name, classes, [classes])
        return
    for data in read_sets(Path(source), "*/*"):
        table = pa.table({f"x{place}": column for place, column in enumerate(data.rows.T, 1)})
        yield "2-D and 3-D" if table.num_columns <= 3 else data.name.split("/")[0], table, data


def score(preparer: gpuclust.TablePreparer, table: pa.Table, data: Labelled) -> float:
    """Rows with too few cells take no part, as on the command line."""
    matrix, _, usable = preparer.fit(table).prepare(table)
    labels = gpuclust.AutoCluster().fit_predict(matrix[usable])
    return data._replace(references=[known[usable] for known in data.references]).score(labels)


def with_idle_columns(table: pa.Table) -> pa.Table:
    """Two flags and a small count, drawn at random."""
    random, n_rows = np.random.default_rng(0), len(table)
    for name, chance, trials in (("member", 0.5, 1), ("promoted", 0.2, 1), ("children", 0.3, 4)):
        table = table.append_column(name, pa.array(random.binomial(trials, chance, n_rows)))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", metavar="FOLDER or FILE:COLUMN")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", gpuclust.WeakAgreementWarning)

    print_row("Set", "As it is", "Prepared", "With idle columns", "Scaled", "Logarithms")
    print_row(*["---"] * 6)
    scores, n_unchanged = defaultdict(list), 0
    for group, table, data in (each for s in arguments.sources for each in read_tables(s)):
        preparer = gpuclust.TablePreparer().fit(table)
        if group == "2-D and 3-D" and not preparer.scaled_ and not preparer.left_out_:
            n_unchanged += 1
            continue
        found = [
            score(gpuclust.TablePreparer(scale=False), table, data),
            score(preparer, table, data),
            score(gpuclust.TablePreparer(), with_idle_columns(table), data),
        ]
        scores[group].append(found)
        scaled = "yes" if preparer.scaled_ else "no"
        print_row(data.name, *(f"{s:.2f}" for s in found), scaled, len(preparer.logged_))
    for group, rows in scores.items():
        print_row(f"**{group}** ({len(rows)})", *(f"{s:.3f}" for s in np.mean(rows, 0)), "", "")
    print(f"\n{n_unchanged} sets in two or three dimensions were left as they are.")


if __name__ == "__main__":
    main()
