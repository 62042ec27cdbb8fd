"""How a carried device moves between fixes: particles that each walk on a heading, and that walls stop."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from csisurvey.models.grid import STEPS, Grid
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
MOST_HOPS = 32  # from cell to cell; bounds the time of one fix, and so how far a particle moves on a fine grid

# A particle's stride is the true distance over the odometer's: 1 at 5 GHz, and 2.3 at 2.4 GHz for its longer wave.
# Those with the wrong one fall behind the evidence or run ahead of it, so the band need not be known.
STRIDES, STRIDE_CHANCES = np.array([1.0, 2.3]), np.array([0.7, 0.3])
STRIDE_SPREAD = 0.12  # of the logarithm; about what differs between the real and the traced sites
STRIDE_DRIFT = 0.04  # of the logarithm, per √second
NEW_STRIDES_A_SECOND = 0.05  # so that a stride which died out by chance comes back
# Where echoes come from few directions, as along a corridor, the odometer reads far too low. So some particles keep
# a walker's usual pace instead. Changing sides more often notices that sooner, and blurs a good odometer.
CHANGES_OF_TRUST_A_SECOND = 0.1


@dataclass
class Particles:
    """Guesses at one device's state. Positions and steps are complex: x + iy, in metres."""

    position: np.ndarray  # [particle] at the middle of the window
    cell: np.ndarray  # [particle]
    heading: np.ndarray  # [particle] radians anticlockwise from east
    pace: np.ndarray  # [particle] metres a second
    stride: np.ndarray  # [particle]
    trusting: np.ndarray  # [particle] whether it follows the odometer
    lead: np.ndarray  # [particle] the step from the middle of the window to its last packet
    level_error: np.ndarray  # [particle, link] dB by which the map is off hereabouts, were the particle right

    def __len__(self) -> int:
        return len(self.cell)

    def __getitem__(self, index: np.ndarray) -> Particles:
        return Particles(*(getattr(self, field.name).take(index, axis=0) for field in fields(self)))


class Motion:
    """Moves particles over one grid. It holds nothing of any one device."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.centres = grid.xy[:, 0] + 1j * grid.xy[:, 1]
        # The cell that a hop of (x, y) cells leads to is in column 3 x + y + 4. The middle column stays.
        self._leads_to = np.repeat(np.arange(len(grid))[:, None], 9, axis=1)
        self._leads_to[:, STEPS @ (3, 1) + 4] = grid.neighbours

    def scatter(self, cells: np.ndarray, links: int, random: np.random.Generator) -> Particles:
        """Return a particle in each of `cells`, with nothing known of where it is going."""
        count = len(cells)
        return Particles(
            position=self.centres[cells],
            cell=cells,
            heading=random.uniform(-np.pi, np.pi, count).astype(np.float32),
            pace=random.uniform(SLOWEST_PACE, 2 * USUAL_PACE - SLOWEST_PACE, count),
            stride=self._draw_strides(count, random),
            trusting=random.random(count) < 0.5,
            lead=np.zeros(count, complex),
            level_error=np.zeros((count, links), np.float32),
        )

    def advance(
        self, particles: Particles, movement: Movement, random: np.random.Generator
    ) -> tuple[float, np.ndarray]:
        """Move particles on. Return the mean distance that they walked, and the log chance of each one's step."""
        seconds = min(movement.seconds, LONGEST_WALK_S)
        speed = self._change_pace(particles, movement, seconds, random)
        mean_speed = float(speed.mean())
        distance = mean_speed * seconds
        noise = random.standard_normal((3, len(particles)), np.float32)

        particles.heading += VEER * distance**0.5 * noise[0]
        turns = TURNS_A_METRE * distance + TURNS_A_SLOW_SECOND * seconds * np.interp(mean_speed, SLOW_M_S, (1, 0))
        turning = random.random(len(particles)) < turns
        particles.heading[turning] += random.normal(0, TURN, turning.sum())

        velocity = speed * (np.cos(particles.heading) + 1j * np.sin(particles.heading))
        wander = SIDESTEP * distance**0.5
        step = velocity * seconds + wander * (noise[1] + 1j * noise[2])
        particles.position, particles.cell, stopped = self._step(particles, step)
        particles.heading[stopped] += random.normal(0, WALL_TURN, stopped.sum())
        ahead, _, _ = self._step(particles, velocity * min(movement.span_s, LONGEST_WALK_S) / 2)
        particles.lead = ahead - particles.position
        return distance, np.where(stopped, movement.walking * np.log(WALL_CHANCE), 0)

    def shuffle(self, particles: Particles, movement: Movement, log: np.ndarray, random: np.random.Generator) -> None:
        """Let a standing device's particles drift, though no further than the stop's log-likelihood [cell] allows.

        This is a step of the Metropolis algorithm. Without its test, a long stop would spread them over the floor.
        """
        standing_s = min(movement.seconds, LONGEST_WALK_S) * (1 - movement.walking)
        if not standing_s:
            return
        step = SHUFFLE * standing_s**0.5 * random.standard_normal(2 * len(particles)).view(complex)
        position, cell, _ = self._step(particles, step)
        accepted = log[particles.cell] - log[cell] < random.standard_exponential(len(particles))
        particles.position = np.where(accepted, position, particles.position)
        particles.cell = np.where(accepted, cell, particles.cell)

    def _change_pace(
        self, particles: Particles, movement: Movement, seconds: float, random: np.random.Generator
    ) -> np.ndarray:
        """Return each particle's speed: the odometer's as far as that is trusted, and else much as it was."""
        noise = random.standard_normal((2, len(particles)), np.float32)
        walked_s = seconds * movement.walking
        renewed = random.random(len(particles)) < NEW_STRIDES_A_SECOND * walked_s
        particles.stride[renewed] = self._draw_strides(int(renewed.sum()), random)
        particles.stride *= np.exp(STRIDE_DRIFT * walked_s**0.5 * noise[0])
        guessed = particles.pace + (USUAL_PACE - particles.pace) * seconds / PACE_MEMORY_S
        guessed = np.maximum(guessed + PACE_DRIFT * seconds**0.5 * noise[1], SLOWEST_PACE)
        particles.trusting ^= random.random(len(particles)) < CHANGES_OF_TRUST_A_SECOND * walked_s
        measured = movement.speed * particles.stride
        trust = movement.trust * particles.trusting
        particles.pace = np.minimum(trust * measured + (1 - trust) * guessed, FASTEST_PACE)
        return particles.pace * movement.walking

    def _draw_strides(self, count: int, random: np.random.Generator) -> np.ndarray:
        kind = np.searchsorted(np.cumsum(STRIDE_CHANCES), random.random(count))
        return STRIDES[kind] * np.exp(STRIDE_SPREAD * random.standard_normal(count))

    def _step(self, particles: Particles, step: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the positions and cells that steps lead to, and which of them a wall stopped.

        A step is taken in hops of under a cell, so that no wall is leapt.
        """
        cell_m, position, cell = self.grid.cell_m, particles.position, particles.cell
        needed = int(np.abs(step).max() / cell_m) + 1
        hop = step / needed
        for _ in range(min(needed, MOST_HOPS)):
            target = position + hop
            cells_apart = np.rint((target - self.centres.take(cell)).view(float) / cell_m).clip(-1, 1)
            way = (3 * cells_apart[::2] + cells_apart[1::2] + 4).astype(np.intp)
            reached = self._leads_to.take(9 * cell + way)
            stopped = (reached == cell) & (way != 4)
            position, cell = np.where(stopped, position, target), reached
        return position, cell, stopped
