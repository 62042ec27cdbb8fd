"""The cards whose CSI a PicoScenes frame may hold, each in the card's own packing."""

from collections.abc import Iterator

import numpy as np

from csisurvey.radio.codecs import ax200, qca9300
from csisurvey.radio.codecs.framing import Bytes, Rows, groups
from csisurvey.radio.codecs.intel5300 import Intel5300
from csisurvey.radio.codecs.intel5300 import framing as intel_framing
from csisurvey.radio.codecs.intel5300 import packing as intel_packing

IWL5300, QCA9300, AX200, AX210 = DEVICES = 0x5300, 0x9300, 0x2000, 0x2100


def csi_bytes(header: np.ndarray) -> np.ndarray:
    """Return the size of each packet's CSI; -1 where its card is unknown, or cannot measure CSI of that form."""
    sizes = np.full(len(header), -1)
    for (device,), rows in groups(header["device"]):
        tones, chains, streams = (header[name][rows].astype(int) for name in ("tones", "nrx", "ntx"))
        links, most = chains * streams, np.maximum(chains, streams)
        if device == IWL5300:
            possible = (tones == intel_framing.SUBCARRIER_COUNT) & (most <= intel_packing.ANTENNAS)
            size = intel_framing.csi_bytes(links)
        elif device == QCA9300:
            possible = ((tones == 56) | (tones == 114)) & (most <= qca9300.MOST_ANTENNAS)
            size = qca9300.csi_bytes(tones * links)
        elif device in (AX200, AX210):
            possible = (tones > 0) & (tones <= ax200.MOST_TONES) & (most <= ax200.ANTENNAS)
            size = ax200.VALUE_BYTES * tones * links
        else:
            continue
        sizes[rows] = np.where(possible & (links > 0), size, -1)
    return sizes


def unpack(data: Bytes, starts: np.ndarray, header: np.ndarray) -> Iterator[tuple[Rows, np.ndarray]]:
    """Yield groups of packets, and their CSI."""
    for device, rows, own in _by_device(header):
        if device == IWL5300:
            raw = intel_packing.zeros(len(rows), int(own["ntx"].max()))
            intel_packing.unpack(data, starts[rows], own, raw)
            yield rows, raw
            continue
        for (width_mhz, *form), part in groups(own["width_mhz"], own["tones"], own["nrx"], own["ntx"]):
            at = starts[rows[part]]
            if device == QCA9300:
                yield rows[part], qca9300.unpack(data, at, *form)
            else:
                yield rows[part], ax200.unpack(data, at, width_mhz, *form)


def pack(raw: np.ndarray, header: np.ndarray) -> Iterator[tuple[Rows, np.ndarray]]:
    """Undo `unpack`."""
    for device, rows, own in _by_device(header):
        if device == IWL5300:
            reported = raw[rows, :, : intel_packing.ANTENNAS, : intel_framing.SUBCARRIER_COUNT]
            yield from ((rows[part], packed) for part, packed in intel_packing.pack(reported, own))
            continue
        for (width_mhz, *form), part in groups(own["width_mhz"], own["tones"], own["nrx"], own["ntx"]):
            if device == QCA9300:
                yield rows[part], qca9300.pack(raw[rows[part]], *form)
            else:
                yield rows[part], ax200.pack(raw[rows[part]], width_mhz, *form)


def describe(header: np.ndarray, meta: np.ndarray) -> None:
    """Fill in what depends on the card."""
    is_5300 = header["device"] == IWL5300
    # The 5300's chains share one gain, and its levels for them are not in dBm.
    levels = header["chain_rssi"]
    header["antenna_dbm"] = np.where(known_dbm(levels) & ~is_5300[:, None], levels, 0)
    meta["streams"] = header["ntx"]
    if is_5300.any():
        np.copyto(meta["antennas"], intel_packing.antenna_mask(header), where=is_5300)


def known_dbm(level: np.ndarray) -> np.ndarray:
    return (level > -128) & (level < 0)


def tones_hz(width_mhz: int, subcarriers: int) -> np.ndarray | None:
    """No two cards report as many tones at one width."""
    each = (card.tones_hz(width_mhz, subcarriers) for card in (Intel5300(), qca9300, ax200))
    return next((tones for tones in each if tones is not None), None)


def _by_device(header: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yield each card with its packets' numbers and headers."""
    numbers = np.arange(len(header))
    return ((device, numbers[rows], header[rows]) for (device,), rows in groups(header["device"]))
