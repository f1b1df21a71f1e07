import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuclust.tables import TableError
from gpuclust.tables.cells import is_blank, read_number
from gpuclust.tables.decimals import settle_mark
from gpuclust.tables.marks import Habits
from gpuclust.tables.parsing import parse_column


def settle_decimal_mark(runs, usual):
    """For the first column of each run."""
    tables = (pa.table(columns, list("ab"[: len(columns)])) for columns in runs)
    return settle_mark(tables, ["a"], Habits(separator=";" if usual == "," else ","))


@pytest.mark.parametrize(
    ("text", "mark", "value", "unit"),
    [
        (" -1.5 ", ".", -1.5, ""),
        ("-1,5", ",", -1.5, ""),
        (".5", ".", 0.5, ""),
        ("1,5E-3", ",", 0.0015, ""),
        ("1,234", ".", 1234, ""),
        ("1,234", ",", 1.234, ""),
        ("1,234,567.8", ".", 1234567.8, ""),
        ("1.234.567,8", ",", 1234567.8, ""),
        ("1\u00a0234,5", ",", 1234.5, ""),
        ("1'234.5", ".", 1234.5, ""),
        ("12,34,567", ".", 1234567, ""),
        ("−3.5", ".", -3.5, ""),
        ("3.5-", ".", -3.5, ""),
        ("($1,200.50)", ".", -1200.5, "$"),
        ("-$4", ".", -4, "$"),
        ("3,5 €", ",", 3.5, "€"),
        ("45%", ".", 45, "%"),
        ("12kg", ".", 12, "kg"),
        ("80 km/h", ".", 80, "km/h"),
        ("3 years", ".", 3, "years"),
    ],
)
def test_numbers_as_people_write_them(text, mark, value, unit):
    assert read_number(text, mark) == (value, unit)


@pytest.mark.parametrize(
    "text",
    ["1,5", "0,123", "1,23,4", "1.2.3", "12A", "3rd", "1_000", "2024-01-31", "1-2", "(3", "$"],
)
def test_other_text_is_no_number(text):
    assert read_number(text, ".") is None


@pytest.mark.parametrize("text", ["", " ", "NA", "n/a", "#N/A", "NaN", "NULL", "None", "-", "?"])
def test_spellings_of_no_value(text):
    assert is_blank(text)


@pytest.mark.parametrize(
    ("runs", "usual", "mark"),
    [
        ([[["1,5", "2"]]], ".", ","),
        ([[["1.5", "2"]]], ",", "."),
        ([[["1.234"], ["0,5"]]], ".", ","),
        ([[["1,234"]], [["1,234,567"]]], ".", "."),
        ([[["1", "2"]], [["2,5"]]], ".", ","),
        ([[["1.234", "5.678"]]], ".", "."),
        ([[["1,234", "5,678"]]], ",", ","),
        ([[["1,500", "2,500", ""], ["v", "w", "1.5"]]], ",", ","),
    ],
)
def test_the_mark_is_settled_by_the_whole_file(runs, usual, mark):
    assert settle_decimal_mark(runs, usual).mark == mark


@pytest.mark.parametrize(("text", "separator"), [("45,000", ","), ("45.000", ";")])
def test_a_mark_that_nothing_settles_is_ambiguous(read_text, text, separator):
    with pytest.raises(TableError, match=f"'{text}' are ambiguous.*--decimal"):
        read_text(f'a{separator}b\n"{text}"{separator}1\n950{separator}7\n')


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,")
)
def test_the_quick_and_the_full_reading_keep_every_bit(values, mark):
    texts = [repr(value).replace(".", mark) for value in values]
    for blanks in ([], ["?"]):  # This blank takes the column off the quick path.
        parsed = parse_column(pa.chunked_array([texts + blanks]), mark)
        assert parsed.values.to_pylist()[: len(values)] == values
