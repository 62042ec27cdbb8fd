"""`csi-survey train`."""

import argparse

from csisurvey.cli.model_options import add_model_options, add_set_option
from csisurvey.cli.survey_options import add_choice_options
from csisurvey.cli.terminal import note, progress_bar


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("train", help="train a model on the training points, and store it in the project")
    parser.add_argument("--model", metavar="NAME", help="radiomap (the default), sae, vsdl, or one of their rivals")
    add_model_options(parser)
    add_set_option(parser)
    add_choice_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from csisurvey.jobs.stored import store_model
    from csisurvey.jobs.train import train
    from csisurvey.models.registry import DEFAULT_MODEL
    from csisurvey.survey.choices import remember_choices
    from csisurvey.survey.project import Project

    model = arguments.model or DEFAULT_MODEL
    changes = dict(arguments.changes)
    remember_choices(arguments.project, arguments.sender, arguments.channel)
    # Opening first means that a locked project is refused before the training, not after it.
    with Project.open(arguments.project) as project, progress_bar() as progress:
        stored = store_model(project, train(project.path, model, arguments.preset, changes, arguments.seed, progress))
    for text in stored.notes:
        note(text)
    on_what = " on simulated data" if stored.selection.simulated else ""
    print(f"Trained {model} in {stored.seconds:.1f} s{on_what}.")
