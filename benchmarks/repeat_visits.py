"""What repeat visits do to the radio map's error, at the surveyed points and between them.

python benchmarks/repeat_visits.py [DATASET.npz]

The dataset needs several visits to each point, and a `fold` for each packet that is negative in the survey and not in
the later visits that test it. Each of its points is left out in turn, to stand for a position between points.
"""

import sys
from dataclasses import replace

import numpy as np

from csisurvey.capture.simulator import Simulator
from csisurvey.models import registry
from csisurvey.models.radiomap.observations import map_samples
from csisurvey.progress import silent
from csisurvey.site.layout import Site
from csisurvey.site.samples import sample, sample_names
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.windows import turns
from simulated_walks import spots, stand

VISITS = 5
MISPLACED_M = 0.01  # the spread of where the device is put down, round the point that is clicked


def errors(survey, site, *asked):
    """Return the mean error on each of the datasets `asked`."""
    model = registry.create("radiomap")
    model.fit(survey, site, 0, silent)
    found = []
    for data in asked:
        rows = map_samples(data).rows
        found.append(np.linalg.norm(model.locate(data.windows(rows)).xy - data.xy[rows[:, 0]], axis=1).mean())
    return found


def report(name, once, repeated):
    (at_once, between_once), (at, between) = once, repeated
    print(
        f"| {name} | {at_once:.2f} → {at:.2f} m | {between_once:.2f} → {between:.2f} m | "
        f"{between / between_once - 1:+.0%} |",
        flush=True,
    )


def visit_numbers(data):
    """Return how many visits to the same place came before each packet's, [packet]."""
    _, first, capture = np.unique(data.capture, return_index=True, return_inverse=True)
    return turns(data.place[first])[capture]


def measured(path):
    task = np.load(path)
    data, is_survey = Dataset.of(task["csi"], task["capture"], xy=task["xy"]), task["fold"] < 0

    def at_and_between(used):
        left_out = [
            errors(data[used & (data.place != place)], Site(), data[~is_survey & (data.place == place)])
            for place in np.unique(data.place)
        ]
        return errors(data[used], Site(), data[~is_survey])[0], np.mean(left_out)

    visit = np.full(len(data), -1)
    visit[is_survey] = visit_numbers(data[is_survey])
    once = np.mean([at_and_between(visit == number) for number in range(visit.max() + 1)], axis=0)
    report(path, once, at_and_between(is_survey))


def simulated(name, seed):
    site, random = sample(name).site, np.random.default_rng(seed)
    simulator, points = Simulator(site, seed=seed), spots(site, 1.3)

    def visits(count):
        clicked = np.tile(points, (count, 1))
        data = stand(simulator, site, random.normal(clicked, MISPLACED_M), 20)
        return replace(data, xy=clicked[data.capture])

    survey = visits(VISITS)
    asked = visits(2), stand(simulator, site, random.permutation(spots(site, 0.23))[:200], 10)
    for label, links in (("every receiver", slice(None)), ("one receiver", slice(1))):
        part, *tests = (
            replace(data, csi=data.csi[:, links], online=data.online[:, links], links=data.links[links])
            for data in (survey, *asked)
        )
        once = errors(part[visit_numbers(part) == 0], site, *tests)
        report(f"{name}, {label} (simulated)", once, errors(part, site, *tests))


if __name__ == "__main__":
    print("| Site | At points: one visit → several | Between points | Change between points |\n|---|---|---|---|")
    for path in sys.argv[1:]:
        measured(path)
    for seed, name in enumerate(sample_names()):
        simulated(name, seed)
