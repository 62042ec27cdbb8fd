from typing import ClassVar

import numpy as np
import pytest

import toy_survey
from csisurvey.errors import SurveyError
from csisurvey.evaluate import validation
from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.meter import Meter
from csisurvey.evaluate.table import table
from csisurvey.evaluate.trial import Trial
from csisurvey.jobs.evaluate import evaluate
from csisurvey.jobs.stored import store_model, trial_of
from csisurvey.jobs.train import train
from csisurvey.models.model import Fixes, Model
from csisurvey.site.layout import Floor
from csisurvey.survey import plan_edits
from csisurvey.survey.edits import add_capture
from csisurvey.survey.project import Project


class Origin(Model):
    """Always answers (0, 0) on the first floor, and remembers what it was shown."""

    shown: ClassVar[list] = []

    def fit(self, data, site, seed, progress):
        self.shown.append(data)

    def locate(self, windows):
        return Fixes(np.zeros((len(windows), 2)), np.ones(len(windows), int), np.full(len(windows), 3.0))


@pytest.fixture
def shown(monkeypatch):
    monkeypatch.setattr(Origin, "shown", [])
    monkeypatch.setattr(validation, "create", lambda *_: Origin(None))
    return Origin.shown


@pytest.fixture
def project(tmp_path):
    with toy_survey.create(tmp_path) as project:
        yield project


def run(project, split, model="knn"):
    return evaluate(project.path, Trial(model, split)).evaluation


def test_a_pause_in_a_walk_weighs_no_more_than_standing_at_a_point(project, shown):
    path = np.concatenate([np.linspace((0, 6), (3.9, 6), 400), np.tile((4.4, 6), (1500, 1))])
    with project.edit("Tests") as edit:
        toy_survey.stand(edit, (1.5, 2.0), packets=1500, role="test")
        add_capture(edit, 1, path, toy_survey.recordings(path), role="test")
    evaluation = run(project, "test")
    paused = evaluation.xy[:, 0] > 4
    assert paused.sum() == (~evaluation.walking).sum() == 10
    assert (evaluation.walking & ~paused).sum() == 40


def test_the_statistics_match_a_case_worked_by_hand(project, shown):
    with project.edit("Tests") as edit:
        toy_survey.stand(edit, (1.5, 2.0), role="test")
        toy_survey.stand(edit, (4.5, 0.0), role="test")
    evaluation = run(project, "")
    assert evaluation.trial.split == "test"
    assert evaluation.statistics == pytest.approx((3.5, 3.5, 1.0, 4.5))
    assert evaluation.centre_statistics.mean == pytest.approx((0.5 + np.hypot(3, 1.5)) / 2)
    assert evaluation.in_radius90 == 0.5
    assert evaluation.spots(1).error == pytest.approx([2.5, 4.5])
    assert Evaluation.from_bytes(evaluation.to_bytes()).on(project.site).summary() == evaluation.summary()


def test_no_fold_learns_from_any_visit_to_its_place_or_a_walk_through_it(project, shown):
    with project.edit("More") as edit:
        toy_survey.stand(edit, (1.01, 1.0))
        toy_survey.walk(edit, (0.2, 1.05), (2.8, 1.05), 200)
    evaluation = run(project, "loo")
    assert evaluation.result.folds == len(shown)
    clearances = [np.linalg.norm(data.xy - (1, 1), axis=1).min() for data in shown]
    assert max(clearances) >= 0.29
    assert evaluation.walking.sum() == 20
    assert len(evaluation.spots(1).xy) == 16 + 6  # places, and half-metre stretches


def test_a_single_walk_is_measured_and_no_window_straddles_a_cut(tmp_path, shown):
    with Project.open(tmp_path / "walk.survey", create=True) as project, project.edit("Walk") as edit:
        toy_survey.walk(edit, (0, 0), (12, 0), 305)
    assert len(run(project, "").xy) == 30
    assert max(len(data.spans()) for data in shown) > 1
    for data in shown:
        assert max(np.diff(data.xy[span, 0]).max() for span in data.spans()) < 0.05


