"""What one receiver heard, as arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Hardware = Literal["intel5300", "esp32", "dataset"]

META = np.dtype(
    [
        ("time_s", "<f8"),  # Unix time where known, else the receiver's own clock, else NaN
        ("sender", "<u8"),  # 0 where unknown
        ("key", "<u8"),  # the same at every receiver that heard this transmission; 0 where unknown
        ("rss_dbm", "<f4"),
        ("width_mhz", "<u2"),  # 0 where unknown
        ("subcarriers", "<u2"),
        ("streams", "u1"),
        ("antennas", "u1"),  # a bit for each antenna slot in use; 0 flags a packet whose CSI cannot be trusted
    ]
)


@dataclass(frozen=True)
class Packets:
    """A batch of packets in the order heard.

    `raw` is what the hardware reported, with antennas in order and unused slots zero: integers shaped
    [packet, stream, antenna, subcarrier, (real, imaginary)]. A dataset has no hardware behind it, so its `raw` is
    the CSI itself, [packet, 1, antenna, subcarrier], real or complex.
    """

    hardware: Hardware
    raw: np.ndarray
    meta: np.ndarray  # [packet] of META
    header: np.ndarray  # [packet]; the hardware's own fields, in a structured type that its codec defines

    def __len__(self) -> int:
        return len(self.meta)

    def __getitem__(self, index: slice | np.ndarray) -> Packets:
        return Packets(self.hardware, self.raw[index], self.meta[index], self.header[index])

    def csi(self) -> np.ndarray:
        """Return [packet, stream, antenna, subcarrier], scaled so that its square follows received power in mW.

        Unused slots are NaN. The CSI Tool's own scaling is not used, because it erases level on strong links.
        """
        if self.hardware == "dataset":
            return self.raw
        meta = self.meta
        streams, antennas, subcarriers = self.raw.shape[1:4]
        parts = np.ascontiguousarray(self.raw, np.float32)
        power = np.einsum("psaki,psaki->p", parts, parts) / np.maximum(meta["subcarriers"], 1)
        gain = np.sqrt(10 ** (meta["rss_dbm"] / 10) / np.where(power > 0, power, np.nan))
        csi = parts.view(np.complex64)[..., 0]
        csi *= gain[:, None, None, None]
        csi[np.arange(streams) >= meta["streams"][:, None]] = np.nan
        antenna_bits = 1 << np.arange(antennas)
        csi.swapaxes(1, 2)[(meta["antennas"][:, None] & antenna_bits) == 0] = np.nan
        csi.swapaxes(1, 3)[np.arange(subcarriers) >= meta["subcarriers"][:, None]] = np.nan
        return csi

    @staticmethod
    def join(batches: Sequence[Packets]) -> Packets:
        """Concatenate one or more batches from the same kind of hardware."""
        if len(batches) == 1:
            return batches[0]
        shapes = {batch.raw.shape[1:] for batch in batches}
        raws = [batch.raw for batch in batches]
        if len(shapes) > 1:
            largest = np.max(list(shapes), axis=0)
            raws = [np.pad(raw, [(0, 0), *((0, missing) for missing in largest - raw.shape[1:])]) for raw in raws]
        meta = np.concatenate([batch.meta for batch in batches])
        header = np.concatenate([batch.header for batch in batches])
        return Packets(batches[0].hardware, np.concatenate(raws), meta, header)

    @staticmethod
    def from_csi(csi: np.ndarray, time_s: np.ndarray) -> Packets:
        """Wrap one link of a dataset, [packet, antenna, subcarrier]."""
        meta = np.zeros(len(csi), META)
        meta["time_s"] = time_s
        meta["subcarriers"] = csi.shape[2]
        meta["streams"] = 1
        meta["antennas"] = (1 << min(csi.shape[1], 8)) - 1
        with np.errstate(divide="ignore"):
            meta["rss_dbm"] = 10 * np.log10(np.nansum(np.abs(csi) ** 2, axis=(1, 2)) / csi.shape[2])
        return Packets("dataset", csi[:, None], meta, np.zeros(len(csi), np.uint8))
