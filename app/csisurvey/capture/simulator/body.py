"""The shadow of the person who carries a device, by blockage model B of 3GPP TR 38.901, section 7.6.4.2.

The equations follow Sionna's manual for `sionna.phy.channel.tr38901.BlockageModelB`. A path straight back through the
body loses about 10 dB at 5 GHz and 7 dB at 2.4 GHz, and one to the side or ahead loses nothing.
"""

import numpy as np

BODY_WIDTH_M = 0.3  # that report's size for a person
BODY_HEIGHT_M = 1.7
REACH_M = 0.3  # from the body to the device, about a forearm; nearer gives a wider and deeper shadow


class Facing:
    """Which way a person faces: the way that they last moved. Directions are complex numbers of size 1."""

    def __init__(self) -> None:
        self._position: complex | None = None
        self._direction = complex(1)

    def follow(self, xy: np.ndarray) -> np.ndarray:
        """Return the direction at each of the person's next positions, [packet, xy]."""
        if not len(xy):
            return np.zeros(0, complex)
        position = xy[:, 0] + 1j * xy[:, 1]
        before = position[0] if self._position is None else self._position
        steps = np.concatenate([[self._direction], np.diff(position, prepend=before)])
        latest_move = np.maximum.accumulate(np.where(steps != 0, np.arange(len(steps)), 0))[1:]
        direction = steps[latest_move] / np.abs(steps[latest_move])
        self._position = position[-1]
        self._direction = direction[-1]
        return direction


def shadow(towards: np.ndarray, rise: np.ndarray, facing: np.ndarray, held_m: float, wavelength_m: float) -> np.ndarray:
    """Return the share of each path's amplitude that gets past the body, 1 − (F_left + F_right)(F_top + F_bottom).

    A path leaves the device in the direction `towards` on the plan, and climbs `rise` metres in a metre.
    The body is a screen that stands square to the path, behind a device that is held `held_m` above the floor.
    """
    body = -REACH_M * facing * towards.conj()  # its real part is along the path, and its imaginary part across
    along_m = np.maximum(body.real, 0)

    def edge(overlap_m: np.ndarray) -> np.ndarray:
        """F = atan(± π/2 × √(π × detour / λ)) / π, which is negative where the edge stops short of the path."""
        detour_m = np.hypot(along_m, overlap_m) - along_m
        return np.arctan(np.sign(overlap_m) * np.pi / 2 * np.sqrt(np.pi * detour_m / wavelength_m)) / np.pi

    path_height_m = held_m + rise * along_m
    sides = edge(BODY_WIDTH_M / 2 + body.imag) + edge(BODY_WIDTH_M / 2 - body.imag)
    ends = edge(BODY_HEIGHT_M - path_height_m) + edge(path_height_m)
    return np.where(body.real > 0, 1 - sides * ends, 1).astype(np.float32)
