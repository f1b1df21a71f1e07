"""`gpuclust info` on a GPU. It needs none of the libraries that read files."""

import re

import numpy as np
from typer.testing import CliRunner

from gpuclust.backends.cuda import discovery, elementwise
from gpuclust.cli.app import app
from tests.kernels.nvrtc import shipped_kernel_files


def test_info_checks_every_file_of_kernels_and_prints_times(cuda_device, monkeypatch):
    monkeypatch.setattr("gpuclust.cli.gpu_checks.TIMED_NARROW", (90, 3))
    monkeypatch.setattr("gpuclust.cli.gpu_checks.TIMED_WIDE", (90, 20))
    gpu, files = discovery.open_device(), set()
    launch = gpu.launch
    monkeypatch.setattr(gpu, "launch", lambda file, *rest: (files.add(file), launch(file, *rest)))
    result = CliRunner().invoke(app, ["info"])
    assert (result.exit_code, result.stdout.count("same as the CPU")) == (0, 11)
    assert "tensor cores passed" in result.stdout
    assert len(re.findall(r"90 × \d+: \d+\.\d+ s", result.stdout)) == 4
    assert files == set(shipped_kernel_files()) - {elementwise.KERNELS}  # The arrays launch that.


def test_info_fails_if_the_gpu_differs(emulator, monkeypatch):
    checks = {"a check": lambda device: np.array([device])}
    monkeypatch.setattr("gpuclust.cli.info.checks", lambda: checks)
    result = CliRunner().invoke(app, ["info"])
    assert (result.exit_code, "a check: DIFFERENT" in result.stdout) == (1, True)
