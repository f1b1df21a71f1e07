"""Reading and copying a file as `gpuclust fit` does, without clustering it."""

from types import SimpleNamespace

import numpy as np

from gpuclust.cli import output
from gpuclust.cli.columns import ColumnOptions, choose_columns
from gpuclust.cli.features import build_features
from gpuclust.cli.tables import TextOptions, open_table


def read(path, text_options=None, array=None, metric=None, scale=False, **column_options):
    table = open_table(path, TextOptions(**(text_options or {})), array)
    choice = choose_columns(table, ColumnOptions(**column_options), metric == "haversine")
    features = build_features(table, choice, metric, scale)
    return SimpleNamespace(
        table=table,
        choice=choice,
        features=features,
        names=[column.name for column in choice.used],
        left_out=choice.left_out,
        rows=features.values.tolist(),
        included=features.included.tolist(),
    )


def write(source, name, **options):
    result = read(source, **options)
    labels = result.features.labels_of_rows(np.arange(len(result.rows)) - 1)
    output.write_labelled(source.parent / name, result.table, result.choice.used, labels)
    return source.parent / name
