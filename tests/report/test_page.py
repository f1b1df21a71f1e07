"""The page says what is true of the clusters, keeps text as text, and stays small."""

import base64
import datetime
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import markupsafe
import numpy as np
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gpuclust
from gpuclust.report import write_report
from gpuclust.report.levels import _sources

pytestmark = pytest.mark.filterwarnings("error", "ignore::gpuclust.WeakAgreementWarning")

# Two pairs of groups, so that there is a coarser level.
GROUPS = np.repeat([0, 1, 2, 3], [90, 70, 50, 30])
X = np.array([[0, 0], [9, 0], [0, 90], [9, 90]])[GROUPS]
X = (X + np.random.default_rng(0).normal(size=X.shape)).round(3)
TOWNS = np.array(["Oslo", "Bergen", "Århus", "Odense"])
TABLE = pa.table({"who": [f"p{row}" for row in range(240)], "a": X[:, 0], "b": X[:, 1]})
TABLE = TABLE.append_column("town", pa.array(TOWNS[GROUPS]))


class Page(HTMLParser):
    """The page's elements as a tree, which also shows that every one is closed in order."""

    def __init__(self, path):
        super().__init__()
        self.size, self._builder = path.stat().st_size, ElementTree.TreeBuilder()
        self.feed(path.read_text(encoding="utf-8").strip())
        self.root = self._builder.close()
        self.text = text_of(self.root)

    def handle_starttag(self, tag, attributes):
        self._builder.start(tag, dict(attributes))
        if tag in ("meta", "link", "img", "source"):
            self._builder.end(tag)

    def handle_endtag(self, tag):
        assert self._builder.end(tag).tag == tag

    def handle_data(self, data):
        self._builder.data(data)

    def rows(self, within):
        found = self.root.iterfind(f".//{within}/tbody/tr")
        return [[text_of(cell) for cell in row] for row in found]

    def clusters(self):
        return self.rows("main/div/table") + self.rows("main/details/div/table")

    def typical(self, cluster):
        """With the tables of a wide row joined again."""
        joined = {}
        for number, *cells in self.rows(f"section[@id='cluster-{cluster}']/div/table"):
            joined.setdefault(number, [number]).extend(cells)
        return list(joined.values())

    def level(self, n_clusters):
        for level in self.root.iterfind(".//section[@class='card level']"):
            if text_of(level[0]).startswith(f"{n_clusters} clusters"):
                return [[text_of(cell) for cell in row] for row in level.iterfind(".//tbody/tr")]
        return None

    def words_in_picture(self):
        uri = self.root.find(".//img[@class='picture']").get("src")
        return set(ElementTree.fromstring(base64.b64decode(uri.partition(",")[2])).itertext())


def text_of(element):
    return " ".join("".join(element.itertext()).split())


@pytest.fixture
def written(tmp_path):
    def write(*arguments, **options):
        write_report(tmp_path / "page.html", *arguments, **options)
        return Page(tmp_path / "page.html")

    return write


@pytest.fixture(scope="module")
def model():
    fitted = make_pipeline(gpuclust.TablePreparer(scale=False), gpuclust.AutoCluster()).fit(TABLE)
    np.testing.assert_array_equal(fitted[-1].labels_, GROUPS)
    return fitted


def test_the_page_has_each_clusters_profile_and_typical_rows_and_the_other_levels(written, model):
    table = pa.concat_tables([TABLE[:1], TABLE])
    page = written(table, [-2, *GROUPS], model, facts=[("Score", "0.9")])
    assert "4 clusters in 241 rows. Left out: 1 row." in page.text
    assert [row[:3] for row in page.clusters()[::3]] == [["0", "90", "37.5%"], ["3", "30", "12.5%"]]
    described = gpuclust.describe(TABLE, GROUPS, model[0])
    assert [row[-1] for row in page.clusters()] == described["set_apart_by"].to_pylist()
    assert [row[3] for row in page.clusters()] == [f"{c:.2f}" for c in model[-1].confidences_]
    for cluster, town in enumerate(TOWNS):
        typical = page.typical(cluster)
        assert len(typical) == 5
        for number, who, a, _, own_town in typical:
            row = int(number) - 2
            assert (who, float(a), own_town) == (f"p{row}", X[row, 0], town)
    assert [row[:3] for row in page.level(2)] == [
        ["0", "66.7%", "56% from cluster 0, 44% from cluster 1"],
        ["1", "33.3%", "62% from cluster 2, 38% from cluster 3"],
    ]
    assert page.level(4) is None
    assert "sample" not in page.text
    assert [text_of(fact) for fact in page.root.iter("dd")][::2] == ["a, b", "0.9"]
    assert {"a", "b", "0: 90"} <= page.words_in_picture()
    assert model[-1].selected_ == 0


