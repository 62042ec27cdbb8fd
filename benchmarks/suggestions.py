"""How many points a survey needs, placed by "Where next?", at random, or on an even grid. Simulated sites.

python benchmarks/suggestions.py [REPEATS]

Each survey is scored at 200 random positions. The goal is the error that random picks reach with the most points.
Suggestions come five at a time from the survey so far. A grid is laid afresh for each size, which favours it: a
surveyor cannot grow one.
"""

import sys

import numpy as np

from csisurvey.capture.simulator import Simulator
from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.suggest import suggest
from csisurvey.localize.model import WINDOW
from csisurvey.site.samples import sample, sample_names
from radiomap import fitted
from simulated_walks import FLOOR, spots, stand

SIZES = range(10, 61, 5)
PACKETS, QUERIES = 20, 200


def even_grid(site, count, random):
    """Return the square grid, at a random offset, whose number of indoor points is nearest to `count`."""
    area = len(spots(site, 0.2)) * 0.2**2
    steps = np.sqrt(area / count) * np.linspace(0.8, 1.3, 26)
    share = random.uniform(0.1, 0.6)
    return min((spots(site, step, share * step) for step in steps), key=lambda xy: abs(len(xy) - count))


def curves(site, seed, ways=("suggested", "random", "grid")):
    """Return each way's points and mean error at every size."""
    random, simulator = np.random.default_rng(seed), Simulator(site, seed=seed)
    anywhere = random.permutation(spots(site, 0.11))
    asked = stand(simulator, site, anywhere[-QUERIES:], WINDOW + 2)
    rows = asked.window_rows(WINDOW)
    found = {way: [] for way in ways}
    for way in ways:
        points, errors = np.empty((0, 2)), None
        for size in SIZES:
            if way == "suggested":
                points = np.r_[points, suggest(site, FLOOR, points, size - len(points), errors)]
            else:
                points = anywhere[:size] if way == "random" else even_grid(site, size, random)
            model = fitted(stand(simulator, site, points, PACKETS), site)
            errors = Evaluation.approximate("radiomap", *model.leave_one_out(), simulated=True)
            missed = model.locate(asked.windows(rows)).xy - asked.xy[rows[:, 0]]
            found[way].append((len(points), np.linalg.norm(missed, axis=1).mean()))
    return found


def points_needed(curve, goal):
    """Read off the straight line through log error against log points."""
    slope, offset = np.polyfit(*np.log(curve).T, 1)
    return np.exp((np.log(goal) - offset) / slope)


if __name__ == "__main__":
    for name in sample_names():
        runs = [curves(sample(name).site, seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 3)]
        mean = {way: np.mean([run[way] for run in runs], axis=0) for way in runs[0]}
        goal = np.exp(np.polyval(np.polyfit(*np.log(mean["random"]).T, 1), np.log(SIZES[-1])))
        needed = " | ".join(f"{way} {points_needed(curve, goal):.0f}" for way, curve in mean.items())
        print(f"{name} (simulated), points to reach {goal:.2f} m: {needed}", flush=True)
