from dataclasses import replace

import numpy as np
import pytest

from csisurvey.models.radius import USUAL_SCALE, fitted_scale
from csisurvey.site.layout import Site
from csisurvey.tracking.locator import Locator
from model_surveys import BETWEEN, standing


@pytest.fixture(scope="module")
def locator():
    return Locator.train("radiomap", standing(), Site())


def test_a_large_survey_gets_the_scale_that_holds_nine_in_ten():
    needed = np.random.default_rng(0).rayleigh(0.35, 5000)
    assert np.mean(needed <= fitted_scale(needed, len(needed))) == pytest.approx(0.9, abs=0.01)


def test_one_wild_point_does_not_set_a_small_surveys_scale():
    assert fitted_scale(np.r_[np.full(7, 0.6), 30], 8) < 1.2 * USUAL_SCALE


@pytest.mark.parametrize("track", [False, True])
def test_levels_that_fit_no_position_widen_the_radius(locator, track):
    clear = standing(BETWEEN[[5]], packets=200)
    # Opposite corners are both weaker, which no move explains.
    shadowed = replace(clear, csi=clear.csi * np.float32([0.8, 1.25, 0.8, 1.25])[:, None, None])
    before, after = (locator.locate(data, track=track).fixes.radius90[-1] for data in (clear, shadowed))
    assert after > 1.4 * before
