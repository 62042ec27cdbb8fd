"""What each experiment trains and holds out.

Two differ from their papers. DeepPos averages over every subset of the points, whereas `points` samples a few subsets.
The VSDL paper plots training losses against J and α, whereas `sweeps` plots the held-out error.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.evaluate.parts import Parts
from csisurvey.evaluate.splits import Fold, default_split, fold_at_new_points, make_folds
from csisurvey.evaluate.trial import Trial

DEEPPOS_MODELS = ("sae", "deepfi")
VSDL_MODELS = ("vsdl", "vdl", "dnn", "svr", "biloc", "cifi")
FEW_POINTS_MODELS = ("radiomap", "horus", "fifs", "fila", "ez", "spotfi")
SWEEPS: dict[str, tuple[float, ...]] = {"latent": (2, 8, 30, 60, 120, 240), "alpha": (0.01, 0.1, 0.5, 0.9, 0.99)}
SIZES = 5  # of training sets, from the fewest points to all but a few
WINDOWS = 20_000  # of a survey, that are read: twice what any preset trains on, since only some points may be used
FEWEST_POINTS = 3
FEW_POINTS = (FEWEST_POINTS, 4, 6, 9, 14, 20, 30)  # close together where the error falls fastest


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


def sampled(parts: Parts, options: Options) -> Parts:
    """Keep every visit to a random choice of places, and of pieces of walks."""
    pieces = np.random.default_rng(options.seed).permutation(np.unique(parts.piece))
    for_training = np.isin(pieces, parts.piece[~parts.test])
    kept = np.r_[pieces[for_training][: options.points], pieces[~for_training][: options.points]]
    return parts[np.isin(parts.piece, kept)]


def deeppos(parts: Parts, options: Options) -> list[Run]:
    folds = make_folds(parts, "loo", options.seed)
    return [Run(Trial(model, "loo", options.preset, seed=options.seed), folds) for model in DEEPPOS_MODELS]


def points(parts: Parts, options: Options) -> list[Run]:
    def sizes(most: int) -> list[int]:
        return np.unique(np.linspace(FEWEST_POINTS, most, SIZES).round().astype(int)).tolist()

    return _growing(parts, options, DEEPPOS_MODELS, sizes)


def few(parts: Parts, options: Options) -> list[Run]:
    return _growing(parts, options, FEW_POINTS_MODELS, lambda most: [size for size in FEW_POINTS if size <= most])


def _growing(parts: Parts, options: Options, models: Sequence[str], sizes: Callable[[int], list[int]]) -> list[Run]:
    """Train on each of the `sizes`, which are given the most points that can be spared for training.

    Within one repeat the training sets are nested and the held-out points fixed, so only the size changes.
    """
    everywhere = np.unique(parts.piece[~parts.test])
    spared = max(len(everywhere) // 5, 1)
    if len(everywhere) - spared <= FEWEST_POINTS:
        raise SurveyError(f"This experiment needs at least {FEWEST_POINTS + 2} training points.")
    runs = []
    for seed in range(options.seed, options.seed + options.repeats):
        order = np.random.default_rng(seed).permutation(everywhere)
        largest = fold_at_new_points(parts, np.isin(parts.piece, order[-spared:]) & ~parts.test)
        for size in sizes(len(everywhere) - spared):
            fold = largest._replace(train=largest.train & np.isin(parts.piece, order[:size]))
            if fold.train.any():
                trials = [Trial(model, "kfold", options.preset, seed=seed) for model in models]
                runs += [Run(trial, [fold], "points", size) for trial in trials]
    return runs


def vsdl(parts: Parts, options: Options) -> list[Run]:
    split = default_split(bool(parts.test.any()))
    folds = make_folds(parts, split, options.seed)
    return [Run(Trial(model, split, options.preset, seed=options.seed), folds) for model in VSDL_MODELS]


def sweeps(parts: Parts, options: Options) -> list[Run]:
    split = default_split(bool(parts.test.any()))
    folds = make_folds(parts, split, options.seed)[:1]
    return [
        Run(Trial("vsdl", split, options.preset, {setting: value}, seed), folds, setting, value)
        for setting, values in SWEEPS.items()
        for value in values
        for seed in range(options.seed, options.seed + options.repeats)
    ]


DESIGNS: dict[str, Callable[[Parts, Options], list[Run]]] = {
    design.__name__: design for design in (deeppos, points, few, vsdl, sweeps)
}
