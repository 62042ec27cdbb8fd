"""The rough fix's error, and how often its radius holds the device.

python benchmarks/rough.py [PROJECT]

Given a project, it places the survey's own packets from the plan alone. Otherwise it simulates the sample plans, with a
person who carries the device. Each run gives every receiver a random gain of 3 dB spread, as real cards have.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from csisurvey.capture.simulator import Simulator
from csisurvey.site.samples import sample, sample_names
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.project import Project
from csisurvey.survey.windows import sample_windows
from csisurvey.tracking.rough import rough_locator
from simulated_walks import spots, stand, wander

RUNS, GAIN_SPREAD_DB = 5, 3.0


def report(name, site, data, track=False, nodes=None):
    """`nodes` keeps only so many links, drawn afresh for each run."""
    random, errors, radii, centre = np.random.default_rng(0), [], [], []
    for _ in range(RUNS):
        kept = np.sort(random.permutation(len(data.links))[:nodes])
        gain = 10 ** (random.normal(0, GAIN_SPREAD_DB, len(kept)) / 20).astype(np.float32)
        links = tuple(data.links[number] for number in kept)
        asked = replace(
            data, csi=np.asarray(data.csi)[:, kept] * gain[:, None, None], online=data.online[:, kept], links=links
        )
        locator = rough_locator(site, links)
        located = locator.locate(asked, track=track)
        xy = data.xy[located.packet]
        errors += np.linalg.norm(located.fixes.xy - xy, axis=1).tolist()
        radii += located.fixes.radius90.tolist()
        centre += np.linalg.norm(locator.grid.xy.mean(axis=0) - xy, axis=1).tolist()
    print(
        f"{name}, {len(links)} receivers: mean error {np.mean(errors):.2f} m (the centre: {np.mean(centre):.2f} m), "
        f"median radius {np.median(radii):.1f} m, inside it {np.mean(np.less_equal(errors, radii)):.0%}"
    )


def of_project(path):
    with Project.open(path, write=False) as project:
        site, data = project.site, load_dataset(project, for_models=True)
    walking = data.walking()
    if not walking.all():
        standing = data[~walking]
        standing = standing[sample_windows(standing, per_visit=2).rows.ravel()]
        for nodes in (None, 3):
            report("Standing", site, standing, nodes=nodes)
    if walking.any():
        report("Tracked on its walks", site, data[walking], track=True)


def simulated():
    for name in sample_names():
        site = sample(name).site
        simulator = Simulator(site, rate_hz=50, body=True)
        anywhere = np.random.default_rng(0).permutation(spots(site, 0.11))[:80]
        report(f"{name}, standing", site, stand(simulator, site, anywhere, 12))
        report(f"{name}, tracked", site, wander(simulator, site, 30), track=True)


if __name__ == "__main__":
    of_project(Path(sys.argv[1])) if sys.argv[1:] else simulated()
