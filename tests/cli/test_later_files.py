"""`predict` reads a later file as `fit` read the first."""

import re
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

import gpuclust
from gpuclust.cli.app import app
from tests.cli.groups import GROUP, TABLE, fail, succeed

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def fit(text, *options, name="a.csv"):
    Path(name).write_text(text, "utf-8")
    succeed("fit", name, "--method", "hdbscan", "--save", "model", "-o", "a.npy", *options)
    labels = np.load("a.npy")
    assert len(set(labels) - {-1}) > 1
    return labels


def predict(text, name="b.csv", encoding="utf-8"):
    Path(name).write_text(text, encoding)
    succeed("predict", "model", name, "-o", "b.npy")
    return np.load("b.npy").tolist()


def test_the_decimal_mark_lasts():
    amounts = np.where(GROUP == 0, 1 + np.arange(90) % 11, 5000 + np.arange(90))
    lines = [f"{a:_}\t{row % 4 / 2:g}\n" for row, a in enumerate(amounts)]
    lines = [line.replace(".", ",").replace("_", ".") for line in lines]
    labels = fit("amount\tscore\n" + "".join(lines), "--no-scale", name="a.tsv")
    assert lines[2] == "5.002\t1\n"
    assert predict("amount\tscore\n" + lines[2], "b.tsv") == [labels[2]] != [labels[6]]


def test_the_order_of_day_and_month_lasts():
    days = [f"{1 + row % 14:02}/{(1, 6, 11)[row % 3]:02}/2024" for row in range(90)]
    labels = fit("\n".join(["day", *days]), "--min-cluster-size", 20)
    assert predict("day\n06/01/2024\n2024-06-01\n") == [labels[0], labels[1]]
    assert predict("day\n45297\n45444\n") == [labels[0], labels[1]]


def test_other_spellings_of_a_category_match():
    towns = np.array(["Zürich", "New York", "7"])[GROUP]
    fit(TABLE.assign(town=towns).to_csv(index=False), "--columns", "x,town", "--no-scale")
    preparer = gpuclust.load("model")["prepare"]
    spellings = ["ZU\u0308RICH", "Zurich", " new_york", "7.0", "Lima"]
    levels = preparer.transform({"x": [0] * 5, "town": spellings})[:, 1:].tolist()
    assert levels == [[0, 0, 1], [0, 0, 1], [0, 1, 0], [1, 0, 0], [0, 0, 0]]


def test_a_named_code_page_lasts():
    text = TABLE.assign(town=np.array(["Омск", "Тула", "Уфа"])[GROUP]).to_csv(index=False)
    Path("a.csv").write_text(text, "cp1251")
    options = ["--columns", "town", "--eps", 0.5, "--encoding", "cp1251", "-o", "a.npy"]
    succeed("fit", "a.csv", *options, "--save", "model")
    assert predict(text, encoding="cp1251") == predict(text) == np.load("a.npy").tolist()


def test_errors_advise_only_options_that_predict_has():
    fit(TABLE.assign(day="2024-01-31").to_csv(index=False), "--columns", "x,y,day")
    offered = {flag for one in get_command(app).commands["predict"].params for flag in one.opts}
    for row in ["many,1,2024-01-31", "inf,1,2024-01-31", "1,2,soon", "3 kg,2,2024-01-31"]:
        Path("b.csv").write_text(f"x,y,day\n1,2,2024-01-31\n{row}\n")
        message = fail("predict", "model", "b.csv", "-o", "b.npy")
        assert set(re.findall(r"--[\w-]+", message)) <= offered, message
        assert "`" not in message
