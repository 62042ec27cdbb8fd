"""A radio's clock, made steady through wraps, steps and restarts, and its relation to the wall clock."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csisurvey.radio.decoded import WALL_CLOCK_S, is_wall_time
from csisurvey.radio.packets import Packets

WRAP_US = 2**32  # radios count microseconds in 32 bits
CLOSE_S = 0.25  # two receivers' times for one packet differ by less than this, once the offset is out
CLOCK_JUMP_S = 30.0  # a radio's clock that gains this much on the wall clock in one step has jumped
NOMINAL_INTERVAL_S = 1e-3
# A counter that falls has wrapped only if that makes the step this short. A longer limit would keep longer silences
# across a wrap, but take more restarts for wraps: at a minute, those in the last 1.4% of the counter's range.
LONGEST_WRAP_STEP_US = 60 * 10**6
# Two jumps undo each other if they sum to about two intervals between packets. These bounds allow for a sender of one
# packet a second, and keep the search short.
UNDONE_WITHIN_US, UNDONE_WITHIN_PACKETS = 2_500_000, 1000


class Reading(NamedTuple):
    seconds: np.ndarray  # [packet]; never falls
    breaks: list[int]  # the packets before which the clock was set, so that the time since the last one is unknown


class Clock:
    """Turn a radio's 32-bit microsecond counter into seconds that never fall, one batch after another.

    A wrap is undone. So is a jump that a second jump soon reverses. Any other fall is a break, such as a restart:
    it is taken to last as long as the step before it, up to `longest_guess_s`.
    """

    def __init__(self, longest_guess_s: float = 1.0) -> None:
        self.has_jumped = False
        self._longest_guess_us = int(longest_guess_s * 1e6)
        self._last_stamp: int | None = None
        self._last_us = self._last_step_us = 0
        self._open_jump_us = 0  # the last break of an earlier batch, which this one may reverse
        self._open_for_packets = 0

    def read(self, timestamp_us: np.ndarray) -> Reading:
        if not len(timestamp_us):
            return Reading(np.empty(0), [])
        stamps = timestamp_us.copy()
        if self._last_stamp is None:
            self._last_stamp = self._last_us = int(stamps[0])
        steps = stamps.copy()  # unsigned, so that differences are modulo 2**32
        steps[1:] -= stamps[:-1]
        steps[:1] -= self._last_stamp
        breaks = []
        if self._open_for_packets > 0:
            breaks += self._reverse_open_jump(steps)
        if steps.max() > LONGEST_WRAP_STEP_US:
            passed_zero = steps > stamps
            falls = (steps >= WRAP_US // 2) | (passed_zero & (steps > LONGEST_WRAP_STEP_US))
            breaks += self._mend(steps, np.flatnonzero(falls).tolist())
        total_us = steps.cumsum(dtype=np.int64) + self._last_us
        self._last_stamp = int(stamps[-1])
        self._last_us = int(total_us[-1])
        self._last_step_us = int(steps[-1])
        return Reading(total_us / 1e6, sorted(breaks))

    def _mend(self, steps: np.ndarray, falls: list[int]) -> list[int]:
        """Replace the steps at which the counter fell, and return those that are breaks."""
        breaks = []
        for fall in falls:
            jump_us = int(steps[fall])
            if jump_us <= LONGEST_WRAP_STEP_US:
                continue  # it reversed an earlier jump, and was mended with it
            self.has_jumped = True
            reverse = _reversal(steps, jump_us, near=fall)
            if reverse is None:
                steps[fall] = self._guess_us(steps, fall)
                breaks.append(fall)
                self._open_jump_us = jump_us - int(steps[fall])
                self._open_for_packets = UNDONE_WITHIN_PACKETS - (len(steps) - fall)
            else:
                both_us = (jump_us + int(steps[reverse])) % WRAP_US
                first, second = sorted((fall, reverse))
                steps[first] = min(self._guess_us(steps, first), both_us)
                steps[second] = both_us - int(steps[first])
        return breaks

    def _reverse_open_jump(self, steps: np.ndarray) -> list[int]:
        reverse = _reversal(steps[: self._open_for_packets], self._open_jump_us, near=0)
        if reverse is None:
            self._open_for_packets -= len(steps)
            return []
        steps[reverse] = (self._open_jump_us + int(steps[reverse])) % WRAP_US
        self._open_for_packets = 0
        return [reverse]

    def _guess_us(self, steps: np.ndarray, packet: int) -> int:
        step_before_us = int(steps[packet - 1]) if packet else self._last_step_us
        return min(step_before_us, self._longest_guess_us)


def _reversal(steps: np.ndarray, jump_us: int, near: int) -> int | None:
    """Return the nearest step that puts the clock back where it would have been without a jump."""
    start = max(near - UNDONE_WITHIN_PACKETS, 0)
    around = steps[start : near + UNDONE_WITHIN_PACKETS]
    both_us = around + np.uint32(jump_us)  # modulo 2**32
    found = start + np.flatnonzero((both_us <= UNDONE_WITHIN_US) & (around != jump_us))
    return int(found[np.abs(found - near).argmin()]) if len(found) else None


def settle_log_times(packets: Packets, clock: Clock) -> None:
    """Finish the times of a whole log, whose batches `clock` has read."""
    time_s = packets.meta["time_s"]
    if clock.has_jumped:  # only the whole log shows every jump that was later reversed
        time_s[:] = Clock().read(packets.header["timestamp_us"]).seconds
    forget_if_stopped(time_s)


def forget_if_stopped(time_s: np.ndarray) -> None:
    """Make a log's times NaN if its clock never moved, as where the firmware or the logger does not give it."""
    if len(time_s) > 1 and time_s[0] == time_s[-1]:
        time_s[:] = np.nan


