import numpy as np
import pytest
from msgspec.structs import replace

from csisurvey.capture.simulator import DeviceResponse, ReceiverDrift, Simulator
from csisurvey.capture.simulator.body import Facing, shadow
from csisurvey.errors import SurveyError
from csisurvey.site.layout import Floor, Node, Site

SITE = Site((Floor("Ground", id=1),), nodes=(Node("west", 1, (-4, 0)), Node("east", 1, (4, 0))))


def hear(simulator):
    return simulator.capture(1, (0, 1), 200)


def level(packets):
    return packets.meta["rss_dbm"].mean()


def spectrum_db(packets):
    return 10 * np.log10(np.mean(np.abs(packets.csi()) ** 2, axis=(0, 1, 2)))


def turns_between(packets, others):
    """Return how far the phases of the second and third antennas, against the first, differ in two captures."""
    ours, theirs = (np.mean(csi[:, 0, 1:] * csi[:, 0, :1].conj(), axis=(0, 2)) for csi in (packets.csi(), others.csi()))
    return np.angle(ours / theirs) / (2 * np.pi)


@pytest.mark.parametrize("receiver_carried", [False, True])
def test_another_device_has_its_own_power_and_spectrum_on_every_link(receiver_carried):
    before = hear(Simulator(SITE, receiver_carried=receiver_carried))
    simulator = Simulator(SITE, receiver_carried=receiver_carried)
    simulator.change_device(DeviceResponse(power_db=-6, tilt_db=3))
    for name, packets in hear(simulator).items():
        change_db = spectrum_db(packets) - spectrum_db(before[name])
        assert change_db.mean() == pytest.approx(-6, abs=0.5)
        assert change_db[-1] - change_db[0] == pytest.approx(3, abs=0.4)


def test_a_restart_changes_only_that_receiver_and_outlasts_a_change_of_plan():
    before, simulator = hear(Simulator(SITE)), Simulator(SITE)
    simulator.restart_receivers({"west": ReceiverDrift(-3, (0, 0.25, -0.4))})
    simulator.set_site(replace(SITE, nodes=(*SITE.nodes, Node("north", 1, (0, 5)))))
    after = hear(simulator)
    assert level(after["west"]) - level(before["west"]) == pytest.approx(-3, abs=0.5)
    assert turns_between(after["west"], before["west"]) == pytest.approx([0.25, -0.4], abs=0.02)
    assert level(after["east"]) == pytest.approx(level(before["east"]), abs=0.3)
    assert turns_between(after["east"], before["east"]) == pytest.approx([0, 0], abs=0.02)
    with pytest.raises(SurveyError, match="no receiver south"):
        simulator.restart_receivers(["south"])


def test_a_restarted_clock_and_counter_begin_again():
    simulator = Simulator(SITE, loss=0)
    hear(simulator)
    simulator.restart_receivers(["west"])
    after = hear(simulator)
    assert after["west"].header["count"][:2].tolist() == [1, 2]
    assert after["west"].header["timestamp_us"][:2].tolist() == pytest.approx([0, 10_000], abs=2)
    assert after["east"].header["count"][0] == 201
    assert hear(simulator)["west"].header["count"][0] == 201


@pytest.mark.parametrize("receiver_carried", [False, True])
def test_a_later_day_follows_the_seed_and_survey_day_comes_back(receiver_carried):
    first, same, other = (Simulator(SITE, seed=seed, receiver_carried=receiver_carried) for seed in (1, 1, 2))
    for simulator in (first, same, other):
        simulator.later_day()
    assert (first.devices, first.drifts) == (same.devices, same.drifts) != (other.devices, other.drifts)
    assert len(first.drifts) == (1 if receiver_carried else 2)
    assert not first.is_survey_day
    same.survey_day()
    assert same.is_survey_day
    surveyed = hear(Simulator(SITE, seed=1, receiver_carried=receiver_carried))["west"]
    assert np.abs(turns_between(hear(first)["west"], surveyed)).max() > 0.05
    back = hear(same)["west"]
    assert turns_between(back, surveyed) == pytest.approx([0, 0], abs=0.01)
    assert level(back) == pytest.approx(level(surveyed), abs=0.1)


def test_half_turns():
    simulator = Simulator(SITE)
    simulator.restart_receivers(half_turns=True)
    assert {turns for drift in simulator.drifts.values() for turns in drift.antenna_turns} == {0, 0.5}


@pytest.mark.parametrize(("start", "behind", "ahead"), [(-1, "west", "east"), (1, "east", "west")])
def test_the_body_shadows_the_link_behind_a_walker(start, behind, ahead):
    walk = np.linspace((start, 0), (-start, 0), 300)
    free, shadowed = (Simulator(SITE, body=body).capture(1, walk) for body in (False, True))
    assert 5 < level(free[behind]) - level(shadowed[behind]) < 11
    assert level(shadowed[ahead]) == pytest.approx(level(free[ahead]), abs=0.7)


def test_the_shadow_is_deepest_straight_behind_and_at_the_shorter_wavelength():
    def loss_db(degrees_from_behind, wavelength_m):
        towards = -np.exp(1j * np.radians(degrees_from_behind))
        return -20 * np.log10(shadow(towards, np.array(0), np.array(1), 1.1, wavelength_m))

    assert loss_db(np.array([0, 30, 90, 180]), 0.058) == pytest.approx([9.7, 4.6, 0.1, 0], abs=0.3)
    assert loss_db(np.array([0]), 0.123) == pytest.approx([7.0], abs=0.3)


def test_a_carrier_who_stops_keeps_facing_the_way_they_came():
    facing = Facing()
    assert facing.follow(np.array([[0, 0], [0, 1], [0, 1], [-2, 1]])) == pytest.approx([1, 1j, 1j, -1])
    assert facing.follow(np.array([[-2, 1], [-2, 0]])) == pytest.approx([-1, -1j])
