import pickle
from dataclasses import replace

import numpy as np
import pytest

import toy_survey
from changed_hardware import changed, heard_at, surveyed
from csisurvey.evaluate.quick_estimate import FOLDS, MOST_MISSES, QuickEstimate
from csisurvey.models.radiomap.mapper import Mapper
from csisurvey.models.radiomap.observations import WINDOWS_PER_VISIT
from csisurvey.site.layout import Site
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.edits import add_capture

POINTS = 0.6 * np.array([(x, y) for x in range(14) for y in range(10)])
SURVEY = surveyed(POINTS)
KNOWN = len(POINTS) - 10  # the last row is surveyed afterwards


@pytest.fixture(scope="module")
def known():
    return QuickEstimate.of(SURVEY[SURVEY.capture < KNOWN], Site())


@pytest.fixture
def learned(monkeypatch):
    """The positions that each map has been fitted to."""
    positions, fit = [], Mapper.fit
    monkeypatch.setattr(Mapper, "fit", lambda self, part: positions.append(part.samples.xy) or fit(self, part))
    return positions


def holds(positions, xy):
    return np.isclose(positions, xy).all(axis=1).any()


def test_updates_stay_close_to_a_fresh_estimate_and_refit_one_fold_each(known, learned):
    quick = known
    for number in range(KNOWN, len(POINTS)):
        quick = pickle.loads(pickle.dumps(quick.updated([], SURVEY[SURVEY.capture == number])))
        assert len(learned) == number - KNOWN + 1
        assert not holds(learned[-1], POINTS[number])
    # Every fix is from one of the latest maps, which held its point out.
    assert all(any(not holds(positions, xy) for positions in learned[-FOLDS:]) for xy in POINTS)
    ours, fresh = quick.evaluation, QuickEstimate.of(SURVEY, Site()).evaluation
    assert ours.xy == pytest.approx(fresh.xy)
    assert ours.errors.mean() == pytest.approx(fresh.errors.mean(), rel=0.1)
    assert ours.in_radius90 == pytest.approx(fresh.in_radius90, abs=0.05)
    assert len(known.evaluation.xy) == KNOWN  # the earlier estimate is as it was


def test_a_pause_in_a_walk_gives_no_more_fixes_than_a_visit(tmp_path):
    path = np.concatenate([np.linspace((0, 5), (2, 5), 200), np.tile((2.4, 5), (600, 1))])
    with toy_survey.create(tmp_path) as project:
        with project.edit("Walk") as edit:
            add_capture(edit, 1, path, toy_survey.recordings(path))
        errors = QuickEstimate.of(load_dataset(project), project.site).evaluation
    assert (errors.walking & (errors.xy[:, 0] > 2.3)).sum() == WINDOWS_PER_VISIT


def test_a_second_visit_is_held_out_with_the_first(known, learned):
    again = replace(heard_at(POINTS[[57]] + 0.02, seed=1), capture=np.full(10, 500))
    quick = known.updated([], again)
    assert not any(holds(positions, POINTS[57]) for positions in learned)
    assert len(quick.evaluation.spots(1).xy) == KNOWN


def test_removed_points_leave_the_estimate_and_as_many_maps(known, learned):
    quick = known.updated([3, 64, 65], SURVEY[:0])
    assert len(learned) == 3
    for xy in POINTS[[3, 64, 65]]:
        assert not any(holds(positions, xy) for positions in [quick.evaluation.xy, *learned])


def test_a_large_change_needs_a_fresh_estimate(known):
    assert known.updated(range(20), SURVEY[:0]) is None


def test_new_points_from_changed_hardware_soon_need_a_fresh_estimate(known):
    quick = known
    for number in range(MOST_MISSES):
        assert quick.can_update
        visit = changed(heard_at(POINTS[[33 + 31 * number]] + 0.3))
        quick = quick.updated([], replace(visit, capture=np.full(10, 500 + number)))
    assert not quick.can_update


def test_new_points_are_corrected_like_the_latest_hardware():
    later = (SURVEY.capture >= KNOWN - 30)[:, None, None, None]
    survey = replace(SURVEY, csi=np.where(later, changed(SURVEY).csi, SURVEY.csi))
    quick = QuickEstimate.of(survey[survey.capture < KNOWN], Site())
    quick = quick.updated([], survey[survey.capture >= KNOWN])
    assert quick.evaluation.errors[KNOWN:].mean() < 0.3
