"""How often tracking names a faulty receiver, how soon, and how often it names a sound one.

    python benchmarks/faults.py [--walks N] [TASK.npz ...]

Each trial is a minute's walk. Every other one is on a later day, with another device, restarted receivers and the
carrier's body. A trial is right only if it ends with just the faulty receivers named, each with its kind of fault.
A task is a dataset with a `fold` for each packet. Its links are swapped or damaged in the held-out walk.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import msgspec
import numpy as np

from csisurvey.capture.simulator import Simulator
from csisurvey.exchange.npz import read_dataset
from csisurvey.site.layout import Site
from csisurvey.site.samples import sample, sample_names
from csisurvey.tracking.locator import Locator
from simulated_walks import spots, stand, wander

RATE_HZ, WALK_S = 40, 60
IN_FULL_EVERY = 3  # walks; the others have only the trials of nothing, a move and a swap
MOVED_M = 3.0
SETTLED = 1 / 3  # of a walk, after which its error and `fits` are taken


def changed(data, link, csi):
    whole = data.csi.copy()
    whole[:, link] = csi
    return replace(data, csi=whole)


def halfway(before, after):
    half = min(len(before), len(after)) // 2
    return replace(after, csi=np.r_[before.csi[:half], after.csi[half:]])


def swapped(walk, link, other):
    return "swapped", changed(walk, [link, other], walk.csi[:, [other, link]]), {link: "swapped", other: "swapped"}


def damaged(walk, link, other, random):
    """Yield each kind of trial that changes one link's CSI, with the walk and the faults to find by link."""
    csi = walk.csi[:, link]
    yield "6 dB weaker (no fault)", changed(walk, link, csi / 2), {}
    yield "deaf", changed(walk, link, np.nan), {link: "deaf"}
    noise = random.normal(size=(*csi.shape, 2)).astype(np.float32).view(np.complex64)[..., 0]
    noise = noise if np.iscomplexobj(csi) else np.abs(noise)
    yield "nonsense CSI", changed(walk, link, noise * np.nanmedian(np.abs(csi))), {link: "moved"}
    if csi.shape[1] > 1:
        loose = np.where(np.arange(csi.shape[1]) == other % csi.shape[1], 10 ** (-12 / 20), 1)
        yield "an antenna 12 dB down", changed(walk, link, csi * loose[:, None]), {link: "antenna"}


def simulated(site, seed):
    """Yield the trials of one walk."""
    random = np.random.default_rng(seed)
    later = seed % 2 == 1

    def simulator(site, later=later):
        source = Simulator(site, RATE_HZ, seed, body=seed % 2 == 1)
        if later:
            source.later_day()
        return source

    def walked(site, later=later):
        return wander(simulator(site, later), site, WALK_S, seed=seed)

    walk, places = walked(site), spots(site, 0.5, offset=0.1)
    link, other = random.choice(len(site.nodes), 2, replace=False).tolist()
    yield "nothing (no fault)", walk, {}
    distance = np.linalg.norm(places - site.nodes[link].xy, axis=1)

    def moved(allowed):
        nodes = list(site.nodes)
        nodes[link] = msgspec.structs.replace(nodes[link], xy=tuple(random.choice(places[allowed])))
        return walked(msgspec.structs.replace(site, nodes=tuple(nodes))), {link: "moved"}

    yield "moved over 3 m", *moved(distance > MOVED_M)
    yield swapped(walk, link, other)
    if seed % IN_FULL_EVERY:
        return
    yield "moved just 3 m", *moved(abs(distance - MOVED_M) < 0.3)
    yield "all change halfway (no fault)", halfway(walked(site, not later), walk), {}
    yield "standing (no fault)", stand(simulator(site), site, [random.choice(places)], WALK_S * RATE_HZ), {}
    yield from damaged(walk, link, other, random)
    yield "all reversed", replace(walk, csi=walk.csi[:, ::-1]), None


def of_task(walk):
    random = np.random.default_rng(0)
    yield "nothing (no fault)", walk, {}
    links = len(walk.links)
    for link, other in random.permutation(list(combinations(range(links), 2)))[:links].tolist():
        yield swapped(walk, link, other)
    yield from damaged(walk, link, other, random)
    yield "all reversed", replace(walk, csi=walk.csi[:, ::-1]), None


def outcome(locator, walk, wanted):
    """Return whether a trial was right, whether a sound receiver was named, the time taken, its error and `fits`."""
    located = locator.locate(walk, track=True)
    names = [link.node for link in locator.links]
    found = [{names.index(fault.receiver): fault.kind for fault in faults} for faults in located.faults]
    wrong = wanted is not None and any(each.keys() - wanted.keys() for each in found)
    right = bool(wanted) and found[-1] == wanted
    time_s = walk.time_s[located.packet] - walk.time_s[0]
    error = np.linalg.norm(located.fixes.xy - walk.xy[located.packet], axis=1)
    settled = slice(int(SETTLED * len(error)), None)
    named_s = time_s[found.index(wanted)] if right else np.nan
    return right, wrong, named_s, error[settled].mean(), located.fits[settled].mean()


def show(title, outcomes):
    print(f"{title:34} trials  right  sound one named  median s  error m  fits")
    for name, rows in outcomes.items():
        right, wrong, seconds, error, fits = np.array(rows).T
        speed = f"{np.nanmedian(seconds):.0f}" if right.any() else ""
        share = "" if "no fault" in name or "reversed" in name else f"{right.mean():.0%}"
        cells = f"{len(rows):6} {share:>6} {wrong.mean():16.1%} {speed:>9} {error.mean():8.2f} {fits.mean():5.0%}"
        print(f"  {name:32} {cells}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tasks", nargs="*", type=Path)
    parser.add_argument("--walks", type=int, default=10, help="on each simulated plan")
    options = parser.parse_args()
    for path in options.tasks:
        data, held_out = read_dataset(path), np.load(path)["fold"] == 0
        locator = Locator.train("radiomap", data[~held_out], Site())
        outcomes = defaultdict(list)
        for name, walk, wanted in of_task(data[held_out]):
            outcomes[name].append(outcome(locator, walk, wanted))
        show(path.stem, outcomes)
    outcomes = defaultdict(list)
    for plan in sample_names() if options.walks else ():
        site = sample(plan).site
        locator = Locator.train("radiomap", stand(Simulator(site, RATE_HZ), site, spots(site, 1.2)), site)
        for seed in range(200, 200 + options.walks):
            for name, walk, wanted in simulated(site, seed):
                outcomes[name].append(outcome(locator, walk, wanted))
        show(f"Simulated, up to {plan}", outcomes)
