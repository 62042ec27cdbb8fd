"""The synthetic logs that decode.py times, and how each peer reads them.

To add one, write a function that returns a log of `count` packets, and add a line to LOGS. Each peer gets its fastest
settings, and returns the last packet's CSI as [stream, antenna, subcarrier].
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import csiread
import numpy as np
from CSIKit import reader as csikit

from csisurvey.radio import senders
from csisurvey.radio.codecs import intel5300


class Log(NamedTuple):
    write: Callable[[int], bytes]
    peers: dict[str, Callable[[str], np.ndarray]]  # the first must return the same values as we do


def intel_packets(count, streams=(1,), frames=True):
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


def intel_log(streams, frames):
    def by_csiread(path):
        peer = csiread.Intel(path, 3, max(streams), if_report=False)
        peer.read()
        return peer.csi[-1].T

    peers = {"csiread": by_csiread, "CSIKit": partial(by_csikit, csikit.IWLBeamformReader)}
    return Log(lambda count: intel5300.encode(intel_packets(count, streams, frames)), peers)


def by_csikit(reader, path, **settings):
    return reader().read_file(path, **settings).frames[-1].csi_matrix.T


LOGS = {
    "Intel 5300, 1 stream": intel_log((1,), frames=False),
    "Intel 5300, with frames": intel_log((1,), frames=True),
    "Intel 5300, 1 and 2 streams": intel_log((1, 2), frames=False),
}
