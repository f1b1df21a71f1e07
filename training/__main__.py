"""Train the default method's networks on simulated data, and write their weights."""

import argparse
from pathlib import Path

import numpy as np

from training.stages import Training

ROOT = Path(__file__).parent.parent


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "gpuclust/auto/networks.npz")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--share", type=float, default=1, help="of the usual number of data sets")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; they change no result")
    parser.add_argument(
        "--folder", type=Path, required=True, help="keeps each stage, so that a run can go on"
    )
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    networks = Training(
        arguments.folder, arguments.seed, arguments.share, arguments.jobs
    ).networks()
    layers = {
        f"{name} {index}": matrix
        for name, one in networks.items()
        for index, matrix in enumerate(one)
    }
    np.savez(arguments.output, allow_pickle=False, **layers)


if __name__ == "__main__":
    main()
