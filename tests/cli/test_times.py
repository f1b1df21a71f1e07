"""Times and durations reach the labelled copy with their values."""

import csv
import struct
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuclust.tables import TableError
from tests.cli.reading import read, write

DAY = 86_400 * 10**9
FAR = [datetime(9999, 12, 31, 23, 59, 59, 999_999), None, datetime(1, 1, 1)]
FINE = pa.array([1_700_000_000_123_456_789, None, -1], pa.timestamp("ns"))


@pytest.fixture
def save_times(tmp_path):
    def save(**columns):
        table = pa.table({"x": [0.5, 1.5, 2.5], **columns})
        plain = {"compression": None, "use_dictionary": False, "row_group_size": 2}
        pq.write_table(table, tmp_path / "in.pq", use_deprecated_int96_timestamps=True, **plain)
        return tmp_path / "in.pq"

    return save


def as_text(source, name):
    with write(source, "out.csv").open(newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def int96(day, nanoseconds):
    return struct.pack("<qi", nanoseconds, day.toordinal() + 1_721_425)  # A Julian day.


def add_nanoseconds(path):
    """Make the first of FAR the last nanosecond of 9999, as Hive can and Arrow cannot."""
    old, new = (int96(date(9999, 12, 31), DAY - early) for early in (1000, 1))
    path.write_bytes(path.read_bytes().replace(old, new).replace(b"parquet-cpp", b"parquet-mr "))
    return path


def test_int96_keeps_far_years_and_nanoseconds(save_times):
    source = save_times(far=FAR, fine=FINE, nested=[FAR, None, []])
    copy = pq.read_table(write(source, "out.parquet"))
    assert (copy["far"].to_pylist(), copy["nested"].to_pylist()) == (FAR, [FAR, None, []])
    assert copy["fine"].combine_chunks() == FINE
    assert as_text(source, "far") == [
        "9999-12-31 23:59:59.999999",
        "",
        "0001-01-01 00:00:00.000000",
    ]
    assert as_text(source, "fine")[0] == "2023-11-14 22:13:20.123456789"


@pytest.mark.parametrize(("unit", "later"), [("us", FAR[0]), ("ns", 123)])
def test_int96_before_1970_as_older_versions_of_arrow_wrote_it(save_times, unit, later):
    times = pa.array([-1, None, later], pa.timestamp(unit))
    source = save_times(when=times)
    early = 1000 if unit == "us" else 1
    usual, negative = int96(date(1969, 12, 31), DAY - early), int96(date(1970, 1, 1), -early)
    source.write_bytes(source.read_bytes().replace(usual, negative))
    assert negative in source.read_bytes()
    assert pq.read_table(write(source, "out.parquet"))["when"].combine_chunks() == times


def test_int96_that_no_arrow_time_holds_becomes_text(save_times):
    source = add_nanoseconds(save_times(far=FAR))
    expected = ["9999-12-31 23:59:59.999999999", None, "0001-01-01 00:00:00.000000000"]
    assert pq.read_table(write(source, "out.parquet"))["far"].to_pylist() == expected
    with pytest.raises(TableError, match="'nested' nests times"):
        write(add_nanoseconds(save_times(nested=[FAR, None, []])), "out.parquet")


@pytest.mark.parametrize(
    ("unit", "first"),
    [
        ("s", "1 days 02:03:04"),
        ("ms", "0 days 00:01:33.784"),
        ("us", "0 days 00:00:00.093784"),
        ("ns", "0 days 00:00:00.000093784"),
    ],
)
def test_durations_become_text_that_reads_back(save_times, unit, first):
    texts = as_text(save_times(took=pa.array([93_784, None, -5], pa.duration(unit))), "took")
    assert (texts[:2], pd.Timedelta(texts[2])) == ([first, ""], pd.Timedelta(-5, unit))


def test_a_record_arrays_durations_keep_their_unit(tmp_path):
    took = np.array([400 * 86_400 * 10**9], "m8[ns]")
    np.save(tmp_path / "in.npy", np.rec.fromarrays([[0.5], took], names="x,took"))
    assert as_text(tmp_path / "in.npy", "took") == ["400 days 00:00:00"]


@pytest.mark.parametrize("is_registered", [True, False])
def test_pandas_periods_are_dates(tmp_path, is_registered):
    quarters = pd.PeriodIndex(["2024Q1", None, "1969Q4"], freq="Q")
    pd.DataFrame({"x": [0.5, 1.5, 2.5], "quarter": quarters}).to_parquet(tmp_path / "in.pq")
    kind = pq.read_schema(tmp_path / "in.pq").field("quarter").type
    pa.unregister_extension_type("pandas.period")
    try:
        if is_registered:
            pa.register_extension_type(kind)
        assert read(tmp_path / "in.pq").left_out == {"quarter": "dates"}
        assert as_text(tmp_path / "in.pq", "quarter") == ["2024Q1", "", "1969Q4"]
        copy = write(tmp_path / "in.pq", "out.pq")
    finally:
        if not is_registered:
            pa.register_extension_type(kind)
    assert pd.read_parquet(copy)["quarter"].array.equals(quarters.array)
