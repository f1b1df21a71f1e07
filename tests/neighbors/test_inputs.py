"""Every form of input gives the same answer, and bad input gives a clear error."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.cuda import discovery

ROWS = np.random.default_rng(0).integers(0, 50, (60, 3)).astype(np.float64)

FUNCTIONS = {
    "knn": lambda X, **options: gpuclust.knn(X, 3, **options)[1],
    "pairwise": lambda X, **options: gpuclust.pairwise_distances(X, **options),
    "natural": lambda X, **options: gpuclust.natural_neighbors(X, **options).counts,
    "tree": lambda X, **options: gpuclust.minimum_spanning_tree(X, **options)[0],
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


def memory_map(folder):
    np.save(folder / "rows.npy", ROWS)
    return np.load(folder / "rows.npy", mmap_mode="r")


FORMS = {
    "list": lambda folder: ROWS.tolist(),
    "fortran": lambda folder: np.asfortranarray(ROWS),
    "strided": lambda folder: np.repeat(ROWS, 2, axis=1)[:, ::2],
    "half": lambda folder: ROWS.astype(np.float16),
    "uint8": lambda folder: ROWS.astype(np.uint8),
    "big_endian": lambda folder: ROWS.astype(">f4"),
    "long_double": lambda folder: ROWS.astype(np.longdouble),
    "memory_map": memory_map,
    "pandas": lambda folder: pytest.importorskip("pandas").DataFrame(ROWS).convert_dtypes(),
    "polars": lambda folder: pytest.importorskip("polars").DataFrame(ROWS),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_forms_of_input(device, form, tmp_path):
    assert_array_equal(gpuclust.knn(form(tmp_path), 4, device=device)[1], gpuclust.knn(ROWS, 4)[1])


@each_function
def test_input_is_left_alone(function):
    rows = np.concatenate([ROWS, ROWS[:5]]) * -(2.0**-500)
    before = rows.tobytes()
    function(rows)
    assert rows.tobytes() == before


@each_function
@pytest.mark.parametrize("chosen", ["auto", "cpu"])
def test_input_on_a_gpu_gives_results_there(cuda_device, function, chosen):
    xp = discovery.open_device().xp
    result = function(xp.to_device(ROWS), device=chosen)
    assert discovery.is_on_gpu(result)
    assert_array_equal(xp.to_host(result), function(ROWS, device="cpu"))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_pytorch_tensors_on_a_gpu(dtype):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(ROWS.T, device="cuda", dtype=getattr(torch, dtype), requires_grad=True).T
    assert_array_equal(gpuclust.knn(tensor, 4)[1].get(), gpuclust.knn(ROWS, 4)[1])


@each_function
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_the_first_bad_value_is_named(device, function, value, word):
    rows = ROWS.copy()
    rows[41, 2] = rows[50, 0] = value
    with pytest.raises(ValueError, match=f"{word} at row 41, column 2"):
        function(rows, device=device)


def test_a_bad_value_is_named_by_its_row_in_the_whole_input():
    rows = np.zeros((3_000_000, 1), np.float32)
    rows[[2_500_000, 2_900_000]] = np.nan
    with pytest.raises(ValueError, match="row 2500000, column 0"):
        gpuclust.knn(rows, 1, device="cpu")


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.empty((0, 3)), ValueError, "no rows"),
        ([], ValueError, "no rows"),
        (np.arange(9.0), ValueError, "reshape"),
        (np.zeros((9, 2, 2)), ValueError, "2D"),
        (np.ma.masked_equal(ROWS, ROWS[0, 1]), ValueError, "NaN at row 0, column 1"),
        ([[1.0, None]] * 9, ValueError, "NaN at row 0, column 1"),
        (ROWS.astype("datetime64[s]"), ValueError, "real numbers"),
        (ROWS.astype(complex), ValueError, "Complex"),
        (scipy.sparse.csr_array(ROWS), TypeError, "toarray"),
    ],
)
def test_bad_matrices(X, error, message):
    with pytest.raises(error, match=message):
        gpuclust.knn(X, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gpuclust.knn(ROWS, 60), "k=60 .* n=60"),
        (lambda: gpuclust.knn(ROWS, 61, queries=ROWS), "k=61 .* n=60"),
        (lambda: gpuclust.knn(ROWS, 0), "k must be an integer of at least 1"),
        (lambda: gpuclust.knn(ROWS, 2.5), "k must be an integer"),
        (lambda: gpuclust.knn(ROWS, 2, queries=ROWS[:, :2]), "queries has 2 columns, but X has 3"),
        (lambda: gpuclust.knn(ROWS, 2, device="gpu"), "'auto', 'cpu' or 'cuda'"),
        (lambda: gpuclust.knn(ROWS, 2, n_jobs=0), "n_jobs"),
        (lambda: gpuclust.reverse_knn_counts([[1], [2]]), "between 0 and 1, but include 2"),
        (lambda: gpuclust.reverse_knn_counts([[-1], [0]]), "include -1"),
        (lambda: gpuclust.reverse_knn_counts(ROWS), "integers"),
    ],
)
def test_bad_parameters(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_what_cannot_fit_is_refused_with_the_amount(monkeypatch):
    monkeypatch.setattr(CpuBackend, "free_bytes", lambda self: 10**9)
    rows = np.zeros((1_000_000, 1), np.float32)
    with pytest.raises(
        MemoryError, match=r"needs 4\.0 TB of memory, and 1 GB is free\. Pass X in parts"
    ):
        gpuclust.pairwise_distances(rows, device="cpu")
    with pytest.raises(MemoryError, match=r"needs 12 GB .* Lower k"):
        gpuclust.knn(rows, 1000, device="cpu")


def test_too_many_rows_are_refused_unread():
    with pytest.raises(ValueError, match="at most 2,147,"):
        gpuclust.knn(np.broadcast_to(np.float32(1), (2**31, 1)), 1, device="cpu")
