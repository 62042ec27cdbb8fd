"""The commands that move a survey in and out."""

import argparse
from pathlib import Path

from csisurvey.cli.terminal import note, progress_bar


def add_commands(commands: argparse._SubParsersAction) -> None:
    summary = "add a points.csv with its logs, or a dataset .npz, creating the project if need be"
    parser = commands.add_parser("import", help=summary, description=summary)
    parser.add_argument("source", type=Path, metavar="SOURCE", help="points.csv, the folder that holds it, or a .npz")
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("--floor", metavar="NAME", help="the floor, for a file that names none")
    parser.set_defaults(run=_import)


def _import(arguments: argparse.Namespace) -> None:
    from csisurvey.exchange.importer import import_file

    with progress_bar() as progress:
        imported = import_file(arguments.source, arguments.project, arguments.floor, progress)
    for text in imported.notes:
        note(text)
    print(imported)
