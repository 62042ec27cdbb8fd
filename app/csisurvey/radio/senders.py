"""Who sent a packet and which transmission it was: the `sender` and `key` of META.

`sender` is the 48-bit address. Every injector uses the same address, so its frame length goes in the top 16 bits.
`key` is an injector's first eight payload bytes, or else the sequence control field. It holds no address, and names
a transmission only together with the sender.
"""

import numpy as np

INJECTOR = 0x0016EA123456
ADDRESS_MASK = (1 << 48) - 1
SEQUENCE_KEY = 1 << 16  # keeps sequence number 0 apart from "unknown"

FRAME = np.dtype(
    {
        "names": ["control", "address", "mark", "length", "sequence", "payload"],
        "formats": ["<u2", ">u8", "<u4", "<u2", "<u2", "<u8"],
        "offsets": [0, 8, 16, 20, 22, 24],
    }
)
"""The start of an 802.11 frame. A stub is just this much, with a mark and the true length in place of address 3."""

SHORTEST_FRAME = 24
CUT = int.from_bytes(b"CUT:", "little")  # a stub made from a frame as it arrived
PAIRED = int.from_bytes(b"OWN:", "little")  # a stub written for a packet whose frame was already known
DATA_FRAME = 0x0008


def injector(frame_length: int) -> int:
    """Return the sender that stands for an injector whose frames have this many bytes."""
    return frame_length << 48 | INJECTOR


def is_injector(sender: np.ndarray) -> np.ndarray:
    return sender & ADDRESS_MASK == INJECTOR


def label(sender: int) -> str:
    """Name a sender for the user."""
    sender = int(sender)
    if sender & ADDRESS_MASK == INJECTOR:
        return f"Injector, {sender >> 48}-byte frames"
    return (sender & ADDRESS_MASK).to_bytes(6).hex(":") if sender else "Unknown sender"


def identify(frames: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sender and key of frames, [frame] of FRAME, whose records hold `lengths` bytes."""
    address = frames["address"] & ADDRESS_MASK
    injected = address == INJECTOR
    stub = (lengths == FRAME.itemsize) & ((frames["mark"] == CUT) | (frames["mark"] == PAIRED))
    true_length = np.where(stub, frames["length"], lengths).astype(np.uint64)
    payload = frames["payload"]
    if lengths.min() < FRAME.itemsize:
        beyond = (8 * np.maximum(FRAME.itemsize - lengths, 0)).astype(np.uint64)
        payload = payload << beyond >> beyond
    sequence = frames["sequence"].astype(np.uint64) | SEQUENCE_KEY
    sequence[stub & (frames["length"] == 0)] = 0
    return np.where(injected, true_length << 48 | address, address), np.where(injected, payload, sequence)


def stubs(sender: np.ndarray, key: np.ndarray) -> np.ndarray:
    """Return the frames, [packet] of FRAME, that `identify` reads as these senders and keys."""
    injected = is_injector(sender)
    frames = np.zeros(len(sender), FRAME)
    frames["control"], frames["mark"], frames["address"] = DATA_FRAME, PAIRED, sender & ADDRESS_MASK
    # Only an injector's length matters, so for other senders a length of 0 says that the key is unknown.
    frames["length"] = np.where(injected, sender >> 48, np.where(key == 0, 0, FRAME.itemsize).astype(np.uint64))
    frames["sequence"] = np.where(injected, 0, key)
    frames["payload"] = np.where(injected, key, 0)
    return frames
