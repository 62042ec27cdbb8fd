"""What the report says."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np

from csisurvey.evaluate.evaluation import Evaluation, error_scale
from csisurvey.evaluate.table import COLUMNS, label, table
from csisurvey.exchange.outgoing import Outgoing, role_of
from csisurvey.progress import Progress, Step, portion
from csisurvey.report.document import Block, Document, Heading, Section, Table, Tile
from csisurvey.report.maps import FloorMaps, cdf_picture
from csisurvey.survey.items import Capture

UNKNOWN = "not recorded"


def compose(out: Outgoing, evaluations: Sequence[Evaluation], notes: Sequence[str], progress: Progress) -> Document:
    """Write up a survey. The first evaluation is the one in the headline; `notes` say why others are missing."""
    progress(Step(0, "Drawing the plans"))
    survey, about = out.contents, out.about()
    maps = [FloorMaps(out, floor) for floor in survey.floors.values()]
    maps = [floor for floor in maps if not floor.empty]
    captures = list(survey.captures.values())
    surveyed = len({capture.point for capture in captures} - {None})
    walks = [capture for capture in captures if capture.point is None]
    packets = sum(feed.packets for capture in captures for feed in capture.feeds.values())
    tiles = [Tile(f"{surveyed:,}", "points surveyed")] * bool(surveyed or not walks)
    tiles += [Tile(f"{len(walks):,}", "walks")] * bool(walks) + [Tile(f"{packets:,}", "packets")]
    summary = "The accuracy has not been measured."
    if evaluations:
        errors, centre = evaluations[0].statistics, evaluations[0].centre_statistics
        tiles = [
            Tile(f"{errors.median:.2f} m", "median error"),
            Tile(f"{errors.p90:.2f} m", "nine fixes in ten"),
            *tiles,
        ]
        summary = (
            f"On data that it was not trained on, {label(evaluations[0].trial)} placed the device {errors.mean:.2f} m "
            f"from its true position on average. Always guessing the centre gives {centre.mean:.2f} m."
        )
    sections = [
        Section(
            "Accuracy", [*_accuracy(out, evaluations, maps, portion(progress, 0, 0.6)), *map(out.aliases.text, notes)]
        ),
        Section("The site", list(_site(out, maps, portion(progress, 0.6, 1)))),
        Section("Set-up", list(_setup(out, about["hardware"]))),
        Section("Points", _points(out)),
        Section("Walks", _walks(out, walks)),
    ]
    return Document(
        title=out.aliases.text(out.project.path.stem),
        subtitle=f"Wi-Fi positioning survey{_dates(captures)}",
        warning="Simulated data: not a measurement of a real building." if survey.simulated else "",
        tiles=tiles,
        summary=summary,
        sections=[section for section in sections if section.blocks],
        footer=f"{about['made_by']}, {_day(datetime.now().timestamp())}",
    )


def _accuracy(
    out: Outgoing, evaluations: Sequence[Evaluation], maps: list[FloorMaps], progress: Progress
) -> Iterator[Block]:
    comparable = defaultdict(list)  # errors compare only on the same held-out data
    for evaluation in evaluations:
        comparable[evaluation.trial.split, evaluation.method].append(evaluation)
    top = error_scale(evaluations) if evaluations else 0
    for (_, method), group in comparable.items():
        rows = table(group)
        yield Table(rows, range(1, len(rows[0])))
        explained = [name for name in ("90% m", "In radius", "Wrong floor") if name in rows[0]]
        meanings = " ".join(f"“{name}”: {COLUMNS[name][0].lower()}{COLUMNS[name][1:]}." for name in explained)
        yield f"{method} An error is the distance on the plan from a fix to the true position. {meanings}"
        yield from map(out.aliases.text, dict.fromkeys(note for each in group for note in each.trial.notes))
        for evaluation, floor in itertools.product(group, maps):
            progress(Step(evaluations.index(evaluation) / len(evaluations), "Drawing the errors"))
            caption = (
                f"{floor.floor.name}: error of {label(evaluation.trial)} at the held-out points. Arrows go from the "
                "true position to a typical fix. Where there is no colour, nothing was held out."
            )
            if picture := floor.errors(evaluation, top, caption):
                yield picture
        yield cdf_picture(group, "The share of fixes within each distance. Higher and further left is better.")


def _site(out: Outgoing, maps: list[FloorMaps], progress: Progress) -> Iterator[Block]:
    roles = {number: role_of(visits).split()[0] for number, visits in out.contents.visits().items()}
    for done, floor in enumerate(maps):
        progress(Step(done / len(maps), "Drawing the floors"))
        if len(maps) > 1:
            yield Heading(floor.floor.name)
        unscaled = " The plan's scale has not been set." if floor.plan and not floor.plan.scaled else ""
        yield floor.survey(roles, f"{floor.floor.name}: where the survey was made.{unscaled}")
        if picture := floor.level(f"{floor.floor.name}: signal level around the surveyed places."):
            yield picture


def _setup(out: Outgoing, hardware: list[str]) -> Iterator[Block]:
    survey = out.contents
    setups = [capture.setup for capture in survey.captures.values()] or [survey.options.setup]
    kinds = [kind for c in out.project.captures.values() for feed in c.feeds.values() for kind in feed.kinds]
    facts = {
        "Hardware": hardware,
        "Carried": [f"the {setup.carried}" for setup in setups],
        "Device": [setup.device for setup in setups],
        "Height": [f"{setup.height_m:g} m" for setup in setups if setup.height_m is not None],
        "Channel": [str(setup.channel) for setup in setups if setup.channel],
        "Width": [f"{item.width_mhz} MHz" for item in (*kinds, *setups) if item.width_mhz],  # type: ignore[attr-defined]
        "Senders heard": [out.aliases.name(out.aliases.sender(s)) for s in dict.fromkeys(k.sender for k in kinds) if s],
    }
    listed = {name: list(filter(None, dict.fromkeys(values))) for name, values in facts.items()}
    rows = [[name, ", ".join(values[:12]) + ", …" * (len(values) > 12) or UNKNOWN] for name, values in listed.items()]
    yield Table([["Setting", "Value"], *rows], range(0))
    if selection := out.project.selection_if_any:
        yield from map(out.aliases.text, selection.notes)
    rows = [["Fixed node", "Floor", "x, m", "y, m", "Heard", "Silent", "Offline", "Median level, dBm"]]
    for node in survey.nodes.values():
        feeds = [capture.feeds.get(node.name) for capture in survey.captures.values()]
        states = [feed.state if feed else "offline" for feed in feeds]
        levels = [feed.rss_dbm for feed in feeds if feed and feed.rss_dbm is not None and "dataset" not in out.hardware]
        place = (
            [out.floor_labels.get(node.floor, ""), *(f"{v:.2f}" for v in node.xy)]
            if node.xy
            else ["not placed", "", ""]
        )
        counts = [f"{states.count(state):,}" for state in ("heard", "silent", "offline")]
        rows.append([node.name, *place, *counts, f"{np.median(levels):.0f}" if levels else ""])
    if survey.nodes:
        yield Table(rows, range(2, 8))
        yield "Heard, silent and offline count captures. A silent node was listening, and heard nothing."


def _points(out: Outgoing) -> list[Block]:
    rows = [["Point", "Floor", "Role", "Note", "x, m", "y, m", "Visits", "Packets"]]
    for number, visits in out.contents.visits().items():
        point, packets = out.contents.points[number], sum(f.packets for visit in visits for f in visit.feeds.values())
        figures = [*(f"{value:.2f}" for value in point.xy), str(len(visits)), f"{packets:,}"]
        rows.append([str(number), out.floor_labels[point.floor], role_of(visits), point.note, *figures])
    return [Table(rows, range(4, 8))] if len(rows) > 1 else []


def _walks(out: Outgoing, walks: list[Capture]) -> list[Block]:
    rows = [["Capture", "Floor", "Role", "Packets"]]
    for walk in walks:
        packets = sum(feed.packets for feed in walk.feeds.values())
        rows.append([str(walk.id), out.floor_labels[walk.floor], walk.role, f"{packets:,}"])
    return [Table(rows, range(3, 4))] if walks else []


def _dates(captures: list[Capture]) -> str:
    times = sorted(capture.started for capture in captures if capture.started and 0 < capture.started < 2**32)
    return f", {' to '.join(dict.fromkeys(map(_day, (times[0], times[-1]))))}" if times else ""


def _day(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s):%d %B %Y}".lstrip("0")
