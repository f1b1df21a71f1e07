"""The grid method's benchmarks, at a small size."""

from benchmarks import grid_bank, grid_speed


def test_the_benchmarks_print_a_row_for_each_job(capsys):
    grid_bank.main(["--rows", "2000", "--seeds", "1"])
    assert capsys.readouterr().out.count("| data") == 4
    grid_speed.main(["--only", "fit", "sight", "--rows", "500", "--cells", "99", "--repeats", "1"])
    printed = capsys.readouterr().out
    assert (printed.count("Fit of 500"), printed.count("among 99 cells")) == (3, 2)
