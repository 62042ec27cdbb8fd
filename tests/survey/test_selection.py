"""Channels, set-ups, stray points and coordinates, as training and locating see them."""

import numpy as np
import pytest

import toy_survey
from csisurvey import Survey, SurveyError
from csisurvey.jobs.stored import store_model
from csisurvey.jobs.train import train
from csisurvey.radio.codecs import esp32
from csisurvey.radio.packets import META
from csisurvey.site.layout import Shape
from csisurvey.site.plans import transforms
from csisurvey.survey import blobs, plan_edits
from csisurvey.survey.choices import change_setup
from csisurvey.survey.items import Setup
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording
from csisurvey.survey.setups import difference
from csisurvey.survey.stray_points import far_from_the_rest, signal_twins
from csisurvey.tracking.context import ModelContext
from csisurvey.tracking.locator import choose_model
from exchange_surveys import esp


@pytest.fixture
def project(tmp_path):
    with toy_survey.create(tmp_path) as project:
        yield project


def on_channels(tmp_path, channels):
    with Project.open(tmp_path / "esp.survey", create=True) as project, project.edit("Survey") as edit:
        for number, (point, channel) in enumerate(channels):
            packets = esp(number)
            packets.meta["channel"] = channel
            toy_survey.stand(edit, (float(point), 0.0), heard={"board": Recording(packets, np.arange(len(packets)))})
    return Survey(project.path)


def test_two_channels_are_never_blended(tmp_path):
    survey = on_channels(tmp_path, [(point, 6 if point < 6 else 11) for point in range(10)])
    with pytest.raises(SurveyError, match=r"6 on channel 6 and 4 on channel 11.*--channel"):
        survey.train()
    survey.choose(channel=11)
    data = survey.dataset()
    assert set(data.capture) == {7, 8, 9, 10}
    assert data.notes == ("6 of 10 captures were set aside: their packets have another channel.",)


@pytest.mark.parametrize(("later", "used"), [(range(10), range(11, 21)), (range(1), range(1, 11))])
def test_a_later_channel_takes_over_once_it_covers_the_site(tmp_path, later, used):
    survey = on_channels(tmp_path, [(point, 6) for point in range(10)] + [(point, 11) for point in later])
    assert set(survey.dataset().capture) == set(used)


def test_amplitudes_do_not_join_a_survey_with_phase(project):
    heard = toy_survey.recordings(np.tile((1.5, 1.5), (20, 1)))
    for recording in heard.values():
        recording.packets.raw[:] = np.abs(recording.packets.raw)
    with project.edit("Amplitudes") as edit:
        odd = toy_survey.stand(edit, (1.5, 1.5), heard=heard)
    assert odd.id not in project.selection.training
    assert "amplitudes only" in project.selection.notes[0]


@pytest.mark.parametrize("declared_before_training", [True, False])
def test_captures_that_state_no_channel_do_not_hide_a_change(project, declared_before_training):
    def declare(channel):
        with project.edit("Set-up") as edit:
            change_setup(edit, Setup(channel=channel))

    if declared_before_training:
        declare(36)
        with project.edit("Capture, then import") as edit:
            toy_survey.stand(edit, (0.5, 0.5))
            toy_survey.stand(edit, (1.5, 0.5), setup=Setup())
    model = store_model(project, train(project.path, "knn"))
    declare(36)
    assert not difference(ModelContext.of(project, model).setup, project.setup)
    declare(40)
    assert difference(ModelContext.of(project, model).setup, project.setup) == "the channel differs"
    assert not project.is_stale(model)
    with project.edit("Capture on the new channel") as edit:
        new = toy_survey.stand(edit, (2.5, 2.5))
    assert project.selection.training == (new.id,)


@pytest.mark.parametrize(
    ("others", "far"),
    [
        ([(300, 200)], [True]),
        ([(300, 2), (1, 150), (-2, 2)], [True, True, False]),
        ([(40, 0), (41, 0), (40, 1)], [False] * 3),
        ([(6, 1), (9, 1), (13, 1), (19, 1)], [False] * 4),
    ],
)
def test_a_slip_is_far_but_another_room_or_a_corridor_is_not(others, far):
    assert far_from_the_rest(np.array(toy_survey.GRID + others, float)).tolist() == [False] * 16 + far


