"""One node's packets within a capture."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast, get_args

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.radio import esp32, intel5300
from csisurvey.radio.clocks import times_of_rows
from csisurvey.radio.matching import match
from csisurvey.radio.packets import META, Hardware, Packets
from csisurvey.survey import blobs
from csisurvey.survey.items import Kind

KIND_FIELDS = ["sender", "width_mhz", "streams", "subcarriers"]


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
        if not (
            hardware in get_args(Hardware)
            and _fits_hardware(hardware, raw, header)
            and meta.dtype == META
            and row.dtype.kind == "i"
            and raw.shape[:1] == meta.shape == header.shape[:1] == row.shape
            and (row >= 0).all()
        ):
            raise SurveyError("A stored recording is damaged: its arrays do not fit together.")
        return Recording(Packets(cast(Hardware, hardware), raw, meta, header), row)

    def kinds(self) -> tuple[Kind, ...]:
        """Count the usable packets of each kind."""
        raw, meta = self.packets.raw, self.packets.meta
        columns = np.stack([meta[name].astype(np.uint64) for name in KIND_FIELDS], axis=1)[meta["antennas"] > 0]
        if (columns == columns[:1]).all():  # usual, and far quicker than sorting
            found, counts = columns[:1], np.array([len(columns)])[: len(columns)]
        else:
            found, counts = np.unique(columns, axis=0, return_counts=True)
        phase = raw.dtype.kind == "c" or self.packets.hardware != "dataset"
        return tuple(
            Kind(sender, width_mhz, streams, subcarriers, raw.shape[2], phase, count)
            for (sender, width_mhz, streams, subcarriers), count in zip(found.tolist(), counts.tolist(), strict=True)
        )


def _fits_hardware(hardware: str, raw: np.ndarray, header: np.ndarray) -> bool:
    if 0 in raw.shape[1:]:
        return False
    if hardware == "dataset":
        return raw.ndim == 4 and raw.dtype.kind in "fc"
    codec = intel5300 if hardware == "intel5300" else esp32
    return raw.ndim == 5 and raw.shape[4] == 2 and raw.dtype.kind == "i" and header.dtype == codec.HEADER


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
