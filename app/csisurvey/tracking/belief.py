"""Where one device may be: a particle filter, seeded so that the same packets give the same track."""

import math
from typing import NamedTuple

import numpy as np

from csisurvey.models.posterior import normalise
from csisurvey.survey.places import NARROW_RADIUS_M
from csisurvey.tracking.body import Body
from csisurvey.tracking.floor_changes import LONGEST_HELD_BACK_S, FloorChanges
from csisurvey.tracking.matches import Matches
from csisurvey.tracking.motion import LONGEST_WALK_S, Motion, Particles
from csisurvey.tracking.movement import Movement

SEED = 0  # any would do
PARTICLES = 2000  # more follow rival paths for longer, and slow every fix
PARTICLES_IN_A_CROWD = 1000  # these save a tenth of a fix, and were as accurate on the walks of the benchmarks
FRESH_EVIDENCE_M = 0.35  # windows closer than this share their errors, so each counts for less
FORGETTING_S = 1.0  # of a standing device's old evidence: longer is steadier, and slower to mend a wrong fix
STOP_WEIGHT = 0.7  # of a whole stop, against FRESH_EVIDENCE_M of walking, which averages more fading away
LEFT_SPOT_M = 0.3  # after which a stop is a new one, with evidence of its own
LEAST_DISTANCE_M = 1e-4  # that counts as having walked
TINY = 1e-20  # nats, at which fading evidence stops: the numbers that follow are denormal, and slow

RESTARTS_A_SECOND = 0.002  # the chance of being anywhere: more recovers a lost track sooner, and jumps more often
MISFIT_RESTARTS_A_SECOND = 30.0  # the odds of that while the CSI fits nowhere: with less, the dot sticks in a corner
LOST_AFTER_S = 2.0  # of silence beyond the longest walk, over which the old position is given up
PLAUSIBLE_NATS = 2.0  # below the best cell, within which a window is no reason to restart
RESTART_EVIDENCE_S = 0.25  # windows closer than this count for less towards a restart
LEAST_RESTART = 4.0  # the odds of being elsewhere at which the filter starts afresh: less gives up a good track sooner

STRAY_MATCHES = 0.2  # the share of matches that are right though no particle is near
LEAST_MATCH = 0.02  # the chance under which matches are passed over, to save time
RETRACE_LEAD = 0.35  # of the step between two matches, by which a window's average trails its last packet


class Cloud(NamedTuple):
    """The particles after one window."""

    position: np.ndarray  # [particle] x + iy, at the window's last packet
    cell: np.ndarray  # [particle]
    weights: np.ndarray  # [particle] summing to 1
    parent: np.ndarray  # [particle] its number in the cloud before


