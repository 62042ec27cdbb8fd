import pytest

from csisurvey.errors import SurveyError
from csisurvey.evaluate.requirements import describe, parse, require, requirements_on
from csisurvey.survey import plan_edits
from csisurvey.survey.items import Requirement
from csisurvey.survey.project import Project
from measured import room

WRITTEN = {
    (0.9, 2): [
        *(
            "90%:2m",
            "90% within 2 m",
            " 90 %: 2 M ",
            "90\u202f%\u00a0within 2\u00a0m",
            "９０％：２ｍ",
            "0.9:2m",
            "90:2",
        ),
        *("within 2 metres 90% of the time.", "2m@90%", "2 m (90%)", "p90 < 2m", "CEP90 = 2 m", "≥90% ≤ 200 cm"),
        *("90th percentile error under 2 meters", "at least 90 percent of fixes within 2.0 m", "“90% within 2 m”"),
        *("90%,2m", "2m,90%", "90% - 2 m"),
    ],
    (0.995, 1.5): ["99,5% within 1,5 m", "99.5%:1500mm"],
    (0.5, 0.5): ["median .5 m"],
    (1, 3.048): ["100% within 10 ft"],
    (0.95, None): ["the right room 95% of the time", "95%:room", "Correct room: 95 %", "95% room-level accuracy"],
}


@pytest.mark.parametrize(("meant", "text"), [(meant, text) for meant, texts in WRITTEN.items() for text in texts])
def test_a_requirement_is_read_as_people_write_it_and_as_it_is_worded(meant, text):
    assert parse(text) == parse(describe(parse(text))) == Requirement(*meant)


@pytest.mark.parametrize(
    "text",
    [
        *("", "90%", "2 m", "room", "0%:2m", "101%:2m", "-90%:2m", "90%:0m", "90%:-2m", "90%:nan", "90%:1e9m", "1:2m"),
        *("90% beyond 2 m", "90% > 2 m", "wrong room 5%", "90%:2yd", "90% within 6 in", "90% within 6'", "90%:2km"),
        *("90%:1,500mm", "90% within 2 m in the right room", "90% 95% 2m", "90%:1-2m", "9" * 10**6),
    ],
    ids=lambda text: text[:30],
)
def test_anything_else_is_refused_not_guessed(text):
    with pytest.raises(SurveyError, match=r"Write it like|must be above"):
        parse(text)


def test_a_floor_replaces_the_projects_requirement_of_its_kind_and_a_room_adds_to_it():
    near, right = Requirement(0.9, 2), Requirement(0.95)
    loose, strict = Requirement(0.9, 5, floor=2), Requirement(0.9, 1, floor=2, room=3)
    given = [near, right, loose, strict]
    assert requirements_on(given, 1) == [near, right]
    assert requirements_on(given, 2) == [right, loose, strict]


@pytest.fixture
def project(tmp_path):
    with Project.open(tmp_path / "site.survey", create=True) as project:
        with project.edit("Draw") as edit:
            plan_edits.name_floor(edit, "Upper")
            for shape in (room("Lab", 1, 0, 5), room("Lab", 2, 0, 5), room("Attic", 2, 5, 9)):
                edit.put(shape)
            require(edit, ["90%:2m"])
            require(edit, ["90%:3m"], "upper")
            require(edit, ["95%:room"], room="attic")
        yield project


def areas(project):
    return [(each.floor, each.room) for each in project.requirements.values()]


def test_a_requirement_goes_with_its_room_or_floor_and_comes_back_with_undo(project):
    with project.edit("Delete room") as edit:
        edit.delete(project.shapes[3])
    assert areas(project) == [(0, 0), (2, 0)]
    project.undo()
    with project.edit("Delete floor") as edit:
        plan_edits.delete_floor(edit, 2)
    assert areas(project) == [(0, 0)]
    project.undo()
    with Project.open(project.path, write=False) as reopened:
        assert areas(reopened) == [(0, 0), (2, 0), (2, 3)]


def test_setting_one_area_replaces_only_its_requirements(project):
    with project.edit("Require") as edit:
        require(edit, ["50%:1m", "90%:4m", "90% within 4 m"], "Upper")
    assert [each.within_m for each in project.requirements.values()] == [2, None, 1, 4]


@pytest.mark.parametrize(
    ("floor", "name", "said"),
    [("Roof", None, "Ground floor, Upper"), (None, "Lab", "Name its floor"), ("Upper", "Den", "Lab, Attic")],
)
def test_an_unknown_or_ambiguous_name_is_refused(project, floor, name, said):
    with pytest.raises(SurveyError, match=said), project.edit("Require") as edit:
        require(edit, ["90%:2m"], floor, name)
