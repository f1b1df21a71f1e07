"""Which columns count as measurements."""

import numpy as np
import pytest

from gpuclust.tables import TableError

N_ROWS = 200
random = np.random.default_rng(0)
COUNTS = random.integers(0, 50, N_ROWS)
CLASSES = np.arange(N_ROWS) * 3 // N_ROWS


def beside_a_measurement(name, values, header=True):
    rows = [f"{row % 17 + 0.5},{value}" for row, value in enumerate(values)]
    return "\n".join([f"length,{name}"] * header + rows)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", range(1, N_ROWS + 1), "row numbers"),
        ("n", [f"{row}.0" for row in range(N_ROWS)], "row numbers"),
        ("n", [f"{value:05}" for value in COUNTS], "codes with leading zeros"),
        ("store_id", [*COUNTS[1:], "A7"], "ids"),
        ("day", ["2024-01-31", "2024-02-01"] * 10, "dates"),
        ("day", ["31.01.2024", "01.02.2024"] * 10, "dates"),
        ("ticket", [f"PC {n}" if n % 4 == 0 else n for n in COUNTS], "codes"),
        ("city", ["Oslo", "Bern", "7"] * 10, "text"),
        ("member", ["yes", "no"] * 10, "true or false"),
        ("gap", [""] * 10, "empty"),
        ("gap", ["", "", "1.5"] * 10, "mostly empty"),
    ],
)
def test_is_left_out_with_its_reason(read_text, name, values, reason):
    result = read_text(beside_a_measurement(name, values))
    assert (result.names, result.left_out) == (["length"], {name: reason})


@pytest.mark.parametrize("index", [COUNTS, COUNTS / 4], ids=["repeated", "fractions"])
def test_an_unnamed_first_column_is_an_index(read_text, index):
    result = read_text("\n".join([",x", *(f"{value},{value + 0.5}" for value in index)]))
    assert (result.names, result.left_out) == (["x"], {"column_1": "the stored index"})


def test_an_unnamed_last_column_is_labels_only_if_sorted_by_class(read_text):
    assert read_text(beside_a_measurement("", CLASSES, False)).left_out == {"column_2": "labels"}
    assert read_text(beside_a_measurement("", COUNTS % 3, False)).left_out == {}


TABLE = 'id,a,"b, c",Été,ok,word\n1,1.5,2.5,3.5,yes,p\n2,4.5,5.5,6.5,no,q\n'


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["a", "b, c", "Été"]),
        ({"columns": ["id,a"]}, ["id", "a"]),
        ({"columns": ["b, c", "e\u0301te\u0301"]}, ["b, c", "Été"]),
        ({"columns": ["1,3-5"]}, ["id", "b, c", "Été", "ok"]),
        ({"columns": ["word,a"]}, ["word", "a"]),
        ({"exclude": ["a"]}, ["b, c", "Été"]),
        ({"truth": "a", "weights": "4"}, ["b, c"]),
        ({"columns": ["2-4"], "truth": "a"}, ["b, c", "Été"]),
    ],
)
def test_options_override_the_choice(read_text, options, names):
    assert read_text(TABLE, **options).names == names


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["z"]}, "no column 'z'. The columns are id, a"),
        ({"columns": ["2-9"]}, "within 1-6"),
        ({"columns": ["a"], "truth": "a"}, "No column is left"),
        ({"latitude": "a", "metric": "cosine"}, "need --metric haversine"),
        ({"metric": "haversine"}, "Pass --latitude and --longitude"),
    ],
)
def test_wrong_options_are_refused(read_text, options, message):
    with pytest.raises(TableError, match=message):
        read_text(TABLE, **options)


def test_haversine_takes_degrees_in_any_column_order(read_text):
    text = "pickup_lng,depth,Lat (deg)\n180,1.5,45\n-90,2.5,0\n"
    expected = [[np.pi / 4, np.pi], [0, -np.pi / 2]]
    np.testing.assert_allclose(read_text(text, metric="haversine").data.matrix, expected)
    with pytest.raises(TableError, match=r"line 2.*180, which is no latitude"):
        read_text(text, metric="haversine", latitude="1", longitude="3")


def test_cosine_names_the_files_row_of_zeros(read_text):
    with pytest.raises(TableError, match=r"row 3 \(line 4\)"):
        read_text("a,b\n1.5,\n1,2\n0,0\n", metric="cosine")


def test_regular_gaps_in_a_long_column_do_not_make_it_empty(read_text):
    values = ["" if row % 10 == 0 else row / 8 for row in range(20_000)]
    assert read_text(beside_a_measurement("x", values)).names == ["length", "x"]
