"""The commands, from arguments to files and messages."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from typer.main import get_command
from typer.testing import CliRunner

import gpuclust
from gpuclust.backends.cuda import discovery
from gpuclust.cli import methods
from gpuclust.cli.app import app, main
from gpuclust.cli.deferral import defer

X, TRUTH = make_blobs([200, 120, 60], centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
X = X.round(4)


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def fit_json(*arguments):
    result = run("fit", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def blobs(save):
    rows = [
        f"{n},p{n},{x},{y},{'abc'[c]}" for n, ((x, y), c) in enumerate(zip(X, TRUTH, strict=True))
    ]
    return save("\n".join(["no,name,east,north,kind", *rows]))


@pytest.fixture
def no_gpu(monkeypatch):
    def set_outcome(present=False):
        monkeypatch.setattr(
            discovery, "_outcome", discovery.GpuUnavailableError("No driver.", present)
        )

    return set_outcome


@pytest.mark.parametrize("method", methods.ESTIMATORS)
def test_labels_are_the_estimators(blobs, method):
    needed = {"dbscan": {"eps": 1.5}, "k-means": {"n_clusters": 3}}.get(method, {})
    options = [f"--{name.replace('_', '-')}={value}" for name, value in needed.items()]
    summary = fit_json(blobs, "--method", method, *options, "-o", "labels.npy")
    expected = getattr(gpuclust, methods.ESTIMATORS[method])(**needed).fit_predict(X)
    np.testing.assert_array_equal(np.load("labels.npy"), expected)
    assert [cluster["size"] for cluster in summary["clusters"]] == np.bincount(expected + 1)[
        1:
    ].tolist()
    assert summary["n_clusters"] == 3


def test_the_summary_describes_the_clusters(blobs):
    with blobs.open("a") as file:
        file.write("\n380,gap,,,a")
    summary = fit_json(blobs, "--truth", "kind", "--assign-noise")
    assert summary["columns_used"] == ["east", "north"]
    assert summary["columns_left_out"] == {
        "no": "row numbers",
        "name": "text",
        "kind": "the true labels",
    }
    assert (summary["n_rows"], summary["n_noise"], summary["n_left_out"]) == (381, 0, 1)
    assert summary["notes"] == ["No cluster for 1 row with empty cells in east, north."]
    assert summary["scores"]["adjusted_rand_index"] == 1
    smallest = summary["clusters"][2]
    typical, trait = smallest["typical_row"], smallest["set_apart_by"][0]
    assert typical["name"] == f"p{typical['row'] - 1}"
    assert list(typical["values"].values()) == X[typical["row"] - 1].tolist()
    assert np.linalg.norm(X[typical["row"] - 1] - [0, 12]) < 0.7
    assert (trait["column"], round(trait["median"]), round(trait["median_elsewhere"])) == (
        "north",
        12,
        0,
    )


def test_names_are_printed_and_drawn_as_text(save):
    names = ["[/bold] :smile:", r"$\bad{$ " + "\x1b[2J"]
    path = save("\n".join([",".join(names), *(f"{x},{y}" for x, y in X)]), "[red]a.csv")
    result = run("fit", path.name, "--plot", "a.png")
    assert "3 clusters in 380 rows of [red]a.csv" in result.stdout
    assert r"[/bold] :smile:, $\bad{$ \x1b[2J" in result.stdout
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_a_swamped_column_is_recovered_unless_the_units_must_stay(save):
    wide = np.random.default_rng(0).normal(0, 1000, len(X))
    path = save("\n".join(["east,grams", *map("{},{}".format, X[:, 0], wide)]))
    prepared = fit_json(path)
    assert (prepared["n_clusters"], prepared["scaled"]) == (2, True)
    assert re.search("Prepared +Standardised the columns, since grams", run("fit", path).stdout)
    assert fit_json(path, "--scale")["n_clusters"] == 2
    for raw in (fit_json(path, "--no-scale"), fit_json(path, "--eps", 300)):
        assert (raw["n_clusters"], raw["scaled"], raw["preparation"]) == (1, False, [])


def test_haversine_joins_a_cluster_across_the_date_line(save):
    longitudes = (X[:, 0] + 360) % 360 - 180
    path = save("\n".join(["lon,lat", *map("{},{}".format, longitudes, X[:, 1])]))
    summary = fit_json(path, "--plot", "map.svg")
    assert (summary["metric"], summary["n_clusters"]) == ("haversine", 3)
    assert fit_json(path, "--metric", "euclidean")["n_clusters"] > 3
    assert fit_json(path, "--eps", 1.5)["metric"] == "euclidean"


def test_an_embedding_is_compared_by_angle(save):
    lengths = np.random.default_rng(0).uniform(1, 100, (len(X), 1))
    rows = (np.tile(X + 3, 4) * lengths).tolist()
    path = save("\n".join(["year,vector", *(f'{n % 7}.5,"{row}"' for n, row in enumerate(rows))]))
    summary = fit_json(path)
    assert (summary["columns_used"], summary["metric"]) == (["vector"], "cosine")
    assert fit_json(path, "--method", "path-length", "--bins", 2)["metric"] == "euclidean"


def test_a_row_with_an_empty_cell_is_placed_and_marked(blobs):
    with blobs.open("a") as file:
        file.write("\n380,gap,12,,b")
    summary = fit_json(blobs, "-o", "out.csv")
    assert (summary["n_left_out"], summary["n_incomplete"]) == (0, 1)
    header, first, *_, last = Path("out.csv").read_text().splitlines()
    assert (header[-18:], first[-6:], last) == (
        "cluster,incomplete",
        ",false",
        "380,gap,12,,b,1,true",
    )


def test_weights_reach_the_estimator(save):
    weights = np.where(TRUTH == 2, 9, 1)
    path = save("\n".join(["x,y,w", *map("{},{},{}".format, *X.T, weights)]))
    fit_json(path, "--weights", "w", "--assign-noise", "-o", "a.npy")
    assert set(np.load("a.npy")[TRUTH == 2]) == {0}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            "--n-clusters 2 --metric cosine --n-jobs 1",
            {"n_clusters": 2, "metric": "cosine", "n_jobs": 1},
        ),
        (
            "--method rnn-ldh --n-neighbors 9 --min-cluster-size 70",
            {"n_neighbors": 9, "min_cluster_size": 70},
        ),
        ("--method mst-dc --cut global --n-std 2.5", {"cut": "global", "n_std": 2.5}),
        (
            "--method path-length --bins 9,8 --range -5:16 --techniques conn,maxpathl "
            "--consensus majority "
            "--consensus-threshold 0.4 --min-population 1 --drop-fraction 0 --embedding symmetric",
            {
                "bins": [9, 8],
                "range": (-5, 16),
                "techniques": ["conn", "maxpathl"],
                "consensus": "majority",
                "consensus_threshold": 0.4,
                "min_population": 1,
                "drop_fraction": 0,
                "embedding": "symmetric",
            },
        ),
    ],
)
def test_options_reach_the_parameters(blobs, monkeypatch, options, expected):
    built = []
    build = methods.build_estimator
    monkeypatch.setattr(methods, "build_estimator", lambda *a: built.append(build(*a)) or built[0])
    fit_json(blobs, *options.split())
    assert {name: built[0].get_params()[name] for name in expected} == expected


@pytest.mark.parametrize(
    "options",
    [
        "scales",
        "parents --method rnn-ldh",
        "tree --method mst-dc",
        "visibility --method path-length",
        "techniques --method path-length",
    ],
)
def test_each_kind_of_picture_is_saved(blobs, options):
    assert fit_json(blobs, "--plot", "a.pdf", "--plot-kind", *options.split())["written"] == [
        "a.pdf"
    ]
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("text", ["x,y\n1.5,2\n", "x\n" + "0.5\n" * 30, "1.5 2 3\n4 5.5 7\n"])
def test_tiny_tables_are_one_cluster(save, text):
    assert run("fit", save(text), "--plot", "a.png").stdout.startswith("1 cluster in")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--device cuda", "No driver."),
        ("--method rnn-ldh --n-neighbors 380", "--n-neighbors"),
        ("--method mst-dc --cut wrong", "'adaptive' or 'global'"),
        ("--method mst-dc --n-std 2", "needs --cut global"),
        ("--bins 5", "--bins needs --method path-length"),
        ("--method path-length --bins many", "like 20 or 20,10"),
        ("--method path-length --metric cosine", "--metric needs --method auto or"),
        ("--plot a.png --plot-kind tree", "needs --method mst-dc"),
        ("--metric haversine --scale", "would distort"),
        ("--separator ab", "one character"),
        ("--encoding morse", "such as cp1251"),
        ("--sheet a", "apply to .npz"),
        ("--save data.csv", "it is the input"),
        ("--save out.csv", "is written too"),
        ("--report a.txt", "must end in .html"),
        ("--like data.csv", "not a gpuclust model"),
        ("--truth nothing", "no column 'nothing'"),
        ("--plot nowhere/a.png", "there is no folder"),
    ],
)
def test_errors_name_the_file_and_write_nothing(blobs, no_gpu, options, message):
    no_gpu()
    result = run("fit", blobs.name, "-o", "out.csv", *options.split())
    assert (result.exit_code, result.stdout) == (1, "")
    assert re.search(rf"^error: data.csv: .*{message}.*\n$", result.stderr, re.MULTILINE)
    assert list(Path().iterdir()) == [Path(blobs.name)]


def test_a_bad_output_path_fails_before_the_input_is_read(save):
    assert "Cannot write" in run("fit", save(b"\xff"), "-o", "nowhere/a.csv").stderr


def test_a_missing_file():
    assert run("fit", "gone.csv").stderr == "error: gone.csv: There is no such file.\n"


def test_demo():
    result = run("demo")
    assert float(re.search(r"Rand index (\S+),", result.stdout)[1]) > 0.8
    assert Path("gpuclust-demo.png").stat().st_size > 10_000


@pytest.mark.parametrize(("present", "status"), [(False, 0), (True, 1)])
def test_info_says_why_there_is_no_gpu(no_gpu, present, status):
    no_gpu(present)
    result = run("info")
    assert (result.exit_code, "No driver." in result.stdout) == (status, True)


def test_a_pattern_arrives_whole_on_windows(save, monkeypatch):
    patterns = []
    monkeypatch.setattr(
        "gpuclust.cli.app.reporting_errors", lambda file, **_: patterns.append(file) or sys.exit()
    )
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr("sys.argv", ["gpuclust", "fit", "*.csv"])
    save("1", "a.csv")
    save("2", "b.csv")
    with pytest.raises(SystemExit):
        main()
    assert patterns == [Path("*.csv")]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "gpuclust", "fit", "--help"]
    root = Path(gpuclust.__file__).parents[1]
    result = subprocess.run(command, capture_output=True, text=True, check=True, cwd=root)
    assert "Cluster the rows" in result.stdout
    assert not re.search(
        r"\| +(numpy|numba|sklearn|matplotlib|pyarrow)$", result.stderr, re.MULTILINE
    )


def test_the_manual_names_every_option():
    manual = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")
    options = [one for name in ("fit", "predict") for one in get_command(app).commands[name].params]
    flags = {flag for option in options for flag in option.opts + option.secondary_opts}
    assert {flag for flag in flags if flag.startswith("-") and flag not in manual} == set()


def test_a_deferred_module_loads_when_it_is_first_used(tmp_path, monkeypatch):
    (tmp_path / "slow").mkdir()
    (tmp_path / "slow" / "__init__.py").write_text("import sys\nsys.loads.append(1)\nvalue = 7\n")
    (tmp_path / "slow" / "part.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "loads", [], raising=False)
    defer("slow")
    early = __import__("slow")
    assert sys.loads == []
    __import__("slow.part")
    assert (early.value, sys.modules["slow"].value, sys.loads) == (7, 7, [1])
