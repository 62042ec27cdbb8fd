"""Entering, leaving and going quiet."""

from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from csisurvey.site.layout import Floor, Shape, Site
from csisurvey.site.rooms import Rooms
from csisurvey.tracking.presence import Presence


def box(floor, name, left, right):
    return Shape(floor, "room", ((left, 0), (right, 0), (right, 10), (left, 10)), name)


SHAPES = (box(1, "Hall", -8, 0), box(1, "Lab", 0, 8), box(1, "Cupboard", 8, 8.8), box(2, "Lab", 0, 8))
ROOMS = Rooms(Site((Floor("Ground", id=1), Floor("Upstairs", id=2)), SHAPES))


class Walker:
    def __init__(self, interval_s=0.5, radius90=1.0):
        self.presence, self.time_s, self.interval_s, self.radius90 = Presence(), 0.0, interval_s, radius90

    def at(self, xs, floor=1, fits=True):
        """Return the events that fixes at these x's bring."""
        events = []
        for x in xs:
            self.time_s += self.interval_s
            events += self.presence.wait(self.time_s)
            fix = SimpleNamespace(time_s=self.time_s, xy=(x, 5), floor=floor, radius90=self.radius90, fits=fits)
            events += self.presence.take(fix, ROOMS.at(floor, fix.xy), ROOMS)
        return [f"{kind} {room.name}" for kind, _, room in events]


def test_walking_through_a_door_is_one_leave_and_one_enter_within_two_metres():
    walker = Walker()
    assert walker.at([-4] * 4) == ["enter Hall"]
    assert walker.at(np.arange(-4, 2, 0.5)) == ["leave Hall", "enter Lab"]
    assert walker.at([3] * 4, floor=2) == ["leave Lab", "enter Lab"]
    assert walker.at([12] * 4, floor=2) == ["leave Lab"]


def test_only_a_lasting_misfit_of_a_device_that_is_still_heard_counts():
    walker = Walker()
    walker.at([-4] * 18, fits=False)
    assert not walker.presence.fits_nowhere
    walker.at([-4] * 3, fits=False)
    assert walker.presence.fits_nowhere
    walker.presence.wait(walker.time_s + 60)
    assert not walker.presence.fits_nowhere


@pytest.mark.parametrize("radius90", [0.3, 1.0, 2.0])
def test_ten_minutes_in_a_doorway_do_not_flap(radius90):
    """The dot's error is as large as its radius says, and takes some seconds to change."""
    random, x, xs = np.random.default_rng(0), 0.0, []
    for _ in range(1200):
        x = 0.9 * x + random.normal(0, np.sqrt(1 - 0.9**2) * radius90 / 2.15)
        xs.append(x)
    walker = Walker(radius90=radius90)
    walker.at([-4] * 4)
    assert np.count_nonzero(np.diff(np.sign(xs))) > 100
    assert sum(event.startswith("enter") for event in walker.at(xs)) <= 2


def test_a_stray_fix_is_no_move_and_a_narrow_room_is_entered_in_time():
    walker = Walker(radius90=2.0)
    walker.at([4] * 4)
    assert walker.at([-6, 4, -6, 4]) == walker.at([4], floor=2) == walker.at([4]) == []
    assert walker.at([8.4] * 70) == ["leave Lab", "enter Cupboard"]


def test_csi_that_fits_nowhere_moves_nobody_and_in_the_end_leaves():
    walker = Walker()
    walker.at([4] * 4)
    assert walker.at([-4] * 20, fits=False) == []
    assert walker.at([-4] * 50, fits=False) == ["leave Lab"]


@pytest.mark.parametrize(("interval_s", "still_heard_s", "quiet_s"), [(0.1, 4, 6), (10, 25, 35)])
def test_going_quiet_is_told_once_and_follows_the_devices_own_pace(interval_s, still_heard_s, quiet_s):
    walker = Walker(interval_s)
    assert walker.at([4] * 20) == ["enter Lab"]
    assert walker.presence.wait(walker.time_s + still_heard_s) == []
    assert [change.kind for change in walker.presence.wait(walker.time_s + quiet_s)] == ["quiet"]
    walker.time_s += 3600
    assert walker.at([4] * 20) == ["back Lab"]


def test_a_booth_inside_a_hall_is_a_room_of_its_own():
    hall, booth = (
        replace(box(1, *room), id=number) for number, room in enumerate([("Hall", 0, 9), ("Booth", 2, 3)], 1)
    )
    rooms = Rooms(Site((Floor("Ground", id=1),), (hall, booth)))
    assert [rooms.at(1, (x, 5)).name for x in (1, 2.5, 10)] == ["Hall", "Booth", ""]
    assert rooms.ids_at(np.array([1, 1, 1, 2]), np.array([(x, 5) for x in (1, 2.5, 10, 1)])).tolist() == [1, 2, 0, 0]
