"""Which captures are held out. Packets of one capture are near copies, so a capture is never divided."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.site.layout import XY

FOLDS = 5
SPLITS = {
    "test": "the captures marked as tests",
    "kfold": "groups of points, each group in turn",
    "loo": "one point at a time",
    "visit": "the latest visit to each point",
}


class Visit(NamedTuple):
    capture: int
    floor: int
    xy: XY | None  # to the centimetre; None for a walk
    test: bool


class Fold(NamedTuple):
    """Capture numbers to learn from, and to be judged on."""

    train: frozenset[int]
    held_out: frozenset[int]


def default_split(visits: Sequence[Visit]) -> str:
    return "test" if any(visit.test for visit in visits) else "kfold"


def make_folds(visits: Sequence[Visit], split: str, seed: int = 0) -> list[Fold]:
    """Divide visits, given earliest first. Those marked as tests are scored, but no fold learns from them."""
    if split not in SPLITS:
        raise SurveyError(f"There is no split called {split!r}. The splits are {', '.join(SPLITS)}.")
    training = captures_of(visit for visit in visits if not visit.test)
    if not training:
        raise SurveyError("There is nothing to learn from. Capture some points that are not marked as tests.")
    if split == "test":
        held_out = [_marked(visits)]
    elif split == "visit":
        held_out = [_latest(visits)]
    else:
        held_out = _by_place(visits, FOLDS if split == "kfold" else len(visits), seed)
    return [Fold(training - captures, captures) for captures in held_out]


def captures_of(visits: Iterable[Visit]) -> frozenset[int]:
    return frozenset(visit.capture for visit in visits)


def places(visits: Sequence[Visit]) -> list[list[Visit]]:
    """Gather the visits to each point. A walk is a place of its own."""
    gathered = defaultdict(list)
    for visit in visits:
        gathered[visit.floor, visit.xy or visit.capture].append(visit)
    return list(gathered.values())


def taught_and_not(some: Sequence[list[Visit]]) -> tuple[list[list[Visit]], list[list[Visit]]]:
    """Part the places that have a training visit from those that have only tests."""
    return [p for p in some if not all(v.test for v in p)], [p for p in some if all(v.test for v in p)]


def _marked(visits: Sequence[Visit]) -> frozenset[int]:
    if marked := captures_of(visit for visit in visits if visit.test):
        return marked
    raise SurveyError("No capture is marked as a test. Mark some, or hold out groups of points (kfold).")


def _latest(visits: Sequence[Visit]) -> frozenset[int]:
    history = defaultdict(list)
    for visit in visits:
        history[visit.floor, visit.xy].append(visit)  # the walks of a floor count as visits to one place
    if latest := captures_of(last for *earlier, last in history.values() if any(not v.test for v in earlier)):
        return latest
    raise SurveyError("No point has a second visit. Add some, or hold out groups of points (kfold).")


def _by_place(visits: Sequence[Visit], count: int, seed: int) -> list[frozenset[int]]:
    taught, untaught = taught_and_not(places(visits))
    if len(taught) < 2:
        raise SurveyError("Measuring the error needs at least two training points or walks, so that one is held out.")
    # Dealing each floor's shuffled places in turn keeps every floor in every fold's training.
    shuffled = [taught[n] for n in np.random.default_rng(seed).permutation(len(taught))]
    shuffled.sort(key=lambda place: place[0].floor)
    hands = [shuffled[start::count] for start in range(min(count, len(taught)))]
    if untaught:
        hands.append(untaught)  # holding these out changes no training, so one fold serves them all
    return [captures_of(visit for place in hand for visit in place) for hand in hands]
