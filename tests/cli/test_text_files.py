"""Text files as people save them: the clean file's numbers, or a message that names the cause."""

import csv
import gzip
import io

import numpy as np
import pytest

from gpuclust.tables import TableError
from tests.cli.reading import read

BODY = "1.5,20.25\n-3.5,4\n5.75,6.5\n"
CLEAN = "x,y\n" + BODY
ROWS = [[1.5, 20.25], [-3.5, 4], [5.75, 6.5]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

WITH_HEADER = {
    "semicolons and decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "spaces and decimal commas": EUROPEAN.replace(";", " "),
    "quoted decimal commas": 'x,y\n"1,5","20,25"\n"-3,5",4\n"5,75","6,5"\n',
    "bars": CLEAN.replace(",", "|"),
    "space after commas": CLEAN.replace(",", ", "),
    "aligned": "    x      y\n  1.5  20.25\n -3.5 \t 4\n 5.75    6.5  \n",
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows-1252": ("Größe in €\n" + CLEAN).encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "title": "Survey of 2024\n" + CLEAN,
    "title with a comma": "Survey, final version\n" + CLEAN,
    "title from a spreadsheet": "Survey,\n,\n" + CLEAN,
    "title over whitespace": "A survey of 2024\n\n" + CLEAN.replace(",", " "),
    "two-word title over whitespace": "The survey\n\n" + CLEAN.replace(",", " "),
    "title over decimal commas": "\ufeffUmfrage, März;\r\n;\r\n" + EUROPEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "long comment": "# made by a program, in 2024\n" * 300 + CLEAN,
    "numpy's header": "# x y\n" + BODY.replace(",", " "),
    "units row": "x,y\ncm,(kg)\n" + BODY,
    "empty rows": "\nx,y\n\n1.5,20.25\n,\n  \n-3.5,4\n5.75,6.5\n\n,\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows only": "x,y\n" + BODY.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("4\n", "4\nx,y\n"),
    "comment between rows": CLEAN.replace("4\n", "4\n# second day\n"),
    "footnotes": CLEAN + "\nSource: a survey\nChecked, and found good\nEnd,\n",
    "R's row names": '"x" "y"\n"a" 1.5 20.25\n"b" -3.5 4\n"c" 5.75 6.5\n',
    "units in cells": "x,y\n$1.50,20.25%\n($3.50),4%\n$5.75,6.5%\n",
    "quoted text": 'n,x,y\n"a, ""b""\nc",1.5,20.25\n5" nail,-3.5,4\n#7,5.75,6.5\n',
    "text with spaces and digits": "n,x,y\nJan 5 2020 1,1.5,20.25\nJan 6 2020 2,-3.5,4\nMay 7 2020 3,5.75,6.5\n",  # noqa: E501
    "last cells omitted": "x,y,note\n1.5,20.25\n-3.5,4,odd\n5.75,6.5\n",
}


@pytest.mark.parametrize("text", WITH_HEADER.values(), ids=WITH_HEADER)
def test_gives_the_clean_files_numbers(read_text, text):
    result = read_text(text)
    assert (result.names, result.rows, result.included) == (["x", "y"], ROWS, [True] * 3)


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        BODY.replace(",", " "),
        BODY.replace(",", ";").replace(".", ","),
        "A title\n" + BODY,
        "0,1\n1.5,20.25\n-3.5,4.0\n5.75,6.5\n",
        ",0,1\na,1.5,20.25\nb,-3.5,4\nc,5.75,6.5\n",
        "country,2019,2020\na,1.5,20.25\nb,-3.5,4.0\nc,5.75,6.5\n",
        "a,1.5,20.25\nb,-3.5,4\nc,5.75,6.5\n",
    ],
)
def test_no_header_or_one_of_numbers(read_text, text):
    assert read_text(text).rows == ROWS


def test_a_first_row_of_integers_is_a_row(read_text):
    assert read_text("1,2\n7,3\n4,9\n").rows == [[1, 2], [7, 3], [4, 9]]
    assert read_text("100 200\n700 300\n").rows == [[100, 200], [700, 300]]


def test_a_first_row_without_numbers_is_kept(read_text):
    assert read_text("a,,\nb,1.5,2\nc,3,4\n").included == [False, True, True]


@pytest.mark.parametrize("text", ["x\n1,5\n2,25\n", "x\n1.5\n2.25\n", "1.5\n2.25\n"])
def test_a_single_column(read_text, text):
    assert read_text(text).rows == [[1.5], [2.25]]


def test_one_column_of_decimal_commas_under_a_name_with_a_comma(read_text):
    assert read_text("Länge, mm\n1,5\n2,05\n").rows == [[1.5], [2.05]]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("seed", range(25))
