"""Whether "more points will not get there" can be trusted.

python benchmarks/outlook.py PROJECT.survey ...

A quarter of each project's places is asked for the best share to hope for with four times as many, at a range of
distances. That is set against what the whole survey reaches. Both use the radio map's quick estimate.
"""

import sys

import numpy as np

from csisurvey.evaluate.outlook import DOUBLINGS, best_share, least_error_ratio
from csisurvey.evaluate.quick_estimate import QuickEstimate
from csisurvey.jobs.train import training_data
from csisurvey.survey.items import Requirement
from csisurvey.survey.project import Project

SHARE = 0.9
OF_THE_REACHED = {"can be met": (1, 1.2, 1.5), "cannot be met": (0.25, 0.5, 0.75)}  # times the whole survey's distance
SHUFFLES = 2


def main():
    for path in sys.argv[1:]:
        with Project.open(path, write=False) as project:
            data, site = training_data(project), project.site
        floor = int(data.floor[0])
        reached_m = np.quantile(QuickEstimate.of(data, site).evaluation.on_floor(floor).errors, SHARE)
        warned = {kind: [] for kind in OF_THE_REACHED}
        for seed in range(SHUFFLES):
            quarter = np.random.default_rng(seed).permutation(data.place.max() + 1)[data.place] % 2**DOUBLINGS
            for number in np.unique(quarter):
                few = data[quarter == number]
                quick = QuickEstimate.of(few, site).with_halves()
                errors = quick.evaluation
                ratio = least_error_ratio(errors, quick.halves, floor)
                for kind, factors in OF_THE_REACHED.items():
                    asked = [Requirement(SHARE, factor * reached_m) for factor in factors]
                    warned[kind] += [bool(ratio) and best_share(each, errors, floor, ratio) < SHARE for each in asked]
        counts = [f"{sum(found)} of {len(found)} that {kind}" for kind, found in warned.items()]
        print(f"{path}, {data.place.max() + 1} places: warned of {', and '.join(counts)}", flush=True)


if __name__ == "__main__":
    main()
