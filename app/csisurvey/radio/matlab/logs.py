"""A MATLAB file that holds one receiver's packets: a trace of the CSI Tool, or an array of CSI."""

from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from csisurvey.radio.clocks import Clock, settle_log_times
from csisurvey.radio.codecs import intel5300
from csisurvey.radio.codecs.codec import Unreadable
from csisurvey.radio.matlab.variables import fields_of, load_all
from csisurvey.radio.packets import MAX_CSI_VALUE, Packets

TRACE_NUMBERS = ("timestamp_low", "bfee_count", "Nrx", "Ntx", "rssi_a", "rssi_b", "rssi_c", "noise", "agc", "rate")
TRACE_FIELDS = {*TRACE_NUMBERS, "perm", "csi"}
TRACE_ANTENNAS, TRACE_SUBCARRIERS = 3, 30
MOST_ANTENNAS = 4  # and streams
# With and without null tones, of the 5300, 802.11a to ac, and 802.11ax.
SUBCARRIER_COUNTS = {30, 52, 56, 64, 114, 128, 242, 256, 484, 512, 996, 1024, 1992, 2048}
FEWEST_SUBCARRIERS = 26


def read_mat_log(path: Path) -> Packets:
    variables = load_all(path)
    for name, value in list(variables.items()):
        if (fields := fields_of(value)) and not fields.keys() >= TRACE_FIELDS:
            variables |= {f"{name}.{field}": inner for field, inner in fields.items()}
    if traces := {name: entries for name, value in variables.items() if (entries := _trace_entries(value))}:
        name = _only(traces, "traces")
        return _from_trace(name, traces[name])
    arrays = {name: array for name, value in variables.items() if (array := _csi_array(value)) is not None}
    if not arrays:
        raise Unreadable(
            "holds no CSI: it is a MATLAB file with neither a trace from read_bf_file nor an array of CSI. "
            f"It holds: {', '.join(list(variables)[:20]) or 'nothing'}. Use the log that it was made from."
        )
    name = _only({name: array for name, array in arrays.items() if name.lower() == "csi"} or arrays, "arrays")
    return _from_array(name, arrays[name])


def _only(found: dict[str, Any], what: str) -> str:
    first, *others = found
    if others:
        raise Unreadable(
            f"holds several {what} that could be its CSI, such as `{first}` and `{others[0]}`. "
            f"Save one in a file of its own: save('log.mat', '{first.partition('.')[0]}')."
        )
    return first


