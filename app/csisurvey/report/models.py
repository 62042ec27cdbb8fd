"""The sections about the models: how their errors were measured, how they compare, and what they cost."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from csisurvey.evaluate.evaluation import Evaluation, cdf, error_scale
from csisurvey.evaluate.figures import CENTRE_COLOUR, colour_of
from csisurvey.evaluate.table import CENTRE, Column, columns_of, curve_label, explanation, label, table
from csisurvey.progress import Progress, Step
from csisurvey.report.document import WIDTH, Block, Heading, Paragraph, Picture, Pictures, Table
from csisurvey.report.maps import LEFT, RIGHT, SMALL, TOP, FloorMaps, in_rows
from csisurvey.report.sections import SECTIONS
from csisurvey.report.sheet import Mark, Sheet
from csisurvey.report.subject import Subject
from csisurvey.report.text import inline_name

COST_COLUMNS = (Column.TRAIN_SECONDS, Column.FIX_MS, Column.MEMORY, Column.SIZE)
EXPLAINED = (Column.STD, Column.P90, Column.REVISITS, Column.NEW_POINTS, Column.IN_RADIUS, Column.WRONG_FLOOR)
CHART_HEIGHT = 130
LONGEST_CURVE_NAME = 90  # letters


def how_measured(subject: Subject, maps: Sequence[FloorMaps], progress: Progress) -> Iterator[Block]:
    if not (subject.evaluations or subject.notes):
        return
    yield Heading(SECTIONS["models"].title)
    if headline := subject.headline:
        sentences = [
            f"On data that it was not trained on, {label(headline.trial)} placed the device "
            f"{headline.statistics.mean:.2f} m from its true position on average.",
            headline.revisit_note,
            f"Always guessing the centre gives {headline.centre_statistics.mean:.2f} m.",
        ]
        if len(headline.floors) > 1:
            sentences.append("These figures take all floors together, and serve only to compare models.")
        yield Paragraph(" ".join(filter(None, sentences)))
    comparable = defaultdict(list)  # errors compare only on the same held-out data
    for evaluation in subject.evaluations:
        comparable[evaluation.procedure].append(evaluation)
    for group in comparable.values():
        yield Table.of(table(group, [column for column in Column if column not in COST_COLUMNS]))
        procedure, *revisit_notes = explanation(group)
        own_notes = dict.fromkeys(subject.out.aliases.text(note) for each in group for note in each.result.notes)
        for text in (f"{procedure} {_meanings(group, EXPLAINED)}", *revisit_notes, *own_notes):
            yield Paragraph(text, small=True)
        yield Pictures([_cdf(group)])
    yield from (Paragraph(note, small=True) for note in subject.notes)
    if subject.others:
        yield Heading("Errors of the other models", 2)
        top, pictures = error_scale(subject.evaluations), []
        for done, (floor, other) in enumerate(itertools.product(maps, subject.others)):
            progress(Step(done / (len(maps) * len(subject.others)), "Drawing the other models' errors"))
            pictures.append(floor.errors(other, top, f"{floor.floor.name}: {curve_label(other)}.", SMALL))
        yield from in_rows(pictures)


def costs(subject: Subject) -> Iterator[Block]:
    if timed := [each for each in subject.evaluations if each.result.cost]:
        yield Heading(SECTIONS["costs"].title)
        yield Table.of(table(timed, [Column.MODEL, *COST_COLUMNS])[:-1])  # guessing the centre costs nothing
        yield Paragraph(_meanings(timed, COST_COLUMNS), small=True)


def _meanings(evaluations: Sequence[Evaluation], among: Sequence[Column]) -> str:
    return " ".join(f"“{column.heading}”: {column.meaning}." for column in columns_of(evaluations, among))


def _cdf(evaluations: Sequence[Evaluation]) -> Picture:
    curves = [(curve_label(each), colour_of(each.trial.model), each.errors) for each in evaluations]
    # Only the start of the centre's curve need show: all of it would squeeze the others against the axis.
    ends = [*(np.percentile(errors, 99) for *_, errors in curves), np.percentile(evaluations[0].centre_errors, 10)]
    widest = 1.3 * float(max(ends)) or 1.0
    curves.append((CENTRE, CENTRE_COLOUR, evaluations[0].centre_errors))
    sheet = Sheet(WIDTH, (LEFT, TOP, WIDTH - LEFT - RIGHT, CHART_HEIGHT), (0, 0), (widest, 1.02))
    sheet.axes("{:g} m", "{:.0%}", grid=True)
    for text, colour, errors in curves:
        sheet.lines([np.transpose(cdf(errors))], colour, 1.4, dash=3 if text == CENTRE else 0)
        sheet.key(Mark(inline_name(text, LONGEST_CURVE_NAME), "line", colour))
    caption = "The share of fixes within each distance. Higher and further left is better."
    return sheet.picture(caption, evaluations[0].result.simulated)
