import numpy as np
import pytest

import toy_survey
from csisurvey.exchange.npz import read_dataset
from csisurvey.site.layout import Site
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.listening import ALWAYS
from csisurvey.tracking.locator import Locator
from csisurvey.tracking.misfit import MisfitHistory

BETWEEN = np.repeat([(x + 0.5, y + 0.5) for x in range(3) for y in range(3)], 10, axis=0)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    with toy_survey.create(tmp_path_factory.mktemp("toy")) as project:
        return load_dataset(project)


def judge(survey, heard, online=()):
    data = toy_survey.assemble(heard, survey.links, dict.fromkeys(online, ALWAYS))
    return Locator.train("knn", survey, Site()).judge(data.windows(data.window_rows(10)))


def test_spots_between_the_points_fit_and_another_room_does_not(survey):
    assert (judge(survey, toy_survey.recordings(BETWEEN)).strangeness < 1).all()
    assert (judge(survey, toy_survey.recordings(BETWEEN + 8)).strangeness > 1).all()


def test_a_moved_receiver_is_named(survey):
    verdict = judge(survey, toy_survey.recordings(BETWEEN, toy_survey.RECEIVERS | {"west": (-9.0, -3.0)}))
    assert (verdict.strangeness > 1).all()
    assert survey.links[np.bincount(verdict.suspect).argmax()].node == "west"


def test_an_unplugged_receiver_is_no_evidence_but_a_silent_one_is(survey):
    heard = toy_survey.recordings(np.tile((3.0, 0.0), (20, 1)))
    del heard["east"]
    unplugged, silent = (judge(survey, heard, online).strangeness.mean() for online in ([], ["east"]))
    assert 3 * unplugged < min(silent, 1)


def test_two_points_are_too_few_to_call_anything_strange(survey):
    assert not judge(survey[survey.capture <= 2], toy_survey.recordings(BETWEEN + 8)).strangeness.any()


def test_a_slight_misfit_counts_through_a_walk_but_not_while_standing():
    walking, standing = MisfitHistory(), MisfitHistory()
    assert [walking.fits(0.9, 0.25, still=0) for _ in range(60)][::59] == [True, False]
    assert all(standing.fits(0.9, 0.25, still=1) for _ in range(60))
    assert [walking.fits(0.2, 0.25, still=1) for _ in range(20)][-1]


def test_a_real_building_has_few_false_alarms_and_notices_its_far_end(shared):
    data = read_dataset(shared / "bench/tasks/building.npz")
    x, held_out = data.xy[:, 0], np.load(shared / "bench/tasks/building.npz")["fold"] == 0

    def alarms(surveyed, tried):
        return (
            Locator.train("knn", surveyed, Site()).judge(tried.windows(tried.window_rows(10))).strangeness > 1
        ).mean()

    assert alarms(data[~held_out], data[held_out]) < 0.05
    assert alarms(data[x < 17], data[x > 22]) > 0.7
