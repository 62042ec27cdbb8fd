"""What one receiver heard, as arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from csisurvey.errors import SurveyError

DATASET = "dataset"  # the `hardware` of packets that came as plain CSI
MAX_CSI_VALUE = 1e12  # of plain CSI, whose powers are summed in single precision
MOST_RAW_BYTES = 4 << 30  # of one batch. Padding to the widest packet can make it far larger than its log

META = np.dtype(
    [
        ("time_s", "<f8"),  # Unix time where known, else the receiver's own clock, else NaN
        ("sender", "<u8"),  # 0 where unknown
        ("key", "<u8"),  # the same at every receiver that heard this transmission; 0 where unknown
        ("rss_dbm", "<f4"),  # NaN where the hardware does not report it
        ("width_mhz", "<u2"),  # 0 where unknown
        ("subcarriers", "<u2"),
        ("streams", "u1"),
        ("antennas", "u1"),  # a bit for each antenna slot in use; 0 flags a packet whose CSI cannot be trusted
        ("channel", "<u2"),  # 0 where unknown
    ]
)


@dataclass(frozen=True)
class Packets:
    """A batch of packets in the order heard.

    `raw` is what the hardware reported, as signed integers or floats shaped [packet, stream, antenna, subcarrier,
    (real, imaginary)]. Antennas are in order, tones start from the lowest frequency, and whatever a packet lacks of
    the largest shape is zero. A dataset has no hardware behind it, so its `raw` is the CSI itself,
    [packet, stream, antenna, subcarrier], real or complex.
    """

    hardware: str  # the name of its codec, or DATASET
    raw: np.ndarray
    meta: np.ndarray  # [packet] of META
    header: np.ndarray  # [packet]; the hardware's own fields, in a structured type that its codec defines

    def __len__(self) -> int:
        return len(self.meta)

    def __getitem__(self, index: slice | np.ndarray) -> Packets:
        return Packets(self.hardware, self.raw[index], self.meta[index], self.header[index])

    def take(self, rows: np.ndarray) -> Packets:
        """Copy out some rows. On a few packets, this is several times as fast as indexing."""
        return Packets(self.hardware, self.raw.take(rows, 0), self.meta.take(rows, 0), self.header.take(rows, 0))

    def write(self, start: int, batch: Packets) -> None:
        """Copy a batch into the zeroed rows from `start`. These packets' shape may be larger than the batch's."""
        rows = slice(start, start + len(batch))
        if batch.raw.shape[1:] == self.raw.shape[1:]:
            self.raw[rows] = batch.raw
        else:
            self.raw[(rows, *map(slice, batch.raw.shape[1:]))] = batch.raw
        as_bytes(self.meta)[rows] = as_bytes(batch.meta)
        as_bytes(self.header)[rows] = as_bytes(batch.header)

    @property
    def bytes_each(self) -> int:
        """The memory that one packet takes."""
        return math.prod(self.raw.shape[1:]) * self.raw.itemsize + self.meta.itemsize + self.header.itemsize

    @property
    def clock_us(self) -> np.ndarray | None:
        """The radio's own 32-bit count of microseconds, [packet]; None where it has no clock."""
        return self.header["timestamp_us"] if "timestamp_us" in (self.header.dtype.names or ()) else None

    @property
    def level_known(self) -> np.ndarray:
        """Whether each packet has a received power, [packet]."""
        return ~np.isnan(self.meta["rss_dbm"])

    def csi(self) -> np.ndarray:
        """Return [packet, stream, antenna, subcarrier], scaled so that its square follows received power in mW.

        A packet whose level is unknown is scaled to a power of 1, which leaves only its shape and phase.
        Where a card gives each antenna a gain of its own, their reported levels restore the ratios between them.
        Unused slots are NaN. The CSI Tool's own scaling is not used, because it erases level on strong links.
        """
        if self.hardware == DATASET:
            return self.raw
        meta = self.meta
        streams, antennas, subcarriers = self.raw.shape[1:4]
        parts = np.array(self.raw, np.float32, order="C")
        if "antenna_dbm" in (self.header.dtype.names or ()):
            parts *= _antenna_gains(parts, self.header["antenna_dbm"][:, :antennas])[:, None, :, None, None]
        power = np.einsum("psaki,psaki->p", parts, parts) / np.maximum(meta["subcarriers"], 1)
        wanted_power = np.where(self.level_known, 10 ** (meta["rss_dbm"] / 10), np.float32(1))
        gain = np.sqrt(wanted_power / np.where(power > 0, power, np.nan))
        parts *= gain[:, None, None, None, None]
        csi = parts.view(np.complex64)[..., 0]
        if (meta["streams"] < streams).any():
            csi[np.arange(streams) >= meta["streams"][:, None]] = np.nan
        if (meta["antennas"] != (1 << antennas) - 1).any():
            antenna_bits = 1 << np.arange(antennas)
            csi.swapaxes(1, 2)[(meta["antennas"][:, None] & antenna_bits) == 0] = np.nan
        if (meta["subcarriers"] < subcarriers).any():
            csi.swapaxes(1, 3)[np.arange(subcarriers) >= meta["subcarriers"][:, None]] = np.nan
        return csi

    @staticmethod
    def join(batches: Sequence[Packets]) -> Packets:
        """Concatenate one or more batches from the same kind of hardware."""
        if len(batches) == 1:
            return batches[0]
        shapes = {batch.raw.shape[1:] for batch in batches}
        if len(shapes) == 1:
            raw = np.concatenate([batch.raw for batch in batches])
        else:
            largest = np.max(list(shapes), axis=0).tolist()
            dtype = np.result_type(*{batch.raw.dtype for batch in batches})
            raw = zero_raw((sum(map(len, batches)), *largest), dtype)
            start = 0
            for batch in batches:
                raw[(slice(start, start + len(batch)), *map(slice, batch.raw.shape[1:]))] = batch.raw
                start += len(batch)
        meta, header = _joined([batch.meta for batch in batches]), _joined([batch.header for batch in batches])
        return Packets(batches[0].hardware, raw, meta, header)

    @staticmethod
    def from_csi(csi: np.ndarray, time_s: np.ndarray) -> Packets:
        """Wrap one link of a dataset, [packet, antenna, subcarrier], or several with a stream axis after the first."""
        csi = csi[:, None] if csi.ndim == 3 else csi
        meta = np.zeros(len(csi), META)
        meta["time_s"] = time_s
        meta["subcarriers"] = csi.shape[3]
        meta["streams"] = csi.shape[1]
        meta["antennas"] = (1 << min(csi.shape[2], 8)) - 1
        with np.errstate(divide="ignore"):
            meta["rss_dbm"] = 10 * np.log10(np.nansum(np.abs(csi) ** 2, axis=(1, 2, 3)) / csi.shape[3])
        return Packets(DATASET, csi, meta, np.zeros(len(csi), np.uint8))


