"""The one command for a real GPU keeps to its limits, and says truly how each step went."""

import sys

from benchmarks import gpu


def python(name, code, seconds=60, is_published=False):
    return gpu.Step(name, seconds, [sys.executable, "-c", code], is_published)


def test_the_steps_fit_in_eight_minutes_and_name_files_that_exist():
    assert sum(step.seconds for step in gpu.steps()) < 480
    files = [word for step in gpu.steps() for word in step.command if word.endswith(".py")]
    assert files
    assert all((gpu.ROOT / file).exists() for file in files)


def test_a_step_that_fails_or_hangs_does_not_stop_the_others(monkeypatch, tmp_path):
    steps = [
        python("broken", "raise SystemExit('the cause')"),
        python("hanging", "import time; time.sleep(600)", seconds=0.5),
        gpu.Step("absent", 1, ["no-such-program"]),
        python("table", "print('| a table |')", is_published=True),
    ]
    monkeypatch.setattr(gpu, "steps", lambda: steps)
    path = tmp_path / "report.md"
    assert gpu.main(["--output", str(path)]) == 1
    for expected in (
        "| broken | FAILED |",
        "```\nthe cause\n```",
        "| hanging | STOPPED at its limit of 0.5 s |",
        "no-such-program is not installed",
        "| table | passed |",
        "\n| a table |\n",
    ):
        assert expected in path.read_text()
    assert gpu.main(["table", "--output", str(path)]) == 0
