"""A survey whose hardware changed part of the way through."""

from dataclasses import replace

import numpy as np
import pytest

from changed_hardware import POINTS, changed, heard_at, surveyed, walk
from csisurvey.capture.simulator import Simulator
from csisurvey.cli.main import main
from csisurvey.evaluate.fold_data import FoldData
from csisurvey.evaluate.splits import make_folds
from csisurvey.site.layout import Floor, Node, Site
from csisurvey.survey.dataset import PER_PACKET, Dataset, Link
from csisurvey.survey.project import Project
from csisurvey.tracking.calibration.alignment import aligned
from csisurvey.tracking.locator import Locator

CLEAN = surveyed()
FIRST_DAY = CLEAN.capture < 21


def mixed(data, chosen, **change):
    return replace(data, csi=np.where(chosen[:, None, None, None], changed(data, **change).csi, data.csi))


def left_over(csi, clean=CLEAN.csi):
    """Return the largest error of any link's level in dB, and of any phase in degrees."""
    ratio = csi / clean
    return np.abs(20 * np.log10(np.abs(ratio)).mean(axis=(2, 3))).max(), np.abs(np.angle(ratio, deg=True)).max()


def test_an_unchanged_survey_is_left_as_it_is():
    assert aligned(CLEAN, Site()) is CLEAN


@pytest.mark.parametrize(
    "chosen",
    [FIRST_DAY, (CLEAN.capture >= 25) & (CLEAN.capture < 40), CLEAN.capture % 3 == 1],
    ids=["the first day", "a day in the middle", "two devices in turn"],
)
def test_the_smaller_part_is_aligned_with_the_rest(chosen):
    data = mixed(CLEAN, chosen)
    recorded = data.csi.copy()
    result = aligned(data, Site())
    decibels, degrees = left_over(result.csi)
    assert decibels < 1
    assert degrees < 16
    assert result.notes[0].startswith(f"{chosen.sum() // 10} of 63 captures")
    assert np.array_equal(data.csi, recorded)


def test_three_equal_days_are_aligned_with_the_last():
    second_day = ~FIRST_DAY & (CLEAN.capture < 42)
    data = mixed(mixed(CLEAN, FIRST_DAY), second_day, power_db=5, tilt_db=-2, phases_deg=np.zeros((4, 3)))
    result = aligned(data, Site())
    assert left_over(result.csi)[0] < 1.5
    # The errors of two boundaries add up, so that one receiver's phases may stay well off.
    before, after = (np.abs(np.angle(each.csi / CLEAN.csi))[FIRST_DAY].mean() for each in (data, result))
    assert after < before / 3


def test_walks_are_aligned():
    walks = [replace(walk(seed), capture=walk(seed).capture + seed) for seed in (1, 2)]
    clean = replace(CLEAN, **{name: np.concatenate([getattr(each, name) for each in walks]) for name in PER_PACKET})
    assert left_over(aligned(mixed(clean, clean.capture == 1), Site()).csi, clean.csi)[0] < 1


def test_a_floor_that_hears_everything_weakly_is_no_change():
    upstairs = CLEAN.capture >= 35
    data = replace(CLEAN, csi=CLEAN.csi * np.where(upstairs, 0.1, 1)[:, None, None, None], floor=1 + upstairs)
    assert aligned(data, Site()) is data


@pytest.fixture(scope="module", params=["placed", "not placed"])
def two_floors(request):
    nodes = [
        Node(f"rx{floor}-{n}", floor, (40 * (n + 0.5) / 3 + 0.16, 10 + 5.2 * (-1) ** (n + floor)))
        for floor in (1, 2)
        for n in range(3)
    ]
    site = Site((Floor("Lower", id=1), Floor("Upper", id=2)), nodes=tuple(nodes))
    simulator = Simulator(site, loss=0)
    spots = [(floor, x, y) for floor in (1, 2) for y in (np.arange(6) + 0.5) * 20 / 6 for x in range(2, 40, 4)]
    csi = np.full((len(spots), 10, len(nodes), 3, 30), np.nan, np.complex64)
    for visit, (floor, *xy) in zip(csi, spots, strict=True):
        for link, packets in enumerate(simulator.capture(floor, tuple(xy), 10).values()):
            if len(packets):
                visit[: len(packets), link] = packets.csi()[:, 0]
    where = np.repeat(spots, 10, axis=0)
    links = tuple(Link(node.name, node.name) for node in nodes)
    capture, floor = np.arange(len(where)) // 10, where[:, 0].astype(int)
    data = Dataset.of(np.concatenate(csi), capture, links, xy=where[:, 1:], floor=floor)
    return data, site if request.param == "placed" else Site(site.floors)


def test_passing_over_the_receivers_of_another_floor_is_no_change(two_floors):
    data, site = two_floors
    assert aligned(data, site) is data


def test_the_restart_of_any_one_receiver_is_found_on_two_floors(two_floors):
    clean, site = two_floors
    first_day, degrees_left = np.flatnonzero(clean.capture < 30), []
    for receiver in range(len(clean.links)):
        csi = clean.csi.copy()
        csi[first_day, receiver] *= np.exp(1j * np.radians([0, 60, -135]))[:, None]
        result = aligned(replace(clean, csi=csi), site)
        assert result.notes
        errors = np.angle(result.csi[first_day] * clean.csi[first_day].conj(), deg=True)
        degrees_left.append(np.nanmean(np.abs(errors[:, receiver])))
    assert np.mean(degrees_left) < 20  # of 65


def test_a_misplaced_click_is_no_change():
    data = replace(CLEAN, xy=np.where(CLEAN.capture[:, None] == 0, POINTS[-2], CLEAN.xy))
    assert aligned(data, Site()) is data


def test_any_model_learns_from_the_aligned_survey():
    asked = heard_at(POINTS[:20] + 0.3, seed=5)
    errors = []
    for data in (CLEAN, mixed(CLEAN, FIRST_DAY)):
        located = Locator.train("knn", data, Site()).locate(asked)
        errors.append(np.linalg.norm(located.fixes.xy - asked.xy[located.packet], axis=1).mean())
    assert errors[1] < 1.15 * errors[0]


def test_training_says_so_and_every_fold_is_aligned(tmp_path):
    data = mixed(CLEAN, FIRST_DAY)
    np.savez(tmp_path / "days.npz", csi=data.csi, xy=data.xy, capture=data.capture)
    assert main(["import", str(tmp_path / "days.npz"), str(tmp_path / "days.survey")]) == 0
    assert main(["train", str(tmp_path / "days.survey"), "--model", "knn"]) == 0
    with Project.open(tmp_path / "days.survey", write=False) as project:
        (model,) = project.models.values()
        survey = FoldData(project)
    assert any(note.startswith("21 of 63 captures") for note in model.notes)
    for part in survey.load(make_folds(survey.parts, "kfold", 0)[0])[:2]:
        rows = [np.flatnonzero((CLEAN.xy == xy).all(axis=1)) for xy in part.xy[::10]]
        errors = [
            left_over(csi, CLEAN.csi[own])[0] for csi, own in zip(np.split(part.csi, len(rows)), rows, strict=True)
        ]
        assert sum(error > 1.5 for error in errors) <= 1  # the first capture of the second day may be held out
