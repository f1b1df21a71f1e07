"""What is said of each cluster."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gpuclust import TablePreparer, describe
from gpuclust.tables import marks, profile_clusters
from gpuclust.wording import rounded

random = np.random.default_rng(0)
LABELS = np.arange(120) % 2
VECTORS = random.normal(size=(120, 64)) + 5 * LABELS[:, None]
TEXTS = [f"The {['card was STOLEN', 'café is closed'][k]}, ref{r}" for r, k in enumerate(LABELS)]


def distinctions(table, labels=LABELS, preparer=None):
    return list(pa.table(describe(table, labels, preparer))["set_apart_by"].to_pylist())


def shop(n_rows=120):
    labels = np.arange(n_rows) % 2
    frame = {
        "name": [f"customer {row}" for row in range(n_rows)],
        "age": random.normal(25 + 40 * labels, 3).round(),
        "income": random.lognormal(10, 1, n_rows),
        "city": np.where(labels, "Oslo", random.choice(["Bern", "Bern", "Rome"], n_rows)),
        "luck": random.choice(list("abcdef"), n_rows),
    }
    return pd.DataFrame(frame), labels


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_answers_in_kind_and_in_the_tables_units(convert):
    frame, labels = shop()
    result = describe(convert(frame), labels)
    assert type(result) is type(convert(frame))
    young, old = pa.table(result).to_pylist()
    ages = frame.groupby(labels)["age"].median()
    assert old["set_apart_by"] == f"age {ages[1]:g} vs {ages[0]:g}; city Oslo 100% vs 0%"
    assert (young["cluster"], young["size"], young["share"]) == (0, 60, 0.5)
    assert young["name"] == f"customer {young['typical_row']}"
    assert young["median income"] == pytest.approx(frame["income"][labels == 0].median())


@pytest.mark.parametrize("seed", range(5))
def test_medians_are_those_of_the_cluster_and_of_the_other_rows(seed):
    random = np.random.default_rng(seed)
    values = np.where(random.random(90) < 0.2, np.nan, random.integers(0, 20, 90) / 2)
    labels = np.ma.masked_equal(random.choice([-2, -1, 0, 3, 200], 90), -2)
    table = {"size": values}
    profiles = profile_clusters(table, labels, TablePreparer().fit(table))
    assert [profile.cluster for profile in profiles] == [0, 3, 200]
    for profile in profiles:
        inside, outside = (
            (labels == profile.cluster).filled(0),
            (labels != profile.cluster).filled(0),
        )
        [trait] = profile.overview
        assert trait.median == np.nanmedian(values[inside])
        assert trait.median_elsewhere == np.nanmedian(values[outside])
        assert abs(profile.values["size"] - trait.median) <= 1.5
        assert inside[profile.typical_rows].all()


def test_a_short_list_is_described_by_its_parts():
    table = {"at": [[1.0, 5.0], [1.0, 9.0]]}
    first, _ = profile_clusters(table, [0, 1], TablePreparer().fit(table))
    assert first.values == {"at[0]": 1, "at[1]": 5}
    assert list(map(str, first.traits)) == ["at[1] 5 vs 9"]


def test_typical_rows_are_no_copies():
    table = {"size": [5, 5, 5, 4, 7]}
    [profile] = profile_clusters(table, [0] * 5, TablePreparer().fit(table))
    assert [table["size"][row] for row in profile.typical_rows] == [5, 4, 7]


def test_digits_tell_clusters_apart():
    labels = np.arange(90) % 3
    level = np.array([4000.012, 4000.016, 9000])[labels] + random.uniform(-1e-5, 1e-5, 90)
    table = {"level": level}
    profiles = profile_clusters(table, labels, TablePreparer().fit(table))
    assert [profile.overview[0].inside for profile in profiles] == ["4000.012", "4000.016", "9000"]


@pytest.mark.parametrize(
    ("value", "text"),
    [(2019, "2019"), (12345.6, "12,346"), (0.123456, "0.1235"), (-0.0, "0"), (2e-9, "2e-09")],
)
def test_rounding(value, text):
    assert rounded(value) == text


@pytest.mark.parametrize(("unit", "text"), [("kg", "-2 kg vs 3 kg"), ("$", "-$2 vs $3")])
def test_stated_units_are_kept(unit, text):
    schema = pa.schema([marks.marked(pa.field("net", pa.float64()), unit=unit)])
    assert distinctions(pa.table({"net": 5.0 * LABELS - 2}, schema))[0] == f"net {text}"


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        (np.array(["2021-03-01", "2024-07-09"])[LABELS], "2021-03-01 vs 2024-07-09"),
        (pd.to_datetime(LABELS + 8, unit="h"), "1970-01-01 08:00:00 vs 1970-01-01 09:00:00"),
        (pd.to_timedelta(LABELS + 1, unit="m"), "0:01:00 vs 0:02:00"),
        (pd.to_datetime(LABELS, unit="D").tz_localize("Asia/Tokyo"), "1970-01-01 vs 1970-01-02"),
        (pd.cut(LABELS, [-1, 0, 1]), "(-1, 0] 100% vs 0%"),
        (LABELS == 0, "true 100% vs 0%"),
    ],
)
def test_dates_and_levels_are_spelled_as_such(cells, text):
    assert distinctions(pd.DataFrame({"it": cells}))[0] == f"it {text}"
    assert distinctions(pd.DataFrame({"it": cells, "vector": list(VECTORS)}))[0] == f"it {text}"


@pytest.mark.parametrize(
    "embedding",
    [
        {},
        {"emb": list(VECTORS)},
        {f"emb_{place}": part for place, part in enumerate(VECTORS.T[:9])},
        {str(place): part for place, part in enumerate(VECTORS.T)},
    ],
    ids=["none", "lists", "named", "numbered"],
)
def test_topics_get_words_and_never_coordinates(embedding):
    expected = ["text: card, stolen, was", "text: café, closed, is"]
    assert distinctions({"text": TEXTS, **embedding}) == expected


def test_a_bare_matrix_is_described_by_its_columns_unless_it_is_an_embedding():
    assert distinctions(VECTORS) == ["", ""]
    assert distinctions(VECTORS[:, :1])[0].startswith("x0 ")


def test_chance_is_not_reported():
    frame, _ = shop(400)
    table = {**frame.to_dict("list"), "vector": list(random.normal(size=(400, 8)))}
    assert set(distinctions(table, random.permutation(400) % 40)) == {""}


def test_row_order_does_not_matter_beyond_the_sample():
    frame, labels = shop(5000)
    frame["note"] = [f"w{row % 997} topic{labels[row] * (row % 7)}" for row in range(5000)]
    order = random.permutation(5000)
    first, second = describe(frame, labels), describe(frame.iloc[order], labels[order])
    second["typical_row"] = order[second["typical_row"]]
    pd.testing.assert_frame_equal(first, second)


def test_a_place_may_span_the_date_line():
    table = {"lat": [0.0, 0.0, 60.0], "lon": [179.0, -179.0, 10.0]}
    across, _ = describe(table, [0, 0, 1]).to_pylist()
    assert (across["latitude"], abs(across["longitude"])) == pytest.approx((0, 180))
    assert across["radius_km"] == pytest.approx(111.2, abs=0.1)


def test_labels_may_be_a_column_with_gaps():
    frame, labels = shop()
    frame["found"] = pd.array([None, *labels[1:]], "Int64")
    for given in ("found", frame["found"]):
        result = describe(frame, given)
        assert result["size"].tolist() == [59, 60]
        assert "found" not in result["set_apart_by"][0]


def test_one_cluster_and_none():
    frame, _ = shop()
    assert distinctions(frame, np.zeros(120, int)) == [""]
    assert distinctions(frame, np.full(120, -1)) == []


@pytest.mark.parametrize(
    ("labels", "message"),
    [([0, 1], "2 labels for 120 rows"), (LABELS / 2, "one integer a row"), ("z", "no column 'z'")],
)
def test_wrong_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        describe(shop()[0], labels)
