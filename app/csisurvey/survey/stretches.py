"""Match receivers' logs that are too long to hold, and cut them into consecutive stretches of bounded size.

Each round matches the next part of every log, over the same length of time. It gives out the rows up to the end of the
part that ends first, since no packet that is still unread can belong in those. The other packets wait for the next
round, so none is lost.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from csisurvey.radio.packets import Packets
from csisurvey.survey.recording import Recording, align, heard_rows, row_count, row_times

# Of each receiver's packets. More would match loggers that were started further apart, in more memory.
MATCHED_BYTES = 16 << 20
STRETCH_BYTES = 16 << 20  # of all receivers' packets. An export of one as a dataset takes about twenty times this


class _Log:
    """The packets of one receiver that have been read, and not yet given out."""

    def __init__(self, batches: Iterator[Packets]) -> None:
        self._batches = filter(len, batches)
        self._next = next(self._batches, None)
        self.held: Packets | None = None
        self.cut_s = math.nan  # its own clock's time at the last cut

    @property
    def has_unread(self) -> bool:
        return self._next is not None

    def top_up(self) -> Packets | None:
        batches = [] if self.held is None else [self.held]
        # Joining pads every packet to the widest.
        while self._next is not None and (
            not batches or sum(map(len, batches)) * max(batch.bytes_each for batch in batches) < MATCHED_BYTES
        ):
            batches.append(self._next)
            self._next = next(self._batches, None)
        self.held = Packets.join(batches) if batches else None
        if self.held is not None and math.isnan(self.cut_s):
            self.cut_s = float(self.held.meta["time_s"][0])
        return self.held

    def seconds_after_cut(self, packets: Packets) -> np.ndarray:
        return packets.meta["time_s"] - self.cut_s

    def give_out(self, rows: np.ndarray, seconds_to_cut: np.ndarray) -> None:
        """Drop the first packets, which were given out in `rows`. `seconds_to_cut` [row] is each row's age by then."""
        assert self.held is not None
        time_s, count = self.held.meta["time_s"], len(rows)
        self.cut_s = time_s[count - 1] + seconds_to_cut[rows[-1]] if count else self.cut_s + seconds_to_cut[0]
        self.held = self.held[count:] if count < len(time_s) else None
        if self.held is not None:
            self.cut_s = min(self.cut_s, time_s[count])


def stretches(logs: Mapping[str, Iterator[Packets]]) -> Iterator[dict[str, Recording]]:
    """Yield recordings by node, given each node's log in batches. A node that heard nothing in one is left out."""
    readers = {node: _Log(batches) for node, batches in logs.items()}
    while held := {node: packets for node, log in readers.items() if (packets := log.top_up()) is not None}:
        parts = _equally_long(held, readers)
        recordings = align(parts)
        goes_on = [node for node in recordings if readers[node].has_unread or len(parts[node]) < len(held[node])]
        cut = min((int(recordings[node].row.max()) + 1 for node in goes_on), default=row_count(recordings))
        time_s = row_times(recordings)[:cut]
        seconds_to_cut = np.nan_to_num(time_s[-1] - time_s).clip(min=0)
        before_cut = {node: _up_to_row(recording, cut) for node, recording in recordings.items()}
        for node in held:
            rows = before_cut[node].row if node in before_cut else np.empty(0, int)
            readers[node].give_out(rows.clip(max=cut - 1), seconds_to_cut)
        yield from _divided(before_cut)


def _equally_long(held: Mapping[str, Packets], readers: Mapping[str, _Log]) -> dict[str, Packets]:
    """Return the start of each node's packets. Keys repeat, so a short part could match a long one in many places."""
    seconds = {node: readers[node].seconds_after_cut(packets) for node, packets in held.items()}
    span_s = np.fmin.reduce([seconds[node].max() for node in held if readers[node].has_unread], initial=np.inf)
    return {node: packets[: _count_before(seconds[node] > span_s)] for node, packets in held.items()}


def _count_before(flags: np.ndarray) -> int:
    """Count the items before the first that is flagged."""
    return int(flags.argmax()) if flags.any() else len(flags)


def _up_to_row(recording: Recording, cut: int) -> Recording:
    """Return the packets up to the last one whose row is before the cut. A late one among them may lie beyond it."""
    count = len(recording.row) - _count_before(recording.row[::-1] < cut)
    return Recording(recording.packets[:count], recording.row[:count])


def _divided(recordings: Mapping[str, Recording]) -> Iterator[dict[str, Recording]]:
    """Divide matched recordings into stretches with equally many rows, each numbered from 0 without gaps."""
    size = sum(len(each.row) * each.packets.bytes_each for each in recordings.values())
    rows = heard_rows(recordings)
    for own in np.array_split(rows, min(max(round(size / STRETCH_BYTES), 1), len(rows))):
        stretch = {}
        for node, recording in recordings.items():
            if (inside := (own[0] <= recording.row) & (recording.row <= own[-1])).any():
                packets = recording.packets if inside.all() else recording.packets[inside]
                stretch[node] = Recording(packets, np.searchsorted(own, recording.row[inside]))
        yield stretch
