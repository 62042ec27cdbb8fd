"""Calibrates one device, and the receivers with it, while it is tracked.

It maximises the radio map's likelihood of the places where the device has been, summed over cells since their
positions are unknown. That is expectation-maximisation, spread over the fixes: each fix either reads a new place, or
places a few of the kept ones again and fits the offsets to all. The result is used only once it explains enough places
as well as the map explains the survey.
"""

from dataclasses import replace

import numpy as np

from csisurvey.models.features import silent_links
from csisurvey.survey.dataset import Windows
from csisurvey.tracking.calibration import gains
from csisurvey.tracking.calibration.comparison import Comparison
from csisurvey.tracking.calibration.offsets import GAINS, SHAPE, Offsets, correction
from csisurvey.tracking.calibration.places import Places
from csisurvey.tracking.calibration.state import CalibrationState, SharedCalibration
from csisurvey.tracking.calibration.trust import trusted_links

STEP_M = 0.4  # that the dot must move before another window is kept
PLACES_AT_ONCE = 8  # that one fix compares with the map: more converge in fewer fixes, and make each slower
ROUNDS_A_PLACE = 8  # of fitting after each new place; then nothing changes until the device moves
RECENT_PLACES = np.array([4, 8, 16, 32])  # the lengths of the past in which a restart is looked for
RESTART_NATS = 8.0  # of evidence, to drop the places before it: less reacts sooner, and forgets more for nothing
SAME_GAIN_DB = 3.0  # two devices that differ by more about a receiver have seen it before and after a change
WEAKER_DB = 3.0  # a link that has lost this much is silent in places where the survey heard it
MOST_WIDENING = 3.0
WIDENING_NATS = 4.0


