"""How well the predicted error follows the measured one, over subsets of a survey's receivers.

python benchmarks/planning.py PROJECT [SUBSETS_OF_EACH_SIZE]

For each subset, the radio map is trained again and tested on the project's default split, and the error is predicted at
the same held-out positions. Receivers that are not on the plan are put where the radio map infers them. The last lines
check what each receiver is said to be worth against those same retrainings.
"""

import itertools
import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from csisurvey.evaluate.fold_data import FoldData
from csisurvey.evaluate.planning.floors import has_bearings, predictor_for
from csisurvey.evaluate.planning.held_out import omit_each
from csisurvey.evaluate.planning.worth import measure_worth
from csisurvey.evaluate.splits import default_split, make_folds
from csisurvey.models import registry
from csisurvey.progress import silent
from csisurvey.survey.project import Project
from csisurvey.survey.windows import scored_rows
from meters import cpu_of

WINDOWS_PER_VISIT = 5


def subsets(nodes, most):
    """Yield every subset of each size, or `most` random ones where there are more."""
    random = np.random.default_rng(0)
    for size in range(1, len(nodes) + 1):
        if math.comb(len(nodes), size) <= most:
            yield from itertools.combinations(nodes, size)
            continue
        drawn = set()
        while len(drawn) < most:
            drawn.add(tuple(nodes[number] for number in sorted(random.choice(len(nodes), size, replace=False))))
        yield from sorted(drawn)


def only(data, nodes):
    kept = [number for number, link in enumerate(data.links) if link.node in nodes]
    links = tuple(data.links[number] for number in kept)
    return replace(data, csi=np.asarray(data.csi)[:, kept], online=data.online[:, kept], links=links)


def measure(site, folds, nodes):
    """Return the held-out positions, their floors and their errors."""
    found = []
    for train, held_out, _ in folds:
        model = registry.create("radiomap")
        model.fit(only(train, nodes), site, 0, silent)
        rows = scored_rows(held_out, WINDOWS_PER_VISIT)
        xy, floor = held_out.xy[rows[:, -1]], held_out.floor[rows[:, -1]]
        found.append((xy, floor, np.linalg.norm(model.locate(only(held_out, nodes).windows(rows)).xy - xy, axis=1)))
    return [np.concatenate(column) for column in zip(*found, strict=True)]


def predict(predictors, places, xy, floor):
    errors = np.zeros(len(xy))
    for number, predictor in predictors.items():
        receivers = [at for own_floor, at in places if own_floor == number]
        here = floor == number
        errors[here] = predictor.mean_errors(receivers)[predictor.lattice.nearest_probes(xy[here])]
    return errors


def main(project, most):
    survey = FoldData(project)
    split = default_split(bool(project.selection.tests))
    folds = [survey.load(fold) for fold in make_folds(survey.parts, split)]
    places = omit_each(survey, silent).inferred
    floors = np.unique(survey.parts.floor).tolist()
    predictors = {floor: predictor_for(project, floor, (), has_bearings(project)) for floor in floors}
    results = {}
    for nodes in subsets(list(places), most):
        xy, floor, errors = measure(survey.site, folds, nodes)
        results[nodes] = (
            len(nodes),
            predict(predictors, [places[node] for node in nodes], xy, floor).mean(),
            errors.mean(),
        )
    size, predicted, measured = np.array(list(results.values())).T
    print(f"{len(results)} subsets, {split} split. Rank correlation with the measured mean error:")
    print(
        f"  prediction {spearmanr(predicted, measured)[0]:.3f}, counting receivers {spearmanr(-size, measured)[0]:.3f}"
    )
    within = []
    for count in np.unique(size):
        here = size == count
        rank = spearmanr(predicted[here], measured[here])[0] if here.sum() > 2 else np.nan
        within += [rank] * (here.sum() - 1) if here.sum() > 2 else []
        print(
            f"  {count:.0f} receivers, {here.sum()} subsets: correlation {rank:.2f}, "
            f"predicted {predicted[here].mean():.2f} m, measured {measured[here].mean():.2f} m"
        )
    ratio = predicted / measured
    print(f"  within sizes {np.mean(within):.2f}; predicted over measured: median {np.median(ratio):.2f}, ", end="")
    print("5% to 95% {:.2f} to {:.2f}".format(*np.percentile(ratio, [5, 95])))

    seconds, worths = cpu_of(measure_worth, project)
    print(f"Worth, in {seconds:.1f} s of CPU, beside retraining without each receiver on the kfold split:")
    folds = [survey.load(fold) for fold in make_folds(survey.parts, "kfold")]
    _, floor, with_all = measure(survey.site, folds, list(places))
    for each in worths:
        for worth in each.receivers:
            without = measure(survey.site, folds, set(places) - {worth.name})[2] if len(places) > 1 else np.nan
            rise = (without - with_all)[floor == each.floor].mean()
            print(f"  {worth.name}: {worth.rise_text}, retrained {rise:+.2f} m")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with Project.open(Path(sys.argv[1]), write=False) as opened:
        main(opened, int(sys.argv[2]) if sys.argv[2:] else 40)
