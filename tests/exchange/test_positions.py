"""One mistyped position in a dataset is refused."""

import numpy as np
import pytest

from csisurvey.errors import SurveyError
from csisurvey.exchange.importer import import_file
from exchange_surveys import dataset, saved


def with_walk():
    arrays = dataset(captures=7)
    arrays["xy"][60:] = np.linspace((0.5, 0.5), (3, 1.5), 10)
    return arrays


@pytest.mark.parametrize("packet", [40, 44, 49, 60, 65, 69])
def test_one_packet_in_centimetres_is_named(tmp_path, packet):
    arrays = with_walk()
    arrays["xy"][packet] *= 100
    with pytest.raises(SurveyError, match=f"`xy` at packet {packet}, in capture {packet // 10}, is"):
        import_file(saved(tmp_path / "in.npz", arrays), tmp_path / "site.survey")


def test_a_slip_that_lands_on_the_site_does_not_make_a_walk(tmp_path):
    arrays = dataset(captures=9)
    arrays["xy"][:10], arrays["xy"][3] = (0.03, 0.03), (3, 3)
    with pytest.raises(SurveyError, match="at packet 3,"):
        import_file(saved(tmp_path / "in.npz", arrays), tmp_path / "site.survey")


def test_walks_that_leave_the_points_or_lie_elsewhere_are_kept(tmp_path):
    arrays = with_walk()
    arrays["xy"][50:60] = np.linspace((0, 0), (20, 0), 10)
    arrays["xy"][60:] += 200
    assert import_file(saved(tmp_path / "in.npz", arrays), tmp_path / "site.survey").captures == 7
