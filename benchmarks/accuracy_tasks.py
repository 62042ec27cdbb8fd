"""Task files for accuracy.py: labelled .npz datasets that fix their own folds, so that a table can be repeated.

Beside a dataset's usual arrays, a task has `fold`, and may have any of the others.

fold           [packet] integers. Each number from 0 up is held out in turn; negative rows are only ever learned from.
               All packets of a capture must have the same number. One that is too short for a window is not scored.
walk           True if held-out captures are to be tracked, and False if each window is to be placed on its own.
               Without it, the captures that move are tracked.
scored_from_s  Windows that begin before this `time_s` are placed, but their errors do not count.
plan           The text of a GeoJSON plan, such as walls and receivers. Our models get it; the peers cannot use it.
change         Factors, [link, antenna or 1, subcarrier], that make the held-out CSI that of another device. That device
               is carried twice round the fold's held-out points, in one capture, and the second round is scored.
raw, scale     A smaller form of `csi`: real and imaginary parts, [packet, link, antenna, subcarrier, 2], and their
               factor, [packet, link].
base           The name of another task in the same folder, without its ending. It gives the arrays that this one lacks.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from zipfile import BadZipFile, ZipFile

import numpy as np

from accuracy_folds import Fold, window_rows
from csisurvey.errors import SurveyError
from csisurvey.exchange.importer import import_file
from csisurvey.exchange.mat_archive import open_archive
from csisurvey.exchange.npz import read_dataset, read_labels
from csisurvey.jobs.train import training_data
from csisurvey.progress import silent
from csisurvey.survey.project import Project
from csisurvey.survey.windows import WINDOW

PER_PACKET = ("csi", "xy", "capture", "time_s", "floor", "online")
PER_DATASET = ("link_names", "tones_hz", "level_known", "simulated")
TOUR_STOP_S, TOUR_RATE_HZ = 8, 50  # from one stop of a tour to the next, and the packet rate at each


def is_task(path):
    with suppress(OSError, BadZipFile), ZipFile(path) as archive:
        return not {"fold.npy", "base.npy"}.isdisjoint(archive.namelist())
    return False


def task_folds(path, folder):
    """Yield a task's folds. Each one's training rows alone are imported into a new project in `folder`."""
    task = read_task(path)
    whole = _save_rows(task, slice(None), folder / path.name)
    data = read_dataset(whole)
    with open_archive(whole) as archive:
        floor_names = read_labels(archive).floor_names
    for number in np.unique(task["fold"][task["fold"] >= 0]):
        held_out = task["fold"] == number
        project_path = folder / f"fold-{number}.survey"
        import_file(_save_rows(task, ~held_out, folder / path.name), project_path)
        if "plan" in task:
            (folder / "plan.geojson").write_text(str(task["plan"]), encoding="utf-8")
            import_file(folder / "plan.geojson", project_path)
        with Project.open(project_path, write=False) as project:
            numbered = _with_floors_of(project, data, floor_names)
            words, asked, tracked, counts = _questions(task, numbered[held_out])
            known_to_model = partial(training_data, project, silent)
            yield Fold(words, numbered[~held_out], known_to_model, project.site, asked, tracked, counts)


def read_task(path):
    """Return a task's arrays by name, with `csi` in full and each capture's packets together."""
    task = _arrays(path)
    if "csi" not in task and {"raw", "scale"} <= task.keys():
        task["csi"] = task["raw"].astype(np.float32).view(np.complex64)[..., 0] * task["scale"][..., None, None]
    if lacking := {"csi", "xy", "capture", "fold"} - task.keys():
        raise SurveyError(f"A task needs an array called `{min(lacking)}`.")
    per_packet = [name for name in (*PER_PACKET, "fold") if name in task]
    if len({task[name].shape[:1] for name in per_packet}) > 1 or task["fold"].ndim != 1:
        raise SurveyError(f"These arrays must each have a row for each packet: {', '.join(per_packet)}.")
    fold, capture = task["fold"], task["capture"]
    if fold.dtype.kind not in "iu" or fold.max(initial=-1) < 0 or fold.min() == fold.max():
        raise SurveyError("`fold` must be integers that hold out some packets, from 0 up, and leave others to learn.")
    if len(np.unique(np.c_[capture, fold], axis=0)) > len(np.unique(capture)):
        raise SurveyError("`fold` divides a capture, whose packets are near copies. Hold out whole captures.")
    order = np.argsort(capture, kind="stable")
    return task | {name: task[name][order] for name in per_packet}


def _arrays(path, deriving=()):
    """Read a task on top of its base. `deriving` are the tasks that are in turn based on it."""
    if path in deriving:
        raise SurveyError(f"{path.name} is its own `base`.")
    try:
        with np.load(path) as file:
            arrays = dict(file)
    except (OSError, ValueError, BadZipFile) as error:
        raise SurveyError(f"{path.name} cannot be read: {error}") from error
    if "base" in arrays:
        return _arrays(path.parent / f"{arrays['base']}.npz", (*deriving, path)) | arrays
    return arrays


def _save_rows(task, rows, path):
    """Write some of a task's packets as a plain dataset."""
    arrays = {name: task[name][rows] for name in PER_PACKET if name in task}
    with path.open("wb") as file:
        np.savez(file, **arrays, **{name: task[name] for name in PER_DATASET if name in task})
    return path


