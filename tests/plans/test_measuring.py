import numpy as np
import pytest

from csisurvey.errors import SurveyError
from csisurvey.site.layout import Shape
from csisurvey.site.plans import transforms
from csisurvey.site.plans.lengths import parse_length
from csisurvey.site.plans.snapping import Snapper

LENGTHS = {"4.5": 4.5, " 4,5 M ": 4.5, "450cm": 4.5, "4500 mm": 4.5, ",5": 0.5, "-2": -2, "1.250": 1.25, "0,125": 0.125}
LENGTHS |= {"10 ft": 3.048, "10,5 feet": 3.2004, "14' 9\"": 4.4958, "14′-9″": 4.4958, "14 ft 9": 4.4958, "6in": 0.1524}


@pytest.mark.parametrize("text", LENGTHS)
def test_lengths(text):
    assert parse_length(text) == pytest.approx(LENGTHS[text])


@pytest.mark.parametrize(
    "text", ["m", "4 yards", "1.2.3", "4 5", "4 m 50", "nan", "1e9", "9" * 30, "4,500", "4.500 mm"]
)
def test_unreadable_or_ambiguous_lengths(text):
    with pytest.raises(SurveyError, match=r"not a length|could mean"):
        parse_length(text)


def test_an_empty_field_asks_for_a_length():
    with pytest.raises(SurveyError, match="A length is needed"):
        parse_length(" ")


def test_two_spots_scale_and_turn_without_mirroring():
    fit = transforms.fit(np.array([(0, 100), (100, 100)]), np.array([(1, 1), (1, 6)]))
    assert transforms.apply(fit.to_metres, (0, 0)) == pytest.approx((-4, 1))
    assert (fit.stretched, fit.checked) == (False, False)


def test_more_spots_stretch_and_a_wrong_one_shows():
    pixels = np.array([(0, 0), (400, 0), (400, 300), (0, 300), (200, 150)])
    metres = pixels * (0.011, -0.013) + (2, 9)
    assert transforms.fit(pixels[:3], metres[:3]).to_metres == pytest.approx((0.011, 0, 0, -0.013, 2, 9))
    metres[4, 0] += 1
    fit = transforms.fit(pixels, metres)
    assert fit.checked
    assert fit.residual_m == pytest.approx([0.2, 0.2, 0.2, 0.2, 0.8])


def test_spots_in_a_line_or_on_top_of_each_other():
    fit = transforms.fit(np.array([(0, 0), (100, 1), (200, 0)]), np.array([(0, 0), (1, 0), (2, 0)]))
    assert (fit.stretched, fit.checked) == (False, True)
    with pytest.raises(SurveyError, match="apart"):
        transforms.fit(np.array([(0, 0), (100, 0)]), np.ones((2, 2)))


def test_snapping_prefers_corners_then_lines_then_squareness():
    snapper = Snapper([Shape(1, "room", ((0, 0), (4.03, 0), (4.03, 3), (0, 3)))])
    assert snapper.snap((3.95, 0.05), 0.15) == ((4.03, 0), "corner")
    assert snapper.snap((0.07, 1.52), 0.15) == ((0, 1.5), "line")
    assert snapper.snap((3.95, 1.3), 0.15, [(1, 1.234)]).xy == pytest.approx((4.03, 1.234))
    assert snapper.snap((2.04, 1.3), 0.15, [(1, 1.234)]) == ((2, 1.234), "grid")
    assert Snapper([]).snap((1.26, 2.01), 0.15) == ((1.3, 2), "grid")