def _is_numbers(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iufc"


def _filled_cells(value: object) -> list[np.ndarray]:
    """Return what a cell array holds. MATLAB code often allocates more cells than it fills."""
    if not isinstance(value, np.ndarray) or value.dtype != object:
        return []
    return [cell for cell in value.ravel("F") if isinstance(cell, np.ndarray) and cell.size]


def _trace_entries(value: Any) -> list[np.void]:
    """Return the structs of a trace, which may be in a cell array or be an array themselves."""
    structs = _filled_cells(value) or [value]
    if all(isinstance(each, np.ndarray) and TRACE_FIELDS.issubset(each.dtype.names or ()) for each in structs):
        return [entry for each in structs for entry in np.ravel(each, "F")]
    return []


def _from_trace(name: str, entries: list[np.void]) -> Packets:
    try:
        numbers = np.array([[entry[field].item() for field in TRACE_NUMBERS] for entry in entries], float)
        perm = np.array([entry["perm"].ravel() for entry in entries], float).reshape(len(entries), TRACE_ANTENNAS)
        if not ((np.abs(numbers) < 2**32).all() and np.isin(numbers[:, 2:4], (1, 2, 3)).all() and (perm >= 1).all()):
            raise ValueError
        column = dict(zip(TRACE_NUMBERS, numbers.astype(np.int64).T, strict=True))
        antenna = perm.clip(max=4).astype(int) - 1  # [packet, chain]
        csi = np.zeros((len(entries), column["Ntx"].max(), TRACE_ANTENNAS, TRACE_SUBCARRIERS), np.complex64)
        for packet, (entry, streams, chains) in enumerate(zip(entries, column["Ntx"], column["Nrx"], strict=True)):
            slots = _slots(antenna[packet, :chains].tolist())
            csi[packet, :streams][:, slots] = entry["csi"].reshape(streams, chains, TRACE_SUBCARRIERS)
    except (ValueError, TypeError, AttributeError):
        raise Unreadable(f"holds a trace, `{name}`, whose fields are not as read_bf_file gives them.") from None
    raw = csi[..., None].view(np.float32)
    if not ((raw == np.rint(raw)) & (raw >= -128) & (raw < 128)).all():
        raise Unreadable(f"holds a trace, `{name}`, whose CSI has been scaled. Save it as read_bf_file returns it.")
    clock = Clock()
    packets = intel5300.build(
        raw,
        clock.read(column["timestamp_low"].astype(np.uint32)).seconds,
        timestamp_us=column["timestamp_low"],
        count=column["bfee_count"],
        nrx=column["Nrx"],
        ntx=column["Ntx"],
        rssi=np.stack([column["rssi_a"], column["rssi_b"], column["rssi_c"]], axis=1),
        noise=column["noise"],
        agc=column["agc"],
        antenna_sel=antenna @ (1, 4, 16),  # two bits a chain
        rate=column["rate"],
    )
    settle_log_times(packets, clock)
    return packets


def _slots(antennas: list[int]) -> list[int]:
    """Return the antenna of each column of a trace's CSI, given each chain's.

    read_bf_file sorts the columns only where the chains use the first antennas, and else leaves them in chain order.
    """
    in_order = list(range(len(antennas)))
    is_valid = len(set(antennas)) == len(antennas) and max(antennas) < TRACE_ANTENNAS
    return antennas if is_valid and sorted(antennas) != in_order else in_order


def _csi_array(value: Any) -> np.ndarray | None:
    """Return an array that could be CSI, also from a cell for each packet; None for times, positions and the like."""
    cells = _filled_cells(value)
    if cells and all(_is_numbers(cell) and cell.shape == cells[0].shape for cell in cells):
        value = np.stack([cell.squeeze() for cell in cells]) if len(cells) > 1 else cells[0]
    if not _is_numbers(value) or max(value.shape) < FEWEST_SUBCARRIERS:
        return None
    long_axes = sum(size > MOST_ANTENNAS for size in value.shape)
    return value if long_axes > 1 or (SUBCARRIER_COUNTS.intersection(value.shape) and value.ndim > 2) else None


def _from_array(name: str, array: np.ndarray) -> Packets:
    about = f"holds `{name}`, which is {' × '.join(map(str, array.shape))}"
    shapes = _readings(array)
    if len(shapes) != 1:
        doubt = "its axes could be read in more than one way" if shapes else "its axes are not those of any known CSI"
        raise Unreadable(
            f"{about}, and {doubt}. With permute or reshape, give it four: packet × stream × antenna × subcarrier."
        )
    if not (np.abs(array) <= MAX_CSI_VALUE).all():
        raise Unreadable(f"{about}, and has values that are NaN, infinite or huge. Remove those packets.")
    if array.dtype.kind != "c" and (array < 0).any():
        raise Unreadable(
            f"{about}, and has negative values, as phases and decibels do. Save complex CSI or amplitudes."
        )
    csi = np.ascontiguousarray(shapes[0], np.complex64 if array.dtype.kind == "c" else np.float32)
    return Packets.from_csi(csi, np.full(len(csi), np.nan))


def _readings(array: np.ndarray) -> list[np.ndarray]:
    """Return each way in which an array can be [packet, stream, antenna, subcarrier]."""
    if array.ndim == 4 and max(array.shape[1:3]) <= MOST_ANTENNAS < min(array.shape[0], array.shape[3]):
        return [array]  # the order that a refusal asks for, in which any number of subcarriers will do
    array = array.squeeze()
    if array.ndim > 4:
        return []
    found = []
    for axes in permutations(range(array.ndim)):
        packets, *middle, subcarriers = (array.shape[axis] for axis in axes)
        streams, antennas = [1, 1, *middle][-2:]
        if subcarriers in SUBCARRIER_COUNTS and streams <= antennas <= MOST_ANTENNAS:
            found.append((axes, (packets, streams, antennas, subcarriers)))
    return [array.transpose(axes).reshape(shape) for axes, shape in found[:2]]
