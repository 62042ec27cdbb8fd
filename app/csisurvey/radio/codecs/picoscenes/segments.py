"""The structure of a PicoScenes frame: a header, named and versioned segments, and then the 802.11 frames.

Version 5 of the CSI segment is read in the order of PicoScenes' published class, and was checked on no real log.
"""

from typing import NamedTuple

import numpy as np

from csisurvey.radio.codecs.framing import Bytes, gather, layout

MAGIC = 0x20150315
LENGTH_BYTES = 4  # before a frame, a segment, and each 802.11 frame of version 2
HEAD = np.dtype([("length", "<u4"), ("magic", "<u4"), ("version", "<u2"), ("segments", "u1")])
MPDU_COUNT_BYTES = 2  # follow the head in version 2
MOST_SEGMENTS = 32
SEGMENT = layout(16, length=(0, "<u4"), name_length=(4, "u1"), name=(5, "<u8"))  # the name's first eight letters
U16, U32 = np.dtype("<u2"), np.dtype("<u4")
BASIC_NAME, CSI_NAME, MVM_NAME = b"RxSBasic", b"CSI", b"MVMExtra"
MVM_CLOCK_AT = 90  # within the AX200's own header, after its 16-bit length


def _versions(*fields: tuple[str, str, range]) -> dict[int, np.dtype]:
    """Return a segment's structure in each version, given each field's name, type and the versions that have it."""
    return {
        version: np.dtype([(name, kind) for name, kind, present in fields if version in present]) for version in _EVERY
    }


_EVERY = range(1, 6)
BASIC = _versions(
    ("device", "<u2", _EVERY),
    ("clock_us", "<u8", _EVERY),
    ("wall_ns", "<u8", range(4, 6)),
    ("centre_mhz", "<u2", _EVERY),
    ("second_centre_mhz", "<u2", range(5, 6)),
    ("control_mhz", "<u2", range(3, 6)),
    ("channel_width_mhz", "<u2", range(3, 6)),
    ("format", "i1", _EVERY),
    ("width_mhz", "<u2", _EVERY),
    ("guard_ns", "<u2", _EVERY),
    ("mcs", "u1", _EVERY),
    ("ntx", "u1", _EVERY),
    ("extra_streams", "u1", _EVERY),
    ("nrx", "u1", _EVERY),
    ("users", "u1", range(2, 6)),
    ("user", "u1", range(2, 6)),
    ("noise", "i1", _EVERY),
    ("rssi", "i1", _EVERY),  # dBm; before version 3, dB above the noise
    ("chain_rssi", "(3,)i1", _EVERY),
)
CSI = _versions(
    ("device", "<u2", _EVERY),
    ("firmware", "u1", range(4, 6)),
    ("format", "i1", _EVERY),
    ("width_mhz", "<u2", _EVERY),
    ("carrier_hz", "<u8", _EVERY),
    ("second_carrier_hz", "<u8", range(5, 6)),
    ("merged", "u1", range(5, 6)),
    ("sampling_hz", "<u8", _EVERY),
    ("spacing_hz", "<u4", _EVERY),
    ("tones", "<u2", _EVERY),
    ("ntx", "u1", _EVERY),
    ("nrx", "u1", _EVERY),
    ("extra_streams", "u1", _EVERY),
    ("matrices", "<u2", range(3, 6)),
    ("antenna_sel", "u1", _EVERY),
    ("tone_offset", "<i2", range(2, 6)),
    ("csi_length", "<u4", _EVERY),
)


class Segments(NamedTuple):
    """Where each frame's parts are. A segment's place is that of its 16-bit version, and 0 if the frame lacks it."""

    basic: np.ndarray
    csi: np.ndarray
    csi_end: np.ndarray
    mvm: np.ndarray
    mpdu: np.ndarray  # the first 802.11 frame
    mpdu_length: np.ndarray
    intact: np.ndarray  # whether all of these lie within the frame


def locate(data: Bytes, starts: np.ndarray, ends: np.ndarray) -> Segments:
    """Walk the segments of all frames in step."""
    heads = gather(data, starts, HEAD)
    counts, aggregated = heads["segments"], heads["version"] == 2
    at = starts + HEAD.itemsize + np.where(aggregated, MPDU_COUNT_BYTES, 0)
    basic, csi, csi_end, mvm = np.zeros((4, len(starts)), np.int64)
    basic_code, csi_code, mvm_code = (int.from_bytes(name, "little") for name in (BASIC_NAME, CSI_NAME, MVM_NAME))
    fewest = counts.min()
    for number in range(counts.max()):
        segment = gather(data, np.minimum(at, ends), SEGMENT)
        name, name_length = segment["name"], segment["name_length"]
        after = at + LENGTH_BYTES + segment["length"]
        if number >= fewest:  # some frames have no more
            name, after = np.where(number < counts, name, 0), np.where(number < counts, after, at)
        version_at = at + (LENGTH_BYTES + 1) + name_length
        np.copyto(basic, version_at, where=name == basic_code)
        np.copyto(mvm, version_at, where=name == mvm_code)
        is_csi = (name & 0xFFFFFF == csi_code) & (name_length <= len(CSI_NAME) + 1)  # it may end in a zero byte
        np.copyto(csi, version_at, where=is_csi)
        np.copyto(csi_end, after, where=is_csi)
        at = after
    intact = np.maximum(np.maximum(basic, mvm), np.maximum(csi, at)) <= ends
    at = np.minimum(at, ends)
    mpdu_length = ends - at
    if aggregated.any():
        stated = np.minimum(gather(data, at, U32), np.maximum(mpdu_length - LENGTH_BYTES, 0))
        at, mpdu_length = np.where(aggregated, at + LENGTH_BYTES, at), np.where(aggregated, stated, mpdu_length)
    return Segments(basic, csi, csi_end, mvm, at, mpdu_length, intact)


def segment_start(name: bytes, version: int) -> bytes:
    """Return what lies between a segment's length and its contents."""
    return bytes([len(name) + 1]) + name + b"\0" + version.to_bytes(2, "little")
