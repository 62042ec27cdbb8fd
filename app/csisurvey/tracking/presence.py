"""Which room a device has settled in, and whether it has gone quiet."""

from typing import Literal, NamedTuple

from csisurvey.site.rooms import Room, Rooms
from csisurvey.tracking.follower import LiveFix
from csisurvey.tracking.recorded import SLOWEST_INTERVAL_S

# A dot at a door crosses it again and again, so a move counts only once it is clear. These were chosen on a dot that
# jitters about a door by its own radius: smaller ones report a move sooner, and begin to flap.
LEAST_STAY_S = 1.0
CLEAR_RADII = 0.75  # how far past the door the dot must be, in its radius90
CLEAR_M = (0.5, 2.0)  # the least and the most that this comes to
LONG_STAY_S = 20.0  # staying this long counts however near the door, since a narrow room has nowhere clear
GOING_BACK = 2.0  # a flap is a move back, so that needs this many times the distance or the stay

LASTING_MISFIT_S = 10.0  # at 2 s, some sound device among a hundred simulated ones was reported every few seconds

QUIET_S = 5.0
QUIET_INTERVALS = 3  # a slow device is quiet once it has missed this many fixes

EventKind = Literal["enter", "leave", "quiet", "back"]


class Change(NamedTuple):
    kind: EventKind
    time_s: float
    room: Room | None  # that was entered or left, or that the device was last in


class Presence:
    """Follows one device's fixes."""

    def __init__(self) -> None:
        self.room: Room | None = None  # None until it settles, and while its CSI fits nowhere
        self.quiet = False
        self._left: Room | None = None  # the room before, until the device is well clear of it
        self._away_since: float | None = None  # since when no fix has been in `room`
        self._heard_s: float | None = None
        self._interval_s = SLOWEST_INTERVAL_S
        self._misfit_since: float | None = None  # since when no fix has fitted

    @property
    def fits_nowhere(self) -> bool:
        """Whether the device is still heard, and none of its fixes has fitted for a while."""
        if self.quiet or self._heard_s is None or self._misfit_since is None:
            return False
        return self._heard_s - self._misfit_since >= LASTING_MISFIT_S

    def take(self, fix: LiveFix, room: Room, rooms: Rooms) -> list[Change]:
        """Take the next fix, which lies in `room`."""
        changes = [Change("back", fix.time_s, self.room)] if self.quiet else []
        if self._heard_s is not None:
            self._interval_s = min(fix.time_s - self._heard_s, SLOWEST_INTERVAL_S)
        self._heard_s, self.quiet = fix.time_s, False
        if fix.fits:
            self._misfit_since = None
        elif self._misfit_since is None:
            self._misfit_since = fix.time_s
        here = room if fix.fits else None
        if here == self.room:
            self._away_since = None
            if self._left and here and rooms.metres_past(self._left, here, fix.xy) >= GOING_BACK * _clear_m(fix):
                self._left = None
        elif self._has_moved(here, fix, rooms):
            crossed: tuple[tuple[EventKind, Room | None], ...] = (("leave", self.room), ("enter", here))
            changes += [Change(kind, fix.time_s, each) for kind, each in crossed if each and each.name]
            self._left, self.room, self._away_since = self.room, here, None
        return changes

    def wait(self, now: float) -> list[Change]:
        """Let time pass with no fix."""
        if self.quiet or self._heard_s is None:
            return []
        if now - self._heard_s < max(QUIET_S, QUIET_INTERVALS * self._interval_s):
            return []
        self.quiet, self._away_since = True, None
        return [Change("quiet", now, self.room)]

    def _has_moved(self, here: Room | None, fix: LiveFix, rooms: Rooms) -> bool:
        if self._away_since is None:
            self._away_since = fix.time_s
        away_s = fix.time_s - self._away_since
        caution = GOING_BACK if here and here == self._left else 1
        if away_s >= caution * LONG_STAY_S:
            return True
        if away_s < LEAST_STAY_S or here is None:
            return False
        return self.room is None or rooms.metres_past(self.room, here, fix.xy) >= caution * _clear_m(fix)


def _clear_m(fix: LiveFix) -> float:
    return min(max(CLEAR_RADII * fix.radius90, CLEAR_M[0]), CLEAR_M[1])
