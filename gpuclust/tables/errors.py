"""What is wrong with a table, worded so that a caller can name the row in its own way."""

MEND = "Mend or empty the cell."
LEAVE_OUT = "Or leave the column out with `exclude`."


class TableError(ValueError):
    """`row` is the position of the row at fault, if there is one. Parameters are in backticks.

    `when_fitting` is further advice, which is of no use to someone who applies a fitted model.
    """

    def __init__(self, problem: str, row: int | None = None, when_fitting: str = "") -> None:
        super().__init__(problem, row, when_fitting)
        self.problem = problem
        self.row = row
        self.when_fitting = when_fitting

    def at(self, row: int | None) -> "TableError":
        """The same fault, with its row counted otherwise."""
        return type(self)(self.problem, row, self.when_fitting)

    def in_place(self, place: str) -> "TableError":
        """The same fault, with its row named as `place`."""
        return type(self)(f"In {place}, {self.problem}", None, self.when_fitting)

    def __str__(self) -> str:
        if self.row is not None:
            return str(self.in_place(f"row {self.row} (counting from 0)"))
        return f"{self.problem} {self.when_fitting}".strip()


class NoRowsError(TableError):
    """A table with no rows, which is no mistake in one file among many."""