def as_bytes(records: np.ndarray) -> np.ndarray:
    """View structures as opaque bytes. NumPy copies those whole, but a structure one field at a time."""
    return records.view(_opaque(records.itemsize))


@cache
def _opaque(size: int) -> np.dtype:
    return np.dtype((np.void, size))


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    dtype, opaque = parts[0].dtype, _opaque(parts[0].itemsize)
    if [part.dtype for part in parts].count(dtype) < len(parts):
        return np.concatenate(parts)
    return np.concatenate([part.view(opaque) for part in parts]).view(dtype)


def _antenna_gains(parts: np.ndarray, antenna_dbm: np.ndarray) -> np.ndarray:
    """Return what brings each antenna's CSI to its level, [packet, antenna]; 1 for a packet that lacks any level."""
    power = np.einsum("psaki,psaki->pa", parts, parts)
    used = power > 0
    gains = np.sqrt(10 ** (antenna_dbm.astype(np.float32) / 10) / np.where(used, power, 1))
    gains[(used & (antenna_dbm == 0)).any(axis=1)] = 1
    return gains


def zero_raw(shape: Sequence[int], dtype: np.dtype | type) -> np.ndarray:
    """Return an array for `Packets.raw`, unless it would be over the limit."""
    if math.prod(shape) * np.dtype(dtype).itemsize > MOST_RAW_BYTES:
        raise SurveyError(
            f"These {shape[0]:,} packets, each as large as the widest, would need more than the limit of "
            f"{MOST_RAW_BYTES >> 30} GB of memory. Split the log, or hold the sender to one width."
        )
    return np.zeros(shape, dtype)


def count_alike(fields: Sequence[np.ndarray], counted: np.ndarray) -> dict[tuple[int, ...], int]:
    """Count the packets flagged in `counted` that have each combination of some integer fields, in rising order."""
    columns = [field[counted] for field in fields]
    if not len(columns[0]):
        return {}
    if all((column == column[0]).all() for column in columns):  # usual, and far quicker than sorting
        return {tuple(int(column[0]) for column in columns): len(columns[0])}
    order = np.lexsort(columns[::-1])
    table = np.stack([column[order].astype(np.uint64) for column in columns])
    starts = np.flatnonzero(np.r_[True, (table[:, 1:] != table[:, :-1]).any(axis=0)])
    counts = np.diff(starts, append=len(order))
    return dict(zip(map(tuple, table[:, starts].T.tolist()), counts.tolist(), strict=True))


def channel_at(centre_mhz: np.ndarray) -> np.ndarray:
    """Return the Wi-Fi channel numbers of centre frequencies; 0 for one outside the 2.4, 5 and 6 GHz bands."""
    return _CHANNELS.take(np.asarray(centre_mhz, np.int64), mode="clip")


def _channel_table() -> np.ndarray:
    mhz = np.arange(7117)
    bands = [mhz == 2484, (mhz >= 2412) & (mhz <= 2472), (mhz > 5000) & (mhz < 5925), (mhz > 5950) & (mhz <= 7115)]
    return np.select(bands, [14, (mhz - 2407) // 5, (mhz - 5000) // 5, (mhz - 5950) // 5], 0)


_CHANNELS = _channel_table()  # by MHz, and 0 at both ends
