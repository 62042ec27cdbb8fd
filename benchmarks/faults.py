"""How often tracking names a faulty receiver, how soon, and how often it names a sound one.

    python benchmarks/faults.py [--walks N] [--naming-only] [TASK.npz ...]

Each trial is a minute's walk. Every other one is on a later day, with another device, restarted receivers and the
carrier's body. A trial is right only if it ends with just the faulty receivers named, each with its kind of fault.
A task is a dataset with a `fold` for each packet. Its links are swapped or damaged in the held-out walk.

`--naming-only` is several times as quick. It runs the watch on the receivers without a model or a filter, so that the
true position stands in for the dot in spacing the places. Their positions are still found from the CSI.
"""

import time
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import msgspec
import numpy as np

from csisurvey.capture.simulator import Simulator
from csisurvey.exchange.npz import read_dataset
from csisurvey.models.model import WINDOW
from csisurvey.site.layout import Site
from csisurvey.site.samples import sample, sample_names
from csisurvey.tracking.calibration.offsets import Layout
from csisurvey.tracking.calibration.state import SharedCalibration
from csisurvey.tracking.faults.agreement import Agreement, no_pause
from csisurvey.tracking.faults.watch import ReceiverWatch
from csisurvey.tracking.locator import Locator
from csisurvey.tracking.measured import Measured
from meters import parser_for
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


def tracker(survey, site):
    """Return a function from a walk to each window's faults, and the mean error and `fits` once it has settled."""
    locator = Locator.train("radiomap", survey, site)

    def track(walk):
        located = locator.locate(walk, track=True)
        error = np.linalg.norm(located.fixes.xy - walk.xy[located.packet], axis=1)
        settled = slice(int(SETTLED * len(error)), None)
        return located.faults, {"error m": error[settled].mean(), "fits": located.fits[settled].mean()}

    return track


def watcher(survey, site):
    """Return a function from a walk to each window's faults, and the CPU time that the watch adds to a fix."""
    agreement = Agreement(Locator.train("radiomap", survey, site).map, Layout(survey.links, Measured.of(survey)))

    def watch_alone(walk):
        watch, rows, faults = ReceiverWatch(agreement, SharedCalibration()), walk.window_rows(WINDOW), []
        windows, start = walk.windows(rows), time.process_time()
        for number, xy in enumerate(walk.xy[rows[:, -1]]):
            watch.without_faulty(windows[number : number + 1])
            watch.observe(windows[number : number + 1], xy, no_pause)
            faults.append(watch.faults)
        return faults, {"ms a fix": 1000 * (time.process_time() - start) / len(rows)}

    return watch_alone


def outcome(follow, walk, wanted):
    faults, measures = follow(walk)
    names = [link.node for link in walk.links]
    found = [{names.index(fault.receiver): fault.kind for fault in each} for each in faults]
    if wanted is None:
        return measures
    row = {"sound one named": any(each.keys() - wanted.keys() for each in found)}
    if wanted:
        right = found[-1] == wanted
        seconds = walk.time_s[WINDOW * found.index(wanted)] - walk.time_s[0] if right else np.nan
        row |= {"right": right, "after s": seconds}
    return row | measures


def show(title, outcomes):
    print(title)
    for name, rows in outcomes.items():
        known = {key: [row[key] for row in rows if not np.isnan(row[key])] for key in rows[0]}
        means = " | ".join(f"{key} {np.mean(values):.2f}" for key, values in known.items() if values)
        print(f"  {name:30} {len(rows):3} trials | {means}", flush=True)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("tasks", nargs="*", type=Path)
    parser.add_argument("--walks", type=int, default=16, help="on each simulated plan")
    parser.add_argument("--naming-only", action="store_true")
    options = parser.parse_args()
    follower = watcher if options.naming_only else tracker
    for path in options.tasks:
        data, held_out = read_dataset(path), np.load(path)["fold"] == 0
        follow, outcomes = follower(data[~held_out], Site()), defaultdict(list)
        for name, walk, wanted in of_task(data[held_out]):
            outcomes[name].append(outcome(follow, walk, wanted))
        show(path.stem, outcomes)
    pooled = defaultdict(list)
    for plan in sample_names() if options.walks else ():
        site = sample(plan).site
        follow, outcomes = follower(stand(Simulator(site, RATE_HZ), site, spots(site, 1.2)), site), defaultdict(list)
        for seed in range(200, 200 + options.walks):
            for name, walk, wanted in simulated(site, seed):
                outcomes[name].append(outcome(follow, walk, wanted))
                pooled[name].append(outcomes[name][-1])
        show(f"{plan}, simulated", outcomes)
    show("All simulated plans", pooled)
