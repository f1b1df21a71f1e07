"""A loaded model with its preparer."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline


def for_matrices(estimator: Any) -> Any:
    """A copy that expects no names with its rows, for a caller that has matched the columns."""
    twin = object.__new__(type(estimator))  # `copy.copy` would leave the search's index behind.
    vars(twin).update(vars(estimator))
    vars(twin).pop("feature_names_in_", None)
    return twin


class TablePipeline(Pipeline):
    """The steps "prepare" and "cluster", which label a table as the command line does."""

    def predict(self, X: Any, **params: Any) -> Any:
        """As the estimator's, but a row with too few cells to place it gets -1, with scores of 0.

        The preparer must fill such a row from some other, whose cluster would be a mere guess.
        """
        matrix, _, usable = self["prepare"].prepare(X)
        answers = for_matrices(self["cluster"]).predict(matrix, **params)
        if not isinstance(answers, tuple):
            return np.where(usable, answers, -1)
        labels, *others = answers
        return np.where(usable, labels, -1), *(np.where(usable, values, 0) for values in others)
