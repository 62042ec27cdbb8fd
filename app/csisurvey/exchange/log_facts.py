"""What a log cannot say of its own packets: their exact times, and how they were matched across receivers."""

import numpy as np

from csisurvey.exchange.extras import Extras
from csisurvey.radio.packets import META, Packets
from csisurvey.survey.items import Capture
from csisurvey.survey.recording import Recording

META_FIELDS = ("time_s", "key", "antennas", "channel")
FACTS = np.dtype([*((name, META[name]) for name in META_FIELDS), ("row", "<i4"), ("mark", "<u4")])


def facts_of(recording: Recording) -> bytes:
    facts = np.empty(len(recording.row), FACTS)
    for name in META_FIELDS:
        facts[name] = recording.packets.meta[name]
    facts["row"] = recording.row
    facts["mark"] = _marks(recording.packets)
    return facts.tobytes()


def with_facts(packets: Packets, extras: Extras, capture: Capture, node: str) -> Recording | None:
    """Make a recording of an exported log, which may have been trimmed. Return None if it has other packets."""
    feed = capture.feeds[node]
    data = extras.blob(feed.blob)
    if len(data) != feed.packets * FACTS.itemsize:
        raise extras.damaged(f"capture {capture.id} does not hold the packets that it lists")
    facts = np.frombuffer(data, FACTS)
    extras.check_rows(capture, facts["row"])
    numbers = _numbers_among(_marks(packets), facts["mark"])
    if numbers is None:
        return None
    for name in META_FIELDS:
        packets.meta[name] = facts[name][numbers]
    raw = extras.form(feed).holding(packets.raw) if len(numbers) == feed.packets else packets.raw
    arrays = {"raw": raw, "meta": packets.meta, "header": packets.header, "row": facts["row"][numbers]}
    return Recording.from_arrays(arrays | {"hardware": np.array(packets.hardware)})


def _marks(packets: Packets) -> np.ndarray:
    """Return a number that tells each packet from the others, [packet]: the radio's clock, or else a sum of its CSI."""
    if packets.clock_us is not None:
        return packets.clock_us
    bits = packets.raw.astype(np.float32).view(np.uint32)
    return (bits + (bits >> 13) ** 2).sum(axis=(1, 2, 3, 4), dtype=np.uint32)  # padding adds nothing


def _numbers_among(found: np.ndarray, exported: np.ndarray) -> np.ndarray | None:
    """Tell which packets remain by their marks."""
    if np.array_equal(found, exported):
        return np.arange(len(found))
    stamps, first, counts = np.unique(exported, return_index=True, return_counts=True)
    if not np.isin(found, stamps[counts == 1]).all():
        return None
    return first[np.searchsorted(stamps, found)]