def test_a_sample_has_the_wholes_sizes_row_numbers_and_levels(written, model):
    rows = np.arange(0, 240, 2)
    sizes = {0: 900, 1: 700, 2: 500, 3: 300, 9: 2, -1: 98}
    page = written(TABLE.take(rows), GROUPS[rows], model, sizes=sizes, row_numbers=rows)
    assert "5 clusters in 2,500 rows. Noise, which belongs to no cluster: 98 rows" in page.text
    assert page.clusters()[-1] == ["9", "2", "<0.1%", "", "None of its rows is in the sample"]
    assert all(who == f"p{number}" for number, who, *_ in page.typical(1))
    assert page.level(2)[0][2] == "56% from cluster 0, 44% from cluster 1"


def test_made_of_accounts_for_every_row():
    reported = np.repeat(np.arange(-1, 30), [40, 300, *[10] * 29])
    assert _sources(reported, np.ones(len(reported))) == [
        ("cluster 0", 48),
        ("the noise", 6),
        *zip(map("cluster {}".format, range(1, 5)), [2, 1, 2, 1], strict=True),
        ("25 others", 40),
    ]


def test_weights_count_as_repeats_of_their_rows(written, model):
    weights = np.where(GROUPS == 3, 7, 1) * (1 + (X[:, 0] % 1 > 0.8))
    table = TABLE.drop_columns("who").append_column("odd", pa.array(weights % 2 == 1))
    model = clone(model).fit(table)
    weighted = written(table, GROUPS, model, weights=weights)
    rows = np.arange(240).repeat(weights)
    repeated = written(table.take(rows), GROUPS[rows], model)
    assert weighted.clusters()[3][:2] == ["3", "30"]
    assert sorted(row[2:] for row in weighted.clusters()) == sorted(
        row[2:] for row in repeated.clusters()
    )
    assert sorted(weighted.rows("table[@class='overview']")) == sorted(
        repeated.rows("table[@class='overview']")
    )
    assert sorted(row[:3] for row in weighted.level(2)) == sorted(
        row[:3] for row in repeated.level(2)
    )


def test_a_cluster_amid_the_others_is_middling_and_a_ring_around_them_is_not(written):
    random, labels = np.random.default_rng(0), np.arange(300) % 3
    line = {"x": random.normal(9 * labels), "y": random.normal(size=300)}
    assert written(line, labels).clusters()[1][3] == "Middling in every column"
    assert gpuclust.describe(line, labels)["set_apart_by"][1].as_py() == "middling in every column"
    turns, radii = np.arange(300) / 50 * np.pi, np.where(labels == 1, 9, 1)
    rings = {"x": radii * np.cos(turns), "y": radii * np.sin(turns)}
    assert written(rings, labels).clusters()[1][3] == "No single column stands out"


def test_a_map_has_whole_coordinates_and_metres(written):
    places = {"lat": 59.913 + X[:, 1] / 1e5, "lon": 10.752 + X[:, 0] / 1e5}
    page = written(places, GROUPS)
    assert re.match(r"59\.913\d\d, 10\.752\d\d, within \d m", page.clusters()[0][3])
    assert {"59.9134", "20 m"} <= page.words_in_picture()
    grid = written({"easting": 597_400 + X[:, 0], "northing": 6_643_000 + X[:, 1]}, GROUPS)
    assert "6643040" in grid.words_in_picture()


