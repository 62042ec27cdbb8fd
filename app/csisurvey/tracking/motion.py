"""How a carried device moves between fixes: it stands, or walks on a heading, and walls stop it."""

import numpy as np

from csisurvey.models.grid import STEPS, Grid

SPEEDS = (0.7, 1.5)  # metres a second
TURNS_A_SECOND = 0.8  # by 45°
PACE_CHANGES_A_SECOND = 0.3
STOPS_A_SECOND = 0.1
STARTS_A_SECOND = 1.2
LARGEST_HOP = 0.75  # of a cell in one round; less than all, so that speeds between those above are covered
MOST_ROUNDS = 24


class Motion:
    """Moves a belief [gait, cell] on in time. Gait 0 stands; each of the others has a heading and a speed."""

    def __init__(self, grid: Grid) -> None:
        heading = np.tile(np.arange(len(STEPS)), len(SPEEDS))
        speed = np.repeat(SPEEDS, len(STEPS))
        length = np.linalg.norm(STEPS[heading], axis=1)
        self.velocity = np.r_[[[0, 0]], STEPS[heading] * (speed / length)[:, None]]  # [gait, 2]
        self._hops_a_second = (speed / (length * grid.cell_m)).astype(np.float32)[:, None]
        behind = grid.neighbours.T[(heading + 4) % len(STEPS)]
        # Where the way in is shut, the source is one past the end, which holds zero.
        own, first = np.arange(len(grid)), np.arange(len(heading))[:, None] * len(grid)
        self._source = np.where(behind == own, behind.size, behind + first)
        self._rates = _gait_rates(heading, speed)
        standing = STOPS_A_SECOND / (STOPS_A_SECOND + STARTS_A_SECOND)
        shares = np.r_[standing, np.full(len(heading), (1 - standing) / len(heading))]
        self.anywhere = (shares[:, None] / len(grid)).astype(np.float32)

    def advance(self, belief: np.ndarray, seconds: float) -> np.ndarray:
        """Return the belief `seconds` later. What would have walked into a wall is ruled out, so the sum falls."""
        rounds = int(np.clip(np.ceil(seconds * self._hops_a_second.max() / LARGEST_HOP), 1, MOST_ROUNDS))
        hop = np.minimum(self._hops_a_second * np.float32(seconds / rounds), 1)
        change = np.linalg.matrix_power(np.eye(len(belief)) + self._rates * (seconds / rounds / 8), 8)
        leaving = np.zeros(self._source.size + 1, np.float32)
        for _ in range(rounds):
            belief = change.astype(np.float32) @ belief
            belief[1:] -= np.multiply(belief[1:], hop, out=leaving[:-1].reshape(self._source.shape))
            belief[1:] += leaving.take(self._source, mode="clip")
        return belief


def _gait_rates(heading: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """Return how often each gait turns into each other, [to, from], with columns that sum to zero."""
    turn = (heading[:, None] - heading) % len(STEPS)
    same_pace = speed[:, None] == speed
    rates = np.zeros((len(heading) + 1, len(heading) + 1))
    rates[1:, 1:] = TURNS_A_SECOND / 2 * (same_pace & np.isin(turn, (1, len(STEPS) - 1)))
    rates[1:, 1:] += PACE_CHANGES_A_SECOND * (~same_pace & (turn == 0))
    rates[0, 1:], rates[1:, 0] = STOPS_A_SECOND, STARTS_A_SECOND / len(heading)
    return rates - np.diag(rates.sum(axis=0))