def test_a_point_is_no_slip_while_a_neighbour_cannot_be_compared_with_it():
    xy = np.mgrid[:6, :6].reshape(2, -1).T.astype(float)
    levels = -40 - 4 * np.linalg.norm(xy[:, None] - [(0, 0), (5, 0), (0, 5)], axis=2)
    levels[7] = levels[35]
    assert signal_twins(xy, levels) == {7: 35}
    levels[8, 0] = np.nan
    assert signal_twins(xy, levels) == {}


def test_a_far_point_is_named_and_counts_once_its_room_is_drawn(project):
    with project.edit("Shed") as edit:
        shed = toy_survey.stand(edit, (30.0, 2.0))
    assert shed.id not in project.selection.training
    assert project.selection.notes[0].startswith("Point 17 at (30, 2) is far from the rest")
    with project.edit("Draw it") as edit:
        edit.put(Shape(1, "room", ((29, 1), (31, 1), (31, 3), (29, 3))))
    assert shed.id in project.selection.training


def test_half_a_survey_in_centimetres_is_refused(project):
    with project.edit("Second day") as edit:
        for x, y in toy_survey.GRID[1:9]:
            toy_survey.stand(edit, (100 * x, 100 * y))
    with pytest.raises(SurveyError, match="8 of the 24 points do not lie with the rest, such as point 17"):
        train(project.path)


def found(project, model="knn"):
    """Return where the packets of the point first surveyed at (3, 2) are placed."""
    survey = Survey(project.path)
    data = survey.dataset()
    return survey.locate(data[data.capture == toy_survey.GRID.index((3, 2)) + 1], model).fixes


def move(project, change):
    with project.edit("Move") as edit:
        plan_edits.move_floor(edit, 1, change)


def test_a_model_follows_the_origin_through_training_and_undo(project):
    with project.edit("Walk") as edit:
        toy_survey.walk(edit, (0, 0.5), (1, 0.5))
    store_model(project, train(project.path, "knn"))
    move(project, transforms.origin_at((10.03, 10.07)))
    assert found(project).xy == pytest.approx(np.tile((-7.03, -8.07), (2, 1)), abs=0.2)
    store_model(project, train(project.path, "knn"))
    project.undo()
    assert found(project).xy == pytest.approx(np.tile((3, 2), (2, 1)), abs=0.2)
    assert not project.is_stale(choose_model(project))


def test_a_model_that_was_training_while_the_floor_was_rescaled_follows_too(project):
    trained = train(project.path, "knn")
    store_model(project, trained)
    before = found(project)
    move(project, transforms.scaling(2))
    store_model(project, trained)
    with pytest.warns(UserWarning, match="stale"):
        after = found(project)
    assert (after.xy, after.radius90) == (pytest.approx(2 * before.xy), pytest.approx(2 * before.radius90))


def test_a_model_of_a_deleted_floor_does_not_answer_for_a_new_one(project):
    with project.edit("Upstairs") as edit:
        upstairs = plan_edits.name_floor(edit, "Upstairs").id
        toy_survey.stand(edit, (1.0, 1.0), floor=upstairs)
    store_model(project, train(project.path, "knn"))
    with project.edit("Delete") as edit:
        plan_edits.delete_floor(edit, upstairs)
    project.close()
    with Project.open(project.path) as again:
        with again.edit("Another") as edit:
            plan_edits.name_floor(edit, "Cellar")
        with pytest.raises(SurveyError, match="floor that it was made for has been deleted"):
            found(again)


@pytest.mark.parametrize("array", ["meta", "header"])
def test_a_recording_from_before_a_field_was_added_still_reads(array):
    recording = Recording(esp(0), np.arange(12))
    arrays = blobs.unpack(recording.to_bytes())
    *older, newest = arrays[array].dtype.names
    arrays[array] = np.lib.recfunctions.repack_fields(arrays[array][older])
    packets = Recording.from_bytes(blobs.pack(arrays)).packets
    assert (packets.meta.dtype, packets.header.dtype) == (META, esp32.HEADER)
    assert getattr(packets, array)[older].tolist() == arrays[array].tolist()
    # Format version 1 kept the channel in the header alone.
    assert set(getattr(packets, array)[newest].tolist()) == {11 if newest == "channel" else 0}
