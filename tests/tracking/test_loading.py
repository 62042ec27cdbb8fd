"""Models of format version 1, which were stored without the radio map's checks."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.project import Project
from csisurvey.tracking.loading import load_locator
from csisurvey.tracking.locator import choose_model

FIXTURES = Path(__file__).parents[1] / "fixtures"


def opened(version, tmp_path):
    return Project.open(shutil.copy(FIXTURES / f"version-{version}.survey", tmp_path))


@pytest.mark.parametrize("model", ["radiomap", "knn"])
def test_an_old_model_gets_its_checks_from_its_captures(model, tmp_path):
    with opened(1, tmp_path) as project:
        locator, data = load_locator(project, choose_model(project, model)), load_dataset(project)[:80]
    assert "earlier version" in locator.notes[0]
    assert locator.locate(data).fits.all()
    assert not locator.locate(replace(data, csi=data.csi * 100)).fits.any()


def test_an_old_model_whose_captures_are_gone_still_locates_and_says_what_it_lacks(tmp_path):
    with opened(1, tmp_path) as project:
        data = load_dataset(project)[:80]
        with project.edit("Delete the captures") as edit:
            for capture in list(project.captures.values()):
                edit.delete(capture)
        locator = load_locator(project, choose_model(project, "knn"))
    assert "cannot check" in locator.notes[0]
    assert locator.locate(data, track=True).fits.all()


def test_a_current_model_needs_nothing(tmp_path):
    with opened(2, tmp_path) as project:
        assert load_locator(project, choose_model(project, "knn")).notes == ()
