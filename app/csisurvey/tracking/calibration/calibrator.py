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
from csisurvey.tracking.calibration.comparison import WEAKER_DB, Comparison
from csisurvey.tracking.calibration.offsets import GAINS, POWER, SHAPE, Offsets, correction
from csisurvey.tracking.calibration.places import FEW_PLACES, MOST_PLACES, Places
from csisurvey.tracking.calibration.state import CalibrationState, SharedCalibration
from csisurvey.tracking.calibration.trust import LEAST_VOTES, could_be_surveyed, trusted_links

STEP_M = 0.4  # that the dot must move before another window is kept
PLACES_AT_ONCE = 8  # that one fix compares with the map: more converge in fewer fixes, and make each slower
ROUNDS_A_PLACE = 8  # of fitting after each new place, at most; then nothing changes until the device moves
RECENT_PLACES = np.array([4, 8, 16, 32])  # the lengths of the past in which a restart is looked for
# The evidence of a restart that drops the places before it. Less reacts sooner, and forgets more for nothing. On
# simulated and ray-traced walks, unchanged hardware reached 12 and 2 nats, and most changes over 20 and 7.
JUMP_NATS, TURN_NATS = 20.0, 6.0  # in a gain, and in a receiver's phases
# By which the median link must fit worse after a restart, for the hardware to have changed as a whole. A faulty
# receiver can look like a restart too. On simulated walks it seldom gave more than this, and changes gave 2 to 18.
WHOLE_CHANGE_WORSENING = 1.8
# Before a device that learns only now and then may teach the receivers. With fewer, a crowd's first rough estimates
# kept overwriting better ones.
WELL_INFORMED_VOTES = 16.0
SAME_GAIN_DB = 3.0  # two devices that differ by more about a receiver have seen it before and after a change
# How far a walk may be from covering the site evenly. It matters most with one receiver, which cannot tell a gain from
# a distance, or a phase from a bearing. Less learns more there, and moved fixes where nothing had changed.
LOPSIDEDNESS = 1.0
PHASE_SHARE = 0.2  # of the evidence about phases that a wrong bearing could also give
SETTLED_NATS = 0.1  # a round of fitting that gains less is the last: less is more exact, and takes more rounds
GUESS_NATS = 2.0  # that a window must stand to gain from offsets not yet trusted: less disturbs an unchanged set-up
# The radius grows by √(1 + loss / WIDENING_NATS + early). Wider is right more often just after a change, and says less.
WIDENING_NATS = 4.0
EARLY_WIDENING = 3.0
MOST_WIDENING = 3.0


