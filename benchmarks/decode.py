"""Time every decoder against the faster of csiread and CSIKit, then streaming and matching.

python benchmarks/decode.py [--megabytes 100] [--only WORDS]

Each decoder reads the same file, to all headers and the CSI with antennas in order. A small log, of 1,000 packets, is
read many times in one process, as when a survey is imported. A large one is read in a fresh process, whose memory is
its peak over what it held after its imports. Times are the reading thread's CPU time, and the best of several.
"""

import contextlib
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from csisurvey.radio.codecs import intel5300
from csisurvey.radio.logs import read_log
from csisurvey.radio.matching import match
from csisurvey.radio.packets import Packets
from decode_logs import LOGS, intel_packets
from meters import parser_for

SMALL_PACKETS = 1000  # ten seconds at one point
LONGEST_RUN_S = 3  # a large log is made smaller where the peer would need longer


def ours(path):
    return read_log(path).packets.raw[-1] @ (1, 1j)


def timed(decoder, path):
    """Return seconds and the last packet's CSI."""
    # Not the process's time, which would also count OpenBLAS's threads as they spin after NumPy is imported.
    began = time.thread_time()
    last = decoder(str(path))
    return time.thread_time() - began, last


def write(name, path, count):
    path.write_bytes(LOGS[name].write(count))


def measure(name, peer, path):
    """Return the seconds and megabytes that a peer needs; with no peer, that we need."""
    held = psutil.Process().memory_info().rss
    seconds, _ = timed(LOGS[name].peers[peer] if peer else ours, path)
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - held) / 1e6


def fresh(function, *arguments):
    # A forked server's child starts with a peak of its own, and needs no imports.
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def same_but_for_pilots(our_csi, their_csi):
    """Say whether our tones are among theirs, in order. Both are [stream, antenna, subcarrier]."""
    theirs = iter(their_csi.T.tolist())
    return all(tone in theirs for tone in our_csi.T.tolist())


def faster_peer(name, path):
    """Name the faster of the peers that can read a log, and check our values against the first."""
    seconds = {}
    for peer, decoder in LOGS[name].peers.items():
        if not seconds:
            seconds[peer], last = timed(decoder, path)
            assert same_but_for_pilots(ours(path), last), f"{peer} reads {name} differently"
        else:
            with contextlib.suppress(OverflowError):  # CSIKit's 5300 reader fails so on NumPy 2
                seconds[peer], _ = timed(decoder, path)
    peer = min(seconds, key=seconds.get)
    return peer, seconds[peer]


def compare(names, megabytes):
    print("| Log | Faster peer | Small log: ours, peer | Speed | Large log: ours, peer | Speed | Memory |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        for name in names:
            write(name, path, SMALL_PACKETS)
            peer, once_s = faster_peer(name, path)
            turns = int(np.clip(LONGEST_RUN_S / once_s, 2, 40))
            runs = [[timed(decoder, path)[0] for decoder in (ours, LOGS[name].peers[peer])] for _ in range(turns)]
            our_s, peer_s = np.min(runs, axis=0)
            small = f"{our_s * 1e3:,.2f} ms, {peer_s * 1e3:,.2f} ms | {peer_s / our_s:.1f}×"
            times_larger = max(min(megabytes * 1e6 / path.stat().st_size, LONGEST_RUN_S / peer_s), 1)
            fresh(write, name, path, int(SMALL_PACKETS * times_larger))
            runs = [[fresh(measure, name, who, path) for who in (None, peer)] for _ in range(5 if turns > 5 else 1)]
            (our_s, our_mb), (peer_s, peer_mb) = np.min(runs, axis=0)
            large = f"{path.stat().st_size / 1e6:.0f} MB: {our_s:.3f} s, {peer_s:.3f} s | {peer_s / our_s:.1f}×"
            print(f"| {name} | {peer} | {small} | {large} | {our_mb / peer_mb:.0%} |", flush=True)


def seconds_of(function, repeats=1):
    began = time.thread_time()
    for _ in range(repeats):
        function()
    return (time.thread_time() - began) / repeats


def live_and_matching():
    data, decoder = intel5300.encode(intel_packets(10)), intel5300.StreamDecoder()
    print(f"\nA chunk of 10 packets: {seconds_of(lambda: decoder.feed(data), 2000) * 1e3:.2f} ms")
    rng = np.random.default_rng(1)
    for count, repeats in ((30, 200), (300_000, 1)):
        sent = intel_packets(count)
        sent = Packets(sent.hardware, sent.raw[..., :1, :], sent.meta, sent.header)
        streams = [sent[rng.random(count) > 0.05] for _ in range(7)]
        seconds = seconds_of(lambda streams=streams: match(streams), repeats)
        print(f"Matching 7 receivers × {count:,} packets: {seconds * 1e3:.1f} ms")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--only", default="", metavar="WORDS", help="time only the logs whose names hold these")
    options = parser.parse_args()
    compare([name for name in LOGS if options.only.lower() in name.lower()], options.megabytes)
    if not options.only:
        live_and_matching()