def follow_on(packets: Packets, before: Packets) -> None:
    """Make the times of a piece of a log carry on from those of the piece before, unless they already do."""
    time_s, last_s = packets.meta["time_s"], before.meta["time_s"][-1]
    clock_us, earlier_us = packets.clock_us, before.clock_us
    if np.isnan(last_s) or (time_s[0] >= last_s and (time_s[0] > WALL_CLOCK_S or clock_us is None)):
        return
    step_s = 0.0
    if clock_us is not None and earlier_us is not None:
        step_s = np.ptp(Clock().read(np.array([earlier_us[-1], clock_us[0]])).seconds)
    time_s += last_s + step_s - time_s[0]


def adopt_wall_times(packets: Packets, wall_s: np.ndarray) -> None:
    """Give a log the Unix times that its logger noted, if most packets have one. The radio's clock places the rest."""
    time_s = packets.meta["time_s"]
    noted = np.flatnonzero(is_wall_time(wall_s))
    if 2 * len(noted) <= len(wall_s):
        return
    if np.isfinite(time_s).all():
        lead_s = wall_s[noted] - time_s[noted]
        if middle(np.diff(wall_s[noted])) == 0 and np.ptp(lead_s) < CLOCK_JUMP_S:
            lead_s[:] = middle(lead_s)  # noted to the second, say, which is too coarse to space the packets
        wall_s = time_s + np.interp(np.arange(len(time_s)), noted, lead_s)
    else:
        wall_s = np.interp(np.arange(len(time_s)), noted, wall_s[noted])
    time_s[:] = np.maximum.accumulate(steady_wall_times(wall_s, packets.clock_us))


def steady_wall_times(wall_s: np.ndarray, timestamp_us: np.ndarray | None) -> np.ndarray:
    """Return wall-clock times. If that clock was set back, the radio's bridges its steps, and most times are kept."""
    wall_steps = np.diff(wall_s)
    if not (wall_steps < -CLOSE_S).any():
        return wall_s
    if timestamp_us is None:  # with no radio clock, a step back is taken to have lasted no time
        timestamp_us = np.zeros(len(wall_s), np.uint32)
    radio = Clock().read(timestamp_us)
    radio_steps = np.diff(radio.seconds)
    radio_knows = radio_steps > 0
    radio_knows[np.array(radio.breaks, int) - 1] = False
    was_set = (wall_steps < 0) | (radio_knows & (np.abs(wall_steps - radio_steps) > CLOSE_S))
    elapsed = np.append(0, np.where(was_set, radio_steps, wall_steps).cumsum())
    return elapsed + middle(wall_s - elapsed)


