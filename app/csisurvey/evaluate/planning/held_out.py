"""The radio map's held-out errors with all receivers, and without each in turn.

Its likelihood is a sum over links. So one map for each fold serves for every receiver: a receiver is left out by
subtracting its part. The fine layer takes no part, since it adds little between surveyed points.
"""

from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from csisurvey.evaluate.fold_data import FoldData
from csisurvey.evaluate.splits import Fold, make_folds
from csisurvey.models.grid import Grid
from csisurvey.models.posterior import normalise, summarise, tempered
from csisurvey.models.radiomap.coarse import CellTerms, WindowTerms
from csisurvey.models.radiomap.model import RadioMap
from csisurvey.parallel import in_parallel
from csisurvey.progress import Progress, Step, silent
from csisurvey.site.layout import XY
from csisurvey.survey.dataset import Windows, links_by_node
from csisurvey.survey.windows import at_most, scored_rows

# More windows steady each place's error a little, and take longer.
WINDOWS_PER_VISIT = 3
MOST_WINDOWS_A_FOLD = 300


class Omissions(NamedTuple):
    nodes: list[str]
    inferred: dict[str, tuple[int, XY]]  # each node's floor and position as the map has them, where it has
    xy: np.ndarray  # [window, 2] the true position
    floor: np.ndarray  # [window]
    place: np.ndarray  # [window] shared by the windows that were held out as one
    error: np.ndarray  # [window] with every node
    error_without: np.ndarray  # [node, window]


def omit_each(survey: FoldData, progress: Progress) -> Omissions:
    """Hold out groups of points in turn, as the kfold split does."""
    folds, found = make_folds(survey.parts, "kfold"), []
    with closing(in_parallel(partial(_omit_in_fold, survey), folds)) as tested:
        for number in range(len(folds)):
            progress(Step(number / len(folds), "Testing without each receiver"))
            found.append(next(tested))
    return found[-1]._replace(
        xy=np.concatenate([each.xy for each in found]),
        floor=np.concatenate([each.floor for each in found]),
        place=np.concatenate([each.place for each in found]),
        error=np.concatenate([each.error for each in found]),
        error_without=np.hstack([each.error_without for each in found]),
    )


def _omit_in_fold(survey: FoldData, fold: Fold) -> Omissions:
    train, held_out, _ = survey.load(fold)
    model = RadioMap.accompanying(train, survey.site, Grid.over_survey(survey.site, train), silent)
    rows = scored_rows(held_out, WINDOWS_PER_VISIT)
    rows = rows[at_most(len(rows), MOST_WINDOWS_A_FOLD)]
    parts, last = survey.parts[fold.held_out], rows.max(axis=1)
    place = np.repeat(parts.piece, parts.stop - parts.start)[last]
    links = links_by_node(train.links)
    fixes = _fixes_without(model, held_out.windows(rows), [[], *links.values()])
    errors = np.linalg.norm(fixes - held_out.xy[last], axis=-1)
    inferred = {
        node: (int(model.node_floor[link]), (float(model.node_xy[link, 0]), float(model.node_xy[link, 1])))
        for node, (link, *_) in links.items()
        if np.isfinite(model.node_floor[link])
    }
    return Omissions(list(links), inferred, held_out.xy[last], held_out.floor[last], place, errors[0], errors[1:])


def _fixes_without(model: RadioMap, windows: Windows, omitted: list[list[int]]) -> np.ndarray:
    """Place the windows without each group of links in turn, giving [group, window, 2]."""
    signatures = model.read(windows.csi).signature(model.phase_folds)
    coarse, fixes = model.coarse, []
    terms, cells = coarse.window_terms(signatures, windows.online), coarse.cell_terms
    with_all = coarse.joined(terms, cells)
    for links in omitted:
        own_terms = WindowTerms(terms.weights[links], terms.counted[links])
        own = coarse.joined(own_terms, CellTerms(cells.maps[links], cells.offset[links]))
        log = tempered(with_all - own, model.calibration.temperature)
        fixes.append(summarise(model.grid, normalise(log)).xy)
    return np.array(fixes)
