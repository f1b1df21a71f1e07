from sklearn.utils.estimator_checks import parametrize_with_checks

from gpuclust import MSTDC, RNNLDH, AutoCluster


@parametrize_with_checks([AutoCluster(), RNNLDH(), MSTDC()])
def test_estimator_checks(estimator, check):
    check(estimator)
