import numpy as np
import pytest

from csisurvey.models import features
from csisurvey.survey.dataset import Windows
from model_surveys import standing

pytestmark = pytest.mark.filterwarnings("error")
PLAIN = np.array([1])


def test_levels_average_power_and_skip_what_is_missing():
    csi = np.array([[[1, 7j], [np.nan, np.nan]]], np.complex64)
    np.testing.assert_allclose(features.decibels(csi), [[[0, 20 * np.log10(7)], [np.nan, np.nan]]], atol=1e-5)
    np.testing.assert_allclose(features.antenna_levels(csi), [[10 * np.log10(25), np.nan]], atol=1e-5)
    np.testing.assert_allclose(features.link_levels(csi), [10 * np.log10(25)], atol=1e-5)


def test_a_zero_is_a_deep_fade_but_all_zeros_were_not_heard():
    csi = np.array([[[0, 2**0.5]], [[0, 0]]], np.float32)
    assert features.decibels(csi)[0, 0, 0] == pytest.approx(-30, abs=1e-4)
    assert features.heard(csi).tolist() == [True, False]
    assert np.isnan(features.link_levels(csi)[1])


def test_phasors_and_correlations_drop_the_packets_own_phase():
    csi = np.array([[[2j], [-3], [5]]], np.complex64) * np.exp(0.7j)
    np.testing.assert_allclose(features.phasors(csi, PLAIN).ravel(), [1j, -1], atol=1e-6)
    np.testing.assert_allclose(features.phasors(csi, PLAIN, adjacent=True).ravel(), [-1j, -1], atol=1e-6)
    np.testing.assert_allclose(features.correlations(csi, PLAIN).ravel(), [-1j, 1j, -1], atol=1e-6)


def test_jumps_are_found_link_by_link_and_folded_away():
    steady, jumpy = standing(), standing()
    for link, parts in ((1, 4), (2, 2)):
        jumps = np.random.default_rng(0).integers(parts, size=(len(jumpy), 3, 1))
        jumpy.csi[:, link] *= np.exp(2j * np.pi * jumps / parts)
    folds = features.phase_folds(jumpy)
    assert folds.tolist() == [1, 4, 2, 1]
    for read in (features.phasors, features.correlations):
        np.testing.assert_allclose(read(jumpy.csi, folds), read(steady.csi, folds), atol=1e-4)


def test_only_an_online_link_can_be_silent():
    csi = np.full((1, 2, 3, 1, 1), np.nan, np.float32)
    csi[0, 0, 0] = 1
    windows = Windows(csi, np.array([[True, True, False]]), np.zeros(1))
    assert features.silent_links(windows).tolist() == [[False, True, False]]