def test_a_long_capture_does_not_outweigh_the_others(project, shown):
    with project.edit("Long") as edit:
        toy_survey.stand(edit, (4.0, 4.0), packets=500, role="test")
    assert len(run(project, "test").xy) == validation.WINDOWS_PER_VISIT


def test_the_latest_visit_is_by_the_clock_not_by_the_order_of_import(tmp_path, shown):
    with toy_survey.create(tmp_path, started=2000.0) as project, project.edit("Older") as edit:
        toy_survey.stand(edit, (0.0, 0.0), started=1000.0)
    run(project, "visit")
    assert shown[0].xy[-1].tolist() == [0, 0]  # the visit that was added last
    assert shown[0].xy[0].tolist() == [0, 1]


def test_tests_of_a_kind_never_trained_on_are_refused(project, shown):
    with project.edit("Other width") as edit:
        toy_survey.stand(edit, (4.0, 4.0), heard=toy_survey.recordings(np.ones((20, 2)), subcarriers=16), role="test")
    with pytest.raises(SurveyError, match="set aside: their packets have another number of subcarriers"):
        run(project, "test")


def test_a_wrong_floor_is_counted_and_each_floor_has_its_own_heatmap(project, shown):
    with project.edit("Upstairs") as edit:
        upstairs = edit.put(Floor("First floor")).id
        for x in range(4):
            toy_survey.stand(edit, (10.0 + x, 0.0), floor=upstairs)
    evaluation = run(project, "kfold")
    assert evaluation.wrong_floor == pytest.approx(4 / 20)
    assert "Wrong floor" in table([evaluation])[0]
    assert evaluation.heatmap(project.site, upstairs).at((11, 0)) == pytest.approx(11, abs=0.05)
    assert np.isnan(evaluation.heatmap(project.site, 1).at((11, 0)))
    assert evaluation.centre_errors.max() < 3


def test_stacked_folds_of_a_real_model_beat_the_centre(project):
    steps = []
    trial = Trial("sae", "kfold", changes={"epochs": 1, "least_steps": 100})
    evaluation = evaluate(project.path, trial, progress=steps.append).evaluation
    assert evaluation.statistics.mean < 0.8 * evaluation.centre_statistics.mean
    assert "Testing sae: folds 2 to 5 of 5" in {step.message for step in steps}
    assert [step.fraction for step in steps] == sorted(step.fraction for step in steps)


def test_a_model_just_trained_is_reused_only_for_the_test_split_of_the_same_survey(project, shown):
    with project.edit("Test") as edit:
        toy_survey.stand(edit, (1.5, 1.5), role="test")
    trained = train(project.path, "knn")
    stored = store_model(project, trained)
    assert evaluate(project.path, trial_of(stored), trained).evaluation.statistics.mean < 0.7
    assert not shown
    evaluate(project.path, trial_of(stored, "kfold"), trained)
    assert len(shown) == 6
    with project.edit("Change") as edit:
        toy_survey.stand(edit, (5.0, 5.0))
    evaluate(project.path, trial_of(stored), trained)
    assert len(shown) == 7


def test_a_model_trained_before_the_origin_moved_is_not_scored_in_the_new_coordinates(project):
    with project.edit("Test") as edit:
        toy_survey.stand(edit, (1.5, 1.5), role="test")
    trained = train(project.path, "knn")
    with project.edit("Origin") as edit:
        plan_edits.move_floor(edit, 1, (1, 0, 0, 1, -10, -10))
    assert evaluate(project.path, trial_of(trained.item), trained).evaluation.statistics.mean < 0.7


def test_the_meter_sees_memory_taken_inside_it():
    with Meter() as meter:
        block = np.ones(10_000_000)
    assert block.nbytes / 1e6 == pytest.approx(meter.memory_mb, abs=20)


def test_a_survey_of_many_places_scores_fewer_windows_at_each(tmp_path, shown, monkeypatch):
    with toy_survey.create(tmp_path, packets=100) as project:
        few = evaluate(project.path, Trial("knn")).evaluation
        monkeypatch.setattr("csisurvey.survey.windows.MANY_PLACES", 10)
        many = evaluate(project.path, Trial("knn")).evaluation
    assert (len(few.xy), len(many.xy)) == (160, 80)
    assert many.xy == pytest.approx(few.xy[::2])
