"""How often "Check survey" finds a change, and how often it cries wolf. Simulated sites.

python benchmarks/drift.py

The surveyor stands about 7 cm from each old point. A change to one receiver counts as found only if it alone is named.
"""

import numpy as np
from msgspec.structs import replace

from csisurvey.capture.simulator import Simulator
from csisurvey.evaluate.drift import judge
from csisurvey.site.samples import sample, sample_names
from radiomap import fitted
from simulated_walks import spots, stand

TRIALS, MISPLACED_M, MOVED_M = 40, 0.07, 3


def trials(site, count, random):
    """Yield each kind of change, and whether the check reported it."""
    points, simulator = spots(site, 1.6), Simulator(site)
    model = fitted(stand(simulator, site, points), site)
    for trial in range(TRIALS):
        link = trial % len(site.nodes)
        node, chosen = site.nodes[link], random.permutation(points)[:count]
        elsewhere = points[np.abs(np.linalg.norm(points - node.xy, axis=1) - MOVED_M).argmin()] + 0.3
        nodes = tuple(replace(node, xy=tuple(elsewhere)) if other is node else other for other in site.nodes)
        for change, source, links, decibels in (
            ("nothing", simulator, [], 0),
            ("one receiver -6 dB", simulator, [link], -6),
            ("one receiver -10 dB", simulator, [link], -10),
            (f"one receiver moved {MOVED_M} m", Simulator(replace(site, nodes=nodes), seed=trial), [link], 0),
            ("device -6 dB", simulator, slice(None), -6),
        ):
            visit = stand(source, site, chosen + random.normal(0, MISPLACED_M, chosen.shape))
            visit.xy[:] = chosen[visit.capture]
            visit.csi[:, links] *= 10 ** (decibels / 20)
            found = judge(model, visit)
            if links == [link]:
                yield change, found.drifted == [node.name]
            else:
                yield change, found.shared_db < 0 if decibels else not found.holds


if __name__ == "__main__":
    for count in (1, 3):
        reported = {}
        for name in sample_names():
            for change, found in trials(sample(name).site, count, np.random.default_rng(0)):
                reported.setdefault(change, []).append(found)
        print(f"{count} checked:", " | ".join(f"{change} {np.mean(found):.0%}" for change, found in reported.items()))
