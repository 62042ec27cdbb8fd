"""`csi-survey evaluate`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from csisurvey.cli.model_options import add_model_options, add_set_option
from csisurvey.cli.survey_options import add_choice_options
from csisurvey.cli.terminal import note, progress_bar
from csisurvey.errors import SurveyError

if TYPE_CHECKING:
    from csisurvey.evaluate.evaluation import Evaluation
    from csisurvey.evaluate.trial import Trial
    from csisurvey.jobs.stored import Evaluated
    from csisurvey.survey.contents import Contents


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("evaluate", help="measure models' errors on held-out data, side by side")
    parser.add_argument(
        "--model",
        action="append",
        dest="models",
        metavar="NAME",
        help="may be repeated, or `all`. Default: the project's trained models, or else radiomap",
    )
    add_model_options(parser)
    add_set_option(parser)
    add_choice_options(parser)
    parser.add_argument(
        "--split",
        default="",
        metavar="S",
        help="what is held out: test (the captures marked so; the default where there are any), "
        "kfold (groups of points; else the default), loo (one point at a time) or visit (the latest visits)",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON list in place of the table")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the CDFs and heatmaps in a .png, .svg or .pdf")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from csisurvey.evaluate.figures import check_picture_path, comparison, save
    from csisurvey.jobs.evaluate import evaluate
    from csisurvey.survey.choices import remember_choices
    from csisurvey.survey.project import Project

    remember_choices(arguments.project, arguments.sender, arguments.channel)
    with Project.open(arguments.project, write=False) as project:
        trials = _trials(arguments, project)
    if arguments.plot:
        check_picture_path(arguments.plot)
    results = []
    refusals = {}
    for trial in trials:
        try:
            with progress_bar() as progress:
                results.append(evaluate(project.path, trial, progress=progress))
        except SurveyError as error:
            refusals[trial.model] = str(error)
    reasons = set(refusals.values())
    if not results and len(reasons) == 1:
        raise SurveyError(*reasons)
    for model, reason in refusals.items():
        note(f"csi-survey: {model} was left out. {reason}")
    if evaluations := [result.evaluation for result in results]:
        _store(project.path, results)
        _print(evaluations, arguments.json)
        if arguments.plot:
            save(comparison(evaluations, project.site), arguments.plot)
    return 1 if refusals else 0


def _trials(arguments: argparse.Namespace, project: Contents) -> list[Trial]:
    from csisurvey.jobs.settings import trials_for
    from csisurvey.jobs.stored import trial_of
    from csisurvey.models.registry import DEFAULT_MODEL, MODELS

    trained = list(project.models.values())
    if trained and not (arguments.models or arguments.changes or arguments.seed or arguments.preset != "default"):
        return [trial_of(item, arguments.split) for item in trained]
    models = arguments.models or [item.name for item in trained] or [DEFAULT_MODEL]
    models = list(MODELS if "all" in models else dict.fromkeys(models))
    return trials_for(models, arguments.split, arguments.preset, dict(arguments.changes), arguments.seed)


def _store(path: Path, results: list[Evaluated]) -> None:
    from csisurvey.jobs.stored import store_result
    from csisurvey.survey.project import Project

    try:
        with Project.open(path) as project:
            for result in results:
                store_result(project, result)
    except SurveyError as error:
        note(f"The results were not stored. {error}")


def _print(evaluations: list[Evaluation], as_json: bool) -> None:
    from csisurvey.evaluate.table import as_text, explanation, table

    for text in dict.fromkeys(text for evaluation in evaluations for text in evaluation.result.notes):
        note(text)
    if as_json:
        print(json.dumps([evaluation.summary() for evaluation in evaluations], indent=2))
    else:
        print(as_text(table(evaluations)), "\n".join(explanation(evaluations)), sep="\n\n")