def test_random_mixtures_of_habits(read_text, separator, seed):
    random = np.random.default_rng(seed)
    numbers = (random.normal(size=(12, 2)) * random.choice([1, 3000], 2)).round(
        random.choice([1, 6])
    )
    mark = "." if separator == "," else random.choice([".", ","])
    words = random.choice(["O'Neil, Pat", "3 Main St, Apt 7", "2024-01-31 10:00", "a;b|c"])
    text = io.StringIO()
    text.write(random.choice(["", "Results\n", "Plants, March 2024\n\n", "Table 1: a; b\n"]))
    writer = csv.writer(text, delimiter=separator, quoting=int(random.integers(2)))
    writer.writerow(["note", *random.choice(["Na", "Länge, mm", "% fat", "2nd"], 2, replace=False)])
    writer.writerows([words, *(str(x).replace(".", mark) for x in row)] for row in numbers)
    result = read_text(text.getvalue())
    assert (result.rows, result.included) == (numbers.tolist(), [True] * 12)


@pytest.mark.parametrize("n_lines", [3, 300])
def test_documents_of_many_lines_in_cells(read_text, n_lines):
    document = "Chapter 12\n2024\n" + "Some words; and more\nand a few words more\n" * n_lines
    rows = "".join(f'{row}.5,"{document}",{row}\n' for row in range(3))
    assert read_text("x,text,y\n" + rows).rows == [[0.5, 0], [1.5, 1], [2.5, 2]]


def test_gzip_and_awkward_paths(save):
    assert read(save(gzip.compress(CLEAN.encode()), "d[1]* 'é\".CSV.GZ")).rows == ROWS


def test_accented_empty_and_repeated_names(read_text):
    result = read_text("Größe,,Größe, a b \n1.5,2.5,3.5,4.5\n5.5,6.5,7.5,8.5\n")
    assert result.names == ["Größe", "column_2", "Größe_2", "a b"]


def test_what_was_skipped_is_reported(read_text):
    notes = read_text("Survey\n" + CLEAN + ",\nSource: us\n").notes
    assert notes == [
        "Skipped 1 title line ('Survey').",
        "Skipped 1 empty row.",
        "Skipped 1 footnote ('Source: us').",
    ]


def test_a_row_takes_part_unless_it_is_mostly_empty_or_may_have_lost_a_cell(read_text):
    result = read_text("n,x,y\na,1.5,2\nb,,3\nc,NA,4\nd,5,6\ne,7\nf,8,9\ng,1,1\nh,,\n")
    assert result.included == [True, True, True, True, False, True, True, False]
    assert result.incomplete == [False, True, True, False, True, False, False, True]


def test_an_accent_is_found_far_into_a_file(read_text):
    text = "n,x\n" + f"{'a' * 500},1.5\n" * 3000 + "é,2.5\n"
    for encoding, n_notes in (("utf-8", 0), ("cp1252", 1)):
        result = read_text(text.encode(encoding))
        assert (result.rows[-1], len(result.notes)) == ([2.5], n_notes)


def test_another_code_page_is_named(read_text):
    assert read_text("рост\n1.5\n2.5\n".encode("cp1251"), encoding="cp1251").names == ["рост"]


@pytest.mark.parametrize("size", [7, 40])
def test_blocks_may_end_anywhere(read_text, monkeypatch, size):
    monkeypatch.setattr("gpuclust.tables.io.splitting._BLOCK_CHARACTERS", size)
    monkeypatch.setattr("gpuclust.tables.io.splitting._BLOCK_CHARACTERS_A_COLUMN", 0)
    for name in ("quoted text", "footnotes", "doubled CR", "aligned", "repeated header"):
        assert read_text(WITH_HEADER[name]).rows == ROWS
    with pytest.raises(TableError, match=r"row 3 \(line 6\)"):
        read_text('n,x\n"a\r\nb",1\n\nc,2\nd,oops\n')


def test_a_row_of_totals_takes_no_part(read_text):
    rows = "".join(f"a,{row}.5,{row * row}\n" for row in range(10))
    assert read_text(f"n,x,y\n{rows}Summe,50,285\n").included == [True] * 10 + [False]
    assert all(read_text(f"n,x,y\n{rows}b,51,200\n").included)
    assert all(read_text("x\n" + "1\n-1\n" * 10 + "2\n2\n").included)


def test_lists_of_numbers_in_a_cell(read_text):
    result = read_text('n,e\na,"[1.5, 2]"\nb,\nc,"[3, -4e-1]"\n')
    assert (result.rows, result.included) == ([[1.5, 2], [3, -0.4]], [True, False, True])


