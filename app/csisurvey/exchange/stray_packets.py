"""A packet whose position is mistyped, which would turn a standing capture into a walk, or put a spike in one."""

import numpy as np

from csisurvey.survey.stray_points import LEAST_GAP_M, far_from_the_rest

CELL_M = 0.25  # far below any gap that counts, yet it thins a walk's packets to a few positions a metre


class StrayPackets:
    """Judges packets against all the positions [packet, xy] on their floors [packet]."""

    def __init__(self, xy: np.ndarray, floor: np.ndarray) -> None:
        self._xy, self._floor = xy, floor
        self._far = np.zeros(len(xy), bool)
        self._judged_floors: set[int] = set()

    def first_among(self, packets: np.ndarray) -> int | None:
        """Return the first stray among the packets of a capture that moves on one floor."""
        xy = self._xy[packets]
        self._judge(int(self._floor[packets[0]]))
        far = self._far[packets]
        if far.all():
            return None  # another area, and not a slip within the capture
        if not far.any() and len(xy) > 2:
            # A capture that stands still but for one packet is no walk, even if that one lands on the site.
            distances = np.linalg.norm(xy - np.median(xy, axis=0), axis=1)
            if np.count_nonzero(distances) == 1:
                far = distances > LEAST_GAP_M
        return int(packets[far.argmax()]) if far.any() else None

    def _judge(self, floor: int) -> None:
        if floor in self._judged_floors:
            return
        self._judged_floors.add(floor)
        here = self._floor == floor
        cells = np.round(self._xy[here] / CELL_M) * CELL_M
        moved = np.r_[True, (cells[1:] != cells[:-1]).any(axis=1)]
        self._far[here] = far_from_the_rest(cells[moved])[np.cumsum(moved) - 1]
