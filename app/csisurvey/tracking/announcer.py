"""Telling listeners of fixes, and of the events that follow from them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from msgspec.structs import replace

from csisurvey.site.layout import Site
from csisurvey.site.rooms import Room, rooms_of
from csisurvey.survey.frames import FrameChange
from csisurvey.tracking.follower import LiveFix
from csisurvey.tracking.messages import Event, Fix
from csisurvey.tracking.presence import Change, Presence


@dataclass
class _Announced:
    presence: Presence
    fix: Fix
    floor: int  # of that fix


class Announcer:
    """Devices go by their numbers here. What is known of one outlasts a change of model."""

    def __init__(self, site: Site) -> None:
        self.listeners: list[Callable[[Fix | Event], object]] = []
        self._devices: dict[int, _Announced] = {}
        self.use(site)

    def use(self, site: Site) -> None:
        self._rooms = rooms_of(site)
        self._floors = {floor.id: floor.name for floor in site.floors}

    def latest(self) -> dict[int, Fix]:
        return {number: device.fix for number, device in self._devices.items()}

    def fitting_nowhere(self) -> list[str]:
        """Name the devices whose CSI has fitted nowhere for a while."""
        return sorted(device.fix.name for device in self._devices.values() if device.presence.fits_nowhere)

    def announce(self, number: int, name: str, fix: LiveFix, rough: bool = False) -> None:
        presence = self._devices[number].presence if number in self._devices else Presence()
        room = self._rooms.at(fix.floor, fix.xy)
        changes = presence.take(fix, room, self._rooms)
        settled_floor, settled_room = self._names(presence.room)
        message = Fix(
            name,
            time_s=round(fix.time_s, 4),
            sender=name,
            x=round(fix.xy[0], 3),
            y=round(fix.xy[1], 3),
            radius90=round(fix.radius90, 3),
            floor=self._floors.get(fix.floor, ""),
            room=room.name,
            fits=fix.fits,
            simulated=fix.simulated,
            settled_floor=settled_floor,
            settled_room=settled_room,
            rough=rough,
        )
        self._devices[number] = _Announced(presence, message, fix.floor)
        self._tell(message)
        self._tell_changes(message, changes)

    def notice_quiet(self, now: float) -> None:
        for device in list(self._devices.values()):
            if changes := device.presence.wait(now):
                device.fix = replace(device.fix, quiet=True)
                self._tell_changes(device.fix, changes)

    def rename(self, name_of: Callable[[int], str]) -> None:
        for number, device in self._devices.items():
            device.fix = replace(device.fix, name=name_of(number), sender=name_of(number))

    def carry_along(self, change: FrameChange) -> None:
        """Put each latest fix in today's coordinates, since a quiet device gets no new one."""
        for device in self._devices.values():
            fix = device.fix
            x, y = change.position((fix.x, fix.y), device.floor)
            radius90 = change.length(fix.radius90, device.floor)
            device.fix = replace(fix, x=round(x, 3), y=round(y, 3), radius90=round(radius90, 3))

    def forget(self, numbers: Collection[int]) -> None:
        self._devices = {number: device for number, device in self._devices.items() if number not in numbers}

    def _tell_changes(self, fix: Fix, changes: list[Change]) -> None:
        for kind, time_s, room in changes:
            self._tell(Event(fix.name, round(time_s, 4), kind, *self._names(room), fix.simulated))

    def _names(self, room: Room | None) -> tuple[str, str]:
        return (self._floors.get(room.floor, ""), room.name) if room else ("", "")

    def _tell(self, message: Fix | Event) -> None:
        for listener in self.listeners:
            listener(message)
