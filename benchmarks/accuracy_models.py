"""Our side of accuracy.py: train as `csi-survey train` does, and place windows as `csi-survey locate` does."""

import time

import numpy as np
from msgspec.structs import replace

from csisurvey.models import registry
from csisurvey.models.fixes import Fixes
from csisurvey.survey.dataset import Dataset
from csisurvey.tracking.locator import Locator

CLOCK_OFFSETS_S = (1e3, 1e4)  # the range that each walk's clock is put forward by


def train_and_locate(model, fold, with_plan=True, smooth=False):
    """Return a fix for each of the fold's windows, and the CPU seconds that training and locating took."""
    known = fold.known_to_model(registry.create(model).windows_wanted)
    site = fold.site if with_plan else without_plan(fold.site)
    questions = [(tracked, *unlabelled(fold, tracked)) for tracked in np.unique(fold.walk >= 0)]
    began = time.process_time()
    locator = Locator.train(model, known, site)
    fixes = [locator.locate(data, track=tracked, smooth=tracked and smooth).fixes for tracked, _, data in questions]
    seconds = time.process_time() - began
    fixes = [Fixes(part.xy, part.floor, part.radius90) for part in fixes]  # tracking has other extra columns
    return Fixes.joined(fixes, np.argsort(np.concatenate([windows for _, windows, _ in questions]))), seconds


def unlabelled(fold, tracked):
    """Return the numbers of a fold's tracked windows, or of its others, and their packets in that order.

    Only the CSI says where they are. They have no position or floor, and are shuffled and numbered afresh. A walk stays
    whole, on a new clock. Any other window is a capture of its own, with no clock.
    """
    random = np.random.default_rng(0)
    windows = np.flatnonzero((fold.walk >= 0) == tracked)
    groups, group = np.unique(fold.walk[windows] if tracked else windows, return_inverse=True)
    new_capture = random.permutation(len(groups))[group]
    order = np.argsort(new_capture, kind="stable")
    rows = fold.rows[windows[order]]
    asked, capture = fold.asked[rows.ravel()], np.repeat(new_capture[order], rows.shape[1])
    clock = {"time_s": asked.time_s + random.uniform(*CLOCK_OFFSETS_S, len(groups))[capture]} if tracked else {}
    return windows[order], Dataset.of(asked.csi[:], capture, asked.links, online=asked.online, **clock)


def without_plan(site):
    return replace(site, shapes=(), nodes=tuple(replace(node, xy=None) for node in site.nodes))
