"""What is wrong with a table, worded so that a caller can name the row in its own way."""

MEND = "Mend or empty the cell, or leave the column out with `exclude`."


class TableError(ValueError):
    """`row` is the position of the row at fault, if there is one. Parameters are in backticks."""

    def __init__(self, problem: str, row: int | None = None) -> None:
        super().__init__(problem, row)
        self.problem = problem
        self.row = row

    def worded(self, place: str) -> str:
        """The message, with `place` for the row."""
        return self.problem if self.row is None else f"In {place}, {self.problem}"

    def __str__(self) -> str:
        return self.worded(f"row {self.row} (counting from 0)")
