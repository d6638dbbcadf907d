import numpy as np

from emotune.spaces.heads import fitting
from emotune.spaces.heads.classifier import compute_kernel
from emotune.spaces.space import normalize_vectors, softmax


def test_leave_one_out_estimate_equals_refit_without_row():
    rng = np.random.default_rng(0)
    features, values = normalize_vectors(rng.normal(size=(30, 8))), rng.random((30, 3))
    _, estimates = fitting._fit_kernel_ridge(features, features, values, np.array([7]))
    weights, _ = fitting._fit_kernel_ridge(
        np.delete(features, 7, 0), features, np.delete(values, 7, 0), np.array([0])
    )
    np.testing.assert_allclose(estimates, compute_kernel(features[7:8], features) @ weights, atol=1e-6)


def test_inverse_temperature_corrects_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(4000, 5)) * 2
    targets = rng.multinomial(1, softmax(logits))
    assert 0.3 < fitting.fit_inverse_temperature(3 * logits, targets) < 0.37


def test_thresholds_are_fitted_per_label():
    probabilities = np.random.default_rng(0).random((3000, 2))
    thresholds = fitting.fit_thresholds(probabilities, probabilities > [0.2, 0.6])
    np.testing.assert_allclose(thresholds, [0.2, 0.6], atol=0.03)
