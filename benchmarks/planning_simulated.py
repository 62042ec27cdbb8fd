"""Whether suggested receivers meet their requirement.

python benchmarks/planning_simulated.py

Suggested layouts are surveyed by the simulator at 1.5 m spacing, and tested at 200 random positions.
"""

from dataclasses import replace

import numpy as np

from csisurvey.capture.simulator import Simulator
from csisurvey.evaluate.planning.placement import suggest_for_floor
from csisurvey.evaluate.planning.predictor import Predictor
from csisurvey.models import registry
from csisurvey.progress import silent
from csisurvey.site.layout import Node, Site
from csisurvey.site.samples import sample, sample_names
from csisurvey.survey.dataset import Link
from csisurvey.survey.items import Requirement
from made_up_office import offices
from simulated_walks import FLOOR, spots, stand

GOALS = ((True, 1.5), (False, 2.0), (False, 3.0))  # several antennas or not, and the distance for 90% of fixes


def one_antenna(data):
    return replace(data, csi=np.abs(data.csi[:, :, :1]), links=tuple(Link(link.name, link.node) for link in data.links))


def suggestions():
    sites = {name: sample(name).site for name in sample_names()} | {"Offices": offices(7)}
    for name, plan in sites.items():
        for bearings, within_m in GOALS:
            suggestion = suggest_for_floor(Predictor(plan, FLOOR, [Requirement(0.9, within_m)], bearings), [])
            nodes = tuple(Node(f"rx{number}", FLOOR, xy) for number, xy in enumerate(suggestion.spots))
            site = Site(plan.floors, plan.shapes, nodes)
            simulator, anywhere = Simulator(site), np.random.default_rng(0).permutation(spots(site, 0.11))[:200]
            survey, tests = stand(simulator, site, spots(site, 1.5, 0.2)), stand(simulator, site, anywhere, 12)
            if not bearings:
                survey, tests = one_antenna(survey), one_antenna(tests)
            model, rows = registry.create("radiomap"), tests.window_rows(10)
            model.fit(survey, site, 0, silent)
            errors = np.linalg.norm(model.locate(tests.windows(rows)).xy - tests.xy[rows[:, 0]], axis=1)
            print(
                f"{name}, {len(nodes)} receivers with {'three antennas' if bearings else 'one antenna'}: "
                f"{suggestion.prediction.outlooks[0].share:.0%} predicted within {within_m} m, "
                f"{np.mean(errors <= within_m):.0%} measured"
            )


if __name__ == "__main__":
    suggestions()
