"""The time of one SpotFi fix for six receivers, beside a plain MUSIC that searches a grid of angles and delays.

python benchmarks/spotfi.py

The plain search finds only each packet's highest peak, on the same packets, and makes no fix of them.
"""

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

from csisurvey.capture.simulator import Simulator
from csisurvey.models import registry
from csisurvey.models.cited.music import MOST_PATHS
from csisurvey.progress import silent
from csisurvey.site.layout import Site
from csisurvey.site.samples import sample
from meters import cpu_of
from simulated_walks import FLOOR, spots, stand

WINDOWS = 20
TURNS, DELAYS = np.linspace(-np.pi, np.pi, 181), np.arange(-5, 5, 0.1)
STEERING = np.kron(np.exp(1j * np.outer([0, 1], TURNS)), np.exp(-2j * np.pi * np.outer(range(15), DELAYS) / 30))


def plain_music(csi):
    for packet in np.nan_to_num(csi).reshape(-1, 3, 30):
        snapshots = sliding_window_view(packet, (2, 15)).reshape(-1, 30).T
        signal = np.linalg.eigh(snapshots @ snapshots.conj().T)[1][:, -MOST_PATHS:]
        np.square(np.abs(signal.conj().T @ STEERING)).sum(axis=0).argmax()


def milliseconds(work, windows):
    return 1e3 * cpu_of(list, map(work, windows))[0] / len(windows)


if __name__ == "__main__":
    plan = sample("Two corridors")
    shapes, nodes = (tuple(replace(item, floor=FLOOR) for item in items) for items in (plan.shapes, plan.nodes[:6]))
    site = Site(shapes=shapes, nodes=nodes)
    data = stand(Simulator(site), site, spots(site, 1.0), 10)
    model = registry.create("spotfi")
    model.fit(data, site, 0, silent)
    windows = [data.windows(rows[None]) for rows in data.window_rows(10)[:WINDOWS]]
    with threadpool_limits(1):
        print(f"spotfi, a whole fix: {milliseconds(model.locate, windows):.1f} ms")
        print(f"plain MUSIC alone: {milliseconds(lambda window: plain_music(window.csi), windows):.0f} ms")
