"""Our models' error beside that of ten scikit-learn peers, on the same held-out windows of any labelled survey.

python benchmarks/accuracy.py [INPUT ...] [--model NAME ...] [--split SPLIT] [--json]

An input is a project, anything labelled that `csi-survey import` takes (a points.csv with its logs, a .npz or a .mat),
or a task file, which is a .npz that fixes its own folds: see accuracy_tasks.py. No input is changed. With none, a small
simulated site is surveyed and scored.

The folds are those of `csi-survey evaluate`: the captures marked as tests if there are any, and else five groups of
whole places. `--split visit` holds out the latest visit to each point and the latest walk on each floor.

Every method places windows of 10 packets: six from each held-out standing capture, and all of each held-out walk. On
walks, our models track and the peers are smoothed. The ratio is our mean error over that of the best peer, which is
picked for each input with hindsight; under 1, we are ahead. CPU seconds are for training and locating in all folds, on
one thread, from packets that are already decoded.
"""

import argparse
import sys
import tempfile
import time
from fnmatch import fnmatch
from pathlib import Path

from threadpoolctl import threadpool_limits

import made_up_survey
from accuracy_folds import project_folds
from accuracy_models import train_and_locate
from accuracy_table import Comparison, as_json, as_markdown
from accuracy_tasks import is_task, task_folds
from csisurvey.errors import SurveyError
from csisurvey.evaluate.splits import SPLITS
from csisurvey.exchange.importer import import_file
from csisurvey.models import registry

try:
    from accuracy_peers import PEERS, locate_with_peer, smoothings
except ModuleNotFoundError as missing:
    sys.exit(f"The peers need scikit-learn ({missing}). Install it with: {sys.executable} -m pip install scikit-learn")

SAMPLE_POINTS, SAMPLE_PACKETS = 40, 30


def folds_of(source, folder, options):
    """Return the folds of any kind of input. `folder` is for the projects that have to be made on the way."""
    if is_task(source):
        return task_folds(source, folder)
    if source.suffix.lower() != ".survey":
        project = folder / "imported.survey"
        for note in import_file(source, project).notes:
            print(f"{source}: {note}", file=sys.stderr)
        source = project
    windows_wanted = max(registry.create(model).windows_wanted for model in options.models)
    return project_folds(source, options.split, windows_wanted)


def compare(source, options):
    """Run every peer and every chosen model on each fold of one input."""
    labelled_simulated = any(fnmatch(source.stem, pattern) for pattern in options.simulated)
    comparison = Comparison(source, simulated=labelled_simulated)
    with tempfile.TemporaryDirectory() as folder:
        for fold in folds_of(source, Path(folder), options):
            comparison.begin(fold)
            for peer in PEERS:
                score_peer(comparison, peer, fold, options)
            for model in options.models:
                score_model(comparison, model, fold, options)
    return comparison


def score_peer(comparison, peer, fold, options):
    began = time.process_time()
    try:
        xy = locate_with_peer(peer, fold)
    except ValueError as error:  # how scikit-learn refuses data
        comparison.refusals[peer] = str(error)
        return
    seconds = time.process_time() - began
    for suffix, smoothed in smoothings(xy, fold, options.smooth):
        comparison.add_peer(peer, suffix, fold, smoothed, seconds)


def score_model(comparison, model, fold, options):
    try:
        fixes, seconds = train_and_locate(model, fold, with_plan=not options.no_plan, smooth=options.smooth)
    except SurveyError as error:
        comparison.refusals[model] = str(error)
        return
    comparison.add_model(model, fold, fixes, seconds)


def parse(arguments):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="*", type=Path, metavar="INPUT")
    parser.add_argument(
        "--model",
        dest="models",
        action="append",
        choices=registry.MODELS,
        metavar="NAME",
        help=f"one of our models; repeat it for more (default: {registry.DEFAULT_MODEL})",
    )
    parser.add_argument("--split", choices=SPLITS, help="what to hold out, where the input does not fix its own folds")
    parser.add_argument(
        "--no-plan", action="store_true", help="hide the walls and the receivers' positions from us too"
    )
    parser.add_argument("--smooth", action="store_true", help="let both sides use the whole of a walk, the future too")
    parser.add_argument(
        "--simulated",
        action="append",
        default=[],
        metavar="PATTERN",
        help="label the inputs with such a name, as in 'traced-*', as simulated, though their files do not say so",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, which also has every peer's error")
    options = parser.parse_args(arguments)
    options.models = list(dict.fromkeys(options.models or [registry.DEFAULT_MODEL]))
    return options


def main(arguments=None):
    """Print the table. Return 1 if an input could not be scored, or a model could not be trained on it."""
    options = parse(arguments)
    for model in options.models:
        registry.create(model)  # loads its libraries, so that this is not timed and their threads can be limited
    rows, failed = [], False
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        sample = Path(folder, "sample-site.survey")
        for source in options.inputs or [made_up_survey.create(sample, SAMPLE_POINTS, SAMPLE_PACKETS)]:
            print(f"Scoring {source.name}", file=sys.stderr, flush=True)
            try:
                comparison = compare(source, options)
            except SurveyError as error:
                print(f"{source} was not scored. {error}", file=sys.stderr)
                failed = True
                continue
            for name, reason in comparison.refusals.items():
                print(f"{source}: {name} is left out. {reason}", file=sys.stderr)
                failed |= name in options.models
            rows += comparison.rows()
    print(as_json(rows) if options.json else as_markdown(rows))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
