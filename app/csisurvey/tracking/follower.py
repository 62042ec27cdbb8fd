"""One live sender: from its newest packets to a window, and from the placed window to a fix."""

from dataclasses import dataclass, replace

import numpy as np

from csisurvey.capture.hub import Awaited, Heard, Hub
from csisurvey.capture.playback import Playback
from csisurvey.models.posterior import normalise
from csisurvey.survey.dataset import Windows
from csisurvey.tracking.calibration.state import SharedCalibration
from csisurvey.tracking.context import on_any_channel
from csisurvey.tracking.device import Placement
from csisurvey.tracking.faults.fault import Fault
from csisurvey.tracking.filter import Tracked
from csisurvey.tracking.hindsight import Hindsight, Revision
from csisurvey.tracking.locator import Locator
from csisurvey.tracking.newest import NewestWindow


@dataclass(frozen=True)
class LiveFix:
    sender: int
    time_s: float  # when the window's last packet was heard
    xy: tuple[float, float]
    floor: int
    radius90: float
    jumped: bool  # no line joins it to the fix before
    fits: bool
    suspect: str  # where it does not fit, the node that fits worst
    offline: tuple[str, ...]  # the model's nodes that had nothing to say
    extra: dict[str, float]
    likelihood: np.ndarray  # [cell] of the locator's grid, from this window alone
    simulated: bool
    channels: dict[str, int]  # by node, where the hardware reports it
    revision: Revision | None = None  # now and then while smoothing: this fix and the last few seconds', with hindsight
    faults: tuple[Fault, ...] = ()


def as_recorded(window: Windows, playback: Playback | None) -> Windows:
    """Put a replayed window on its recording's clock, so that neither a pause nor the speed changes how it moved."""
    if playback is None:
        return window
    age_s = None if window.age_s is None else window.age_s * playback.speed
    return replace(window, time_s=np.array([playback.recorded_s(float(window.time_s[0]))]), age_s=age_s)


class Follower:
    """Call `look`, and if that gives a window, place it with `device` and then call `fix`."""

    def __init__(self, locator: Locator, sender: int, calibration: SharedCalibration) -> None:
        self._links = locator.links
        self.sender = sender
        self.device = locator.device(calibration, str(sender))
        self.newest = NewestWindow(on_any_channel(locator.links))
        self.awaited = Awaited({}, self.newest.missing)  # before the next look is worth taking
        self.time_s = 0.0  # of its latest window
        self._hindsight: Hindsight | None = None

    def look(self, hub: Hub) -> tuple[Heard, Windows | None]:
        """Return what has been heard lately, and the newest window if a whole new one has arrived."""
        heard = hub.recent(self.newest.horizon_s, self.sender)
        window = self.newest.take(heard.packets, heard.listening_since)
        self.awaited = Awaited(heard.counts, self.newest.missing)
        if window:
            self.time_s = float(window.time_s[0])
        return heard, window

    def fix(self, heard: Heard, placement: Placement, smoothing: bool) -> LiveFix:
        tracked, evidence, verdict, faults = placement
        return LiveFix(
            self.sender,
            self.time_s,
            (float(tracked.xy[0]), float(tracked.xy[1])),
            tracked.floor,
            tracked.radius90,
            tracked.jumped,
            tracked.fits,
            suspect="" if tracked.fits else self._links[verdict.suspect[0]].node,
            offline=tuple(dict.fromkeys(link.node for link in self._links if link.node not in heard.online)),
            extra={name: float(values[0]) for name, values in evidence.extra.items()},
            likelihood=normalise(evidence.log[0]),
            simulated=heard.simulated,
            channels={node: int(packets.meta["channel"][-1]) for node, packets in heard.packets.items()},
            revision=self._revise(tracked, smoothing),
            faults=faults,
        )

    def _revise(self, tracked: Tracked, smoothing: bool) -> Revision | None:
        if not smoothing:
            self._hindsight = None
            return None
        self._hindsight = self._hindsight or Hindsight(self.device.tracker)
        self._hindsight.add(self.time_s, tracked)
        return self._hindsight.revise() if self._hindsight.is_due else None
