import warnings

import pytest

from gpuclust import WeakAgreementWarning


@pytest.fixture(autouse=True)
def only_expected_warnings():
    """Tests that care about weak agreement ask for the warning; NumPy's are always faults."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", WeakAgreementWarning)
        warnings.simplefilter("error", RuntimeWarning)
        yield
