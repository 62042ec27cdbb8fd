"""The 802.11 frame that a record carries after its CSI: who sent it, and the stub that stands for it in an export."""

import numpy as np

from csisurvey.radio import senders
from csisurvey.radio.codecs.framing import Bytes, gather, scatter

TYPE_MASK, CONTROL_TYPE, SUBTYPE_MASK = 0x0C, 0x04, 0xFC
ACK, CTS, WRAPPER = 0xD4, 0xC4, 0x74  # the control frames that do not name their transmitter
ACK_BYTES, RTS_BYTES = 10, 16  # the shortest frame, and the shortest that names its transmitter
GROUP_BIT = 1 << 40  # of a control frame's transmitter, it signals the width and is no part of the address


def identify(data: Bytes, starts: np.ndarray, lengths: np.ndarray, meta: np.ndarray) -> None:
    """Fill in each packet's sender and key from its frame. A length of 0 means that no frame was logged.

    A frame that names no transmitter, such as an ACK, may be anybody's, so its packet is flagged as unusable.
    """
    frames = gather(data, starts, senders.FRAME)
    sender, key = senders.identify(frames, lengths)
    unusual = (lengths < senders.SHORTEST_FRAME) | (frames["control"] & TYPE_MASK == CONTROL_TYPE)
    if unusual.any():
        subtype = frames["control"] & SUBTYPE_MASK
        named = (lengths >= RTS_BYTES) & (subtype != ACK) & (subtype != CTS) & (subtype != WRAPPER)
        address = frames["address"] & (senders.ADDRESS_MASK & ~GROUP_BIT)
        sender = np.where(unusual, np.where(named, address, 0), sender)
        key[unusual] = 0
    meta["sender"], meta["key"] = sender, key
    meta["antennas"][(sender == 0) & (lengths > 0)] = 0


def stub_lengths(meta: np.ndarray) -> np.ndarray:
    """Return the size of the frame that `put_stubs` writes for each packet."""
    return np.select([meta["sender"] != 0, meta["antennas"] == 0], [senders.FRAME.itemsize, ACK_BYTES], 0)


def put_stubs(out: np.ndarray, starts: np.ndarray, meta: np.ndarray) -> None:
    """Write frames that `identify` reads as these packets' senders and keys, into zeroed bytes."""
    named = meta["sender"] != 0
    scatter(out, starts[named], senders.stubs(meta["sender"][named], meta["key"][named]))
    out[starts[stub_lengths(meta) == ACK_BYTES]] = ACK
