"""The radio map's speed and memory on simulated floors, and what an unplugged receiver costs on a real task.

python benchmarks/radiomap.py [DATASET.npz]

The dataset needs a `fold` for each packet, beside the usual arrays.
"""

import sys
import time
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from csisurvey.capture.simulator import Simulator
from csisurvey.evaluate.meter import Meter
from csisurvey.models import registry
from csisurvey.models.radiomap.observations import map_samples
from csisurvey.progress import silent
from csisurvey.site.layout import Node, Site
from csisurvey.site.samples import sample
from csisurvey.survey.dataset import Dataset
from simulated_walks import FLOOR, spots, stand
from tracking import large_floor


def fitted(data, site):
    model = registry.create("radiomap")
    model.fit(data, site, 0, silent)
    return model


def speed(site, step, points, packets):
    every = spots(site, step)
    data = stand(Simulator(site), site, every[np.linspace(0, len(every) - 1, points).astype(int)], packets)
    registry.create("radiomap")  # imports are not timed
    start = time.process_time()
    with Meter() as meter:
        model = fitted(data, site)
    print(
        f"{points:,} points × {len(site.nodes)} receivers × {packets} packets (simulated), fit: "
        f"{meter.seconds:.2f} s, {time.process_time() - start:.2f} s of CPU, {meter.memory_mb:.0f} MB over the "
        f"dataset's {data.csi.nbytes / 1e6:.0f} MB; model {sum(a.nbytes for a in model.state.values()) / 1e6:.1f} MB",
        flush=True,
    )


def unplugged(path):
    task = np.load(path)
    data, fold = Dataset.of(task["csi"], task["capture"], xy=task["xy"]), task["fold"]
    errors = {link: [] for link in [None, *range(len(data.links))]}
    for n in np.unique(fold[fold >= 0]):
        model, asked = fitted(data[fold != n], Site()), data[fold == n]
        rows = map_samples(asked).rows
        for link, found in errors.items():
            windows, online = asked.windows(rows), np.arange(len(data.links)) != link
            windows.csi[:, :, ~online] = np.nan
            fixes = model.locate(replace(windows, online=windows.online & online))
            found.extend(np.linalg.norm(fixes.xy - asked.xy[rows[:, -1]], axis=1))
    whole = np.mean(errors.pop(None))
    growth = ", ".join(f"{np.mean(found) / whole - 1:+.0%}" for found in errors.values())
    print(f"{path}: {whole:.2f} m with every receiver; with each one unplugged {growth}")


if __name__ == "__main__":
    for path in sys.argv[1:]:
        unplugged(path)
    speed(sample("Two corridors").site, 1.0, 100, 100)
    sixteen = tuple(Node(f"r{x}-{y}", FLOOR, (x, y)) for x in (6, 18, 32, 44) for y in (4, 13, 22, 34))
    speed(changed(large_floor(), nodes=sixteen), 0.93, 2000, 50)
