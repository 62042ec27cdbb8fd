import pytest

import toy_survey
from csisurvey.errors import SurveyError
from csisurvey.evaluate import quick_estimate
from csisurvey.jobs.guidance import check_visits, estimate, where_next
from csisurvey.site.layout import Shape
from csisurvey.survey.items import Setup
from csisurvey.survey.project import Project


def test_there_is_no_estimate_until_the_fourth_training_point(tmp_path):
    with Project.open(tmp_path / "few.survey", create=True) as project:
        with project.edit("Three points and a test") as edit:
            for xy in toy_survey.GRID[::6]:
                toy_survey.stand(edit, xy)
            toy_survey.stand(edit, (3.0, 1.0), role="test")
        assert estimate(project.path) is None
        with project.edit("A fourth") as edit:
            toy_survey.stand(edit, (0.0, 3.0))
        assert len(estimate(project.path).quick.evaluation.spots(1).xy) == 4


def test_walks_alone_give_an_estimate_and_suggestions_off_their_paths(tmp_path):
    with Project.open(tmp_path / "walked.survey", create=True) as project:
        with project.edit("Walks") as edit:
            for y in (0, 2):
                toy_survey.walk(edit, (0, y), (3, y), 200)
        assert estimate(project.path).quick.evaluation.statistics.mean < 1.5
        assert len(picks := where_next(project.path, 1, 3)[0].xy)
        assert not any(abs(y - walked) < 0.2 for _, y in picks for walked in (0, 2))


def test_a_check_on_another_channel_says_so(tmp_path):
    with toy_survey.create(tmp_path, setup=Setup(channel=36)) as project:
        with project.edit("Visit") as edit:
            visit = toy_survey.stand(edit, (1.0, 1.0), setup=Setup(channel=64))
        with pytest.raises(SurveyError, match="the channel differs"):
            check_visits(project.path, [visit.id])


def test_a_later_job_reads_only_the_captures_that_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(quick_estimate, "LEAST_SPOTS_TO_UPDATE", 10)
    monkeypatch.setattr(quick_estimate, "MOST_CHANGED", 0.5)
    keys, blob = set(), Project.blob
    monkeypatch.setattr(Project, "blob", lambda self, key: keys.add(key) or blob(self, key))

    def read():
        return {number for number, capture in project.captures.items() if capture.feeds["north"].blob in keys}

    def after(change, earlier):
        with project.edit("Change") as edit:
            change(edit)
        keys.clear()
        return estimate(project.path, earlier)

    with toy_survey.create(tmp_path) as project:
        added = after(lambda edit: toy_survey.stand(edit, (1.5, 1.5)), estimate(project.path))
        assert read() == {17}
        moved = after(lambda edit: edit.change(edit.points[17], xy=(1.5, 1.4)), added)
        assert read() == {17}
        spots = moved.quick.evaluation.spots(1).xy.round(2).tolist()
        assert sorted(map(tuple, spots)) == sorted([*toy_survey.GRID, (1.5, 1.4)])
        assert moved.selection.digest_with_tests == project.digest
        keys.clear()
        assert where_next(project.path, 1, 3, earlier=moved).estimated.quick is moved.quick
        assert not read()
        after(lambda edit: edit.put(Shape(1, "wall", ((0.5, -1), (0.5, 2)))), moved)
        assert len(read()) == 17  # a wall changes every map
