"""`csi-survey locate`: positions for a dataset, or for logs, as CSV."""

from __future__ import annotations

import argparse
import csv
import sys
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from csisurvey.cli.terminal import note, progress_bar
from csisurvey.errors import SurveyError

if TYPE_CHECKING:
    from csisurvey.radio.packets import Packets
    from csisurvey.survey.dataset import Dataset
    from csisurvey.survey.project import Project
    from csisurvey.tracking.locator import Located, Locator


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "locate",
        help="print positions for a dataset or for logs",
        description="Print a CSV row for every N consecutive packets of a capture: capture, packet (the window's last, "
        "counted from 0 through the whole input), x, y and radius90 in metres, floor, and fits (0 where the CSI fits "
        "nowhere in the survey).",
    )
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a dataset .npz, or logs recorded together as RECEIVER=PATH (a bare path where there is one receiver)",
    )
    parser.add_argument("--model", metavar="NAME", help="default: the default model if it is trained, else the latest")
    parser.add_argument("--window", type=int, metavar="N", help="packets in one fix (default: 10)")
    parser.add_argument("--track", action="store_true", help="let each fix use its capture's past")
    parser.set_defaults(run=locate)


def locate(arguments: argparse.Namespace) -> None:
    from csisurvey.models.model import WINDOW
    from csisurvey.survey.project import Project
    from csisurvey.tracking.circumstances import Circumstances
    from csisurvey.tracking.locator import Locator, choose_model

    window = WINDOW if arguments.window is None else arguments.window
    if window < 1:
        raise SurveyError("--window must be at least 1.")
    with Project.open(arguments.project, write=False) as project:
        stored = choose_model(project, arguments.model)
        locator = Locator.from_bytes(project.blob(stored.blob))
        data, channels = _read(arguments.inputs, project, locator)
        change = Circumstances.of(project, stored).changed_channel(channels) if channels else ""
        floors = {floor: locator.floor_name(floor) for floor in set(locator.grid.floor.tolist())}
        floors |= {floor.id: floor.name for floor in project.floors.values()}  # which may have been renamed since
        if project.is_stale(stored):
            note(f"The {stored.name} model is stale: the survey has changed since it was trained.")
    with progress_bar() as progress:
        located = locator.locate(data, window, arguments.track, progress)
    if change:
        note(f"The logs do not compare with the survey: {change}.")
        located.fits[:] = False
    _print(located, floors)
    if strange := int((~located.fits).sum()):
        note(f"{strange:,} of {len(located.fits):,} windows fit nowhere in the survey. Their rows have fits = 0.")


def _read(inputs: list[str], project: Project, locator: Locator) -> tuple[Dataset, dict[str, int]]:
    """Return the packets, and the channel of each receiver whose log states one."""
    from csisurvey.exchange.npz import read_dataset

    if not any(text.lower().endswith(".npz") for text in inputs):
        return _read_logs(inputs, project, locator)
    if len(inputs) > 1:
        raise SurveyError("Give one dataset, or else logs as RECEIVER=PATH.")
    return read_dataset(Path(inputs[0]).expanduser()), {}


def _read_logs(inputs: list[str], project: Project, locator: Locator) -> tuple[Dataset, dict[str, int]]:
    from csisurvey.radio.logs import read_log
    from csisurvey.survey.assemble import assemble, choose_senders
    from csisurvey.survey.recording import align
    from csisurvey.tracking.circumstances import reported_channels

    used = list(dict.fromkeys(link.node for link in locator.links))
    paths = _paths_by_receiver(inputs, used, [node.name for node in project.nodes.values()])
    streams = {}
    for node, path in paths.items():
        decoded = read_log(path)
        if decoded.skipped_bytes:
            note(f"{path.name}: skipped {decoded.skipped_bytes:,} damaged bytes.")
        if node in used:
            streams[node] = decoded.packets
        else:
            note(f"{node} is not used: it heard nothing in the survey that the model was trained on.")
    if missing := [node for node in used if node not in paths]:
        note(f"Taken to be offline, since no log was given: {', '.join(missing)}.")
    senders = _senders(streams, choose_senders(project, project.captures.values()))
    data = assemble(align(streams), locator.links, streams, senders=senders)
    if not len(data):
        raise SurveyError("The logs hold no packets of the width and stream count that the model was trained on.")
    return data, reported_channels(streams)


def _paths_by_receiver(inputs: list[str], used: list[str], known: Collection[str]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for text in inputs:
        node = max((name for name in (*used, *known) if text.startswith(f"{name}=")), key=len, default=None)
        if node is not None:
            text = text.removeprefix(f"{node}=")
        elif "=" in text and not Path(text).exists():
            raise SurveyError(f"The survey has no receiver called {text.split('=')[0]!r}. It has: {', '.join(used)}.")
        elif len(used) > 1:
            raise SurveyError(f"Say whose log {text} is, as RECEIVER=PATH. The receivers are: {', '.join(used)}.")
        else:
            node = used[0]
        if node in paths:
            raise SurveyError(f"There are two logs for {node}. Give one for each receiver, all recorded together.")
        paths[node] = Path(text).expanduser()
    return paths


def _senders(streams: dict[str, Packets], surveyed: dict[str, int]) -> dict[str, int]:
    """Follow the surveyed senders where the logs hold them, and else the one that the logs hold most of."""
    import numpy as np

    if any((packets.meta["sender"] == surveyed.get(node, -1)).any() for node, packets in streams.items()):
        return surveyed
    heard = np.concatenate([np.empty(0, np.uint64), *(packets.meta["sender"] for packets in streams.values())])
    senders, counts = np.unique(heard[heard > 0], return_counts=True)
    return dict.fromkeys(streams, int(senders[counts.argmax()])) if len(senders) else {}


def _print(located: Located, floors: dict[int, str]) -> None:
    from csisurvey.exchange.cells import as_text

    fixes = located.fixes
    names = {floor: as_text(floors[floor]) for floor in set(fixes.floor.tolist())}
    columns = {
        "capture": located.capture.tolist(),
        "packet": located.packet.tolist(),
        "x": [f"{x:.4f}" for x in fixes.xy[:, 0]],
        "y": [f"{y:.4f}" for y in fixes.xy[:, 1]],
        "radius90": [f"{radius:.4f}" for radius in fixes.radius90],
        "floor": [names[floor] for floor in fixes.floor.tolist()],
        "fits": located.fits.astype(int).tolist(),
    } | {as_text(name): [f"{value:.4g}" for value in values] for name, values in fixes.extra.items()}
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
