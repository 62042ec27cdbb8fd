"""Seeded damage: the parsers never raise, never hoard, and lose only what the damage touched."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest

from csisurvey.radio import esp32, intel5300
from csisurvey.radio.matching import match
from radio_samples import esp32_line, log_records

LOGS = {
    intel5300: b"".join(log_records(80)),
    esp32: b"".join(esp32_line(("tool", "esp-csi", "c5")[n % 3], range(-64, 64), 1000 * n) for n in range(80)),
}
CODECS = pytest.mark.parametrize("codec", LOGS, ids=["intel5300", "esp32"])


def mutate(data, rng, edits):
    data = bytearray(data)
    for _ in range(edits):
        at, source, size = *rng.integers(len(data) - 100, size=2), rng.integers(1, 100)
        splice = [rng.bytes(size), data[source : source + size], bytes(size), b"", b"9" * size][rng.integers(5)]
        data[at : at + rng.choice([0, 1, size])] = splice
    return bytes(data)


@CODECS
@pytest.mark.filterwarnings("error")
def test_damaged_logs(codec):
    rng = np.random.default_rng(0)
    for _ in range(150):
        edits = rng.integers(1, 8)
        data = mutate(LOGS[codec], rng, edits)
        decoded = codec.decode(data)
        assert 80 - 2 * edits <= len(decoded.packets) <= 80 + edits
        assert 0 <= decoded.skipped_bytes <= 1500 * edits
        assert np.array_equal(codec.decode(codec.encode(decoded.packets)).packets.raw, decoded.packets.raw)
        assert all(len(set(rows)) == len(rows) for rows in match([decoded.packets, decoded.packets[::2]]))

        decoder, cuts = codec.StreamDecoder(), [0, *np.sort(rng.integers(len(data), size=9)), None]
        streamed = sum(len(decoder.feed(data[a:b])) for a, b in pairwise(cuts))
        assert streamed + len(decoder.feed(bytes(70_000))) >= 80 - 2 * edits


@CODECS
@pytest.mark.parametrize("pattern", [b"\0", b"\xff\xff\xc1", b"CSI_DATA,", b"1,", None])
def test_endless_rubbish_takes_bounded_memory(codec, pattern):
    chunk = (pattern * 8192)[:8190] if pattern else np.random.default_rng(0).bytes(8190)
    decoder = codec.StreamDecoder()
    tracemalloc.start()
    try:
        assert not sum(len(decoder.feed(chunk)) for _ in range(60))
        assert tracemalloc.get_traced_memory()[0] < 200_000
    finally:
        tracemalloc.stop()
