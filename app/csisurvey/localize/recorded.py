"""A track as it is recorded, stored and played back."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.survey import blobs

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


def sender_label(number: int) -> str:
    return f"Transmitter {number}"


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
