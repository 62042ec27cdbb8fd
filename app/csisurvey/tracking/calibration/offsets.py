"""How a device and the receivers differ from the survey, as arrays, and how to take that out of CSI.

A link's CSI is the survey's, times 10^((power + shape[subcarrier] + gain[node]) / 20) × exp(i phase[node, antenna]).

The shape is one curve over the subcarriers, so it is only approximate where links differ in width.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from csisurvey.survey.dataset import Link
from csisurvey.tracking.calibration.state import CalibrationState, DeviceCalibration, ReceiverCalibration
from csisurvey.tracking.measured import Measured

SHAPE_TERMS = 6  # as many as a signature has ripples, from which they are read
DEVICE_TERMS = 1 + SHAPE_TERMS
# Places in `Offsets.decibels`.
POWER = 0
SHAPE = slice(1, DEVICE_TERMS)
DEVICE = slice(0, DEVICE_TERMS)
GAINS = slice(DEVICE_TERMS, None)
SHAPE_SD_DB = 0.1  # of a remembered shape's terms, so that they can still be refined


@cache
def band_shapes(subcarriers: int) -> np.ndarray:
    """Return the Legendre polynomials from the first degree up, each less its mean, [shape term, subcarrier]."""
    shapes = np.polynomial.legendre.legvander(np.linspace(-1, 1, subcarriers), SHAPE_TERMS).T[1:]
    return shapes - shapes.mean(axis=1, keepdims=True)


class Layout:
    """Which links belong to which receiver. The streams of one receiver share its gain and its phases."""

    def __init__(self, links: tuple[Link, ...], measured: Measured) -> None:
        _, antennas, subcarriers = measured.presence.shape
        phase = measured.phase
        self.nodes = tuple(dict.fromkeys(link.node for link in links))
        self.node_of_link = np.array([self.nodes.index(link.node) for link in links])
        self.links_of_node = (np.arange(len(self.nodes))[:, None] == self.node_of_link).astype(np.float32)
        self.of_other_nodes = 1 - self.links_of_node.T @ self.links_of_node  # [link, link] 0 where they share a node
        self.record_shape = (antennas, subcarriers)
        self.dtype = np.complex64 if phase.any() else np.float32
        self.antennas = antennas if phase.any() else 1  # that have a phase of their own
        self.with_phase = {links[link].node for link in np.flatnonzero(phase) if antennas > 1}
        # Turns `Offsets.decibels` into each link's level and shape, [link, DEVICE_TERMS, term].
        self.link_terms = np.zeros((len(links), DEVICE_TERMS, DEVICE_TERMS + len(self.nodes)), np.float32)
        self.link_terms[:, :, DEVICE] = np.eye(DEVICE_TERMS)
        self.link_terms[:, POWER, GAINS] = self.links_of_node.T
        self.link_terms[[not link.level_known for link in links], POWER] = 0  # no gain shows there, or is learned


@dataclass(frozen=True)
class Offsets:
    decibels: np.ndarray  # [term]: the device's power and shape, and then each node's gain
    deviations: np.ndarray  # [term] the standard deviation of each
    phases: np.ndarray  # [node, antenna] radians, 0 for the first antenna
    phases_chance: np.ndarray  # [node]

    @staticmethod
    def of(state: CalibrationState, device_name: str, layout: Layout) -> Offsets:
        device = state.devices.get(device_name, DeviceCalibration())
        receivers = [state.receivers.get(node, ReceiverCalibration()) for node in layout.nodes]
        shape = np.r_[device.shape_db, np.zeros(SHAPE_TERMS)][:SHAPE_TERMS]
        shape_deviations = np.where(shape != 0, SHAPE_SD_DB, 0)
        decibels = np.r_[device.power_db, shape, [each.gain_db for each in receivers]]
        deviations = np.r_[device.power_sd_db, shape_deviations, [each.gain_sd_db for each in receivers]]
        phases = np.zeros((len(receivers), layout.antennas))
        for node, receiver in enumerate(receivers):
            if len(receiver.phases_deg) == layout.antennas and layout.nodes[node] in layout.with_phase:
                phases[node] = np.radians(receiver.phases_deg)
        chance = np.array([each.phases_chance for each in receivers])
        return Offsets(decibels, deviations, phases, chance)

    def state(self, device_name: str, layout: Layout, heard: np.ndarray) -> CalibrationState:
        """Return the device and the nodes that were `heard` [node], to a hundredth of a decibel."""
        decibels = (self.decibels.round(2) + 0.0).tolist()  # adding zero turns -0.0 into 0.0
        deviations = self.deviations.round(2).tolist()
        degrees = (np.degrees(self.phases).round(1) + 0.0).tolist()
        receivers = {}
        for node in np.flatnonzero(heard):
            name, term = layout.nodes[node], DEVICE_TERMS + node
            phases = tuple(degrees[node]) if name in layout.with_phase else ()
            chance = round(float(self.phases_chance[node]), 2)
            receivers[name] = ReceiverCalibration(decibels[term], deviations[term], phases, chance)
        device = DeviceCalibration(decibels[POWER], deviations[POWER], tuple(decibels[SHAPE]))
        return CalibrationState(receivers, {device_name: device})

    def link_gains(self, layout: Layout) -> np.ndarray:
        """Return how much stronger each link is than in the survey, [link], in dB."""
        return layout.link_terms[:, POWER] @ self.decibels


def correction(decibels: np.ndarray, phases: np.ndarray, layout: Layout) -> np.ndarray:
    """Return what to multiply CSI [..., link, antenna, subcarrier] by, to take out offsets as in `Offsets`."""
    gains = layout.link_terms[:, POWER] @ decibels
    spectra = gains[:, None, None] + decibels[SHAPE] @ band_shapes(layout.record_shape[1])
    factor = (10 ** (-spectra / 20)).astype(np.float32)
    if not phases.any():
        return factor
    return factor * np.exp(-1j * phases[layout.node_of_link, :, None]).astype(np.complex64)