class Belief:
    _particles: Particles

    def __init__(self, motion: Motion, body: Body | None, links: int, floor_changes: FloorChanges) -> None:
        self.count = PARTICLES  # of particles, from the next window on
        self._floor_changes = floor_changes
        self._motion = motion
        self._body = body
        self._links = links
        self._random = np.random.default_rng(SEED)
        self._weights = np.full(self.count, 1 / self.count)
        self._parent = np.arange(self.count)
        self._started = False
        self._prior = motion.grid.sizes / len(motion.grid.lattice)  # [cell]
        self._counted = np.zeros(len(motion.grid), np.float32)  # [cell] the evidence counted for the present stop
        # [cell] the odds of a restart there, against all the particles
        self._elsewhere = np.zeros(len(motion.grid), np.float32)
        self._held_back_s = 0.0  # for which only the slab has stood in the way of a restart
        self._last_match = complex(np.nan)

    def update(self, movement: Movement, log: np.ndarray, matches: Matches, level: np.ndarray) -> Cloud:
        """Take in a window's log-likelihood [cell], whose peak is 0, with its matches and its levels [link]."""
        if not self._started:
            self._started = True
            self._parent = np.arange(self.count)
            self._start(np.exp(log) * self._prior, log)
        else:
            weights_before = self._weights
            self._advance(movement, log, level)
            self._restart_if_lost(movement, log, weights_before)
        return self._with_matches(matches, log, movement.walking)

    def favour_restart(self, seconds: float) -> None:
        """Raise its odds, after `seconds` of CSI that fits nowhere. A track built on that is worth little."""
        self._elsewhere += MISFIT_RESTARTS_A_SECOND * seconds * self._prior

    def _advance(self, movement: Movement, log: np.ndarray, level: np.ndarray) -> None:
        """Move the particles on to a window, and weigh them by it."""
        self._parent = np.arange(len(self._weights))
        effective_count = 1 / (self._weights @ self._weights)
        if effective_count < self.count / 2 or len(self._weights) != self.count:
            self._resample(self._draw(self._weights, self.count))
        particles = self._particles
        self._motion.shuffle(particles, movement, self._counted, self._random)
        distance, log_gain = self._motion.advance(particles, movement, self._random)
        if self._floor_changes:
            log_gain += self._floor_changes.carry(particles, movement.seconds, self._counted, self._random)
        added = min(distance / FRESH_EVIDENCE_M, 1)
        if self._body and distance > LEAST_DISTANCE_M:
            log_gain += self._body.weigh(particles, self._weights, level, distance, added)
        # A standing device repeats its fading in every window. Multiplying them would make one error look certain,
        # so a stop counts once, as the running mean of its windows.
        if replaced := (1 - movement.walking) * -math.expm1(-movement.seconds / FORGETTING_S):
            change = replaced * (STOP_WEIGHT * log - self._counted)
            self._counted = self._counted + change
            log_gain += change.take(self._cells())
        kept = math.exp(-distance / LEFT_SPOT_M)
        self._counted = np.minimum(kept * self._counted, -TINY)
        log_gain += added * log.take(self._cells())
        self._weights = normalise(np.log(self._weights + 1e-300) + log_gain)

    def _with_matches(self, matches: Matches, log: np.ndarray, walking: float) -> Cloud:
        """Return the particles, with their due share at the window's matches.

        A new match is new evidence, and the particles stay there. One that repeats the last is only shown, and only if
        the device stands: a surveyed point that resembles its surroundings must not hold the dot as it walks past.
        """
        if not len(matches.cell):
            return self._cloud()
        step = matches.position[0] - self._last_match
        self._last_match = matches.position[0]
        is_new = step != 0
        chances, nearness = self._match_chances(matches, log, 1 if is_new else 1 - walking)
        if chances.sum() < LEAST_MATCH:
            return self._cloud()
        match = self._draw(np.r_[max(1 - chances.sum(), 0), chances], self.count) - 1  # [particle]; -1 for none
        if not is_new:
            cloud, match = self._cloud(), self._random.permutation(match)
            position = np.where(match < 0, cloud.position, matches.position[match])
            return cloud._replace(position=position, cell=np.where(match < 0, cloud.cell, matches.cell[match]))
        # A match takes particles from near it, since their headings and their pasts lead there.
        self._resample(
            np.concatenate([
                self._draw(self._weights * (nearness[number] + 1e-9) if number >= 0 else self._weights, count)
                for number, count in zip(*np.unique(match, return_counts=True), strict=True)
            ])
        )  # fmt: skip
        grid, particles, moved = self._motion.grid, self._particles, match >= 0
        squares = grid.lattice.nearest(matches.position[:, None].view(float), grid.floor[matches.cell])
        particles.position[moved] = matches.position[match[moved]]
        particles.square[moved] = squares[match[moved]]
        # A match just beside the last one shows that the device is retracing a surveyed walk.
        particles.lead[moved] = RETRACE_LEAD * step if abs(step) < NARROW_RADIUS_M else 0
        return self._cloud()

    def _cells(self) -> np.ndarray:
        return self._motion.grid.cell_of.take(self._particles.square)

    def _cloud(self) -> Cloud:
        particles = self._particles
        return Cloud(particles.position + particles.lead, self._cells(), self._weights, self._parent)

    def _match_chances(self, matches: Matches, log: np.ndarray, weight: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the chance of each match [match], and how near each particle is to it [match, particle].

        odds = P(the match's square | the track) × its likelihood / the particles' mean likelihood

        That square has the likelihood of all its cell's squares together.
        """
        grid, particles = self._motion.grid, self._particles
        apart = (particles.position - matches.position[:, None]).astype(np.complex64)
        nearness = np.exp(np.maximum((apart.real**2 + apart.imag**2) / (-2 * grid.square_m**2), -30))
        nearness *= grid.floor[self._cells()] == grid.floor[matches.cell, None]
        on_track = nearness @ self._weights / (2 * np.pi)
        likelihood = np.exp(log)
        share = on_track / (self._weights @ likelihood[self._cells()]) + STRAY_MATCHES / (likelihood @ grid.sizes)
        odds = weight * np.exp(matches.log) * grid.sizes[matches.cell] * share
        return odds / (1 + odds.sum()), nearness

    def _restart_if_lost(self, movement: Movement, log: np.ndarray, weights_before: np.ndarray) -> None:
        """Keep the odds that the device was carried off to each cell, and start afresh once they are high."""
        unheard = min(max(movement.seconds - LONGEST_WALK_S, 0) / LOST_AFTER_S, 5)
        restart = math.expm1(min(RESTARTS_A_SECOND * movement.seconds, 1) + (1 - movement.still) * unheard**2)
        plausible = np.exp(np.minimum(log + PLAUSIBLE_NATS, 0) * min(movement.seconds / RESTART_EVIDENCE_S, 1))
        self._elsewhere *= math.exp(-movement.seconds / LOST_AFTER_S)
        self._elsewhere += restart * self._prior
        self._elsewhere *= plausible / float(self._weights @ plausible.take(self._cells()))
        odds = self._elsewhere
        if odds.sum() < LEAST_RESTART:
            self._held_back_s = 0.0
            return
        self._held_back_s += movement.seconds
        if self._floor_changes and self._held_back_s < LONGEST_HELD_BACK_S:
            odds = odds * self._floor_changes.restart_odds(self._cells(), self._weights)
        if odds.sum() < LEAST_RESTART:
            return
        strides = self._particles.stride[self._draw(self._weights, self.count)]  # they belong to the band, not the spot
        self._start(odds / plausible * np.exp(log), log)
        self._particles.stride = self._random.permutation(strides)
        # Where a device turns up says nothing of where it was, so each particle takes any past.
        self._parent = self._draw(weights_before, self.count)

    def _start(self, chances: np.ndarray, log: np.ndarray) -> None:
        """Scatter new particles by the `chances` of each cell, which have counted the window's `log`."""
        self._particles = self._motion.scatter(self._draw(chances, self.count), self._links, self._random)
        self._weights = np.full(self.count, 1 / self.count)
        self._counted = log
        self._elsewhere[:] = 0
        self._held_back_s = 0.0

    def _resample(self, chosen: np.ndarray) -> None:
        self._particles = self._particles[chosen]
        self._parent = self._parent[chosen]
        self._weights = np.full(len(chosen), 1 / len(chosen))

    def _draw(self, weights: np.ndarray, count: int) -> np.ndarray:
        """Return `count` numbers in proportion to `weights`, by systematic resampling."""
        total = weights.cumsum(dtype=float)
        # Draw k falls at k + u, where the total runs up to `count`. It takes the first number whose total is beyond.
        draws_within = (total * (count / total[-1]) + (1 - self._random.random())).astype(np.intp)
        return np.bincount(draws_within[:-1], minlength=count)[:count].cumsum()
