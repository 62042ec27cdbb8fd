"""How many points a survey needs, placed by "Where next?", at random, or on an even grid. Simulated sites.

python benchmarks/suggestions.py [REPEATS]

Each survey is scored at 200 random positions. Errors are averaged over the sample plans and the repeats.
Suggestions come five at a time from the survey so far. A grid is laid afresh for each size, which favours it: a
surveyor cannot grow one.
"""

import sys

import numpy as np
from msgspec.structs import replace

from csisurvey.capture.simulator import Simulator
from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.suggest import suggest
from csisurvey.models.model import WINDOW
from csisurvey.site.samples import sample, sample_names
from radiomap import fitted
from simulated_walks import FLOOR, spots, stand

WAYS, GOALS_M = ("suggested", "grid", "random"), (0.9, 0.8, 0.7, 0.6, 0.55, 0.5)
SIZES = range(10, 61, 5)
PACKETS, QUERIES = 20, 200


def even_grid(site, count, random):
    """Return the square grid, at a random offset, whose number of indoor points is nearest to `count`."""
    area = len(spots(site, 0.2)) * 0.2**2
    steps = np.sqrt(area / count) * np.linspace(0.8, 1.3, 26)
    share = random.uniform(0.1, 0.6)
    return min((spots(site, step, share * step) for step in steps), key=lambda xy: abs(len(xy) - count))


def curves(site, seed):
    """Return each way's points and mean error at every size."""
    # A receiver's name seeds its echoes, so each repeat is another site on the same plan.
    site = replace(site, nodes=tuple(replace(node, name=f"{node.name}-{seed}") for node in site.nodes))
    random, simulator = np.random.default_rng(seed), Simulator(site, seed=seed)
    anywhere = random.permutation(spots(site, 0.11))
    asked = stand(simulator, site, anywhere[-QUERIES:], WINDOW + 2)
    rows = asked.window_rows(WINDOW)
    found = {way: [] for way in WAYS}
    for way in WAYS:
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
    """Read off where a curve of points and errors first reaches `goal`."""
    points, errors = curve[::-1, 0], np.minimum.accumulate(curve[:, 1])[::-1]
    return f"{np.interp(goal, errors, points):.0f}" if errors[0] <= goal else f"over {points[0]:.0f}"


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if sys.argv[1:] else 4
    runs = [curves(sample(name).site, seed) for name in sample_names() for seed in range(repeats)]
    mean = {way: np.mean([run[way] for run in runs], axis=0) for way in WAYS}
    for way, curve in mean.items():
        print(f"{way}:", ", ".join(f"{points:.0f} points {error:.2f} m" for points, error in curve))
    for goal in GOALS_M:
        print(f"Points to reach {goal} m:", " | ".join(f"{way} {points_needed(mean[way], goal)}" for way in WAYS))
