"""Three plain groups of rows, and the commands run on them in this process."""

import numpy as np
import pandas as pd

from tests.cli.test_commands import run

GROUP = np.arange(90) % 3
_random = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": _random.normal(12 * GROUP), "y": _random.normal(9 * GROUP)}).round(2)
POINTS = TABLE.to_numpy().tolist()


def succeed(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def fail(*arguments):
    result = run(*arguments)
    assert result.exit_code == 1, result.stdout
    return result.stderr
