"""What the report says."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np

from csisurvey.evaluate.evaluation import Evaluation, error_scale
from csisurvey.evaluate.layers import heard_in_capture
from csisurvey.evaluate.table import Column, columns_of, curve_label, explanation, label, table
from csisurvey.exchange.outgoing import Outgoing, role_of
from csisurvey.progress import Progress, Step, portion
from csisurvey.radio.codecs.registry import title_of
from csisurvey.report.document import Block, Document, Errors, Heading, Section, Table, Tile
from csisurvey.report.maps import FloorMaps, cdf_picture
from csisurvey.survey.items import Capture, hardware_in, packets_in

UNKNOWN = "not recorded"
SET_ASIDE = "set aside"
COST_COLUMNS = (Column.TRAIN_SECONDS, Column.FIX_MS, Column.MEMORY, Column.SIZE)  # one table would be wider than a page
MOST_LISTED = 12  # values of one setting


def compose(out: Outgoing, errors: Errors, progress: Progress) -> Document:
    """Write up a survey. Captures that were set aside are listed as such, and are in no count or map."""
    progress(Step(0, "Drawing the plans"))
    selection = out.project.selection_if_any
    used = {*selection.training, *selection.tests} if selection else set(out.project.captures)
    captures = [capture for capture in out.contents.captures.values() if capture.id in used]
    hardware = hardware_in(out.project.captures[capture.id] for capture in captures)
    maps = [FloorMaps(out, floor, used, "dataset" not in hardware) for floor in out.contents.floors.values()]
    maps = [floor for floor in maps if not floor.empty]
    evaluations = [errors.headline, *errors.others] if errors.headline else errors.others
    notes = [out.aliases.text(note) for note in errors.notes]
    summary = _summary(errors.headline) if errors.headline else notes.pop(0)
    sections = [
        Section("Accuracy", [*_accuracy(out, evaluations, maps, portion(progress, 0, 0.6)), *notes]),
        Section("The site", list(_site(maps, portion(progress, 0.6, 1)))),
        Section("Set-up", [*_setup(out, captures, hardware), *_nodes(out, captures, "dataset" not in hardware)]),
        Section("Points", _points(out, used)),
        Section("Walks", _walks(out, used)),
    ]
    return Document(
        title=out.aliases.text(out.project.path.stem),
        subtitle=f"Wi-Fi positioning survey{_dates(captures)}",
        warning="Simulated data: not a measurement of a real building." if out.project.simulated else "",
        tiles=[*_error_tiles(errors.headline), *_count_tiles(captures)],
        summary=summary,
        sections=[section for section in sections if section.blocks],
        footer=f"{out.about()['made_by']}, {_day(datetime.now().timestamp())}",
    )


def _error_tiles(headline: Evaluation | None) -> list[Tile]:
    if not headline:
        return []
    errors, new = headline.statistics, headline.at_new_points
    at_new_points = Tile(f"{new.median:.2f} m" if new else "unknown", "median at new points")
    if headline.measures_revisits and (revisited := headline.at_revisits):
        return [Tile(f"{revisited.median:.2f} m", "median at revisits"), at_new_points]
    tiles = [Tile(f"{errors.median:.2f} m", "median error"), Tile(f"{errors.p90:.2f} m", "nine fixes in ten")]
    return [*tiles, at_new_points] if headline.revisits else tiles


def _count_tiles(captures: list[Capture]) -> list[Tile]:
    points = {capture.point for capture in captures} - {None}
    walks = [capture for capture in captures if capture.point is None]
    tiles = []
    if points or not walks:
        tiles.append(Tile(f"{len(points):,}", "points surveyed"))
    if walks:
        tiles.append(Tile(f"{len(walks):,}", "walks"))
    return [*tiles, Tile(f"{packets_in(captures):,}", "packets")]


def _summary(headline: Evaluation) -> str:
    sentences = [
        f"On data that it was not trained on, {label(headline.trial)} placed the device "
        f"{headline.statistics.mean:.2f} m from its true position on average.",
        headline.revisit_note,
        f"Always guessing the centre gives {headline.centre_statistics.mean:.2f} m.",
    ]
    return " ".join(filter(None, sentences))


def _accuracy(
    out: Outgoing, evaluations: Sequence[Evaluation], maps: list[FloorMaps], progress: Progress
) -> Iterator[Block]:
    comparable = defaultdict(list)  # errors compare only on the same held-out data
    for evaluation in evaluations:
        comparable[evaluation.procedure].append(evaluation)
    top = error_scale(evaluations) if evaluations else 0
    for group in comparable.values():
        rows = table(group, [column for column in Column if column not in COST_COLUMNS])
        yield Table(rows, range(1, len(rows[0])))
        explained = [Column.P90, Column.REVISITS, Column.NEW_POINTS, Column.IN_RADIUS, Column.WRONG_FLOOR]
        meanings = " ".join(f"“{column.heading}”: {column.meaning}." for column in columns_of(group, explained))
        procedure, *revisit_notes = explanation(group)
        yield f"{procedure} An error is the distance on the plan from a fix to the true position. {meanings}"
        yield from revisit_notes
        yield from map(out.aliases.text, dict.fromkeys(note for each in group for note in each.result.notes))
        for evaluation, floor in itertools.product(group, maps):
            progress(Step(evaluations.index(evaluation) / len(evaluations), "Drawing the errors"))
            caption = (
                f"{floor.floor.name}: held-out error of {curve_label(evaluation)}. Arrows go from the "
                "true position to a typical fix. Where there is no colour, nothing was held out."
            )
            if picture := floor.errors(evaluation, top, caption):
                yield picture
        yield cdf_picture(group, "The share of fixes within each distance. Higher and further left is better.")
        costs = table(group, [Column.MODEL, *COST_COLUMNS])[:-1]  # guessing the centre costs nothing
        yield Table(costs, range(1, len(costs[0])))


def _site(maps: list[FloorMaps], progress: Progress) -> Iterator[Block]:
    for done, floor in enumerate(maps):
        progress(Step(done / len(maps), "Drawing the floors"))
        if len(maps) > 1:
            yield Heading(floor.floor.name)
        unscaled = " The plan's scale has not been set." if floor.plan and not floor.plan.scaled else ""
        yield floor.survey(f"{floor.floor.name}: where the survey was made.{unscaled}")
        if picture := floor.level(f"{floor.floor.name}: signal level around the surveyed places."):
            yield picture


def _setup(out: Outgoing, captures: list[Capture], hardware: set[str]) -> Iterator[Block]:
    setups = [capture.setup for capture in captures] or [out.contents.options.setup]
    feeds = [feed for capture in captures for feed in out.project.captures[capture.id].feeds.values()]
    kinds = [kind for feed in feeds for kind in feed.kinds]
    widths = [kind.width_mhz for kind in kinds] + [setup.width_mhz or 0 for setup in setups]
    senders = dict.fromkeys(kind.sender for kind in kinds if kind.sender)
    facts = {
        "Hardware": sorted(title_of(name) for name in hardware),
        "Carried": [f"the {setup.carried}" for setup in setups],
        "Device": [setup.device for setup in setups],
        "Height": [f"{setup.height_m:g} m" for setup in setups if setup.height_m is not None],
        "Channel": [str(setup.channel) for setup in setups if setup.channel],
        "Width": [f"{width} MHz" for width in widths if width],
        "Senders heard": [out.aliases.name(out.aliases.sender(sender)) for sender in senders],
    }
    yield Table([["Setting", "Value"], *([name, _listed(values)] for name, values in facts.items())], range(0))
    if selection := out.project.selection_if_any:
        yield from map(out.aliases.text, selection.notes)


def _listed(values: list[str]) -> str:
    distinct = [value for value in dict.fromkeys(values) if value]
    if len(distinct) > MOST_LISTED:
        distinct[MOST_LISTED:] = ["…"]
    return ", ".join(distinct) or UNKNOWN


def _nodes(out: Outgoing, captures: list[Capture], levels_in_dbm: bool) -> Iterator[Block]:
    project, selection = out.project, out.project.selection_if_any
    if not project.nodes:
        return
    names = [node.name for node in project.nodes.values()]
    heard = [heard_in_capture(project, project.captures[each.id], selection, names) for each in captures if selection]
    rows = [["Fixed node", "Floor", "x, m", "y, m", "Heard", "Silent", "Offline", "Median level, dBm"]]
    for column, node in enumerate(out.contents.nodes.values()):
        place = ["not placed", "", ""]
        if node.xy:
            place = [out.floor_labels.get(node.floor, ""), *(f"{metres:.2f}" for metres in node.xy)]
        loss = np.array([each.loss[column] for each in heard])
        counts = [f"{np.count_nonzero(state):,}" for state in (loss < 1, loss == 1, np.isnan(loss))]
        levels = [each.level_dbm[column] for each in heard if np.isfinite(each.level_dbm[column])]
        level = f"{np.median(levels):.0f}" if levels and levels_in_dbm else ""
        rows.append([node.name, *place, *counts, level])
    if not selection:
        yield Table([row[:4] for row in rows], range(2, 4))
        return
    yield Table(rows, range(2, 8))
    yield (
        "Heard, silent and offline count captures, by the surveyed sender's packets. A silent node was listening, and "
        "heard none. A node that no model uses counts as offline."
    )


def _points(out: Outgoing, used: set[int]) -> list[Block]:
    rows = [["Point", "Floor", "Role", "Note", "x, m", "y, m", "Visits", "Packets"]]
    for number, all_visits in out.contents.visits().items():
        point = out.contents.points[number]
        visits = [visit for visit in all_visits if visit.id in used]
        role = role_of(visits)
        if len(visits) < len(all_visits):
            role = f"{role}; {len(all_visits) - len(visits)} {SET_ASIDE}" if visits else SET_ASIDE
        figures = [*(f"{value:.2f}" for value in point.xy), str(len(visits)), f"{packets_in(visits):,}"]
        rows.append([str(number), out.floor_labels[point.floor], role, point.note, *figures])
    return [Table(rows, range(4, 8))] if len(rows) > 1 else []


def _walks(out: Outgoing, used: set[int]) -> list[Block]:
    rows = [["Capture", "Floor", "Role", "Packets"]]
    for walk in out.contents.captures.values():
        if walk.point is None:
            use = [walk.role, f"{packets_in([walk]):,}"] if walk.id in used else [SET_ASIDE, "0"]
            rows.append([str(walk.id), out.floor_labels[walk.floor], *use])
    return [Table(rows, range(3, 4))] if len(rows) > 1 else []


def _dates(captures: list[Capture]) -> str:
    times = sorted(capture.started for capture in captures if capture.started and 0 < capture.started < 2**32)
    if not times:
        return ""
    first, last = _day(times[0]), _day(times[-1])
    return f", {first}" if first == last else f", {first} to {last}"


def _day(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s):%d %B %Y}".lstrip("0")
