"""The cards whose CSI a PicoScenes frame may hold, each in the card's own packing.

csiread arranges the same values differently in two places, and we follow the card. For a 5300 it reads one bit too few
of the antenna permutation, whereas the CSI Tool's own rule puts the louder CSI on the antenna with the higher RSSI. For
an AX200 it keeps three of the constant pilots, and drops their neighbours.
"""

from collections.abc import Iterator

import numpy as np

from csisurvey.radio.codecs import ax200, qca9300
from csisurvey.radio.codecs.framing import Bytes, Rows, groups
from csisurvey.radio.codecs.intel5300 import Intel5300
from csisurvey.radio.codecs.intel5300 import framing as intel_framing
from csisurvey.radio.codecs.intel5300 import packing as intel_packing

IWL5300, QCA9300, AX200, AX210 = DEVICES = 0x5300, 0x9300, 0x2000, 0x2100
_KNOWN_DBM = np.r_[np.zeros(129), -127:0].astype(np.int16)  # by a level's byte; 0 for -128 and for what is not negative
_DBM_OR_NAN = np.where(_KNOWN_DBM, _KNOWN_DBM, np.float32(np.nan))


def csi_bytes(header: np.ndarray) -> np.ndarray:
    """Return the size of each packet's CSI; -1 where its card is unknown, or cannot measure CSI of that form."""
    sizes = np.empty(len(header), int)
    for form, rows in groups(header["device"], header["tones"], header["nrx"], header["ntx"]):
        sizes[rows] = _csi_bytes(*form)
    return sizes


def _csi_bytes(device: int, tones: int, chains: int, streams: int) -> int:
    links, most = chains * streams, max(chains, streams)
    if not links:
        return -1
    if device == IWL5300 and tones == intel_framing.SUBCARRIER_COUNT and most <= intel_packing.ANTENNAS:
        return intel_framing.csi_bytes(links)
    if device == QCA9300 and tones in map(len, qca9300.TONES.values()) and most <= qca9300.MOST_ANTENNAS:
        return qca9300.csi_bytes(tones * links)
    if device in (AX200, AX210) and 0 < tones <= ax200.MOST_TONES and most <= ax200.ANTENNAS:
        return ax200.VALUE_BYTES * tones * links
    return -1


def unpack(data: Bytes, starts: np.ndarray, header: np.ndarray) -> Iterator[tuple[Rows, np.ndarray]]:
    """Yield groups of packets, and their CSI."""
    for device, rows, own in _by_device(header):
        if device == IWL5300:
            raw = intel_packing.zeros(len(own), int(own["ntx"].max()))
            intel_packing.unpack(data, starts[rows], own, raw)
            yield rows, raw
            continue
        for (width_mhz, *form), part in groups(own["width_mhz"], own["tones"], own["nrx"], own["ntx"]):
            at = starts[_within(rows, part)]
            if device == QCA9300:
                yield _within(rows, part), qca9300.unpack(data, at, *form)
            else:
                yield _within(rows, part), ax200.unpack(data, at, width_mhz, *form)


def pack(raw: np.ndarray, header: np.ndarray) -> Iterator[tuple[Rows, np.ndarray]]:
    """Undo `unpack`."""
    for device, rows, own in _by_device(header):
        if device == IWL5300:
            reported = raw[rows, :, : intel_packing.ANTENNAS, : intel_framing.SUBCARRIER_COUNT]
            yield from ((_within(rows, part), packed) for part, packed in intel_packing.pack(reported, own))
            continue
        for (width_mhz, *form), part in groups(own["width_mhz"], own["tones"], own["nrx"], own["ntx"]):
            if device == QCA9300:
                yield _within(rows, part), qca9300.pack(raw[_within(rows, part)], *form)
            else:
                yield _within(rows, part), ax200.pack(raw[_within(rows, part)], width_mhz, *form)


def describe(header: np.ndarray, meta: np.ndarray) -> None:
    """Fill in the levels, and what depends on the card."""
    meta["rss_dbm"] = _DBM_OR_NAN.take(header["rssi"].view(np.uint8))
    is_5300 = header["device"] == IWL5300
    if not is_5300.all():
        header["antenna_dbm"] = _KNOWN_DBM.take(header["chain_rssi"].view(np.uint8))
    if is_5300.any():
        rows = slice(None) if is_5300.all() else is_5300
        header["antenna_dbm"][rows] = 0  # its chains share one gain, and its levels for them are not in dBm
        meta["streams"][rows] = header["ntx"][rows]
        meta["antennas"][rows] = intel_packing.antenna_mask(header)[rows]


def tones_hz(width_mhz: int, subcarriers: int) -> np.ndarray | None:
    """No two cards report as many tones at one width."""
    each = (card.tones_hz(width_mhz, subcarriers) for card in (Intel5300(), qca9300, ax200))
    return next((tones for tones in each if tones is not None), None)


def _by_device(header: np.ndarray) -> Iterator[tuple[int, Rows, np.ndarray]]:
    """Yield each card with its packets and their headers."""
    return ((device, rows, header[rows]) for (device,), rows in groups(header["device"]))


def _within(rows: Rows, part: Rows) -> Rows:
    """Return a part of one of `groups`' rows."""
    return part if isinstance(rows, slice) else rows[part]
