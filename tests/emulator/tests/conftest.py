import pytest

from gpuclust.backends.cuda.discovery import open_device


@pytest.fixture(params=["fast", "checked", pytest.param("gpu", marks=pytest.mark.gpu)])
def gpu(request):
    if request.param == "gpu":
        return open_device()
    return request.getfixturevalue("make_emulator")(checked=request.param == "checked")
