"""How a carried device moves between fixes: it stands, or walks on a heading, and walls stop it."""

import numpy as np

from csisurvey.models.grid import STEPS, Grid

SPEEDS = (0.7, 1.5)  # metres a second
# How often a gait changes. Higher rates follow a sudden change sooner, and smooth a steady walk less.
TURNS_A_SECOND = 0.8  # by 45°
PACE_CHANGES_A_SECOND = 0.3
STOPS_A_SECOND = 0.1
STARTS_A_SECOND = 1.2
LARGEST_HOP = 0.75  # of a cell in one round; less than all, so that speeds between those above are covered
MOST_ROUNDS = 24  # bounds the time of one fix, and so how far a belief can move on a fine grid
GAIT_SUBSTEPS = 8  # exp(rates × time) is taken as (1 + rates × time / n)^n with this n


class Motion:
    """Moves a belief [gait, cell] on in time. Gait 0 stands; each of the others has a heading and a speed."""

    def __init__(self, grid: Grid) -> None:
        heading = np.tile(np.arange(len(STEPS)), len(SPEEDS))
        speed = np.repeat(SPEEDS, len(STEPS))
        length = np.linalg.norm(STEPS[heading], axis=1)
        self.velocity = np.r_[[[0, 0]], STEPS[heading] * (speed / length)[:, None]]  # [gait, 2]
        self._hops_a_second = (speed / (length * grid.cell_m)).astype(np.float32)[:, None]
        behind = grid.neighbours.T[(heading + len(STEPS) // 2) % len(STEPS)]
        # Where the way in is shut, the source is one past the end, which holds zero.
        own = np.arange(len(grid))
        gait_start = np.arange(len(heading))[:, None] * len(grid)  # in the flattened [walking gait, cell]
        self._source = np.where(behind == own, behind.size, behind + gait_start)
        self._rates = _gait_rates(heading, speed)
        standing = STOPS_A_SECOND / (STOPS_A_SECOND + STARTS_A_SECOND)
        shares = np.r_[standing, np.full(len(heading), (1 - standing) / len(heading))]
        self.anywhere = (shares[:, None] / len(grid)).astype(np.float32)

    def advance(self, belief: np.ndarray, seconds: float) -> np.ndarray:
        """Return the belief `seconds` later. What would have walked into a wall is ruled out, so the sum falls."""
        rounds = int(np.clip(np.ceil(seconds * self._hops_a_second.max() / LARGEST_HOP), 1, MOST_ROUNDS))
        hop = np.minimum(self._hops_a_second * np.float32(seconds / rounds), 1)
        change = np.linalg.matrix_power(
            np.eye(len(belief)) + self._rates * (seconds / rounds / GAIT_SUBSTEPS), GAIT_SUBSTEPS
        )
        leaving = np.zeros(self._source.size + 1, np.float32)
        leaving_by_gait = leaving[:-1].reshape(self._source.shape)  # a view
        for _ in range(rounds):
            belief = change.astype(np.float32) @ belief
            np.multiply(belief[1:], hop, out=leaving_by_gait)
            belief[1:] -= leaving_by_gait
            belief[1:] += leaving.take(self._source, mode="clip")
        return belief


def _gait_rates(heading: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """Return how often each gait turns into each other, [to, from], with columns that sum to zero."""
    turn = (heading[:, None] - heading) % len(STEPS)
    same_pace = speed[:, None] == speed
    rates = np.zeros((len(heading) + 1, len(heading) + 1))
    walking = rates[1:, 1:]  # a view
    walking[same_pace & np.isin(turn, (1, len(STEPS) - 1))] = TURNS_A_SECOND / 2
    walking[~same_pace & (turn == 0)] = PACE_CHANGES_A_SECOND
    rates[0, 1:] = STOPS_A_SECOND
    rates[1:, 0] = STARTS_A_SECOND / len(heading)
    return rates - np.diag(rates.sum(axis=0))
