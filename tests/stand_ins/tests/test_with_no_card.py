"""The stand-ins must be in place before CuPy is imported, so their tests get a process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kernels.nvrtc import needs_nvrtc

ROOT = Path(__file__).parents[3]
TESTS = ("tests/stand_ins", "tests/backends/test_arrays.py", "tests/backends/test_gpu_memory.py")


@needs_nvrtc
@pytest.mark.usefixtures("make_emulator")
def test_the_calls_into_real_cupy():
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--stand-ins", "-m", "gpu"]
    # Other packages' plugins, such as zarr's, would import CuPy first.
    alone = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = subprocess.run([*command, *TESTS], cwd=ROOT, env=alone, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "skipped" not in result.stdout
