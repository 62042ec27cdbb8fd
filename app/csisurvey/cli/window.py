"""The commands that open the window."""

import argparse
from pathlib import Path


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("open", help="open the window")
    parser.add_argument("project", type=Path, nargs="?", metavar="PROJECT", help="a .survey file")
    parser.set_defaults(run=_open, demo=False)
    parser = commands.add_parser("demo", help="open a simulated site, ready to survey, train and track")
    parser.set_defaults(run=_open, demo=True, project=None)


def _open(arguments: argparse.Namespace) -> int:
    from csisurvey.gui.application import run

    return run(arguments.project, arguments.demo)
