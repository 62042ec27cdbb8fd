"""How a carried device moves between fixes: particles that each walk on a heading, and that walls stop."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from csisurvey.models.grid import Grid
from csisurvey.models.lattice import STEPS, Lattice
from csisurvey.tracking.movement import Movement

# More of each of these follows a sudden change sooner, and smooths a steady walk less.
VEER = 0.35  # radians of heading per √metre
TURNS_A_METRE = 0.3
TURNS_A_SLOW_SECOND = 1.0  # people turn where they slow down or stand
SLOW_M_S = (0.2, 0.6)  # from wholly slow to not at all
TURN = 1.5  # radians, the spread of one turn
SIDESTEP = 0.16  # metres per √metre
SHUFFLE = 0.25  # metres per √second, while standing
PACE_DRIFT = 0.25  # metres a second per √second

USUAL_PACE, SLOWEST_PACE, FASTEST_PACE = 1.0, 0.5, 2.2  # metres a second, where the odometer cannot tell
PACE_MEMORY_S = 5.0
LONGEST_WALK_S = 1.0  # after a longer silence, the device may be anywhere
WALL_CHANCE = 0.2  # that is left to a particle that walks into a wall: less trusts the plan more
WALL_TURN = 0.7  # radians, the spread of its turn there
MOST_CLEAR_SQUARES = 8  # of open space that is looked for round a square, within which no step need be tried
MOST_HOPS = 32  # from square to square; bounds the time of one fix, and so how far a particle moves on a fine lattice

# A particle's stride is the true distance over the odometer's: 1 at 5 GHz, and 2.3 at 2.4 GHz for its longer wave.
# Those with the wrong one fall behind the evidence or run ahead of it, so the band need not be known.
STRIDES, STRIDE_CHANCES = np.array([1.0, 2.3], np.float32), np.array([0.7, 0.3])
STRIDE_SPREAD = 0.12  # of the logarithm; about what differs between the real and the traced sites
STRIDE_DRIFT = 0.04  # of the logarithm, per √second
NEW_STRIDES_A_SECOND = 0.05  # so that a stride which died out by chance comes back
# Where echoes come from few directions, as along a corridor, the odometer reads far too low. So some particles keep
# a walker's usual pace instead. Changing sides more often notices that sooner, and blurs a good odometer.
CHANGES_OF_TRUST_A_SECOND = 0.1


NOISE_DRAWS = 1 << 17  # that are drawn once and read from random places, since drawing afresh took a tenth of a fix


@dataclass
class Particles:
    """Guesses at one device's state. Positions and steps are complex: x + iy, in metres."""

    position: np.ndarray  # [particle] at the middle of the window
    square: np.ndarray  # [particle] of the lattice
    heading: np.ndarray  # [particle] radians anticlockwise from east
    pace: np.ndarray  # [particle] metres a second
    stride: np.ndarray  # [particle]
    trusting: np.ndarray  # [particle] whether it follows the odometer
    lead: np.ndarray  # [particle] the step from the middle of the window to its last packet
    level_error: np.ndarray  # [link, particle] dB by which the map is off hereabouts, were the particle right

    def __len__(self) -> int:
        return len(self.square)

    def __getitem__(self, index: np.ndarray) -> Particles:
        return Particles(*[values.take(index, axis=-1) for values in vars(self).values()])


