"""The report as a colleague gets it: in a real browser, on a phone, on paper."""

import html
import os
import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import gpuclust
from tests.cli.groups import succeed

random = np.random.default_rng(0)
GROUP = np.repeat([0, 1, 2, 3], [60, 50, 40, 30])
CENTRES = np.array([[0, 0], [9, 0], [0, 90], [9, 90]])
CUSTOMERS = pd.DataFrame(random.normal(CENTRES[GROUP]).round(2), columns=["spend", "visit days"])
CUSTOMERS = CUSTOMERS.assign(
    illness="gout",
    people=np.where(GROUP == 3, 2, 1),
    kind=GROUP,
    note="a long remark, " * 9 + "https://example.org/" + "x" * 60,
    **{f"a_rather_long_name_of_a_column_{n}": f"value number {n}" for n in range(14)},
)
CUSTOMERS.loc[0, "spend"] = np.nan
OPTIONS = ["--exclude", "illness", "--weights", "people", "--truth", "kind", "--no-scale"]

# Whether each piece of text is drawn, and within the window's width.
HIDDEN_TEXTS = """() => {
  const hidden = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, range = new Range();
    range.selectNode(node);
    const box = range.getBoundingClientRect();
    const isCut = box.left < 0 || box.right > document.documentElement.clientWidth + 1;
    if (node.data.trim() && (isCut || !node.parentElement.checkVisibility()))
      hidden.push(isCut ? "cut" : node.parentElement.closest("details, nav, thead").localName);
  }
  return [...new Set(hidden)].sort();
}"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("report")):
        CUSTOMERS.to_csv("our customers.csv", index=False, sep=";")
        fit = ["fit", "our customers.csv", "--separator", ";", *OPTIONS]
        succeed(*fit, "--report", "a.html", "--save", "model")
        return Path("a.html").resolve()


@pytest.fixture(scope="module")
def page(report):
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None and os.environ.get("CI") != "true":
        pytest.skip("Needs Chromium or Chrome.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page()
        page.goto(report.as_uri())
        yield page
        browser.close()


def words_of(report):
    return html.unescape(
        re.sub(r"<style>.*</style>|<[^>]*>", "", report.read_text("utf-8"), flags=re.S)
    )


def test_each_levels_command_gives_the_clusters_that_it_shows(report):
    commands = re.findall(r"To get these clusters: (.*)", words_of(report))
    prepare, model = gpuclust.load(report.with_name("model"))
    matrix, counts = prepare.transform(CUSTOMERS), [one.n_clusters for one in model.alternatives_]
    assert len(commands) == len(counts) - 1 > 0
    for words in map(shlex.split, commands):
        with chdir(report.parent):
            succeed(*words[1:])
            found = gpuclust.read_table(words[-1])["cluster"].to_numpy()
        level = counts.index(int(words[words.index("--n-clusters") + 1]))
        assert adjusted_rand_score(found, model.select(level).predict(matrix)) == 1


def test_warnings_come_first_shares_are_weighted_and_the_words_are_plain(report):
    words = words_of(report)
    assert words.index("Placed 1 row") < words.index("Each dot is a row")
    assert f"30 rows, {60 / 210:.1%}" in words
    assert not re.search("Rand|ARI|euclidean|illness", words)


@pytest.mark.parametrize(
    ("media", "width", "hidden"),
    [("screen", 1280, []), ("screen", 390, ["thead"]), ("print", 700, ["nav"])],
)
def test_nothing_is_cut_off_and_print_unfolds_everything(page, media, width, hidden):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    is_open = media == "screen"
    page.evaluate(
        "open => document.querySelectorAll('details').forEach(d => d.open = open)", is_open
    )
    assert page.locator("details").count() > 0
    assert page.evaluate(HIDDEN_TEXTS) == hidden
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every(image => image.width > 200)")