class Calibrator:
    """Call `correct` for each window, and then `learn` if there is time, from one thread."""

    def __init__(self, comparison: Comparison, shared: SharedCalibration, name: str) -> None:
        self._comparison = comparison
        self._layout = comparison.layout
        self._phase_grid = comparison.phase_grid
        self._shared = shared
        self._name = name
        self.whole_changes = 0  # how often the device, or most receivers at once, have been seen to change
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._generation = self._shared.generation
        self._apply(self._shared.state)
        self._remember()
        self._places: Places | None = None
        self._last_xy = np.full(2, np.inf)
        self._moved = True
        self._rounds_left = 0
        self.widening = 1.0  # what to multiply the radius by, for the uncertainty that is left

    def correct(self, window: Windows) -> Windows:
        """Return a window as the surveyed device and receivers would have given it."""
        if self._generation != self._shared.generation:
            self._start_afresh()
        elif self._shared.state is not self._state:
            self._take_up_shared()
        if not (self._applied.decibels.any() or self._applied.phases.any()):
            return window
        online = window.online
        if self._weaker.any():
            online = online & ~(self._weaker & silent_links(window))
        return replace(window, csi=window.csi * self._correction, online=online)

    def guess(self, window: Windows) -> Windows | None:
        """Return a window under the likeliest offsets, if those are not trusted yet and differ much from `correct`.

        It is the better one to place. But it must not be judged, since a guess can make any place look surveyed.
        """
        return None if self._guess is None else replace(window, csi=window.csi * self._guess)

    def learn(self, window: Windows, xy: np.ndarray, moved: bool, thorough: bool) -> None:
        """Take in a window as it arrived, with its fix and whether the CSI says that the device has moved.

        Unless it is `thorough`, it keeps only a few places, and is slower to teach the receivers.
        """
        self._moved |= moved
        elsewhere = self._moved and np.linalg.norm(xy - self._last_xy) >= STEP_M
        if elsewhere and self._rounds_left < ROUNDS_A_PLACE:
            self._add_place(window, MOST_PLACES if thorough else FEW_PLACES)
            self._last_xy = xy
            self._moved = False
        elif self._places and self._rounds_left:
            self._rounds_left -= 1
            self._places.renew(PLACES_AT_ONCE, self._comparison, self._decibels, self._rotation)
            self._fit(self._places, thorough)

    def _apply(self, state: CalibrationState) -> None:
        self._state = state
        self._applied = Offsets.of(state, self._name, self._layout)
        self._correction = correction(self._applied.decibels, self._applied.phases, self._layout)
        self._weaker = self._applied.link_gains(self._layout) < -WEAKER_DB

    def _remember(self) -> None:
        """Take the offsets in use as the prior, and search on from them."""
        self._guess: np.ndarray | None = None  # the correction for offsets that are likely, but not yet trusted
        self._ever_trusted = False
        self._same_device = 1.0
        self._remembered = self._applied
        self._remembered_phases = self._phase_grid.nearest(self._applied.phases)
        self._decibels = self._applied.decibels
        self._phases = self._applied.phases
        nothing = self._phase_grid.log_likelihood(np.zeros((1, len(self._weaker), self._phase_grid.weight_count)))[0]
        self._rotation = self._phase_grid.rotation(self._phase_grid.fit(nothing, self._remembered_phases).posterior)

    def _take_up_shared(self) -> None:
        """Take up what another device has taught. Drop own places that it contradicts, since they are older."""
        before = self._applied
        self._apply(self._shared.state)
        now = self._applied
        agree = self._phase_grid.agree
        turned = ~agree(now.phases, before.phases) & ~agree(now.phases, self._phases)
        jump = np.minimum(np.abs(now.decibels - before.decibels), np.abs(now.decibels - self._decibels))
        if turned.any() or jump[GAINS].max() > SAME_GAIN_DB:
            self.whole_changes += int(turned.mean() > 0.5)
            self._places = None
            self._remember()

    def _add_place(self, window: Windows, most: int) -> None:
        parts = self._comparison.read(window, self._decibels[SHAPE])[None]
        if not parts.any():
            return
        compared = self._comparison.compare(parts, self._decibels, self._rotation)
        if self._places:
            self._places.add(parts, compared, most)
        else:
            self._places = Places(parts, compared)
        self._rounds_left = ROUNDS_A_PLACE

    def _fit(self, places: Places, thorough: bool) -> None:
        """Fit the offsets to all the places, and use them as far as they can be trusted."""
        votes = places.votes()
        # The first set is every place, and the others are the recent ones.
        lengths = np.r_[len(places), RECENT_PLACES[len(places) > RECENT_PLACES]]
        sets = np.where(np.arange(len(places))[::-1] < lengths[:, None], votes, 0)
        information, linear, phase_weights, confounded = (np.tensordot(sets, each, 1) for each in places.compared[:4])
        # Once the spectrum shows another device, a biased estimate is better than none.
        lopsidedness = LOPSIDEDNESS * self._same_device * sets.sum(axis=1) / len(self._layout.nodes) ** 2
        information, linear = gains.discounted(information, linear, confounded, lopsidedness)
        phase_log = self._phase_grid.log_likelihood(phase_weights / (1 + PHASE_SHARE * lopsidedness[:, None, None]))
        gain_fit = gains.fit_gains(information[0], linear[0], self._remembered.decibels, self._remembered.deviations)
        phase_fit = self._phase_grid.fit(phase_log[0], self._remembered_phases)
        step = gain_fit.unconstrained - self._decibels
        if step @ information[0] @ step / 2 < SETTLED_NATS and np.array_equal(phase_fit.phases, self._phases):
            self._rounds_left = 0
        self._decibels = gain_fit.unconstrained
        self._phases = phase_fit.phases
        self._same_device = gain_fit.same_device
        self._rotation = self._phase_grid.rotation(phase_fit.posterior)

        curvature = np.diagonal(information[1:], axis1=1, axis2=2)
        jumped = gains.restart_evidence(curvature, linear[1:] - information[1:] @ self._decibels)
        turned = self._phase_grid.restart_evidence(phase_log[1:], phase_fit.posterior.argmax(axis=1))
        restart = np.c_[jumped - JUMP_NATS, turned - TURN_NATS].max(axis=1)
        if restart.max(initial=0) > 0:
            since = lengths[1 + restart.argmax()]
            # Where nothing fitted before either, as when most receivers are swapped, the misfit swings by itself.
            self.whole_changes += int(self._ever_trusted and places.worsening(since) > WHOLE_CHANGE_WORSENING)
            places.keep(slice(-since, None))
            self._remember()
            self._rounds_left = ROUNDS_A_PLACE
            self.widening = MOST_WIDENING
            return
        found = Offsets(gain_fit.decibels, np.sqrt(np.diag(gain_fit.covariance)), phase_fit.phases, phase_fit.chance)
        self._teach(found, places, votes, thorough or votes.sum() >= WELL_INFORMED_VOTES)

        # The log-likelihood that a window is expected to lose to the error of the offsets in use, and to uncertainty.
        error = gain_fit.decibels - self._applied.decibels
        in_use = np.take_along_axis(phase_log[0], self._phase_grid.nearest(self._applied.phases)[:, None], axis=1)
        loss = (
            error @ information[0] @ error / 2 + np.sum(phase_fit.posterior * (phase_log[0] - in_use))
        ) / votes.sum()
        uncertainty = np.sum(information[0] * gain_fit.covariance) / 2 / votes.sum()
        # Just after a change, the offsets and the places may still agree on a track that is shifted as a whole.
        changed = max(
            1 - gain_fit.same_device, 1 - self._phase_grid.agree(self._phases, self._remembered.phases).mean()
        )
        early = EARLY_WIDENING * changed * min(LEAST_VOTES / votes.sum(), 1) ** 3
        self.widening = min(float(np.sqrt(1 + max(loss + uncertainty, 0) / WIDENING_NATS + early)), MOST_WIDENING)
        plausible = votes.sum() < LEAST_VOTES or could_be_surveyed(places.compared, votes)
        worth_a_guess = plausible and loss > GUESS_NATS and not self._ever_trusted
        self._guess = correction(found.decibels, found.phases, self._layout) if worth_a_guess else None

    def _teach(self, found: Offsets, places: Places, votes: np.ndarray, of_receivers: bool) -> None:
        """Share and use what was found of the device, and if asked, of the receivers that the places bear out."""
        signatures = self._comparison.corrected(places.parts, self._decibels, self._rotation)
        trusted = trusted_links(places.compared, signatures, votes, self._decibels[GAINS][self._layout.node_of_link])
        if not trusted.any():
            return
        heard = self._layout.links_of_node @ trusted > 0
        if of_receivers:
            self._ever_trusted = True
        else:  # what the receivers' gains in use lack on average then counts as the device's power
            decibels = found.decibels.copy()
            decibels[POWER] += (decibels - self._applied.decibels)[GAINS][heard].mean()
            found = replace(found, decibels=decibels)
        learned = found.state(self._name, self._layout, heard & of_receivers)
        self._apply(self._shared.teach(learned, self._generation))
