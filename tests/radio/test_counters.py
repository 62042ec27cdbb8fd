"""ESP32 boards are matched by the count that they print, where it is the sender's."""

import os
import time

import numpy as np
import pytest

from csisurvey.capture.hub import Hub
from csisurvey.capture.serialport import SerialSource
from csisurvey.radio.codecs import esp32, intel5300
from csisurvey.radio.matching import match
from csisurvey.survey.recording import align

STOCK, ROUTER = "1a:00:00:00:00:00", "60:83:e7:28:84:44"
ARRAY = ",".join(["3"] * 128)
NOW = 1.7e9


def line(count, clock_s, sender=STOCK, frame_bytes=47):
    columns = f"-50,11,1,0,1,0,1,0,0,0,0,-96,0,11,2,{round(clock_s * 1e6) % 2**32},0,{frame_bytes},0,128,0"
    return f'CSI_DATA,{count},{sender},{columns},"[{ARRAY}]"'


def boards(spans, loss=0.0, jitter_s=0.0, own_counts=None, restart=None, wall=False, noise_s=0.0, **frame):
    """Return each board's packets, and their numbers among 400 that were sent at 20 a second."""
    rng = np.random.default_rng(0)
    sent_s, count = np.arange(400) / 20 + rng.uniform(0, jitter_s, 400), np.arange(400) + 30
    if restart:
        packet, pause_s = restart
        sent_s[packet:] += pause_s
        count[packet:] -= count[packet]
    streams, heard = [], []
    for board, (start, stop) in enumerate(spans):
        numbers = np.arange(start, stop)[rng.random(stop - start) >= loss]
        counts = count[numbers] if own_counts is None else own_counts[board] + np.arange(len(numbers))
        clock_s = 1 + sent_s[numbers] - sent_s[start] + rng.uniform(0, noise_s, len(numbers))  # since it was started
        endings = [f",{NOW + each:.3f}\n" if wall else "\n" for each in sent_s[numbers]]
        lines = (line(*fields, **frame) + end for *fields, end in zip(counts, clock_s, endings, strict=True))
        streams.append(esp32.decode("".join(lines).encode()).packets)
        heard.append(numbers)
    return streams, heard


def assert_matched(streams, heard):
    true_rows = np.unique(np.concatenate(heard), return_inverse=True)[1]
    np.testing.assert_array_equal(np.concatenate(match(streams)), true_rows)


@pytest.mark.parametrize("restart", [None, (200, 0.6), (60, 0.6), (350, 8)])
@pytest.mark.parametrize(("loss", "jitter_s", "noise_s"), [(0, 0, 0), (0.2, 0, 0), (0.05, 2e-3, 2e-6), (0.05, 0, 1e-3)])
def test_boards_that_were_started_apart(restart, loss, jitter_s, noise_s):
    assert_matched(*boards([(0, 360), (40, 400), (90, 380)], loss, jitter_s, restart=restart, noise_s=noise_s))


@pytest.mark.parametrize(("loss", "jitter_s"), [(0.1, 0), (0, 2e-3)])
def test_other_firmware_is_believed_on_evidence(loss, jitter_s):
    assert_matched(*boards([(0, 360), (40, 400)], loss, jitter_s, sender=ROUTER, frame_bytes=83))


@pytest.mark.parametrize("own_counts", [(0, 0), (5000, 5040), (100, 9000)])
@pytest.mark.parametrize(
    ("loss", "frame"),
    [(0, {"sender": ROUTER, "frame_bytes": 83}), (0.1, {"sender": ROUTER}), (0, {"frame_bytes": 44}), (0.1, {})],
)
def test_a_boards_own_count_is_not_used(own_counts, loss, frame):
    assert_matched(*boards([(0, 400)] * 2, loss, 2e-3, own_counts, **frame))


@pytest.mark.parametrize("own_counts", [(0, 0), (100, 9000)])
def test_wall_clocks_overrule_a_count_that_is_only_presumed(own_counts):
    assert_matched(*boards([(0, 360), (40, 360)], own_counts=own_counts, wall=True))


def test_one_pause_with_no_skip_outweighs_counts_that_never_meet():
    streams, heard = boards([(0, 400)] * 2, own_counts=(100, 9000))
    streams[0], heard[0] = streams[0][heard[0] != 7], np.delete(heard[0], 7)
    streams[0].header["id"][7:] -= 1
    assert_matched(streams, heard)


def test_boards_that_never_listened_together_share_no_row():
    assert_matched(*boards([(0, 150), (200, 350)]))


def test_a_card_with_keys_of_its_own_is_matched_by_time():
    streams, heard = boards([(0, 400)] * 2)
    time_s = streams[0].meta["time_s"]
    card = intel5300.build(np.ones((400, 1, 3, 30, 2)), time_s, 0x1A0000000000, 2**16 + 16 * np.arange(400))
    assert_matched([*streams, card], [*heard, np.arange(400)])


def test_live_boards_across_a_restart_of_the_sender():
    terminals, hub = [os.openpty() for _ in range(2)], Hub()
    try:
        for _, port in terminals:
            hub.add(SerialSource(os.ttyname(port)))
        recording, sent, first, late = hub.record(40, 0), 0, None, []
        while not recording.done:
            sent += 1
            now, count = time.monotonic(), sent % 25  # the sender restarts every 25 packets
            first = first or now
            os.write(terminals[0][0], f"{line(count, now - first)}\n".replace(",-96,", f",{sent},").encode())
            late.append(f"{line(count, now - first + 77)}\n".replace(",-96,", f",{sent},").encode())
            if len(late) > 3:  # this board's lines always arrive three packets late
                os.write(terminals[1][0], late.pop(0))
            time.sleep(0.02)
        one, other = align(recording.result().packets).values()
    finally:
        hub.close()
        for descriptor in sum(terminals, ()):
            os.close(descriptor)
    rows, ours, theirs = np.intersect1d(one.row, other.row, return_indices=True)
    assert len(rows) >= 25
    np.testing.assert_array_equal(one.packets.header["noise_floor"][ours], other.packets.header["noise_floor"][theirs])
