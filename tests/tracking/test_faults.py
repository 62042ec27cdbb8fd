"""Naming faulty receivers and leaving them out, on a made-up site whose faults are known."""

from dataclasses import replace

import numpy as np
import pytest

import changed_hardware
from changed_hardware import changed, heard_at, surveyed, walk
from csisurvey import Survey
from csisurvey.cli.main import main
from csisurvey.models.radiomap.reading import Reading, antenna_features
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset, Link
from csisurvey.tracking.calibration.state import SharedCalibration
from csisurvey.tracking.device import Device
from csisurvey.tracking.faults.fault import Fault, Opinion, messages
from csisurvey.tracking.locator import Locator

SWAP = (Fault("link1", "swapped", "link2"), Fault("link2", "swapped", "link1"))


@pytest.fixture(scope="module", autouse=True)
def lopsided_site():
    """On a symmetric site, a swap of one pair of receivers cannot be told from a swap of the other pair."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(changed_hardware, "RECEIVERS", np.array([(-1.0, -1.0), (6.5, -1.0), (9.0, 7.0), (-1.0, 4.5)]))
        yield


@pytest.fixture(scope="module")
def locator():
    return Locator.train("radiomap", surveyed(), Site())


@pytest.fixture
def moved(monkeypatch):
    """A walk of under a minute, after the third receiver has gone far along its wall."""
    with monkeypatch.context() as patch:
        patch.setattr(changed_hardware, "RECEIVERS", changed_hardware.RECEIVERS - [(0, 0), (0, 0), (6, 0), (0, 0)])
        return walk(laps=2)


def scaled(data, where, factor):
    csi = data.csi.copy()
    csi[:, *where] *= factor
    return replace(data, csi=csi)


def reordered(data, order):
    return replace(data, csi=data.csi[:, order])


def follow(device, data):
    return [device.follow(data.windows(row[None])) for row in data.window_rows(10)]


@pytest.mark.parametrize("model", ["radiomap", "knn"])
def test_a_moved_receiver_is_named_and_left_out_for_any_model(model, moved):
    locator = Locator.train(model, surveyed(), Site())
    device = locator.device()
    first_lap = follow(device, changed(moved))
    assert (first_lap[0].faults, first_lap[-1].faults) == ((), (Fault("link3", "moved"),))
    again = changed(replace(moved, time_s=moved.time_s + moved.time_s[-1]))[:400]
    tracked = [followed.tracked for followed in follow(device, again)]
    assert tracked[-1].fits
    assert np.linalg.norm([fix.xy for fix in tracked] - again.xy[9::10], axis=1)[20:].mean() < 0.8


@pytest.mark.parametrize(
    ("where", "factor", "fault"),
    [
        ([1], np.nan, Fault("link2", "deaf")),
        ([3, 1], 0.2, Fault("link4", "antenna", antenna=2)),
        ([0, 2], 0, Fault("link1", "antenna", antenna=3)),
    ],
)
def test_damage_is_named_by_its_kind(locator, where, factor, fault):
    assert follow(locator.device(), scaled(walk(), where, factor))[-1].faults == (fault,)


def test_nonsense_is_named(locator):
    data = walk()
    data.csi[:, 1] = np.random.default_rng(0).permutation(data.csi[:, 1].ravel()).reshape(data.csi[:, 1].shape)
    assert locator.locate(data, track=True).faults[-1] == (Fault("link2", "moved"),)


def test_a_swap_names_both_with_all_their_streams():
    links = tuple(Link(f"link{n}.{stream}", f"link{n}", stream, 2) for n in range(1, 5) for stream in range(2))

    def two_streams(data):
        return Dataset.of(data.csi.repeat(2, axis=1), data.capture, links, xy=data.xy, time_s=data.time_s)

    locator = Locator.train("radiomap", two_streams(surveyed()), Site())
    assert locator.locate(two_streams(reordered(walk(), [1, 0, 2, 3])), track=True).faults[-1] == SWAP


def test_when_most_receivers_are_wrong_no_fix_fits(locator):
    located = locator.locate(reordered(walk(), [1, 2, 0, 3]), track=True)
    assert len(located.faults[-1]) >= 3
    assert not located.fits[-30:].any()


def test_what_calibration_corrects_is_no_fault_even_in_the_middle_of_a_walk(locator):
    restart = {"power_db": 0, "tilt_db": 0, "gains_db": np.array([0, 0, -6, 0])}
    data = walk()
    data.csi[400:, 2] = changed(data, **restart).csi[400:, 2]
    assert not any(locator.locate(data, track=True).faults)
    assert not any(locator.locate(changed(walk()), track=True).faults)


@pytest.mark.parametrize("device", [{}, {"power_db": 0, "tilt_db": 0}], ids=["another device", "the same device"])
def test_hardware_that_changes_and_changes_back_is_no_fault(locator, device):
    data = walk(4, laps=2)
    data.csi[700:1100] = changed(data, **device).csi[700:1100]
    assert not any(locator.locate(data, track=True).faults)


def test_a_receiver_that_is_moved_while_all_are_restarted_is_named(locator, moved):
    device, before = locator.device(), walk()
    follow(device, before)
    after = changed(replace(moved, time_s=moved.time_s + before.time_s[-1]))
    assert follow(device, after)[-1].faults == (Fault("link3", "moved"),)


def test_a_standing_device_an_unplugged_receiver_and_another_room_name_nobody(locator):
    standing = changed(heard_at(np.tile((2.5, 3.5), (70, 1))))
    unplugged = replace(scaled(walk(), [2], np.nan), online=walk().online & [True, True, False, True])
    elsewhere = heard_at(walk().xy[::10] + np.array([12, 9]))
    for data in (standing, unplugged, elsewhere):
        assert not any(locator.locate(data, track=True).faults)


def test_devices_share_the_verdict_and_a_receiver_that_is_put_back_is_used_again(locator, moved):
    shared = SharedCalibration()
    finder, other = locator.device(shared, "finder"), locator.device(shared, "other")
    follow(finder, moved)
    assert follow(other, moved[:10])[0].faults == (Fault("link3", "moved"),)
    back = walk(2, laps=3)
    assert any(not other.follow(back.windows(row[None])).faults for row in back.window_rows(10))
    assert follow(finder, walk(3)[:10])[0].faults == ()


def test_a_fault_that_two_other_walks_do_not_see_needs_a_second_witness(locator, moved):
    shared, everyone = SharedCalibration(), frozenset(link.node for link in locator.links)
    sound = Opinion(moved.time_s[-1] / 2, everyone, frozenset())
    shared.opinions = {"first": sound, "second": sound}
    device = locator.device(shared)
    assert not follow(device, moved)[-1].faults
    shared.opinions = {"first": sound, "second": sound._replace(blamed=frozenset({"link3"}))}
    assert follow(device, moved[:300])[-1].faults == (Fault("link3", "moved"),)


def test_fixes_go_on_during_a_diagnosis_and_one_that_is_overtaken_is_dropped(locator, moved):
    shared, placed = SharedCalibration(), []
    device = locator.device(shared)

    def pause():
        placed.extend(Device.place([device], [window]))
        if len(placed) == 1:
            shared.report(SWAP, shared.generation)

    for row in moved.window_rows(10):
        Device.place([device], [window := moved.windows(row[None])])
        device.learn(pause=pause)
        if placed:
            break
    assert len(placed) > 1
    assert shared.faults == placed[-1].faults == SWAP


def test_receivers_that_are_changed_back_are_used_again(locator):
    shared = SharedCalibration()
    shared.report(SWAP, shared.generation)
    followed = follow(locator.device(shared), walk(laps=2))
    assert (followed[0].faults, followed[-1].faults) == (SWAP, ())


def test_the_command_and_the_python_api_give_the_remedy(tmp_path, capsys):
    known, asked, project = (str(tmp_path / name) for name in ("known.npz", "asked.npz", "site.survey"))
    survey, swapped = surveyed(), reordered(walk(), [1, 0, 2, 3])
    np.savez(known, csi=survey.csi, xy=survey.xy, capture=survey.capture)
    np.savez(asked, csi=swapped.csi, capture=swapped.capture, time_s=swapped.time_s)
    for command in (["import", known, project], ["train", project], ["locate", project, asked, "--track"]):
        assert main(command) == 0
    assert "link1 and link2 look swapped. Change them back" in capsys.readouterr().err
    with pytest.warns(UserWarning, match="link1 and link2 look swapped"):
        assert Survey(project).locate(asked, track=True).faults[-1] == SWAP


def test_a_pair_shares_one_message_and_a_ring_of_three_does_not():
    ring = [Fault("a", "swapped", "b"), Fault("b", "swapped", "c"), Fault("c", "swapped", "a")]
    assert (len(messages(SWAP)), len(messages(ring))) == (1, 3)


def test_the_antenna_features_are_the_antennas_levels():
    csi = np.ones((1, 1, 1, 3, 16), np.complex64) * np.array([1, 0.1, 1], np.float32)[:, None]
    levels_db = Reading(csi).signature(np.ones(1, int))[0, 0, antenna_features(csi)]
    assert levels_db - levels_db[0] == pytest.approx([0, -20, 0], abs=0.5)
