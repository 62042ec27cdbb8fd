"""One node's packets within a capture."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast, get_args

import numpy as np
from numpy.lib.recfunctions import require_fields

from csisurvey.errors import SurveyError
from csisurvey.radio import esp32, intel5300
from csisurvey.radio.clocks import times_of_rows
from csisurvey.radio.matching import match
from csisurvey.radio.packets import META, Hardware, Packets
from csisurvey.survey import blobs
from csisurvey.survey.dataset import Link
from csisurvey.survey.items import Kind

HEADERS = {"intel5300": intel5300.HEADER, "esp32": esp32.HEADER}
DAMAGED = "A stored recording is damaged: its arrays do not fit together."


@dataclass(frozen=True)
class Recording:
    packets: Packets
    row: np.ndarray  # [packet]; which of the capture's transmissions each one is

    def to_bytes(self) -> bytes:
        packets = self.packets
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
        meta = _with_todays_fields(meta, META)
        if hardware in HEADERS:
            header = _with_todays_fields(header, HEADERS[hardware])
        if not (
            hardware in get_args(Hardware)
            and _fits_hardware(hardware, raw)
            and row.dtype.kind == "i"
            and raw.shape[:1] == meta.shape == header.shape[:1] == row.shape
            and (row >= 0).all()
        ):
            raise SurveyError(DAMAGED)
        return Recording(Packets(cast(Hardware, hardware), raw, meta, header), row)

    def kinds(self) -> tuple[Kind, ...]:
        """Count the usable packets of each kind."""
        meta, antennas, phase = self.packets.meta, self.packets.raw.shape[2], has_phase(self.packets)
        channels = reported_channels(self.packets)
        described = (meta["sender"], meta["width_mhz"], meta["streams"], meta["subcarriers"], channels)
        columns = np.stack([column.astype(np.uint64) for column in described], axis=1)[meta["antennas"] > 0]
        if not len(columns):
            return ()
        if (columns == columns[0]).all():  # usual, and far quicker than sorting
            found, counts = columns[:1], np.array([len(columns)])
        else:
            found, counts = np.unique(columns, axis=0, return_counts=True)
        return tuple(
            Kind(sender, width_mhz, streams, subcarriers, antennas, phase, channel, count)
            for (sender, width_mhz, streams, subcarriers, channel), count in zip(
                found.tolist(), counts.tolist(), strict=True
            )
        )


def has_phase(packets: Packets) -> bool:
    """A dataset may hold amplitudes, even as complex numbers."""
    return packets.hardware != "dataset" or bool(np.nan_to_num(packets.raw.imag).any())


def fitting(packets: Packets, link: Link) -> np.ndarray:
    """Flag the packets whose form is the link's."""
    meta, channels = packets.meta, reported_channels(packets)
    fits = meta["antennas"] > 0
    faults = form_faults(link, meta["streams"], meta["width_mhz"], meta["subcarriers"], channels, has_phase(packets))
    for found in faults.values():
        fits &= np.logical_not(found)
    return fits


def reported_channels(packets: Packets) -> np.ndarray:
    """Return each packet's channel, or 0 where the hardware does not tell. An ESP32 does, and a 5300 does not."""
    if "channel" in (packets.header.dtype.names or ()):
        return packets.header["channel"].clip(min=0)
    return np.zeros(len(packets), int)


def form_faults(
    link: Link, streams: Any, width_mhz: Any, subcarriers: Any, channel: Any, phase: bool
) -> dict[str, Any]:
    """Say in which ways one packet, or each of an array, cannot join a link's fingerprint. 0 means unknown."""

    def differs(theirs: Any, ours: int) -> Any:
        return ours != 0 and (theirs != 0) & (theirs != ours)

    return {
        "another channel": differs(channel, link.channel),
        "another width": differs(width_mhz, link.width_mhz),
        "another stream count": streams != link.streams,
        "another number of subcarriers": differs(subcarriers, link.subcarriers),
        "amplitudes only": link.phase and not phase,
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
    if hardware == "dataset":
        return raw.ndim == 4 and raw.dtype.kind in "fc"
    return raw.ndim == 5 and raw.shape[4] == 2 and raw.dtype.kind == "i"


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
