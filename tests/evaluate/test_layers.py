import numpy as np
import pytest

import toy_survey
from csisurvey.evaluate.layers import reception
from csisurvey.survey.choices import choose_sender
from csisurvey.survey.listening import ALWAYS, NEVER
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording


@pytest.fixture
def project(tmp_path):
    with Project.open(tmp_path / "a.survey", create=True) as project:
        yield project


def test_silence_is_total_loss_and_being_offline_is_unknown(project):
    heard = toy_survey.recordings(np.zeros((20, 2)))
    heard["west"] = Recording(heard["west"].packets[:15], heard["west"].row[:15])
    del heard["east"]
    with project.edit("Capture") as edit:
        toy_survey.stand(edit, (0.0, 0.0), heard=heard, listening={"west": ALWAYS, "east": ALWAYS, "attic": NEVER})
        toy_survey.stand(edit, (2.0, 0.0))
    found = reception(project, 1)
    loss = [found.loss_of(node)[0] for node in ("north", "west", "east", "attic", None)]
    assert loss == pytest.approx([0, 0.25, 1, np.nan, 1.25 / 3], nan_ok=True)
    assert np.isnan(found.level_of("east")[0])
    assert found.level_of(None)[0] == found.level_of("west")[0] > found.level_of("north")[0]


def test_a_neighbour_and_the_time_after_a_log_ended_count_for_nothing(project):
    ours = toy_survey.recordings(np.zeros((20, 2)))
    heard = toy_survey.with_neighbour(ours)
    heard["west"] = Recording(heard["west"].packets[:12], heard["west"].row[:12])
    with project.edit("Capture") as edit:
        toy_survey.stand(edit, (0.0, 0.0), heard=heard, listening=dict.fromkeys(heard))
        choose_sender(edit, toy_survey.OURS)
    found = reception(project, 1)
    assert found.loss.tolist() == [[0, 0, 0]]
    level = np.median(ours["north"].packets.meta["rss_dbm"])
    assert found.level_of("north") == pytest.approx([level])
    with project.edit("Choose") as edit:
        choose_sender(edit, toy_survey.NEIGHBOUR)
    assert reception(project, 1).level_of("north") == pytest.approx([level + 30])


def test_a_walk_has_a_level_for_each_stretch(project):
    with project.edit("Walk") as edit:
        toy_survey.walk(edit, (-1, 0), (-1, 4))
    found = reception(project, 1)
    assert len(found.xy) == 9
    assert (np.diff(found.level_of("west")[np.argsort(found.xy[:, 1])]) < 0).all()


def test_an_empty_floor_has_no_spots(project):
    found = reception(project, 1)
    assert len(found.xy) == len(found.level_of(None)) == len(found.loss_of(None)) == 0
