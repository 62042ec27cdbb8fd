"""How the hardware differs from survey day: another carried device, and receivers that were restarted.

The sizes of the changes are plausible, and were not measured.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from csisurvey.capture.simulator.paths import phasor

# Plausible values, not fitted to any hardware.
WEAKER_DB = (3.0, 8.0)
TILT_DB = (2.0, 4.0)
RIPPLE_DB = (0.3, 1.0)
RIPPLES = 1.5  # across the channel
GAIN_DRIFT_DB = 1.5  # standard deviation


@dataclass(frozen=True)
class DeviceResponse:
    """A carried device's power and spectral shape, against the surveyed device's."""

    power_db: float = 0.0
    tilt_db: float = 0.0  # the highest subcarrier over the lowest
    ripple_db: float = 0.0  # the amplitude of a wave across the channel
    ripple_turns: float = 0.0  # and its phase

    @staticmethod
    def draw(rng: np.random.Generator) -> DeviceResponse:
        tilt_db = float(rng.choice((-1, 1)) * rng.uniform(*TILT_DB))
        return DeviceResponse(-rng.uniform(*WEAKER_DB), tilt_db, rng.uniform(*RIPPLE_DB), rng.random())

    def gain(self, tones: np.ndarray) -> np.ndarray:
        """Return the factor on the amplitude of each subcarrier, given their numbers."""
        across = tones / np.ptp(tones)  # from −½ to ½
        shape_db = self.tilt_db * across + self.ripple_db * np.sin(2 * np.pi * (RIPPLES * across + self.ripple_turns))
        return (10 ** ((self.power_db + shape_db - shape_db.mean()) / 20)).astype(np.float32)


@dataclass(frozen=True)
class ReceiverDrift:
    """A receiver's gain and its antennas' phases, against those of survey day."""

    gain_db: float = 0.0
    antenna_turns: tuple[float, ...] = (0.0, 0.0, 0.0)

    @staticmethod
    def draw(rng: np.random.Generator, half_turns: bool) -> ReceiverDrift:
        turns = rng.integers(2, size=3) / 2 if half_turns else rng.random(3)
        return ReceiverDrift(rng.normal(0, GAIN_DRIFT_DB), tuple(turns.tolist()))

    def gain(self) -> np.ndarray:
        """Return the complex factor on each antenna."""
        return 10 ** (self.gain_db / 20) * phasor(np.array(self.antenna_turns))
