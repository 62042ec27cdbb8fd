"""Radio paths between a device and one floor's nodes: direct, off walls, floor and ceiling, and off furniture."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csisurvey.capture.simulator.body import shadow
from csisurvey.site.layout import Node

LIGHT_M_S = 299_792_458.0

# Plausible values for an office, not fitted to any building.
POWER_DBM = 8.0
FLOOR_LOSS_DB = 18.0
CLUTTER_DB_PER_M = 0.35
WALL_REFLECTION = 0.35
SLAB_REFLECTION = 0.2
SCATTERERS = 12
SCATTER_M = 0.3  # a scatterer passes on this length over the product of its two distances
SHADOW_DB = 2.0
SHADOW_WAVES = 8
SHADOW_WAVELENGTH_M = 9.0
STOREY_M = 3.2
NODE_HEIGHT_M = 2.0
CARRIED_HEIGHT_M = 1.1
ANTENNA_SPACING = 0.5  # wavelengths

MIRRORS = 16  # the most walls that reflect to one node; more would cost time for weak paths
OBSTACLES = 400  # the most walls that obstruct
BLOCK = 8  # packets in one matrix product
MIDWAY_SHARE = 0.617  # a straight path is split here, off the round numbers where walls are drawn


def node_rng(node: Node, purpose: str) -> np.random.Generator:
    """Return the generator of a node's lasting traits, which depend on its name alone."""
    return np.random.default_rng(zlib.crc32(f"{purpose} {node.name}".encode()))


@dataclass(frozen=True)
class Paths:
    """What holds within a few decimetres of one spot. Each path seems to run straight to an image of its node."""

    image: np.ndarray  # [node, path] x + iy
    height_m: np.ndarray  # [node, path] of the image over the device
    onward_m: np.ndarray  # [node, path] from the image to the node, for a scatterer
    response: np.ndarray  # [node, path, antenna × subcarrier] in root milliwatts, less the carrier's phase
    wavelength_m: float

    def csi(self, xy: np.ndarray, facing: np.ndarray | None) -> np.ndarray:
        """Return [node, packet, antenna × subcarrier] for positions [packet, xy] near the spot.

        `facing` is the direction that the carrier faces at each packet, or None for a device with nobody behind it.
        """
        to_image = self.image[:, None] - (xy[:, 0, None] + 1j * xy[:, 1, None])
        across = np.abs(to_image)
        length = np.hypot(across, self.height_m[:, None]) + self.onward_m[:, None]
        turning = phasor(-length / self.wavelength_m)
        if facing is not None:
            across = np.maximum(across, 1e-6)  # a path straight up has no direction
            rise = self.height_m[:, None] / across
            turning *= shadow(to_image / across, rise, facing[:, None], CARRIED_HEIGHT_M, self.wavelength_m)
        # A few packets at a time, or BLAS shares each product among threads that cost ten times what they save.
        blocks = [turning[:, at : at + BLOCK] @ self.response for at in range(0, len(xy), BLOCK)]
        return np.concatenate(blocks, axis=1)


def phasor(turns: np.ndarray) -> np.ndarray:
    angle = (turns % 1 * (2 * np.pi)).astype(np.float32)
    return np.cos(angle) + 1j * np.sin(angle)


