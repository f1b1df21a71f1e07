"""What follows a fit, and tables, from Python."""

import copy
import pickle
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gpuclust
from benchmarks.features.data import customers, mixture
from benchmarks.features.race import Race, Work
from gpuclust.report import write_report

# The hdbscan package's model has this share of the rows, since its fit takes so much longer.
PEER_SHARE = 0.1
PREDICTED_ROWS = 10_000


def prediction(rows: int) -> Iterator[Race]:
    import hdbscan

    for columns in (3, 16):
        X = mixture(rows, columns)
        peer = hdbscan.HDBSCAN(15, prediction_data=True).fit(X[: int(rows * PEER_SHARE)])
        model, new = gpuclust.AutoCluster().fit(X), X[:PREDICTED_ROWS] + 0.05
        calls = model.predict, partial(hdbscan.approximate_predict, peer)
        model.predict(new[:1])
        for job, batches in (("100 single rows", new[:100, None]), (f"{len(new):,} rows", [new])):
            ours, theirs = (partial(lambda *two: [*map(*two)], call, batches) for call in calls)
            yield Race(f"`predict` of {job}, {columns} columns", ours, {"hdbscan": theirs})


def steering(rows: int) -> Iterator[Race]:
    X, path = mixture(rows, 3), Path("model.gpuclust")
    model = gpuclust.AutoCluster().fit(X)
    again: dict[str, Work] = {"our fit": partial(gpuclust.AutoCluster().fit, X)}
    yield Race("`select`", lambda: copy.copy(model).select(1), again)
    yield Race("`split` and `merge`", lambda: copy.copy(model).split(0).merge([0, 1]), again)
    pickling: dict[str, Work] = {"our pickle": lambda: pickle.loads(pickle.dumps(model))}
    yield Race("`save` and `load`", lambda: (model.save(path), gpuclust.load(path)), pickling)


def tables(rows: int) -> Iterator[Race]:
    scaler = make_pipeline(SimpleImputer(), StandardScaler())
    for table in (customers(rows // 10 + 40, 300), customers(rows)):
        ours = partial(gpuclust.TablePreparer().fit_transform, table)
        theirs = partial(scaler.fit_transform, table.select_dtypes("number"))
        job = f"`TablePreparer`, {len(table):,} × {table.shape[1]}"
        yield Race(job, ours, {"scikit-learn's imputer and scaler": theirs})

    table.to_csv("customers.csv", index=False)
    ours, theirs = (partial(read, "customers.csv") for read in (gpuclust.read_table, pd.read_csv))
    yield Race("`read_table`", ours, {"pandas": theirs})
    model = make_pipeline(gpuclust.TablePreparer(), gpuclust.AutoCluster())
    labels = model.fit_predict(table)
    medians = partial(table.groupby(labels).median, numeric_only=True)
    yield Race(
        "`describe`", partial(gpuclust.describe, table, labels), {"pandas' medians": medians}
    )
    report = partial(write_report, "clusters.html", table, labels, model)
    yield Race("`write_report`", report, {"our fit": partial(model.fit, table)})
