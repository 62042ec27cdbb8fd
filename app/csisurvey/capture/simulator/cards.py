"""What Intel 5300 cards make of a channel: loss, noise, phase errors, gain control and 8-bit records."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from csisurvey.capture.simulator.changes import ReceiverDrift
from csisurvey.capture.simulator.paths import node_rng, phasor
from csisurvey.radio.codecs import intel5300
from csisurvey.radio.packets import Packets
from csisurvey.site.layout import Node

TONES = intel5300.SUBCARRIERS[20]

# Plausible values for a 5300, not fitted to any card.
NOISE_DBM = -94.0
DISTORTION_DB = -30.0
GAIN_JITTER_DB = 0.3
SENSITIVITY_DBM = -84.0  # half of the packets are heard at this level
SENSITIVITY_WIDTH_DB = 1.0
DEAF_DBM = -88.0
TIMING_TURNS = 0.01  # spread of the phase slope, for each subcarrier step
FULL_SCALE = 30.0  # the size of the strongest antenna's 8-bit values
TARGET_RSSI = 38  # what gain control aims for


class Cards:
    """One card at each node."""

    def __init__(self, nodes: Sequence[Node], quarter_turns: bool, loss: float, rng: np.random.Generator) -> None:
        self.quarter_turns = quarter_turns
        self.loss = loss
        self.rng = rng
        draws = np.array([node_rng(node, "card").random(7) for node in nodes]).reshape(-1, 7)
        gain_db = 2 * draws[:, :3] - 1
        self.names = [node.name for node in nodes]
        self._surveyed_chain = 10 ** (gain_db / 20) * phasor(draws[:, 3:6])  # [card, antenna] gain and phase
        self.chain = self._surveyed_chain.copy()
        self.boot_s = draws[:, 6] * 4000  # each card's clock starts somewhere before its 32-bit wrap
        self.reports = np.zeros(len(nodes), int)
        self._restarting = np.zeros(len(nodes), bool)  # its clock starts at the next packet sent

    def restart(self, name: str, drift: ReceiverDrift) -> None:
        """Restart the card of that name, if it is one of these."""
        if name in self.names:
            card = self.names.index(name)
            self.chain[card] = self._surveyed_chain[card] * drift.gain()
            self.reports[card] = 0
            self._restarting[card] = True

    def hear(self, csi: np.ndarray, time_s: np.ndarray, sender: np.ndarray, key: np.ndarray) -> list[Packets]:
        """Return each card's packets, given the true CSI, [card, packet, antenna, subcarrier] in root milliwatts."""
        rng = self.rng
        if len(time_s):
            self.boot_s[self._restarting] = -time_s[0]
            self._restarting[:] = False
        power = np.mean(np.abs(csi) ** 2, axis=3).sum(axis=2)
        level_dbm = 10 * np.log10(power + 1e-30)
        # A logistic curve of the level, 1 / (1 + e^-x) = (1 + tanh(x / 2)) / 2, in the form that cannot overflow.
        chance = (1 - self.loss) * (1 + np.tanh((level_dbm - SENSITIVITY_DBM) / (2 * SENSITIVITY_WIDTH_DB))) / 2
        heard = (rng.random(power.shape) < chance) & (level_dbm > DEAF_DBM)
        card, packet = np.nonzero(heard)
        count = len(card)

        turns = rng.random((count, 1, 1)) + rng.normal(0, TIMING_TURNS, (count, 1, 1)) * TONES
        seen = csi[heard] * phasor(turns) * self.chain[card, :, None].astype(np.complex64)
        if self.quarter_turns:
            seen *= phasor(rng.integers(4, size=(count, 3, 1)) / 4)
        noise_mw = 10 ** (NOISE_DBM / 10) + power[heard] / 3 * 10 ** (DISTORTION_DB / 10)
        parts = seen.view(np.float32).reshape(count, 3, len(TONES), 2)
        parts += rng.standard_normal(parts.shape, np.float32) * np.sqrt(noise_mw / 2)[:, None, None, None]

        antenna_mw = np.mean(np.abs(seen) ** 2, axis=2)
        antenna_dbm = 10 * np.log10(antenna_mw) + rng.normal(0, GAIN_JITTER_DB, (count, 1))
        agc = np.rint(TARGET_RSSI - intel5300.RSSI_OFFSET_DB - antenna_dbm.max(axis=1)).clip(0, 63)
        parts *= (FULL_SCALE / np.sqrt(antenna_mw.max(axis=1)))[:, None, None, None]
        strongest_first = np.argsort(-antenna_dbm, axis=1)
        made = intel5300.build(
            np.rint(parts).clip(-128, 127)[:, None],
            time_s[packet] + self.boot_s[card],
            sender[packet],
            key[packet],
            rssi=np.rint(antenna_dbm + intel5300.RSSI_OFFSET_DB + agc[:, None]).clip(1, 255),
            agc=agc,
            antenna_sel=strongest_first @ (1, 4, 16),  # two bits for each chain's antenna
            count=(self.reports[:, None] + heard.cumsum(axis=1))[heard],
        )
        self.reports += heard.sum(axis=1)
        # Through the bytes of a log and back, so that a simulated packet has been everywhere a real one has.
        packets = intel5300.decode(intel5300.encode(made)).packets
        packets.meta["time_s"] = time_s[packet]
        bounds = card.searchsorted(np.arange(len(csi) + 1)).tolist()
        return [packets[start:stop] for start, stop in pairwise(bounds)]