LONG = "x,y\n" + "1.5,2\n" * 5000

REFUSED = {
    "empty": ("", "is empty"),
    "blank": ("\n \n", "no rows"),
    "header only": ("x,y\n", "header but no rows"),
    "words only": ("a,b\nc,d\n", r"No column holds measurements.*a \(text\).*--columns"),
    "stray word": ("T\n\n" + CLEAN + "7,oops\n", r"row 4 \(line 7\), column 'y' holds 'oops'"),
    "after a cell of two lines": ('n,x\n"a\r\nb",1\nc,2\nd,oops\n', r"row 3 \(line 5\)"),
    "late stray word": (LONG + "oops,1\n", r"row 5,001 \(line 5,002\), column 'x' holds 'oops'"),
    "many stray words": ("x\n1\n" + "1\n1\noops\n" * 3000, r"row 4 \(line 5\)"),
    "first row of words": ("x,y\nfoo,bar\n" + BODY, r"row 1 \(line 2\).*--skip-lines"),
    "header or row": ("foo,5\n" + BODY, r"row 1 \(line 1\).*--header"),
    "numbered header or row": ("0,1,2\n5,3,8\n4,4,1\n", "--header or --no-header"),
    "heading between rows": (CLEAN + "Day two\n1,2\n", r"line 5\), column 'x' holds 'Day two'"),
    "both marks": (EUROPEAN + "1.5;2\n", r"line 5.*'1.5'.*decimal mark is a comma"),
    "late other mark": (LONG + '"1,5",2\n', "line 5,002.*decimal mark is a point"),
    "ambiguous mark": ('x,y\n"45,000",3\n950,4\n', "'45,000' are ambiguous"),
    "mixed units": ("x,y\n1 kg,1\n2 kg,2\n300 g,3\n", "line 4.*'300 g'.*have kg"),
    "underscore": (CLEAN + "1_0,2\n", "'1_0', which is not a number"),
    "infinity": (CLEAN + "inf,2\n", "line 5.*'x' is infinite"),
    "infinity beside a gap": (CLEAN + ",1\n-Infinity,2\n", "line 6.*'x'"),
    "long last row": (CLEAN + "1,2,3\n", "Line 5 has 3 cells"),
    "lost cell": ("x,y,id\n1.5,2,7\n3.5,8\n5,6,9\n", "Line 3 has fewer than 3 cells"),
    "unclosed quote": ('n,x\na,1\n"b,2\nc,3\n', "line 3 does not end"),
    "bare quotes": ('n\tx\na\t1\n"b\t2\nc"\t3\n', "line 3 joins lines"),
    "short list": ('e\n"[1, 2]"\n"[3, 4]"\n"[5]"\n', "row 3.*holds 1 number,"),
    "no text": (bytes(range(256)), "does not look like text"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_is_refused_with_the_cause(read_text, text, message):
    with pytest.raises(TableError, match=message):
        read_text(text)


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ('x\n"45,000"\n950\n', {"decimal": "point"}, [[45000], [950]]),
        ('x\n"45,000"\n950\n', {"decimal": "comma"}, [[45], [950]]),
        ("0,1,2\n5,3,8\n", {"header": True}, [[5, 3, 8]]),
        ("0,1,2\n5,3,8\n", {"header": False}, [[0, 1, 2], [5, 3, 8]]),
        ("1,5\n2,5\n", {"separator": ";"}, [[1.5], [2.5]]),
        ("1:2\n7:4\n", {"separator": ":"}, [[1, 2], [7, 4]]),
        ("9,9\nx,y\n1,2\n", {"skip_lines": 1}, [[1, 2]]),
        ('n\tx\n"b\t2\nc"\t3\n', {"no_quotes": True}, [[2], [3]]),
    ],
)
def test_options_settle_what_is_ambiguous(read_text, text, options, rows):
    assert read_text(text, **options).rows == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("book.xlsx", b"PK", "cannot be read as a workbook"),
        ("cut.csv.gz", gzip.compress(LONG.encode(), mtime=0)[:-20], "cannot be decompressed"),
        ("fake.npy", b"text", "damaged"),
    ],
)
def test_other_files_are_refused(save, name, content, message):
    with pytest.raises(TableError, match=message):
        read(save(content, name))


@pytest.mark.parametrize("extra", [",", "x,y", "# a,1", " , ", "Source, ours"])
def test_a_line_that_is_no_row_is_found_among_thousands(read_text, extra):
    assert read_text(f"{LONG}{extra}\n").included == [True] * 5000
