"""Time is passed in, so these cover long delays without waiting."""

import numpy as np
import pytest

from csisurvey.capture.clocks import ArrivalClock, FlushClock, PingedClock
from live_support import packets_at

NOW = 1.8e9
WRAP_S = 2**32 / 1e6


def dated(clock, radio_times, now):
    return clock.date(packets_at(radio_times), NOW + now).meta["time_s"] - NOW


def test_a_pinged_clock_never_dates_late_however_slow_the_link():
    rng, clock, offset = np.random.default_rng(0), PingedClock(), 60.0
    for pinged in np.arange(0, 100, 0.5):
        down, up = rng.exponential(0.2, 2)
        clock.update(pinged, pinged + down - offset, pinged + down + up)
        assert clock.offset <= offset
    assert clock.offset > offset - 0.02


@pytest.mark.parametrize("step", [-3600, 3600])
def test_a_pinged_clock_follows_when_ours_is_set(step):
    clock = PingedClock()
    clock.update(NOW, 5.0, NOW + 0.001)
    clock.update(NOW + 1 + step, 6.0, NOW + 1.001 + step)
    assert clock.offset == pytest.approx(NOW - 5 + step, abs=0.002)


def test_a_stalled_stream_keeps_its_true_times_across_a_wrap():
    clock, start = ArrivalClock(NOW), WRAP_S - 2
    assert len(dated(clock, [start], 0)) == 0
    assert dated(clock, [start + 1], 1) == pytest.approx([0, 1], abs=1e-3)
    assert dated(clock, (start + np.array([2.5, 3, 4])) % WRAP_S, 9) == pytest.approx([2.5, 3, 4], abs=1e-2)


def test_a_backlog_that_opens_a_stream_gets_no_date():
    clock = ArrivalClock(NOW)
    for part in range(5):
        assert len(dated(clock, 10.0 * part + np.arange(10), 0.1 * part)) == 0
    times = dated(clock, [49.5], 0.9)
    assert np.isneginf(times[:50]).all()
    assert times[50] == pytest.approx(0.9, abs=1e-3)


def test_a_long_backlog_is_counted_as_it_drains_but_never_dated():
    clock = ArrivalClock(NOW)
    times = np.concatenate([dated(clock, [part], 0.1 * part) for part in range(35)])
    assert len(times) > 20
    assert np.isneginf(np.append(times, dated(clock, [], 4))).sum() == 35
    assert dated(clock, [35.6], 5) == pytest.approx([5], abs=1e-3)


@pytest.mark.parametrize("later", [[100.0, 100.0], [3.0, 4.0]], ids=["stopped", "restarted"])
def test_a_broken_radio_clock_falls_back_on_arrival(later):
    clock = ArrivalClock(NOW)
    dated(clock, [100.0], 0)
    dated(clock, [], 1)
    assert dated(clock, later[:1], 5) == pytest.approx([5])
    assert dated(clock, later[1:], 6) == pytest.approx([6], abs=1e-3)


@pytest.mark.parametrize("radio", ["steady", "stopped", "jumps ahead", "restarts"])
def test_a_files_packets_are_never_dated_late(radio):
    heard = np.cumsum(np.random.default_rng(1).exponential(1.0, 191))
    jump = {"steady": 0, "stopped": 0, "jumps ahead": 500, "restarts": -900}[radio] * (np.arange(191) > 66)
    own = np.full(191, 4e-6) if radio == "stopped" else heard + 1000 + jump
    clock, written, errors = FlushClock(), -30.0, []
    for start in range(0, 190, 19):  # the record after a block's last one makes the logger write it
        block, now = packets_at(own[start : start + 19]), heard[start + 19]
        clock.date(block, NOW + written, NOW + now + 0.02)
        errors.append(block.meta["time_s"] - NOW - heard[start : start + 19])
        written = now - 0.02
    assert np.max(errors) <= 0
    assert radio == "stopped" or errors[-1].min() > -0.05
