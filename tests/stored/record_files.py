"""Save small fitted models, with what they answer, as the fixtures of a file format.

`python -m tests.stored.record_files tests/stored/format-N`, once, when the format is new.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.pipeline import make_pipeline

import gpuclust
from gpuclust.storage import renumber_like, save
from tests.stored.record import answers, cases

KEPT_CASES = ("auto-weighted", "auto-haversine", "auto-precomputed", "rnn-ldh", "mst-dc-global")


def file_cases():
    """Between them they have every entry of the format."""
    released = {case[0]: case for case in cases()}
    yield from (released[name] for name in KEPT_CASES)
    _, _, X, _, new = released["auto"]
    gappy = np.vstack([X, [np.nan, 0]])
    yield "hdbscan", gpuclust.HDBSCAN(10, store_centers="both"), gappy, None, new
    yield "dbscan-sparse", gpuclust.DBSCAN(1.5, metric="manhattan"), sparse.csr_array(X), None, new
    grid = gpuclust.PathLengthClustering(16, range=(-9, 70), techniques=("conn", "los_maxvis"))
    yield "path-length", grid, X, None, new


def mixed_table(n_rows, seed):
    """Every kind of column that a preparer encodes, with gaps."""
    import pyarrow as pa

    from gpuclust.tables import marks

    random = np.random.RandomState(seed)  # Unlike a Generator's, its stream never changes.
    groups = np.arange(n_rows) % 3
    kilograms = 60 + 20 * groups + random.normal(size=n_rows)
    table = pa.table(
        {
            "id": np.arange(n_rows),
            "mass": pa.array(kilograms, mask=np.arange(n_rows) % 11 == 0),
            "spent": np.exp(2 * groups + random.normal(0, 0.9, n_rows)),
            "town": np.array(["Oslo", "Århus", "$array"])[groups],
            "member": groups > 0,
            "joined": [f"{13 + row % 9}/0{1 + 3 * group}/2024" for row, group in enumerate(groups)],
            "size": list(random.normal(groups[:, None], 0.1, (n_rows, 2))),
        }
    )
    return table.set_column(1, marks.marked(table.field("mass"), unit="kg"), table["mass"])


def prepared_model():
    table = mixed_table(90, 0)
    preparer = gpuclust.TablePreparer(table.column_names[1:])
    return make_pipeline(preparer, gpuclust.AutoCluster()).fit(table)


def prepared_answers(pipeline):
    new = mixed_table(30, 1)
    return {"matrix": pipeline[0].transform(new), "predict": pipeline.predict(new)}


def flat_answers(model, new):
    levels = answers(model, new)
    return {f"{at}.{name}": found for at, one in enumerate(levels) for name, found in one.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", gpuclust.WeakAgreementWarning)
    folder = Path(sys.argv[1])
    folder.mkdir()
    for name, model, X, weights, new in file_cases():
        model.fit(X, sample_weight=weights)
        if name == "rnn-ldh":
            renumber_like(model, model, np.where(model.labels_ == 1, -1, model.labels_))
        model.save(folder / f"{name}.gpuclust")
        np.savez_compressed(folder / f"{name}.npz", **flat_answers(model, new))
    save(pipeline := prepared_model(), folder / "prepared.gpuclust")
    np.savez_compressed(folder / "prepared.npz", **prepared_answers(pipeline))
