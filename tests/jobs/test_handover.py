import pytest

import toy_survey
from csisurvey.evaluate.trial import Trial
from csisurvey.jobs.evaluate import evaluate
from csisurvey.jobs.train import train
from csisurvey.models.radiomap.reading import Reading
from csisurvey.survey.project import Project

TRIAL = Trial("radiomap", changes={"folds": 2})


@pytest.fixture
def project(tmp_path):
    with toy_survey.create(tmp_path) as project:
        yield project


def trained_for_evaluation(project):
    return train(project.path, changes=TRIAL.changes, evaluation_follows=True)


def test_the_evaluation_after_training_reads_nothing_again_and_finds_the_same(project, monkeypatch):
    alone = evaluate(project.path, TRIAL).evaluation
    trained = trained_for_evaluation(project)
    windows, signature = [], Reading.signature
    monkeypatch.setattr(
        Reading, "signature", lambda self, folds: windows.append(len(self.csi)) or signature(self, folds)
    )
    monkeypatch.setattr(Project, "blob", None)
    after = evaluate(project.path, TRIAL, trained).evaluation
    assert set(windows) == {1}  # the single fixes that are timed
    assert after.estimate == pytest.approx(alone.estimate, abs=0.01)
    assert after.result.cost.train_seconds == trained.item.seconds


@pytest.mark.parametrize("role", ["train", "test"])
def test_a_capture_that_came_meanwhile_is_evaluated(project, role):
    trained = trained_for_evaluation(project)
    with project.edit("Capture") as edit:
        toy_survey.stand(edit, (1.5, 1.5), role=role)
    assert len(evaluate(project.path, TRIAL, trained).evaluation.standing_at(1, (1.5, 1.5)))


def test_the_test_captures_are_read_though_training_left_them_out(project):
    with project.edit("Capture") as edit:
        toy_survey.stand(edit, (1.5, 1.5), role="test")
    assert evaluate(project.path, TRIAL, trained_for_evaluation(project)).evaluation.xy.tolist() == [[1.5, 1.5]] * 2
