"""Working out when packets were heard, on this machine's clock, from streams that lag or do not say."""

import math

import numpy as np

from csisurvey.radio.packets import Packets

DRIFT = 1e-4  # two quartz clocks part by less than this share
WRAP_S = 2**32 / 1e6  # both kinds of radio count microseconds in 32 bits
ANY_AGE = -math.inf  # the time of a packet that cannot be dated: it is counted, but enters no capture


def stamp(packets: Packets, times: np.ndarray) -> Packets:
    """Give packets the times at which their records were read. If damage cost one, all take the earliest."""
    packets.meta["time_s"] = times if len(packets) == len(times) else times[:1].min(initial=math.inf)
    return packets


class PingedClock:
    """A forwarder's clock. It was read between a ping and its answer, and we assume the earliest moment."""

    def __init__(self) -> None:
        self.offset = -math.inf  # ours minus theirs
        self._updated = 0.0

    def update(self, pinged: float, theirs: float, now: float) -> None:
        aged = self.offset - DRIFT * abs(now - self._updated)
        self.offset, self._updated = min(max(aged, pinged - theirs), now - theirs), now


class _RadioClock:
    """A radio's own clock, made steady: wraps are undone, and restarts take no time."""

    def __init__(self) -> None:
        self._last, self._elapsed = math.nan, 0.0

    def advance(self, packets: Packets) -> tuple[np.ndarray, bool]:
        """Return each packet's seconds since the first, and whether the clock ran unbroken since the last call."""
        own = packets.meta["time_s"]
        steps = np.diff(own, prepend=self._last) % WRAP_S
        sound = steps < WRAP_S / 2
        elapsed = self._elapsed + np.cumsum(np.where(sound, steps, 0.0))
        self._last, self._elapsed = float(own[-1]), float(elapsed[-1])
        return elapsed, bool(sound.all() and steps.any())


class ArrivalClock:
    """Dates a bare stream by its radio's clock, anchored on the packet that arrived most promptly.

    While the radio's clock gains on ours, a backlog is draining, and packets are held until it has.
    """

    SETTLE_S = 0.25
    GAIN_S = 0.05
    LONGEST_HOLD_S = 1.0

    def __init__(self, connected: float) -> None:
        self._radio = _RadioClock()
        self._connected = self._updated = self._gained = self._held_since = connected
        self._was_draining = False
        self._offset = self._anchor = math.inf
        self._held: list[Packets] = []

    def date(self, packets: Packets, now: float) -> Packets:
        """Take a batch, which may be empty, and return the packets that can be dated now."""
        if len(packets):
            elapsed, unbroken = self._radio.advance(packets)
            aged = self._offset + DRIFT * (now - self._updated) if unbroken else math.inf
            self._offset, self._updated = min(aged, now - elapsed[-1]), now
            if self._offset < self._anchor - self.GAIN_S:
                self._anchor, self._gained = self._offset, now
            self._anchor = max(self._anchor, self._offset)
            packets.meta["time_s"] = elapsed
            self._held_since = self._held_since if self._held else now
            self._held.append(packets)
        draining = now < self._gained + self.SETTLE_S
        if not self._held or (draining and now < self._held_since + self.LONGEST_HOLD_S):
            return packets[:0]
        ready, self._held = Packets.join(self._held), []
        times = ready.meta["time_s"]
        times += self._offset
        if draining or self._was_draining or times[0] < self._connected - self.SETTLE_S:
            # Such a backlog may be of any age, since nothing says when it ended.
            times[times <= self._gained + self.SETTLE_S * draining + self.GAIN_S] = ANY_AGE
        self._was_draining = draining
        return ready


class FlushClock:
    """Dates the packets of a file that is written in blocks: none can be older than the block before its own."""

    def __init__(self) -> None:
        self._radio = _RadioClock()
        self._offset, self._updated = -math.inf, 0.0

    def date(self, packets: Packets, not_before: float, now: float) -> None:
        """Set the earliest time at which each packet can have been heard."""
        elapsed, unbroken = self._radio.advance(packets)
        fresh = not_before - elapsed[0]
        kept = max(fresh, self._offset - DRIFT * (now - self._updated)) if unbroken else fresh
        # An offset that dates a packet in the future shows that the radio's clock has jumped.
        self._offset = next((offset for offset in (kept, fresh) if elapsed[-1] + offset <= now), -math.inf)
        self._updated = now
        packets.meta["time_s"] = np.maximum(elapsed + self._offset, not_before)
