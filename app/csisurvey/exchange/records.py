"""The `record` array of an exported .npz: what it takes, beside `csi`, to give back the hardware's own records.

`csi` is the hardware's integers times one factor for each antenna of a packet, so the integers are round(csi / step).
Nexmon's floats have few significant bits, and come back by rounding to those.
The array has a row for each packet like the others, and whatever trims them trims it too.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from csisurvey.exchange.manifest import RawForm
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.radio.packets import DATASET, META, Packets
from csisurvey.survey.recording import Recording

META_FIELDS = [name for name in META.names or () if name != "rss_dbm"]  # the level has an array of its own
MOST_ANTENNAS = 4
FLOAT_BITS = 16  # significant, in a raw float: more than any chip gives, and far fewer than scaling leaves exact
RESTORABLE = (np.int8, np.int16, np.float32)
RECORD = np.dtype(
    [
        ("step", "<f4", MOST_ANTENNAS),  # what a raw value of 1 became in `csi`; 0 where there is no record
        ("number", "<i4"),  # among the node's packets, in the order heard
        ("row", "<i4"),  # among the capture's transmissions, with those that were set aside
        *((name, META[name]) for name in META_FIELDS),
    ]
)


def record_arrays() -> tuple[str, ...]:
    """Name the arrays that restore records."""
    return ("record", "rss_dbm", *(f"header_{hardware}" for hardware in CODECS))


def describe_records(
    recording: Recording, numbers: np.ndarray, csi: np.ndarray, places: tuple[np.ndarray, np.ndarray], has_phase: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Describe some packets, whose streams became `csi[places]`, [packet, stream, antenna, subcarrier].

    Return their RECORDs [packet, stream], and whether each can be restored [packet]. One cannot if `csi` holds only
    its amplitudes, or if its values have too many digits to come back exactly.
    """
    packets = recording.packets
    streams = len(places[1])
    raw = packets.raw[numbers, :streams]
    records = np.zeros((len(numbers), streams), RECORD)
    if packets.hardware == DATASET:
        held = RawForm.of(packets).holding(csi[places])[:, :streams]
        restorable = ((held == raw) | np.isnan(raw)).all(axis=(1, 2, 3))
        records["step"] = 1
    elif has_phase and raw.dtype in RESTORABLE and raw.shape[2] <= min(csi.shape[2], MOST_ANTENNAS):
        records["step"] = 1
        records["step"][..., : raw.shape[2]] = steps = _steps(raw[:, :, :, : csi.shape[3]], csi, places)
        restorable = (steps >= np.finfo(np.float32).tiny).all(axis=(1, 2))
        if raw.dtype.kind == "f":
            form = RawForm.of(packets)
            restored = form.holding(_raw_values(csi[places], records["step"], form))[:, :streams]
            restorable &= (restored == raw).all(axis=(1, 2, 3, 4))
    else:
        restorable = np.zeros(len(raw), bool)
    records["number"] = numbers[:, None]
    records["row"] = recording.row[numbers][:, None]
    for name in META_FIELDS:
        records[name] = packets.meta[name][numbers][:, None]
    records["step"][~restorable] = 0
    return records, restorable


def _steps(raw: np.ndarray, csi: np.ndarray, places: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """Compare each antenna's first value that is not zero with what it became. Return [packet, stream, antenna]."""
    values = raw.reshape(-1, raw[0, 0, 0].size)  # a row for each antenna of each stream of each packet
    first = (values != 0).argmax(axis=1)
    before = values[np.arange(len(values)), first].reshape(raw.shape[:3])
    subcarrier, part = np.divmod(first.reshape(raw.shape[:3]), 2)
    after = csi[places[0][..., None], places[1][..., None], np.arange(raw.shape[2]), subcarrier]
    steps = np.where(part == 0, after.real, after.imag) / np.where(before != 0, before, np.float32(np.nan))
    return np.where(before != 0, steps, np.fmax.reduce(steps, axis=2, keepdims=True))  # any step gives back zeros


def _raw_values(csi: np.ndarray, steps: np.ndarray, form: RawForm) -> np.ndarray:
    """Turn `csi` [packet, stream, antenna, subcarrier], which is overwritten, back into the hardware's values."""
    parts = csi.astype(np.complex64, copy=False)[..., None].view(np.float32)[:, :, :MOST_ANTENNAS]
    parts /= steps[:, :, : parts.shape[2], None, None]
    parts[np.isnan(parts)] = 0
    if np.dtype(form.dtype).kind != "f":
        return np.rint(parts, out=parts)
    fraction, exponent = np.frexp(parts)
    return np.ldexp(np.rint(fraction * 2**FLOAT_BITS), exponent - FLOAT_BITS)


def has_record(records: np.ndarray) -> np.ndarray:
    return records["step"][..., 0] > 0


def restored_arrays(
    csi: np.ndarray, arrays: Mapping[str, np.ndarray], links: list[int], form: RawForm
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Undo `describe_records` for the node with these links, given one capture's `csi` and `record_arrays`.

    Return what `recording_arrays` would, and which of the capture's rows in the file those packets are.
    """
    rows = np.flatnonzero(has_record(arrays["record"][:, links[0]]))
    records = arrays["record"][rows, links[0]]
    values = csi[rows[:, None], links]
    header = np.zeros(len(rows), np.uint8)
    if form.hardware != DATASET:
        values = _raw_values(values, arrays["record"]["step"][rows[:, None], links], form)
        if (name := f"header_{form.hardware}") in arrays:
            header = arrays[name][rows, links[0]]
    meta = np.zeros(len(rows), META)
    meta[META_FIELDS] = records[META_FIELDS]
    meta["rss_dbm"] = arrays["rss_dbm"][rows, links[0]]
    found = {"raw": form.holding(values), "meta": meta, "header": header}
    return found | {"row": records["row"], "number": records["number"]}, rows


def recording_arrays(recording: Recording, numbers: np.ndarray) -> dict[str, np.ndarray]:
    """Return some of a recording's packets as plain arrays."""
    packets = recording.packets[numbers]
    row = recording.row[numbers]
    return {"raw": packets.raw, "meta": packets.meta, "header": packets.header, "row": row, "number": numbers}


def joined_recording(parts: Sequence[Mapping[str, np.ndarray]], form: RawForm) -> Recording:
    """Put a node's packets, each part as `recording_arrays` gives it, back in the order heard."""
    recordings = [Recording.from_arrays({**part, "hardware": np.array(form.hardware)}) for part in parts]
    order = np.argsort(np.concatenate([part["number"] for part in parts]), kind="stable")
    packets = Packets.join([recording.packets for recording in recordings])
    return Recording(packets[order], np.concatenate([recording.row for recording in recordings])[order])
