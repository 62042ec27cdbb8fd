"""Time the SAE and VSDL, beside plain torch loops of their `paper` presets, with the error that each reaches.

python benchmarks/training.py CLASSROOM.npz CORRIDORS.npz [--baseline-share 0.1]
"""

import time
from functools import partial

import numpy as np
import torch

import plain_torch
from csisurvey.exchange.npz import read_dataset
from csisurvey.models import registry
from csisurvey.models.model import WINDOW
from csisurvey.models.papers.sae import Sae
from csisurvey.progress import silent
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset
from meters import parser_for

HELD_OUT_EVERY = 5  # of VSDL's points


def timed(work):
    """Return the result, and the wall-clock and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, np.array([time.perf_counter() - wall, time.process_time() - cpu])


def report(label, seconds, note=""):
    print(f"{label:<48} {seconds[0]:7.2f} s  {seconds[1]:7.2f} s of CPU  {note}", flush=True)


def fit(name, data):
    model = registry.create(name)
    model.fit(data, Site(), 0, silent)
    return model


def point_numbers(data):
    return np.unique(data.xy, axis=0, return_inverse=True)[1].ravel()


def mean_error(locators, held_out):
    errors = []
    for locate, data in zip(locators, held_out, strict=True):
        errors += [np.linalg.norm(locate(data, rows) - data.xy[rows[-1]]) for rows in data.window_rows(WINDOW)]
    return np.mean(errors)


def compare(label, name, train_ours, folds, share):
    """Train and score both sides on the same (training, held-out) folds."""
    training, held_out = zip(*folds, strict=True)
    models, ours = timed(lambda: train_ours(training))
    locators = [lambda data, rows, model=model: model.locate(data.windows(rows[None])).xy[0] for model in models]
    report(f"{label}, ours", ours, f"mean error {mean_error(locators, held_out):.2f} m")
    if not share:
        return
    whole = registry.presets(name)["paper"].epochs
    epochs = max(round(share * whole), 1)
    plain, seconds = timed(lambda: [getattr(plain_torch, name)(data, epochs) for data in training])
    locators = [lambda data, rows, locate=locate: locate(data.csi[rows]) for locate in plain]
    note = f"mean error {mean_error(locators, held_out):.2f} m after {epochs} of {whole} epochs"
    report(f"{label}, plain `paper` loop", seconds, note)
    wall, cpu = seconds * whole / epochs / ours
    caveat = " (EXTRAPOLATED to all epochs; the plain loop's error is not its final one)" * (epochs < whole)
    print(f"  ours is {wall:.1f} times as fast, or {cpu:.1f} by CPU time{caveat}")


def stacked(datasets):
    models = [registry.create("sae") for _ in datasets]
    Sae.fit_many(models, datasets, Site(), 0, silent)
    return models


def fix_times():
    """Time one fix on a survey of 100 points and 7 receivers. Its CSI is noise, which costs the same."""
    random, capture = np.random.default_rng(0), np.arange(100).repeat(2 * WINDOW)
    csi = random.normal(size=(len(capture), 7, 3, 60)).astype(np.float32).view(np.complex64)
    data = Dataset.of(csi, capture, xy=np.column_stack(np.divmod(capture, 10)).astype(float))
    for name in ("sae", "vsdl"):
        model = fit(name, data)
        took = [timed(partial(model.locate, data.windows(rows[None])))[1] for rows in data.window_rows(WINDOW)]
        wall, cpu = 1000 * np.median(took, axis=0)
        print(f"{f'One fix, {name}, 100 points, 7 receivers':<48} {wall:7.2f} ms {cpu:7.2f} ms of CPU")


def main():
    parser = parser_for(__doc__)
    parser.add_argument("classroom", help="a dataset with one receiver, for the SAE")
    parser.add_argument("corridors", help="a dataset with several receivers, for VSDL")
    parser.add_argument(
        "--baseline-share", type=float, default=1, help="share of their epochs that the plain loops run; 0 skips them"
    )
    options = parser.parse_args()
    classroom, corridors = read_dataset(options.classroom), read_dataset(options.corridors)
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
    report("Train sae", timed(lambda: fit("sae", classroom))[1])
    report("Train vsdl", timed(lambda: fit("vsdl", corridors))[1])
    fix_times()

    torch.manual_seed(0)
    torch.optim.Adam([torch.zeros(1)])  # finishes importing torch, which the baseline should not be charged for
    point = point_numbers(classroom)
    folds = [(classroom[point != n], classroom[point == n]) for n in np.unique(point)]
    compare(f"sae, {len(folds)} leave-one-out folds", "sae", stacked, folds, options.baseline_share)
    out = point_numbers(corridors) % HELD_OUT_EVERY == HELD_OUT_EVERY // 2
    folds = [(corridors[~out], corridors[out])]
    compare("vsdl, four points in five", "vsdl", lambda data: [fit("vsdl", data[0])], folds, options.baseline_share)


if __name__ == "__main__":
    main()
