"""Which parts of a survey are held out, and which may be learned from meanwhile."""

from typing import NamedTuple

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.evaluate.parts import Parts

FOLDS = 5
MOST_WALK_FOLDS = 20  # in `loo`. Each is a training, and with this many, each holds out only about 5% of the walks
SPLITS = {
    "test": "the captures marked as tests",
    "kfold": "groups of points, each group in turn",
    "loo": "one point at a time",
    "visit": "the latest visit to each point",
}
TOO_SMALL = (
    "Measuring the error needs at least two training points, or a walk of a few metres, so that some is held out."
)


class Fold(NamedTuple):
    """Flags for each of the survey's `Parts`."""

    train: np.ndarray
    held_out: np.ndarray
    revisit: np.ndarray  # held out, but on a place or a path that the fold learns from


def default_split(has_tests: bool) -> str:
    return "test" if has_tests else "kfold"


def make_folds(parts: Parts, split: str, seed: int = 0) -> list[Fold]:
    """Divide a survey. The parts that are marked as tests are scored, but no fold learns from them."""
    if split not in SPLITS:
        raise SurveyError(f"There is no split called {split!r}. The splits are {', '.join(SPLITS)}.")
    if parts.test.all():
        raise SurveyError("There is nothing to learn from. Capture some points that are not marked as tests.")
    if split in ("test", "visit"):
        held_out = _marked(parts) if split == "test" else _latest(parts)
        train = ~parts.test & ~held_out
        revisit = np.zeros(len(parts), bool)
        revisit[held_out] = parts[held_out].revisiting(parts[train])
        return [Fold(train, held_out, revisit)]
    folds = [fold_at_new_points(parts, np.isin(parts.piece, group)) for group in _groups(parts, split, seed)]
    if not all(fold.train.any() for fold in folds):
        raise SurveyError(TOO_SMALL)
    return folds


def fold_at_new_points(parts: Parts, held_out: np.ndarray) -> Fold:
    """Hold out some parts, and learn from none that is close enough to give their positions away."""
    train = ~parts.test & ~held_out & ~parts.close_to(parts[held_out])
    return Fold(train, held_out, np.zeros(len(parts), bool))


def _marked(parts: Parts) -> np.ndarray:
    if not parts.test.any():
        raise SurveyError("No capture is marked as a test. Mark some, or hold out groups of points (kfold).")
    return parts.test


def _latest(parts: Parts) -> np.ndarray:
    """Flag the latest visit to each place that an earlier one teaches. A floor's walks count as one place."""
    place = np.where(parts.walking, -parts.floor, parts.piece)  # floors are numbered from 1, and pieces from 0
    held_out = np.zeros(len(parts), bool)
    for number in np.unique(place):
        here = place == number
        latest = here & (parts.recency == parts.recency[here].max())
        if (here & ~latest & ~parts.test).any():
            held_out |= latest
    if not held_out.any():
        raise SurveyError("No point has a second visit. Add some, or hold out groups of points (kfold).")
    return held_out


def _groups(parts: Parts, split: str, seed: int) -> list[np.ndarray]:
    """Return the pieces that each fold holds out."""
    training = parts[~parts.test]
    if len(np.unique(training.piece)) < 2:
        raise SurveyError(TOO_SMALL)
    pieces, first_part = np.unique(parts.piece, return_index=True)
    costs_training = np.isin(pieces, parts.piece[parts.close_to(training)])
    # Pieces start in the order of their captures, since a centimetre can change their order by position.
    # Taking each floor's shuffled pieces in turn keeps every floor in every fold's training.
    shuffled = np.random.default_rng(seed).permutation(np.sort(first_part[costs_training]))
    shuffled = shuffled[np.argsort(parts.floor[shuffled], kind="stable")]
    order, walked = parts.piece[shuffled], parts.walking[shuffled]
    if split == "kfold":
        groups = _in_turn(order, FOLDS)
    else:
        groups = _in_turn(order[~walked], len(order)) + _in_turn(order[walked], MOST_WALK_FOLDS)
    if not costs_training.all():
        groups.append(pieces[~costs_training])  # tests far from all training change none, so one fold serves them all
    return groups


def _in_turn(pieces: np.ndarray, most_groups: int) -> list[np.ndarray]:
    return [pieces[start::most_groups] for start in range(min(most_groups, len(pieces)))]
