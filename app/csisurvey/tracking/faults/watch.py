"""Watches the receivers through one device's walk, and leaves the faulty ones out of every device's windows.

It needs distinct places, so a device that stands, or stays within a few metres, shows nothing.
"""

from collections import deque
from collections.abc import Collection
from dataclasses import replace
from itertools import compress

import numpy as np

from csisurvey.survey.dataset import Windows
from csisurvey.tracking.calibration.places import votes
from csisurvey.tracking.calibration.state import SharedCalibration
from csisurvey.tracking.faults.agreement import Agreement, Pause
from csisurvey.tracking.faults.diagnosis import diagnose
from csisurvey.tracking.faults.evidence import LEAST_VOTES
from csisurvey.tracking.faults.fault import Fault, Opinion, most_are_wrong

STEP_M = 0.6  # that the dot must move before another window is kept
LONGEST_WAIT_S = 2.0  # for that; unlike calibration's, these places must keep coming while a fault holds the dot still
MOST_PLACES = 60  # more find a smaller move, and take longer to notice a change
PLACES_A_DIAGNOSIS = 10  # fewer name a fault sooner, and cost more time
# Each walk has a small chance of blaming a sound receiver, and those of a crowd add up. So a new fault is not believed
# while, for each device that blames the receiver, so many others have found it sound on their own walks within so long.
DISSENT_A_BLAME, OPINION_S = 2, 30.0


class ReceiverWatch:
    """Call `without_faulty` for each window, and then `observe` if there is time, from one thread."""

    def __init__(self, agreement: Agreement, shared: SharedCalibration) -> None:
        self._agreement = agreement
        self._layout = agreement.layout
        self._shared = shared
        self._signatures: deque[np.ndarray] = deque(maxlen=MOST_PLACES)
        self._listening: deque[np.ndarray] = deque(maxlen=MOST_PLACES)
        self._xy: deque[np.ndarray] = deque(maxlen=MOST_PLACES)
        self._added = 0
        self._last_xy = np.full(2, np.inf)
        self._last_time_s = np.nan
        self._generation = shared.generation
        self.faults: tuple[Fault, ...] = shared.faults

    @property
    def most_are_wrong(self) -> bool:
        return most_are_wrong(self.faults, len(self._layout.nodes))

    def without_faulty(self, window: Windows) -> Windows:
        """Return a window in which the faulty receivers are offline."""
        if self._generation != self._shared.generation:
            # Another device has seen a change, or the user has asked to forget. These places are from before it.
            self._generation = self._shared.generation
            self.faults = self._shared.faults
            self.forget_places()
        if not self.faults or self.most_are_wrong:
            return window
        names = [fault.receiver for fault in self.faults]
        faulty = np.isin(self._layout.nodes, names)[self._layout.node_of_link]
        return replace(window, csi=np.where(faulty[:, None, None], np.nan, window.csi), online=window.online & ~faulty)

    def observe(self, window: Windows, xy: np.ndarray, pause: Pause) -> None:
        """Take in a window as it arrived, with every receiver, and its fix."""
        time_s = window.time_s[0]
        if np.linalg.norm(xy - self._last_xy) >= STEP_M or abs(time_s - self._last_time_s) >= LONGEST_WAIT_S:
            self._last_xy = xy
            self._last_time_s = time_s
            self._add_place(window, pause)

    def forget_places(self) -> None:
        self._signatures.clear()
        self._listening.clear()
        self._xy.clear()

    def _add_place(self, window: Windows, pause: Pause) -> None:
        self._signatures.append(self._agreement.read(window))
        self._listening.append(window.online[0])
        self._xy.append(self._last_xy)
        self._added += 1
        if self._added % PLACES_A_DIAGNOSIS:
            return
        known, generation = {fault.receiver: fault for fault in self.faults}, self._generation
        signatures, walked = np.stack(self._signatures), votes(np.stack(self._xy)).sum() >= LEAST_VOTES
        found = diagnose(self._agreement, signatures, np.stack(self._listening), known, pause)
        recent = self._shared.opinions.items()
        others = {watch: each for watch, each in recent if watch is not self and self._is_recent(each)}
        if walked and generation == self._shared.generation:
            often = self._layout.links_of_node @ (np.isfinite(signatures[..., 0]).mean(axis=0) > 0.5)
            heard = frozenset(compress(self._layout.nodes, often))
            self._shared.opinions = others | {self: Opinion(float(self._last_time_s), heard, frozenset(found))}
        if any(_is_outvoted(name, others.values()) for name in found.keys() - known.keys()):
            return
        faults = tuple(found[name] for name in self._layout.nodes if name in found)
        if found != known and self._shared.report(faults, generation):
            self.faults = faults
            self._generation = generation + 1

    def _is_recent(self, opinion: Opinion) -> bool:
        return bool(abs(self._last_time_s - opinion.time_s) < OPINION_S)


def _is_outvoted(receiver: str, others: Collection[Opinion]) -> bool:
    blames = [receiver in other.blamed for other in others if receiver in other.heard | other.blamed]
    return blames.count(False) >= DISSENT_A_BLAME * (1 + blames.count(True))
