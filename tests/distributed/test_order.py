"""Labels land on their own rows, or the call is refused with a remedy that works."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from tests.distributed.helpers import QUICK_GRID, tied_blobs

X = tied_blobs()
TABLE = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "key": np.arange(len(X)) * 7 % len(X)})
TABLE["group"] = TABLE["key"] % 50
COLUMNS = ["x", "y"]


def lookup(column):
    return dd.from_pandas(TABLE[[column]].drop_duplicates().assign(z=1.0), npartitions=2)


OPEN = {
    "merge": lambda frame: frame.merge(lookup("key"), on="key"),
    "broadcast": lambda frame: frame.merge(lookup("group"), on="group", broadcast=True),
    "shuffle": lambda frame: frame.shuffle("group").dropna(),
    "grouping": lambda frame: frame.groupby("key").mean(),
    "distinct": lambda frame: frame.drop_duplicates("key"),
    "tied index": lambda frame: frame.set_index("group"),
    "tied sort": lambda frame: frame.sort_values("group"),
    "alignment": lambda frame: frame[["x"]].assign(y=frame["y"].repartition(npartitions=2)),
}
FIXED = {
    "filter": lambda frame: frame[frame["key"] > 9],
    "centred": lambda frame: frame[COLUMNS] - frame[COLUMNS].mean(),
    "scaled by groups": lambda frame: frame / frame.groupby("group")["key"].sum().max(),
    "own function": lambda frame: frame[COLUMNS].map_partitions(lambda part: part[part["x"] > -1]),
    "concat": lambda frame: dd.concat([frame, frame + 0.01]),
    "index": lambda frame: frame.shuffle("group").set_index("key"),
    "sort": lambda frame: frame.sort_values(["group", "key"]),
}


@pytest.fixture
def frame(tmp_path):
    """From Parquet, whose partitions Dask joins or not according to the columns that it needs."""
    dd.from_pandas(TABLE, npartitions=4).to_parquet(tmp_path)
    return dd.read_parquet(tmp_path)


def assert_right(labels, table):
    assert_array_equal(labels, QUICK_GRID().fit_predict(table[COLUMNS]))


@pytest.mark.parametrize("step", OPEN)
def test_an_open_order_is_refused_until_it_is_persisted(scheduler, frame, step):
    frame = OPEN[step](frame)
    with pytest.raises(ValueError, match=r"X comes from a merge.*persist"):
        QUICK_GRID().fit(frame[COLUMNS])
    frame = frame.persist()
    labelled = frame.assign(cluster=QUICK_GRID().fit_predict(frame[COLUMNS])).compute()
    assert_right(labelled["cluster"], labelled)


@pytest.mark.parametrize("step", FIXED)
def test_a_fixed_order_needs_no_persist(scheduler, frame, step):
    frame = FIXED[step](frame)
    model = QUICK_GRID().fit(frame[COLUMNS])
    assert_right(model.labels_.compute(), frame.compute())
    labelled = frame.map_partitions(lambda part: part.assign(cluster=label(model, part))).compute()
    assert_right(labelled["cluster"], labelled)


def label(model, part):
    return model.predict(part[COLUMNS]) if len(part) else -1


def test_every_input_is_checked(frame):
    shuffled = frame.shuffle("group")
    for name, call in [
        ("X", lambda: gpuclust.MSTDC().fit(shuffled[COLUMNS].to_dask_array(lengths=True))),
        ("X", lambda: QUICK_GRID().fit(TABLE[COLUMNS]).predict(shuffled[COLUMNS])),
        ("queries", lambda: gpuclust.knn(X, 3, queries=shuffled[COLUMNS])),
        ("sample_weight", lambda: QUICK_GRID().fit(frame[COLUMNS], None, shuffled["key"])),
    ]:
        with pytest.raises(ValueError, match=f"{name} comes from a merge.*persist"):
            call()


@pytest.mark.parametrize("name", ["X", "sample_weight"])
def test_chunks_that_come_back_in_another_order_are_refused(frame, name):
    random = np.random.default_rng(0)
    mixed = frame.map_partitions(lambda part: part.sample(frac=1, random_state=random))
    rows, weights = (mixed, frame) if name == "X" else (frame, mixed)
    with pytest.raises(ValueError, match=f"A chunk of {name} was computed again.*persist"):
        gpuclust.MSTDC().fit(rows[COLUMNS], sample_weight=weights["key"])


@pytest.mark.parametrize(
    "step",
    [
        lambda frame: frame.sample(frac=0.5, random_state=0),
        lambda frame: frame.map_partitions(lambda part: part.sort_values("x")),
    ],
    ids=["sample", "own function"],
)
def test_rows_that_depend_on_how_dask_joins_partitions_are_refused(scheduler, frame, step):
    with pytest.raises(ValueError, match=r"A chunk of X .*persist"):
        QUICK_GRID().fit(step(frame[COLUMNS]))
