"""The rows that AutoCluster finds most unusual."""

import numpy as np

from gpuclust.plot.palette import NOISE
from gpuclust.plot.view import sample_rows
from gpuclust.report.levels import JUDGED_ROWS
from gpuclust.report.subject import Subject
from gpuclust.storage.pipeline import for_matrices
from gpuclust.tables.outliers import most_outlying


def unusual_rows(subject: Subject) -> dict[int, float]:
    """Their outlier scores, the highest first. Of other rows than the fitted, noise is searched."""
    if not hasattr(subject.estimator, "chosen_"):
        return {}
    if (places := subject.fitted_places()) is not None:
        rows = np.flatnonzero(subject.labels >= NOISE)
        scores = subject.estimator.outlier_scores_[places[rows]]
    elif len(rows := np.flatnonzero(subject.labels == NOISE)):
        rows = rows[sample_rows(len(rows), JUDGED_ROWS)]
        model = for_matrices(subject.estimator)
        scores = model.predict(subject.as_fitted(rows), return_outlier_scores=True)[1]
    else:
        return {}
    highest = most_outlying(scores)
    return dict(zip(rows[highest].tolist(), scores[highest].tolist(), strict=True))
