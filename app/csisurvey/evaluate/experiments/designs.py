"""What each experiment trains and holds out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.evaluate.evaluation import Trial
from csisurvey.evaluate.splits import Fold, Visit, captures_of, default_split, make_folds, places, taught_and_not

DEEPPOS_MODELS = ("sae", "deepfi")
VSDL_MODELS = ("vsdl", "vdl", "dnn", "svr", "biloc", "cifi")
SWEEPS: dict[str, tuple[float, ...]] = {"latent": (2, 8, 30, 60, 120, 240), "alpha": (0.01, 0.1, 0.5, 0.9, 0.99)}
SIZES = 5  # of training sets, from the fewest points to all but a few
FEWEST_POINTS = 3


@dataclass(frozen=True)
class Options:
    preset: str
    seed: int
    points: int  # a larger survey is sampled down to this many training points, and as many test points
    repeats: int  # subsets of each size, or seeds for each setting


class Run(NamedTuple):
    trial: Trial
    folds: list[Fold]
    varied: str = ""  # what the experiment changes from run to run, if not just the model
    value: Any = None


def sampled(visits: Sequence[Visit], options: Options) -> list[Visit]:
    """Keep every visit to a random choice of places."""
    taught, untaught = taught_and_not(_shuffled(places(visits), np.random.default_rng(options.seed)))
    kept = _captures(taught[: options.points] + untaught[: options.points])
    return [visit for visit in visits if visit.capture in kept]


def deeppos(visits: Sequence[Visit], options: Options) -> list[Run]:
    folds = make_folds(visits, "loo", options.seed)
    return [Run(Trial(model, "loo", options.preset, seed=options.seed), folds) for model in DEEPPOS_MODELS]


def points(visits: Sequence[Visit], options: Options) -> list[Run]:
    """Within one repeat the training sets are nested and the held-out points fixed, so only the size changes."""
    everywhere = places([visit for visit in visits if not visit.test])
    spared = max(len(everywhere) // 5, 1)
    if len(everywhere) - spared <= FEWEST_POINTS:
        raise SurveyError(f"This experiment needs at least {FEWEST_POINTS + 2} training points.")
    sizes = np.unique(np.linspace(FEWEST_POINTS, len(everywhere) - spared, SIZES).round().astype(int)).tolist()
    runs = []
    for seed in range(options.seed, options.seed + options.repeats):
        order = _shuffled(everywhere, np.random.default_rng(seed))
        for size in sizes:
            fold = Fold(_captures(order[:size]), _captures(order[-spared:]))
            runs += [Run(Trial(m, "kfold", options.preset, seed=seed), [fold], "points", size) for m in DEEPPOS_MODELS]
    return runs


def vsdl(visits: Sequence[Visit], options: Options) -> list[Run]:
    split = default_split(visits)
    folds = make_folds(visits, split, options.seed)
    return [Run(Trial(model, split, options.preset, seed=options.seed), folds) for model in VSDL_MODELS]


def sweeps(visits: Sequence[Visit], options: Options) -> list[Run]:
    split = default_split(visits)
    folds = make_folds(visits, split, options.seed)[:1]
    return [
        Run(Trial("vsdl", split, options.preset, {setting: value}, seed), folds, setting, value)
        for setting, values in SWEEPS.items()
        for value in values
        for seed in range(options.seed, options.seed + options.repeats)
    ]


DESIGNS: dict[str, Callable[[Sequence[Visit], Options], list[Run]]] = {
    design.__name__: design for design in (deeppos, points, vsdl, sweeps)
}


def _shuffled(items: list[list[Visit]], random: np.random.Generator) -> list[list[Visit]]:
    return [items[n] for n in random.permutation(len(items))]


def _captures(some: list[list[Visit]]) -> frozenset[int]:
    return captures_of(visit for place in some for visit in place)
