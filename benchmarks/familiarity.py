"""How often the "fits nowhere" check cries wolf, and how often it catches a real change. Any model gives the same.

    python benchmarks/familiarity.py [TASK.npz ...]

A task is a dataset with a `fold` for each packet. Its false alarms are windows of the held-out fold; its "other room"
is the part of the site more than 3 m beyond a survey of one half. The rest is simulated.
"""

import sys
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from csisurvey.capture.simulator import Simulator
from csisurvey.exchange.npz import read_dataset
from csisurvey.models.model import WINDOW
from csisurvey.site.layout import Site
from csisurvey.site.samples import sample, sample_names
from csisurvey.tracking.locator import Locator
from simulated_walks import spots, stand, wander

BEYOND_M = 3.0
MOVED_M = 3.0
WALK_S = 40


def trained(data):
    return Locator.train("knn", data, Site())


def alarms(locator, data):
    return locator.judge(data.windows(data.window_rows(WINDOW))).strangeness > 1


def other_room(data):
    """Survey one half of the site along each axis in turn, and stand well beyond it."""
    found = [np.empty(0, bool)]
    for along in (*data.xy.T, *-data.xy.T):
        middle = (along.min() + along.max()) / 2
        if len((beyond := data[along > middle + BEYOND_M]).window_rows(WINDOW)):
            found.append(alarms(trained(data[along <= middle]), beyond))
    return np.concatenate(found)


def task(path):
    data, fold = read_dataset(path), np.load(path)["fold"]
    held_out = [alarms(trained(data[fold != n]), data[fold == n]) for n in np.unique(fold[fold >= 0])]
    return {"false alarms": np.concatenate(held_out), "other room": other_room(data)}


def simulated(name, walking):
    """Judge single windows between the surveyed points, or else tracked walks from their tenth second on."""
    site, random = sample(name).site, np.random.default_rng(0)
    simulator = Simulator(site, rate_hz=40)
    survey, between = stand(simulator, site, spots(site, 1.2)), spots(site, 1.2, offset=0.6)
    locator = Locator.train("knn", survey, site)

    def tried(simulator, seeds=range(4)):
        if not walking:
            return alarms(locator, stand(simulator, site, between, WINDOW))
        walks = [wander(simulator, site, WALK_S, seed=seed) for seed in seeds]
        return np.concatenate([~locator.locate(walk, track=True).fits[40:] for walk in walks])

    rates, moved = {"false alarms": tried(simulator)}, []
    for n, node in enumerate(site.nodes):
        elsewhere = between[np.linalg.norm(between - node.xy, axis=1) > MOVED_M]
        nodes = (*site.nodes[:n], replace(node, xy=tuple(random.choice(elsewhere))), *site.nodes[n + 1 :])
        simulator.set_site(replace(site, nodes=nodes))
        moved.append(tried(simulator, [n]))
    rates |= {"moved receiver": np.concatenate(moved)} | ({} if walking else {"other room": other_room(survey)})
    for label, channel in (("same band", 149), ("other band", 6)):
        rates[label] = tried(Simulator(site, rate_hz=40, channel=channel), [0])
    return rates


def show(name, rates):
    print(f"{name:42}", " | ".join(f"{k} {v.mean():.1%} of {len(v)}" for k, v in rates.items() if len(v)), flush=True)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        show(path.stem, task(path))
    for name in sample_names():
        show(f"{name}, simulated, standing", simulated(name, walking=False))
        show(f"{name}, simulated, walking", simulated(name, walking=True))
