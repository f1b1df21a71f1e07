"""The ablation names rules that exist, and switching one off shows."""

import pkgutil

import numpy as np
import pytest

from benchmarks import ablation
from benchmarks.quality import Labelled
from benchmarks.workloads import topics
from tests.density import plain


@pytest.mark.parametrize("name", [name for rule in ablation.RULES.values() for name in rule])
def test_each_name_is_in_the_package(name):
    owner, attribute = f"gpuclust.{name}".rsplit(".", 1)
    assert hasattr(pkgutil.resolve_name(owner), attribute)


def test_small_groups_need_the_gaps(monkeypatch):
    monkeypatch.setattr(plain, "CASES", {"listings": plain.CASES["listings"]})
    monkeypatch.setattr(ablation, "topics", lambda *_, count: topics(300, 32, 3))
    X, y = plain.around(np.random.default_rng(0), 20 * np.eye(3), 40)
    sets = [Labelled("blobs", X, [y])]
    assert ablation.score_without("Gaps", sets, sets, 1)[1:3] == ["1", "1.000"]
    assert ablation.score_without("None", sets, sets, 1)[1:3] == ["0", "1.000"]
