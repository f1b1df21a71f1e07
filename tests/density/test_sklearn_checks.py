from sklearn.utils.estimator_checks import parametrize_with_checks

from gpuclust import MSTDC, RNNLDH


@parametrize_with_checks([RNNLDH(), MSTDC()])
def test_estimator_checks(estimator, check):
    check(estimator)
