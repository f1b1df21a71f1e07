"""A loaded model with its preparer."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline


class TablePipeline(Pipeline):
    """The steps "prepare" and "cluster", which label a table as the command line does."""

    def predict(self, X: Any, **params: Any) -> Any:
        """As the estimator's, but a row with too few cells to place it gets -1, with strength 0.

        The preparer must fill such a row from some other, whose cluster would be a mere guess.
        """
        matrix, _, usable = self["prepare"].prepare(X)
        answers = self["cluster"].predict(matrix, **params)
        if not isinstance(answers, tuple):
            return np.where(usable, answers, -1)
        labels, strengths = answers
        return np.where(usable, labels, -1), np.where(usable, strengths, 0)