class Motion:
    """Moves particles over one grid. It holds nothing of any one device."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.centres = grid.xy[:, 0] + 1j * grid.xy[:, 1]
        lattice = grid.lattice
        self._square_centres = lattice.xy[:, 0] + 1j * lattice.xy[:, 1]
        self._by_cell = np.argsort(grid.cell_of, kind="stable")  # the squares, those of each cell together
        self._first_of_cell = np.searchsorted(grid.cell_of[self._by_cell], np.arange(len(grid)))
        # The square that a hop of (x, y) squares leads to is in column 3 x + y + 4. The middle column stays.
        self._leads_to = np.repeat(np.arange(len(lattice))[:, None], 9, axis=1)
        self._leads_to[:, STEPS @ (3, 1) + 4] = lattice.neighbours
        self._clear_m = _clearance(lattice)
        self._noise = np.random.default_rng(0).standard_normal(NOISE_DRAWS, np.float32)

    def scatter(self, cells: np.ndarray, links: int, random: np.random.Generator) -> Particles:
        """Return a particle in each of `cells`, with nothing known of where it is going."""
        count = len(cells)
        # The particles of one cell take its squares in turn.
        squares = self._by_cell[self._first_of_cell[cells] + np.arange(count) % self.grid.sizes[cells].astype(int)]
        return Particles(
            position=self._square_centres[squares],
            square=squares,
            heading=random.uniform(-np.pi, np.pi, count).astype(np.float32),
            pace=random.uniform(SLOWEST_PACE, 2 * USUAL_PACE - SLOWEST_PACE, count).astype(np.float32),
            stride=self._draw_strides(count, random),
            trusting=random.random(count) < 0.5,
            lead=np.zeros(count, np.complex64),
            level_error=np.zeros((links, count), np.float32),
        )

    def advance(
        self, particles: Particles, movement: Movement, random: np.random.Generator
    ) -> tuple[float, np.ndarray]:
        """Move particles on. Return the mean distance that they walked, and the log chance of each one's step."""
        seconds = min(movement.seconds, LONGEST_WALK_S)
        speed = self._change_pace(particles, movement, seconds, random)
        mean_speed = float(speed.sum()) / len(speed)
        distance = mean_speed * seconds
        noise = self._normal(3 * len(speed), random).reshape(3, -1)

        particles.heading += VEER * distance**0.5 * noise[0]
        turns = TURNS_A_METRE * distance + TURNS_A_SLOW_SECOND * seconds * np.interp(mean_speed, SLOW_M_S, (1, 0))
        turning = _some(len(speed), turns, random)
        particles.heading[turning] += TURN * self._normal(len(turning), random)

        velocity = np.empty(len(speed), np.complex64)
        velocity.real, velocity.imag = speed * np.cos(particles.heading), speed * np.sin(particles.heading)
        wander = SIDESTEP * distance**0.5 * noise[1:].ravel().view(np.complex64)
        moved, particles.square, stopped = self._step(particles, velocity * seconds + wander)
        particles.position = particles.position + moved
        turning = np.flatnonzero(stopped)
        particles.heading[turning] += WALL_TURN * self._normal(len(turning), random)
        lead_s = min(movement.span_s, LONGEST_WALK_S) / 2
        particles.lead = velocity * lead_s
        if self._clear_m.take(particles.square).min() <= speed.max() * lead_s:
            particles.lead, _, _ = self._step(particles, particles.lead)
        return distance, stopped * np.float32(movement.walking * math.log(WALL_CHANCE))

    def shuffle(self, particles: Particles, movement: Movement, log: np.ndarray, random: np.random.Generator) -> None:
        """Let a standing device's particles drift, though no further than the stop's log-likelihood [cell] allows.

        This is a step of the Metropolis algorithm. Without its test, a long stop would spread them over the floor.
        """
        standing_s = min(movement.seconds, LONGEST_WALK_S) * (1 - movement.walking)
        if not standing_s:
            return
        step = SHUFFLE * standing_s**0.5 * self._normal(2 * len(particles), random).view(np.complex64)
        moved, square, _ = self._step(particles, step)
        before, after = self.grid.cell_of.take(particles.square), self.grid.cell_of.take(square)
        accepted = log.take(before) - log.take(after) < random.standard_exponential(len(particles))
        particles.position = particles.position + moved * accepted
        particles.square = np.where(accepted, square, particles.square)

    def _change_pace(
        self, particles: Particles, movement: Movement, seconds: float, random: np.random.Generator
    ) -> np.ndarray:
        """Return each particle's speed: the odometer's as far as that is trusted, and else much as it was."""
        count = len(particles)
        noise = self._normal(2 * count, random).reshape(2, -1)
        walked_s = seconds * movement.walking
        renewed = _some(count, NEW_STRIDES_A_SECOND * walked_s, random)
        particles.stride[renewed] = self._draw_strides(len(renewed), random)
        particles.stride *= np.exp(STRIDE_DRIFT * walked_s**0.5 * noise[0])
        pace = particles.pace + (USUAL_PACE - particles.pace) * (seconds / PACE_MEMORY_S)
        pace = np.maximum(pace + PACE_DRIFT * seconds**0.5 * noise[1], SLOWEST_PACE)
        particles.trusting[_some(count, CHANGES_OF_TRUST_A_SECOND * walked_s, random)] ^= True
        if movement.trust:
            pace += movement.trust * (movement.speed * particles.stride - pace) * particles.trusting
        particles.pace = np.minimum(pace, FASTEST_PACE)
        return particles.pace * movement.walking

    def _draw_strides(self, count: int, random: np.random.Generator) -> np.ndarray:
        kind = STRIDE_CHANCES.cumsum().searchsorted(random.random(count))
        return STRIDES.take(kind) * np.exp(STRIDE_SPREAD * self._normal(count, random))

    def _normal(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Return so many standard normal numbers, which must not be changed."""
        start = int(random.random() * (NOISE_DRAWS - count))
        return self._noise[start : start + count]

    def _step(self, particles: Particles, step: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return how much of their steps the particles take, the squares that they reach, and which a wall stopped.

        A step is taken in hops of under a square, so that no wall is leapt.
        """
        square_m, square = self.grid.square_m, particles.square
        needed = int(np.abs(step).max() / square_m) + 1
        hop = step * (1 / (needed * square_m))
        # In squares, from the centre of each one's own. So single precision will do, however far the origin is.
        offset = (particles.position - self._square_centres.take(square)).astype(np.complex64) * (1 / square_m)
        hops = np.zeros(len(square), np.float32)
        for _ in range(min(needed, MOST_HOPS)):
            target = offset + hop
            squares_apart = np.rint(target.view(np.float32)).clip(-1, 1)
            way = (3 * squares_apart[::2] + squares_apart[1::2] + 4).astype(np.intp)
            reached = self._leads_to.take(9 * square + way)
            free = (reached != square) | (way == 4)
            offset, square = np.where(free, target - squares_apart.view(np.complex64), offset), reached
            hops += free
        return step * (hops / needed), square, ~free


def _clearance(lattice: Lattice) -> np.ndarray:
    """Return how far one can surely go in any direction from anywhere in each square, [square], up to a few squares."""
    clear: np.ndarray = np.all(lattice.open_ways, axis=1)
    squares = np.zeros(len(lattice), np.float32)
    for _ in range(MOST_CLEAR_SQUARES):
        squares += clear
        clear &= clear[lattice.neighbours].all(axis=1)
    return squares * lattice.square_m


def _some(count: int, chance: float, random: np.random.Generator) -> np.ndarray:
    """Return the numbers below `count` that come up, each with the same chance."""
    return (random.random(count, np.float32) < chance).nonzero()[0]