def test_users_text_stays_text_and_nothing_is_fetched(written):
    texts = ["<script>x</script>", '"><img src=a.png>', "{{ 7 * 7 }} &amp;", "</table><!--"]
    names = ["$a^$ <b>顧客", "</style><i>", "<u>kind</u>"]
    table = dict(zip(names, [*X.T, np.array(texts)[GROUPS]], strict=True))
    fitted = make_pipeline(gpuclust.TablePreparer(), gpuclust.AutoCluster()).fit(table)
    facts = [("<q>", markupsafe.Markup("<s>")), ("Up", "\u202e12")]
    page = written(table, fitted[-1].labels_, fitted, title="</title><em>\udcff", facts=facts)
    assert all(text in page.text for text in [*texts, *names, "</title><em>?", "<q><s>", "Up12"])
    elements = list(page.root.iter())
    assert not {one.tag for one in elements} & {"script", "b", "i", "u", "q", "s", "em"}
    addresses = [one.get(key) for one in elements for key in ("src", "href") if one.get(key)]
    assert {re.match("#|data:|", address)[0] for address in addresses} == {"#", "data:"}
    assert not re.search(r"url\(|@import", text_of(page.root.find(".//style")))
    assert set(names[:2]) <= page.words_in_picture()


def test_thousands_of_clusters_many_columns_and_long_texts_make_a_bounded_page(written):
    labels = np.arange(6000) // 2 * 3
    table = {f"flag {number}": labels > number for number in range(25)}
    table |= {"x": labels / 7, "essay": [f"{row} " + "word" * 500 for row in range(6000)]}
    page = written(table, labels)
    assert (len(page.clusters()), len(page.root.findall(".//section"))) == (1000, 200)
    assert "Not listed: 2,000 smaller clusters." in page.text
    *flags, _, essay = page.typical(597)[0][1:]
    assert (len(flags), len(essay), essay[-1]) == (18, 200, "…")
    assert page.size < 3_000_000


def test_cells_are_shown_as_they_were_written(written):
    cells = {
        "2024-01-31": datetime.date(2024, 1, 31),
        "2024-01-31 08:30:00": datetime.datetime(2024, 1, 31, 8, 30),
        "0:01:30": datetime.timedelta(seconds=90),
        "1234567.89": 1234567.89,
        "59.9138688": 59.9138688,
        "0.1": np.float32(0.1),
        "9007199254740993": 2**53 + 1,
        "1.5, 2": [1.5, 2],
        "['new']": ["new"],
        "true": True,
        "": None,
    }
    table = {f"c{at}": [value] for at, value in enumerate([*cells.values(), [0.5] * 99])}
    assert written(table, [0], X=[[0]]).typical(0) == [["1", *cells]]


def test_texts_are_drawn_and_picked_by_the_embeddings_beside_them(written):
    table = {"text": [f"{town} number {row}" for row, town in enumerate(TOWNS[GROUPS])]}
    assert written(table, GROUPS).root.find(".//img") is None
    page = written(table, GROUPS, X=X)
    assert "3: 30" in page.words_in_picture()
    assert page.clusters()[1][3] == "text: bergen"
    middle = X[int(page.typical(0)[0][0]) - 1]
    assert np.abs(middle).max() < 0.4


def test_a_column_of_the_labels_has_no_say_in_the_picture(written):
    page = written(TABLE.append_column("result", pa.array(GROUPS / 1)), GROUPS)
    assert {"a", "b"} <= page.words_in_picture()


@pytest.mark.parametrize("steps", [[], [StandardScaler()]], ids=["bare", "scaled"])
def test_a_model_with_no_preparer_has_its_levels_and_claims_no_preparation(written, steps):
    fitted = make_pipeline(*steps, gpuclust.AutoCluster()).fit(X)
    page = written(X[::2], fitted[-1].labels_[::2], fitted if steps else fitted[-1])
    counts = [other.n_clusters for other in fitted[-1].alternatives_[1:]]
    assert len(page.level(counts[0])) == counts[0]
    assert page.root.find(".//dd") is None


def test_nothing_but_noise(written):
    page = written(TABLE, np.full(240, -1))
    assert (page.clusters(), "noise: 240" in page.words_in_picture()) == ([], True)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"labels": GROUPS[1:]}, "239 labels for 240 rows"),
        ({"labels": GROUPS / 2}, "one integer a row"),
        ({"labels": GROUPS - 9}, "nothing to report"),
        ({"X": X[1:]}, "X has 239 rows"),
        ({"weights": -GROUPS}, "not negative"),
        ({"row_numbers": [1]}, "row_numbers"),
        ({"model": gpuclust.AutoCluster()}, "not fitted"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_earlier_page(tmp_path, mistake, message):
    (path := tmp_path / "page.html").write_text("earlier")
    with pytest.raises(ValueError, match=message):
        write_report(path, TABLE, **{"labels": GROUPS, **mistake})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
