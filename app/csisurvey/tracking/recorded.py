"""A track as it is recorded, stored and played back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.survey import blobs
from csisurvey.survey.devices import numbered_name
from csisurvey.survey.items import StoredTrack

if TYPE_CHECKING:
    from csisurvey.survey.frames import FrameChange
    from csisurvey.tracking.hindsight import Revision

ROW = np.dtype(
    [
        ("time_s", "<f8"),
        ("sender", "<u4"),  # the number in its label, never an address
        ("xy", "<f8", 2),
        ("floor", "<i8"),
        ("radius90", "<f8"),
        ("fits", "?"),
        ("jumped", "?"),  # no line joins it to its sender's fix before
    ]
)
COLUMNS = tuple(ROW.fields or ())
TRAIL_S = 10.0
STOPPED_AFTER_S, STOPPED_AFTER_FIXES = 1.5, 2.5  # whichever is longer: a slow pinger gives a fix only now and then
SLOWEST_INTERVAL_S = 12.0  # a ping a second gives a fix in ten
GONE_AFTER_S = 60.0


class Sighting(NamedTuple):
    """A device as it was last seen."""

    sender: int
    xy: tuple[float, float]
    floor: int
    radius90: float
    fits: bool
    stopped: bool  # its packets have
    trail: Track

    @property
    def trusted(self) -> bool:
        return self.fits and not self.stopped


def name_in(track: StoredTrack, number: int) -> str:
    """Return what a device was called when a track was recorded."""
    return dict(track.names).get(number) or numbered_name(number)


def revise(rows: list[tuple], sender: int, revision: Revision, to_today: FrameChange) -> None:
    """Put smoothed positions into a sender's latest rows of ROW, in a recording that is under way."""
    revised = dict(zip(revision.time_s, revision.tracked, strict=True))
    for index in reversed(range(len(rows))):
        time_s, number, _, _, _, fits, _ = rows[index]
        if number != sender:
            continue
        if time_s < revision.time_s[0]:
            break
        if fix := revised.get(time_s):
            xy, radius90 = to_today.position(fix.xy, fix.floor), to_today.length(fix.radius90, fix.floor)
            rows[index] = (time_s, sender, xy, fix.floor, radius90, fits, fix.jumped)


@dataclass(frozen=True)
class Track:
    rows: np.ndarray  # [fix] of ROW, in time order

    @staticmethod
    def of(rows: np.ndarray) -> Track:
        return Track(rows[np.argsort(rows["time_s"], kind="stable")])

    def to_bytes(self) -> bytes:
        return blobs.pack({name: self.rows[name] for name in COLUMNS})

    @staticmethod
    def from_bytes(data: bytes) -> Track:
        arrays = {"fits": np.array(True), "jumped": np.array(False)} | blobs.unpack(data)
        try:
            rows = np.zeros(len(arrays["time_s"]), ROW)
            for name in COLUMNS:
                rows[name] = arrays[name]
        except (KeyError, ValueError, TypeError) as error:
            raise SurveyError("The stored track is damaged: its arrays do not fit together.") from error
        if not len(rows) or not all(np.isfinite(rows[name]).all() for name in COLUMNS):
            raise SurveyError("The stored track is damaged: it has no positions, or some are not numbers.")
        return Track.of(rows)

    @property
    def senders(self) -> list[int]:
        return np.unique(self.rows["sender"]).tolist()

    @property
    def seconds(self) -> float:
        return float(np.ptp(self.rows["time_s"]))

    def at(self, time_s: float) -> list[Sighting]:
        """Return each device that had been seen by then, less those that left long before the last one did."""
        past, sightings = self.between(-np.inf, time_s + 1e-3).rows["time_s"], []
        recent = self.between(past[-1] - GONE_AFTER_S, past[-1]) if len(past) else Track(self.rows[:0])
        for sender in recent.senders:
            own = recent.of_sender(sender)
            last, intervals = own.rows[-1], np.diff(own.rows["time_s"][-4:])
            interval = min(intervals.min(), SLOWEST_INTERVAL_S) if len(intervals) else 0
            stopped = time_s - last["time_s"] > max(STOPPED_AFTER_S, STOPPED_AFTER_FIXES * interval)
            seen = tuple(last["xy"].tolist()), int(last["floor"]), float(last["radius90"]), bool(last["fits"])
            sightings.append(Sighting(sender, *seen, bool(stopped), own.between(last["time_s"] - TRAIL_S, np.inf)))
        return sightings

    def between(self, start_s: float, end_s: float) -> Track:
        """Return the fixes from one time to another, both included."""
        time_s = self.rows["time_s"]
        return Track(self.rows[np.searchsorted(time_s, start_s) : np.searchsorted(time_s, end_s, side="right")])

    def of_sender(self, sender: int) -> Track:
        return Track(self.rows[self.rows["sender"] == sender])

    def strokes(self, sender: int, floor: int) -> list[np.ndarray]:
        """Return the unbroken lines [fix, 2] that a sender drew on a floor while its CSI fitted the survey."""
        rows = self.of_sender(sender).rows
        shown = (rows["floor"] == floor) & rows["fits"]
        breaks = np.flatnonzero(rows["jumped"][1:] | (shown[1:] != shown[:-1])) + 1
        parts = zip(np.split(rows["xy"], breaks), np.split(shown, breaks), strict=True)
        return [xy for xy, visible in parts if visible.any()]
