"""The commands that move a survey in and out."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from csisurvey.cli.survey_options import SENDER_HELP, add_channel_option
from csisurvey.cli.terminal import note, progress_bar


def add_commands(commands: argparse._SubParsersAction) -> None:
    summary = "add a points.csv with its logs, a dataset .npz or a plan .geojson, creating the project if need be"
    parser = commands.add_parser("import", help=summary, description=summary)
    parser.add_argument("source", type=Path, metavar="SOURCE", help="points.csv or its folder, a .npz or a .geojson")
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("--floor", metavar="NAME", help="the floor, for a file that names none")
    parser.add_argument(
        "--sender",
        action="append",
        default=[],
        metavar="ADDRESS",
        help=f"{SENDER_HELP}. Where the receiver was carried, repeat it for each fixed sender",
    )
    add_channel_option(parser)
    parser.add_argument(
        "--carried", choices=("transmitter", "receiver"), help="which end was carried. Default: as the project says"
    )
    parser.set_defaults(run=_import)

    summary = "write the dataset as .npz, .mat or .csv, the site as .geojson, or a folder of logs with points.csv"
    parser = commands.add_parser("export", help=summary, description=summary)
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("out", metavar="OUT", help="the ending picks the format; a folder gets logs and points.csv")
    _add_addresses_option(parser)
    parser.set_defaults(run=_export)

    summary = "write the survey report, measuring the error first if that is out of date"
    parser = commands.add_parser("report", help=summary, description=summary)
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("out", type=Path, metavar="OUT", help="ends in .pdf or .html")
    _add_addresses_option(parser)
    parser.set_defaults(run=_report)


def _add_addresses_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--addresses", action="store_true", help="keep devices' addresses instead of labels")


def _import(arguments: argparse.Namespace) -> None:
    from csisurvey.exchange.importer import import_file
    from csisurvey.exchange.incoming import Stated

    stated = Stated(tuple(arguments.sender), arguments.channel, arguments.carried)
    with progress_bar() as progress:
        imported = import_file(arguments.source, arguments.project, arguments.floor, progress, stated)
    _finish(str(imported), imported.notes)


def _export(arguments: argparse.Namespace) -> None:
    from csisurvey.exchange.exporter import export_file

    with progress_bar() as progress:
        notes = export_file(arguments.project, arguments.out, arguments.addresses, progress=progress)
    _finish(f"Wrote {arguments.out}", notes)


def _report(arguments: argparse.Namespace) -> None:
    from csisurvey.jobs.report import report

    with progress_bar() as progress:
        notes = report(arguments.project, arguments.out, arguments.addresses, progress)
    _finish(f"Wrote {arguments.out}", notes)


def _finish(result: str, notes: Sequence[str]) -> None:
    for text in notes:
        note(text)
    print(result)
