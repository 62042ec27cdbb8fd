"""Time the Intel 5300 decoder against csiread, then streaming and matching.

python benchmarks/decode.py [--megabytes 100]

Each decoder reads the same file in a fresh process, to all headers and the CSI with antennas in order. csiread is told
the log's true stream count, which is its fastest and smallest setting. Times are elapsed, best of seven taken in
turns; memory is the process's peak over what it held after its imports.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import csiread
import numpy as np
import psutil

from csisurvey.radio import senders
from csisurvey.radio.codecs import intel5300
from csisurvey.radio.logs import read_log
from csisurvey.radio.matching import match
from csisurvey.radio.packets import Packets

LOGS = {"1 stream": ((1,), False), "1 stream, with frames": ((1,), True), "1 and 2 streams mixed": ((1, 2), False)}


def synthetic(count, streams=(1,), frames=True):
    rng = np.random.default_rng(0)
    number = np.arange(count)
    return intel5300.build(
        rng.integers(-60, 60, (count, max(streams), 3, 30, 2), np.int8),
        number / 1000,
        senders.injector(128) * frames,
        number % 20_000 + 1,
        ntx=rng.choice(streams, count),
        antenna_sel=rng.choice([0x24, 0x09, 0x12], count),
    )


def write(path, megabytes, streams, frames):
    each = len(intel5300.encode(synthetic(2000, streams, frames))) / 2000
    path.write_bytes(intel5300.encode(synthetic(int(megabytes * 1e6 / each), streams, frames)))


def measure(decoder, path, streams):
    """Return seconds, megabytes and the last packet's CSI."""
    # Not CPU time, which would also count OpenBLAS's threads as they spin for a while after NumPy is imported.
    held, began = psutil.Process().memory_info().rss, time.perf_counter()
    if decoder == "csiread":
        peer = csiread.Intel(str(path), 3, streams, if_report=False)
        peer.read()
        last = peer.csi[-1].T
    else:
        last = read_log(path).packets.raw[-1] @ (1, 1j)
    seconds = time.perf_counter() - began
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - held) / 1e6, last


def fresh(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def seconds_of(function, repeats=1):
    began = time.perf_counter()
    for _ in range(repeats):
        function()
    return (time.perf_counter() - began) / repeats


def compare(megabytes):
    print("| Log | Ours | csiread | Speed | Memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, (streams, frames) in LOGS.items():
            path = Path(folder, "log.dat")
            fresh(write, path, megabytes, streams, frames)
            runs = [[fresh(measure, decoder, path, max(streams)) for decoder in ("ours", "csiread")] for _ in range(7)]
            ours, peer = (min(each, key=lambda run: run[0]) for each in zip(*runs, strict=True))
            assert np.array_equal(ours[2], peer[2])
            cells = [f"{seconds:.2f} s, {memory:.0f} MB" for seconds, memory, _ in (ours, peer)]
            print(f"| {name} | {' | '.join(cells)} | {peer[0] / ours[0]:.1f}× | {ours[1] / peer[1]:.0%} |")


def live_and_matching():
    data, decoder = intel5300.encode(synthetic(10)), intel5300.StreamDecoder()
    print(f"\nA chunk of 10 packets: {seconds_of(lambda: decoder.feed(data), 2000) * 1e3:.2f} ms")
    rng = np.random.default_rng(1)
    for count, repeats in ((30, 200), (300_000, 1)):
        sent = synthetic(count)
        sent = Packets(sent.hardware, sent.raw[..., :1, :], sent.meta, sent.header)
        streams = [sent[rng.random(count) > 0.05] for _ in range(7)]
        seconds = seconds_of(lambda streams=streams: match(streams), repeats)
        print(f"Matching 7 receivers × {count:,} packets: {seconds * 1e3:.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=float, default=100)
    compare(parser.parse_args().megabytes)
    live_and_matching()
