"""One node's packets within a capture."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.recfunctions import require_fields

from csisurvey.errors import SurveyError
from csisurvey.radio.clocks import times_of_rows
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.radio.matching import match
from csisurvey.radio.packets import DATASET, META, Packets, count_alike
from csisurvey.survey import blobs
from csisurvey.survey.dataset import Link
from csisurvey.survey.items import Kind

MOST_RECORDING_BYTES = 900_000_000  # SQLite stores no value of over 1 GB
DAMAGED = "A stored recording is damaged: its arrays do not fit together."


@dataclass(frozen=True)
class Recording:
    packets: Packets
    row: np.ndarray  # [packet]; which of the capture's transmissions each one is

    def to_bytes(self) -> bytes:
        packets = self.packets
        if len(packets) * (packets.bytes_each + np.dtype(np.int32).itemsize) > MOST_RECORDING_BYTES:
            raise SurveyError(
                f"One receiver's {len(packets):,} packets of a capture need more than the limit of "
                f"{MOST_RECORDING_BYTES // 10**6} MB. Split the log, or record fewer."
            )
        arrays = {"raw": packets.raw, "meta": packets.meta, "header": packets.header, "row": self.row.astype(np.int32)}
        return blobs.pack(arrays | {"hardware": np.array(packets.hardware)})

    @staticmethod
    def from_bytes(data: bytes) -> Recording:
        return Recording.from_arrays(blobs.unpack(data))

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> Recording:
        """Check and wrap the arrays `hardware`, `raw`, `meta`, `header` and `row`."""
        hardware = str(arrays.get("hardware"))
        raw, meta, header, row = (arrays.get(name, np.array(0)) for name in ("raw", "meta", "header", "row"))
        if hardware != DATASET and hardware not in CODECS:
            raise SurveyError(f"A recording is damaged, or from hardware unknown to this version: “{hardware[:40]}”.")
        meta_had_channel = "channel" in (meta.dtype.names or ())
        meta = _with_todays_fields(meta, META)
        if hardware != DATASET:
            header = _with_todays_fields(header, CODECS[hardware].header)
        if not (
            _fits_hardware(hardware, raw)
            and row.dtype.kind == "i"
            and raw.shape[:1] == meta.shape == header.shape[:1] == row.shape
            and (row >= 0).all()
        ):
            raise SurveyError(DAMAGED)
        if not meta_had_channel and "channel" in (header.dtype.names or ()):  # as format version 1 kept it
            meta["channel"] = header["channel"].clip(min=0)
        return Recording(Packets(hardware, raw, meta, header), row)

    def kinds(self) -> tuple[Kind, ...]:
        """Count the usable packets of each kind."""
        packets = self.packets
        meta, antennas, phase = packets.meta, packets.raw.shape[2], has_phase(packets)
        described = [meta[name] for name in ("sender", "width_mhz", "streams", "subcarriers", "channel")]
        counts = count_alike([*described, packets.level_known], meta["antennas"] > 0)
        return tuple(
            Kind(
                sender, width_mhz, streams, subcarriers, antennas, phase, channel, count, packets.hardware, bool(level)
            )
            for (sender, width_mhz, streams, subcarriers, channel, level), count in counts.items()
        )


def has_phase(packets: Packets) -> bool:
    """A dataset may hold amplitudes, even as complex numbers."""
    return packets.hardware != DATASET or bool((np.abs(packets.raw.imag) > 0).any())  # NaN is not above 0


def fitting(packets: Packets, link: Link) -> np.ndarray:
    """Flag the packets whose form is the link's."""
    meta = packets.meta
    fits = meta["antennas"] > 0
    form = meta["streams"], meta["width_mhz"], meta["subcarriers"], meta["channel"]
    faults = form_faults(link, *form, has_phase(packets), packets.hardware, packets.level_known)
    for found in faults.values():
        if found is not False:
            fits &= np.logical_not(found)
    return fits


def form_faults(
    link: Link,
    streams: Any,
    width_mhz: Any,
    subcarriers: Any,
    channel: Any,
    phase: bool,
    hardware: str,
    level_known: Any,
) -> dict[str, Any]:
    """Say in which ways one packet, or each of an array, cannot join a link's fingerprint. 0 means unknown."""

    def differs(theirs: Any, ours: int) -> Any:
        return ours != 0 and (theirs != 0) & (theirs != ours)

    return {
        "other hardware": link.hardware != "" and hardware not in (link.hardware, DATASET),
        "another channel": differs(channel, link.channel),
        "another width": differs(width_mhz, link.width_mhz),
        "another stream count": streams != link.streams,
        "another number of subcarriers": differs(subcarriers, link.subcarriers),
        "amplitudes only": link.phase and not phase,
        "no signal level": link.level_known and np.logical_not(level_known),
    }


def _with_todays_fields(stored: np.ndarray, today: np.dtype) -> np.ndarray:
    """Match fields by name, so that one added since the recording reads as zero, which always means unknown."""
    if stored.dtype == today:
        return stored
    shared = set(stored.dtype.names or ()) & set(today.names or ())
    if not shared or any(stored.dtype[name] != today[name] for name in shared):
        raise SurveyError(DAMAGED)
    return require_fields(stored, today)


def _fits_hardware(hardware: str, raw: np.ndarray) -> bool:
    if 0 in raw.shape[1:]:
        return False
    if hardware == DATASET:
        return raw.ndim == 4 and raw.dtype.kind in "fc"
    return raw.ndim == 5 and raw.shape[4] == 2 and raw.dtype.kind in "if"


def align(streams: Mapping[str, Packets]) -> dict[str, Recording]:
    """Match the packets that several nodes heard at one time. A node that heard none is left out."""
    heard = {node: packets for node, packets in streams.items() if len(packets)}
    rows = match(list(heard.values())) if heard else []
    return {node: Recording(packets, row) for (node, packets), row in zip(heard.items(), rows, strict=True)}


def row_count(recordings: Mapping[str, Recording]) -> int:
    return max((int(recording.row.max(initial=-1)) + 1 for recording in recordings.values()), default=0)


def row_times(recordings: Mapping[str, Recording]) -> np.ndarray:
    """Return each row's time on the clock of the node that heard most; NaN where there is none."""
    each = recordings.values()
    return times_of_rows([one.packets.meta["time_s"] for one in each], [one.row for one in each])


def heard_rows(recordings: Mapping[str, Recording]) -> np.ndarray:
    """Return the rows in which some node has a packet, rising."""
    heard = np.zeros(row_count(recordings), bool)
    for recording in recordings.values():
        heard[recording.row] = True
    return np.flatnonzero(heard)


def among_rows(recordings: Mapping[str, Recording], rows: np.ndarray) -> dict[str, Recording]:
    """Number the packets' rows by their places in `rows`, which rise and hold them all."""
    return {node: Recording(each.packets, np.searchsorted(rows, each.row)) for node, each in recordings.items()}