class Tracer:
    """The fixed part of the scene, for the nodes of one floor. Positions on the plan are complex numbers."""

    def __init__(
        self, nodes: Sequence[Node], walls: np.ndarray, loss_db: np.ndarray, carrier_hz: float, tones_hz: np.ndarray
    ) -> None:
        self.wavelength_m = LIGHT_M_S / carrier_hz
        self.tones_hz = tones_hz
        self.node = np.array([complex(*node.xy or ()) for node in nodes])[:, None]
        ends = walls[..., 0] + 1j * walls[..., 1]
        has_length = ends[:, 0] != ends[:, 1]
        ends, loss_db = ends[has_length], loss_db[has_length]
        start, along = ends[:, 0], ends[:, 1] - ends[:, 0]
        # In a wall's own frame it runs from 0 to 1, and a mirror image is a conjugate.
        local = (self.node - start) / along
        remoteness = np.abs(local - local.real.clip(0, 1))  # distance over length
        kept = np.argsort(remoteness.min(axis=0))[:OBSTACLES]
        self.start, self.along, self.loss_db = start[kept], along[kept], loss_db[kept]
        self.mirror = np.argsort(remoteness[:, kept], axis=1)[:, :MIRRORS]
        self.mirrored = np.take_along_axis(local[:, kept].conj(), self.mirror, axis=1)
        draws = np.array([node_rng(node, "scene").random((7, max(SCATTERERS, SHADOW_WAVES))) for node in nodes])
        radius, bearing, self.scatter_turns, *waves, facing = draws.swapaxes(0, 1)
        self.scatterer = self.node + (1 + 4 * radius) * phasor(bearing)
        self.wave = ((0.5 + waves[0]) * phasor(waves[1]) / SHADOW_WAVELENGTH_M)[:, :SHADOW_WAVES]
        self.wave_turns = waves[2][:, :SHADOW_WAVES]
        self.array_axis = phasor(facing[:, :1])

    def trace(self, xy: np.ndarray, storeys_up: int, receiver_carried: bool) -> Paths:
        """Trace the paths between these nodes and a device that is `storeys_up` above them.

        Paths are the same both ways, but the row of antennas is at the end that receives.
        """
        spot = complex(*xy)
        node = self.node
        wall_image, wall_bounce, hits = self._reflections(spot)
        straight = np.repeat(node, 3, axis=1)  # direct, off the floor and off the ceiling
        image = np.hstack([straight, wall_image, self.scatterer])
        midway = MIDWAY_SHARE * straight + (1 - MIDWAY_SHARE) * spot
        bounce = np.hstack([midway, wall_bounce, self.scatterer])
        height = np.full(image.shape, NODE_HEIGHT_M)
        height[:, 1:3] = -NODE_HEIGHT_M, 2 * STOREY_M - NODE_HEIGHT_M
        height -= CARRIED_HEIGHT_M + storeys_up * STOREY_M
        onward = np.zeros(image.shape)
        onward[:, -SCATTERERS:] = np.abs(self.scatterer - node)
        slab = np.full((len(node), 2), -SLAB_REFLECTION if storeys_up == 0 else 0.0)
        scatter = SCATTER_M * phasor(self.scatter_turns) / onward[:, -SCATTERERS:]
        strength = np.hstack([np.ones(node.shape), slab, np.where(hits, -WALL_REFLECTION, 0), scatter])

        first_leg = np.hypot(np.abs(image - spot), height)
        length = first_leg + onward
        walls_db = self._wall_loss_db(bounce, node) + self._wall_loss_db(bounce, np.array(spot))
        shadowing = phasor((self.wave * spot).real + self.wave_turns).real.sum(axis=1, keepdims=True)
        # Friis: amplitude = strength × 10^(level / 20) × λ / (4π × distance), with every other loss in the level.
        level_db = POWER_DBM + shadowing * SHADOW_DB * (2 / SHADOW_WAVES) ** 0.5 - FLOOR_LOSS_DB * abs(storeys_up)
        level_db = level_db - walls_db - CLUTTER_DB_PER_M * length
        gain = strength * 10 ** (level_db / 20) * self.wavelength_m / (4 * np.pi * first_leg)

        # The bearing from which each path arrives, relative to the row of antennas. A carried row lies along x.
        bearing = np.angle(bounce - spot) if receiver_carried else np.angle((bounce - node) / self.array_axis)
        steering = phasor(np.cos(bearing)[..., None] * ANTENNA_SPACING * np.arange(3))
        delay = phasor(-((length - length[:, :1]) / LIGHT_M_S)[..., None] * self.tones_hz)
        response = (gain[..., None].astype(np.complex64) * steering)[..., None] * delay[..., None, :]
        return Paths(image, height, onward, response.reshape(*image.shape, -1), self.wavelength_m)

    def _reflections(self, spot: complex) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return, each [node, wall], the node's image, where the path meets the wall, and whether it does."""
        start, along = self.start[self.mirror], self.along[self.mirror]
        meets, hits = _meeting((spot - start) / along, self.mirrored)
        return start + self.mirrored * along, start + meets.clip(0, 1) * along, hits

    def _wall_loss_db(self, bounce: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Sum the losses of the walls between each bounce and an end of its path, less the wall that it bounces off."""
        clear = bounce + (end - bounce) * 1e-4
        _, hits = _meeting(self._in_wall_frames(clear), self._in_wall_frames(end))
        return hits @ self.loss_db

    def _in_wall_frames(self, position: np.ndarray) -> np.ndarray:
        return (position[..., None] - self.start) / self.along


def _meeting(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In a wall's frame, return where a path meets the wall's line, and whether it meets the wall itself."""
    opposite = (start.imag > 0) != (end.imag > 0)
    where = start.real + (end.real - start.real) * start.imag / np.where(opposite, start.imag - end.imag, 1)
    return where, opposite & (where >= 0) & (where < 1)