class Calibrator:
    """Call `correct` and then `learn` for each window, from one thread."""

    def __init__(self, comparison: Comparison, shared: SharedCalibration, name: str) -> None:
        self._comparison = comparison
        self._layout = comparison.layout
        self._phase_grid = comparison.phase_grid
        self._shared = shared
        self._name = name
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._generation = self._shared.generation
        self._apply(self._shared.state)
        self._remember()
        self._places: Places | None = None
        self._last_xy = np.full(2, np.inf)
        self._moved = True
        self._rounds_left = 0
        self.widening = 1.0  # what to multiply the radius by, for the doubt that is left

    def correct(self, window: Windows) -> Windows:
        """Return a window as the surveyed device and receivers would have given it."""
        if self._generation != self._shared.generation:
            self._start_afresh()
        elif self._shared.state is not self._state:
            self._hear_from_others()
        if not (self._applied.decibels.any() or self._applied.phases.any()):
            return window
        online = window.online
        if self._weaker.any():
            online = online & ~(self._weaker & silent_links(window))
        return replace(window, csi=window.csi * self._correction, online=online)

    def learn(self, window: Windows, xy: np.ndarray, moved: bool) -> None:
        """Take in a window as it arrived, with its fix and whether its CSI says that the device has moved."""
        self._moved |= moved
        elsewhere = self._moved and np.linalg.norm(xy - self._last_xy) >= STEP_M
        if elsewhere and self._rounds_left < ROUNDS_A_PLACE:
            self._add_place(window)
            self._last_xy = xy
            self._moved = False
        elif self._places and self._rounds_left:
            self._rounds_left -= 1
            self._places.renew(PLACES_AT_ONCE, self._comparison, self._decibels, self._rotation)
            self._fit(self._places)

    def _apply(self, state: CalibrationState) -> None:
        self._state = state
        self._applied = Offsets.of(state, self._name, self._layout)
        self._correction = correction(self._applied.decibels, self._applied.phases, self._layout)
        self._weaker = self._applied.link_gains(self._layout) < -WEAKER_DB

    def _remember(self) -> None:
        """Take the offsets in use as the prior, and search on from them."""
        self._remembered = self._applied
        self._remembered_phases = self._phase_grid.nearest(self._applied.phases)
        self._decibels = self._applied.decibels
        self._phases = self._applied.phases
        nothing = self._phase_grid.log_likelihood(np.zeros((1, len(self._weaker), self._phase_grid.weight_count)))[0]
        self._rotation = self._phase_grid.rotation(self._phase_grid.fit(nothing, self._remembered_phases).posterior)

    def _hear_from_others(self) -> None:
        """Take up what another device has taught. Drop own places that it contradicts, since they are older."""
        before = self._applied
        self._apply(self._shared.state)
        now = self._applied
        agree = self._phase_grid.agree
        turned = ~agree(now.phases, before.phases) & ~agree(now.phases, self._phases)
        jump = np.minimum(np.abs(now.decibels - before.decibels), np.abs(now.decibels - self._decibels))
        if turned.any() or jump[GAINS].max() > SAME_GAIN_DB:
            self._places = None
            self._remember()

    def _add_place(self, window: Windows) -> None:
        parts = self._comparison.read(window, self._decibels[SHAPE])[None]
        if not parts.any():
            return
        compared = self._comparison.compare(parts, self._decibels, self._rotation)
        if self._places:
            self._places.add(parts, compared)
        else:
            self._places = Places(parts, compared)
        self._rounds_left = ROUNDS_A_PLACE

    def _fit(self, places: Places) -> None:
        compared, votes = places.compared, places.votes()
        # The first set is every place, and the others are the recent ones.
        lengths = np.r_[len(places), RECENT_PLACES[len(places) > RECENT_PLACES]]
        sets = np.where(np.arange(len(places))[::-1] < lengths[:, None], votes, 0)
        information, pull, phase_weights = (np.tensordot(sets, values, 1) for values in compared[:3])
        phase_log = self._phase_grid.log_likelihood(phase_weights)
        gain_fit = gains.fit_gains(information[0], pull[0], self._remembered.decibels, self._remembered.deviations)
        phase_fit = self._phase_grid.fit(phase_log[0], self._remembered_phases)
        self._decibels = gain_fit.unconstrained
        self._phases = phase_fit.phases
        self._rotation = self._phase_grid.rotation(phase_fit.posterior)

        curvature = np.diagonal(information[1:], axis1=1, axis2=2)
        jumped = gains.restart_evidence(curvature, pull[1:] - information[1:] @ self._decibels)
        turned = self._phase_grid.restart_evidence(phase_log[1:], phase_fit.posterior.argmax(axis=1))
        restart = np.c_[jumped, turned].max(axis=1)
        signatures = self._comparison.corrected(places.parts, self._decibels, self._rotation)
        trusted = trusted_links(compared, signatures, votes, self._decibels[GAINS][self._layout.node_of_link])
        if restart.max(initial=0) > RESTART_NATS:
            places.keep(slice(-lengths[1 + restart.argmax()], None))
            self._remember()
            self._rounds_left = ROUNDS_A_PLACE
        elif trusted.any():
            deviations = np.sqrt(np.diag(gain_fit.covariance))
            found = Offsets(gain_fit.decibels, deviations, phase_fit.phases, phase_fit.chance)
            heard = self._layout.links_of_node @ trusted > 0
            self._apply(self._shared.teach(found.state(self._name, self._layout, heard), self._generation))

        # The log-likelihood that a window is expected to lose, under the offsets in use, to their errors.
        error = gain_fit.decibels - self._applied.decibels
        loss = np.sum(information[0] * (np.outer(error, error) + gain_fit.covariance)) / 2
        in_use = np.take_along_axis(phase_log[0], self._phase_grid.nearest(self._applied.phases)[:, None], axis=1)
        loss += np.sum(phase_fit.posterior * (phase_log[0] - in_use))
        self.widening = min(float(np.sqrt(1 + max(loss, 0) / votes.sum() / WIDENING_NATS)), MOST_WIDENING)
