"""The sections that record the survey: its set-up, receivers, points and walks."""

from collections.abc import Iterator, Sequence

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.layers import heard_in_capture
from csisurvey.evaluate.planning.worth import METHOD, measure_worth
from csisurvey.exchange.outgoing import role_of
from csisurvey.progress import Progress
from csisurvey.radio.codecs.registry import title_of
from csisurvey.report.document import Block, Heading, Paragraph, Table
from csisurvey.report.sections import SECTIONS
from csisurvey.report.subject import Subject
from csisurvey.report.text import inline_name
from csisurvey.survey.items import Point, packets_in, visits_in
from csisurvey.wording import counted, listed

SET_ASIDE = "set aside"
MOST_LISTED = 12  # values of one setting


def setup(subject: Subject) -> Iterator[Block]:
    out = subject.out
    setups = [capture.setup for capture in subject.captures] or [out.contents.options.setup]
    feeds = [feed for capture in subject.captures for feed in out.project.captures[capture.id].feeds.values()]
    kinds = [kind for feed in feeds for kind in feed.kinds]
    widths = [kind.width_mhz for kind in kinds] + [setup.width_mhz or 0 for setup in setups]
    senders = dict.fromkeys(kind.sender for kind in kinds if kind.sender)
    facts = {
        "Hardware": sorted(title_of(each) for each in subject.hardware),
        "Carried": [f"the {setup.carried}" for setup in setups],
        "Device": [setup.device for setup in setups],
        "Height": [f"{setup.height_m:g} m" for setup in setups if setup.height_m is not None],
        "Channel": [str(setup.channel) for setup in setups if setup.channel],
        "Width": [f"{width} MHz" for width in widths if width],
        "Senders heard": [out.aliases.name(out.aliases.sender(sender)) for sender in senders],
    }
    yield Heading(SECTIONS["setup"].title)
    rows = [[setting, _listed(values)] for setting, values in facts.items() if any(values)]
    if unknown := [setting.lower() for setting, values in facts.items() if not any(values)]:
        rows.append(["Not recorded", ", ".join(unknown)])
    yield Table([["Setting", "Value"], *rows], [])
    if selection := out.project.selection_if_any:
        yield from (Paragraph(out.aliases.text(note)) for note in selection.notes)
    yield from _nodes(subject)


def receivers_worth(subject: Subject, progress: Progress) -> Iterator[Block]:
    plain = subject.out.aliases.text
    yield Heading(SECTIONS["receivers"].title)
    try:
        floors = measure_worth(subject.project, progress)
    except SurveyError as error:
        yield Paragraph(plain(str(error)))
        return
    for floor in floors:
        yield Heading(subject.floor_names[floor.floor], 2)
        with_all = f"With every receiver, the mean error at {counted(floor.places, 'place')} is {floor.mean:.2f} m."
        yield Paragraph(f"{with_all} {floor.one_more or ''}".strip())
        if floor.receivers:
            rows = [["Receiver", "Verdict", "Mean error without it, m", "Rise"]]
            for each in floor.receivers:
                rows.append([inline_name(plain(each.name)), each.verdict, f"{each.mean_without:.2f}", each.rise_text])
            yield Table.of(rows, words=2)
    yield Paragraph(METHOD, small=True)


def points_and_walks(subject: Subject) -> Iterator[Block]:
    if subject.project.points:
        yield Heading("Points")
        if subject.headline:
            yield Paragraph(
                "A point's error is the mean over its fixes while it was held out from training. "
                "A point that was never held out has none.",
                small=True,
            )
        yield _points(subject)
    rows = [["Capture", "Floor", "Role", "Packets"]]
    for walk in subject.out.contents.captures.values():
        if walk.point is None:
            use = [walk.role, f"{packets_in([walk]):,}"] if walk.id in subject.used else [SET_ASIDE, "0"]
            rows.append([str(walk.id), subject.floor_names[walk.floor], *use])
    if len(rows) > 1:
        yield Heading("Walks")
        yield Table.of(rows, words=3)


def _listed(values: list[str]) -> str:
    return listed((inline_name(value) for value in dict.fromkeys(values) if value), MOST_LISTED)


def _nodes(subject: Subject) -> Iterator[Block]:
    project, selection = subject.project, subject.project.selection_if_any
    if not project.nodes:
        return
    names = [node.name for node in project.nodes.values()]
    captures = [project.captures[each.id] for each in subject.captures]
    heard = [heard_in_capture(project, capture, selection, names) for capture in captures if selection]
    rows = [["Fixed node", "Floor", "x, m", "y, m", "Heard", "Silent", "Offline", "Median level, dBm"]]
    for column, node in enumerate(subject.site.nodes):
        place = ["not placed", "", ""]
        if node.xy:
            place = [subject.floor_names.get(node.floor, ""), *(f"{metres:.2f}" for metres in node.xy)]
        loss = np.array([each.loss[column] for each in heard])
        counts = [f"{np.count_nonzero(state):,}" if heard else "" for state in (loss < 1, loss == 1, np.isnan(loss))]
        levels = [each.level_dbm[column] for each in heard if np.isfinite(each.level_dbm[column])]
        level = f"{np.median(levels):.0f}" if levels and subject.levels_in_dbm else ""
        rows.append([node.name, *place, *counts, level])
    yield Table.of(rows, words=2)
    if heard:
        yield Paragraph(
            "Heard, silent and offline count captures, by the surveyed sender's packets. A silent node was listening, "
            "and heard none. A node that no model uses counts as offline.",
            small=True,
        )


def _points(subject: Subject) -> Table:
    points = list(subject.out.contents.points.values())
    headline, several_floors = subject.headline, len(subject.site.floors) > 1
    new = _errors_at(points, headline and headline.new_points, revisits=False)
    revisited = _errors_at(points, headline, revisits=True)
    rows = [
        [
            "Point",
            "Floor",
            "Role",
            "Note",
            "x, m",
            "y, m",
            "Visits",
            "Packets",
            "Error, m",
            "Wrong floor",
            "At revisits, m",
        ]
    ]
    for point in points:
        used = [capture for capture in subject.visits[point.id] if capture.id in subject.used]
        role, visits = role_of(used), len(visits_in(used))
        if set_aside := len(visits_in(subject.visits[point.id])) - visits:
            role = f"{role}; {set_aside} {SET_ASIDE}" if visits else SET_ASIDE
        figures = [*(f"{value:.2f}" for value in point.xy), str(visits), f"{packets_in(used):,}"]
        errors = [*new.get(point.id, ("", "")), revisited.get(point.id, ("", ""))[0]] if visits else [""] * 3
        floor = subject.floor_names[point.floor] if several_floors else ""
        rows.append([str(point.id), floor, role, inline_name(point.note), *figures, *errors])
    return Table.of(rows, words=4)


def _errors_at(points: Sequence[Point], evaluation: Evaluation | None, revisits: bool) -> dict[int, tuple[str, str]]:
    """By each point's id, word the mean error of its standing fixes, and the share of them on another floor."""
    if not evaluation:
        return {}
    worded = {}
    for point in points:
        near = evaluation.standing_at(point.floor, point.xy)
        if len(fixes := near[evaluation.revisit[near] == revisits]):
            wrong_floor = evaluation.on_wrong_floor[fixes].mean()
            worded[point.id] = f"{evaluation.errors[fixes].mean():.2f}", f"{wrong_floor:.0%}" if wrong_floor else ""
    return worded