def steady_readings(streams: Sequence[Packets]) -> list[Reading]:
    """Return a rising time for every packet, with any backlog's delay taken out.

    A stream that has no times is spread evenly over the span of the first that has.
    """
    readings = [_without_backlog(packets) for packets in streams]
    timed = next((reading for reading in readings if reading), None)
    start, stop = (timed.seconds[0], timed.seconds[-1]) if timed else (0.0, NOMINAL_INTERVAL_S * len(streams[0]))
    return [
        reading or Reading(np.linspace(start, stop, len(packets)), [])
        for packets, reading in zip(streams, readings, strict=True)
    ]


def steady_times(streams: Sequence[Packets]) -> list[np.ndarray]:
    """Return just the times of `steady_readings`."""
    return [reading.seconds for reading in steady_readings(streams)]


def _without_backlog(packets: Packets) -> Reading | None:
    time_s = packets.meta["time_s"]
    if not np.isfinite(time_s).all():
        return None
    breaks: list[int] = []
    if (clock_us := packets.clock_us) is not None:
        # The radio stamps a packet when it hears it, however late the packet reaches us.
        radio_s, breaks = Clock().read(clock_us)
        steps = radio_s[1:] - radio_s[:-1]
        waited = np.maximum(time_s[1:] - time_s[:-1], 0)
        radio_knows = (steps > 0) & (steps < waited + CLOCK_JUMP_S)
        for packet in breaks:
            radio_knows[packet - 1] = False
        elapsed = np.zeros(len(time_s))
        np.where(radio_knows, steps, waited).cumsum(out=elapsed[1:])
        least_delay_from_here_on = np.minimum.accumulate((time_s - elapsed)[::-1])[::-1]
        time_s = elapsed + least_delay_from_here_on
    return Reading(time_s, breaks) if len(time_s) == 1 or time_s[-1] > time_s[0] else None


def times_of_rows(times: Sequence[np.ndarray], rows: Sequence[np.ndarray]) -> np.ndarray:
    """Return each matched row's time on the clock of the longest stream; NaN where there is none.

    A stream that no chain of shared rows joins to it keeps its own times.
    """
    common = np.full(max((int(row.max(initial=-1)) + 1 for row in rows), default=0), np.nan)
    waiting = sorted(zip(times, rows, strict=True), key=lambda stream: -len(stream[1]))
    while waiting and np.isnan(common).any():
        joined = (number for number, (_, row) in enumerate(waiting) if np.isfinite(common[row]).any())
        own, row = waiting.pop(next(joined, 0))
        missing = np.isnan(common[row])
        if missing.any():
            common[row[missing]] = _on_common_clock(own, row, common)[missing]
    return common


def _on_common_clock(own: np.ndarray, row: np.ndarray, common: np.ndarray) -> np.ndarray:
    """Convert a stream's times, by the rows that have a time on both clocks."""
    lead = own - common[row]
    known = np.isfinite(lead)
    if not known.any():
        return own
    if np.ptp(lead[known]) <= CLOSE_S:
        return own - np.median(lead[known])
    # One clock has a break or a backlog. Rows are in time order, so those that have times place the ones between.
    timed = np.flatnonzero(np.isfinite(common))
    between = (timed[0] < row) & (row < timed[-1])
    return np.where(between, np.interp(row, timed, common[timed]), own - np.interp(own, own[known], lead[known]))


def middle(values: np.ndarray) -> float:
    """Return a median that is one of the values, never a point between two clusters; 0 for no values."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 0.0