def _with_floors_of(project, data, floor_names):
    """Number a dataset's floors as a project does. One that the project lacks gets a number that is not in use."""
    if floor_names is None:
        return data
    ids = {floor.name: floor.id for floor in project.floors.values()}
    unused = count(max(ids.values()) + 1)
    return replace(data, floor=np.array([ids.get(name) or next(unused) for name in floor_names])[data.floor - 1])


def _questions(task, held_out):
    """Return what is held out in words, the packets to place, and for each whether it is tracked and is scored."""
    if "change" in task:
        tour, second_round_s = _toured(held_out, task["change"])
        return "the file's folds, changed", tour, np.ones(len(tour), bool), tour.time_s >= second_round_s
    tracked = np.full(len(held_out), bool(task["walk"])) if "walk" in task else held_out.walking()
    _, capture, packets = np.unique(held_out.capture, return_inverse=True, return_counts=True)
    counts = packets[capture] >= WINDOW
    if "scored_from_s" in task:
        counts &= held_out.time_s >= task["scored_from_s"]
    if not counts[window_rows(held_out)[:, 0]].any():
        raise SurveyError(f"A fold has no window of {WINDOW} packets to score. Check `fold` and `scored_from_s`.")
    return "the file's folds", held_out, tracked, counts


def _toured(data, change):
    """Return one capture that stops twice at each of `data`'s captures, and the time at which its second round starts.

    Each round has its own order, and its own half of each capture's windows.
    """
    rows, random = window_rows(data), np.random.default_rng(0)
    capture = data.capture[rows[:, 0]]
    points = [rows[capture == number] for number in np.unique(capture)]
    halves = [np.array_split(windows, 2) for windows in points if len(windows) > 1]
    if not halves:
        raise SurveyError("`change` needs held-out captures of two windows or more, one for each round of the tour.")
    stops = [halves[point][half].ravel() for half in (0, 1) for point in random.permutation(len(halves))]
    time_s = np.concatenate([n * TOUR_STOP_S + np.arange(len(stop)) / TOUR_RATE_HZ for n, stop in enumerate(stops)])
    tour = data[np.concatenate(stops)]
    try:
        csi = (tour.csi * np.broadcast_to(change, tour.csi.shape[1:])).astype(tour.csi.dtype)
    except ValueError as error:
        raise SurveyError(f"`change` has the shape {change.shape}, but a packet has {tour.csi.shape[1:]}.") from error
    return replace(tour, csi=csi, capture=np.zeros(len(tour), int), time_s=time_s), len(halves) * TOUR_STOP_S
