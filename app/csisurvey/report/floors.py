"""The sections that go through the building floor by floor."""

from collections.abc import Iterator, Sequence

from csisurvey.evaluate.evaluation import Evaluation, error_scale, round_top
from csisurvey.evaluate.planning import prediction
from csisurvey.evaluate.planning.floors import has_bearings, notes_on, predict_floors
from csisurvey.evaluate.requirements import describe
from csisurvey.evaluate.table import curve_label
from csisurvey.evaluate.weak_spots import WeakSpot, pass_or_fail, worst_spots
from csisurvey.progress import Progress, Step
from csisurvey.report.document import Block, Heading, Paragraph, Pictures, Table
from csisurvey.report.maps import ALONE, FloorMaps, in_rows, spot_letter
from csisurvey.report.sections import SECTIONS
from csisurvey.report.subject import Subject
from csisurvey.report.text import inline_name
from csisurvey.report.verdict import errors_table
from csisurvey.site.names import room_name
from csisurvey.site.rooms import distinct_rooms
from csisurvey.wording import counted

LONGEST_IN_HEADING = 24  # letters of a floor's name


def floor_by_floor(subject: Subject, maps: Sequence[FloorMaps], progress: Progress) -> Iterator[Block]:
    if not (shown := subject.shown):
        return
    top = error_scale([shown])  # one for all floors, so that a bad one stands out
    for done, floor in enumerate(maps):
        progress(Step(done / len(maps), "Drawing the errors"))
        if floor.floor.id in shown.floor:
            yield from _floor(subject, floor, shown, top)


def survey_maps(subject: Subject, maps: Sequence[FloorMaps], progress: Progress) -> Iterator[Block]:
    if maps:
        yield Heading(SECTIONS["survey"].title)
    for done, floor in enumerate(maps):
        progress(Step(done / len(maps), "Drawing the survey"))
        main, lesser = floor.spaces_of_a_pair
        level = floor.level(f"{floor.floor.name}: the signal level around the surveyed places.", lesser)
        caption = f"{floor.floor.name}: where the survey was made.{_unscaled(floor)}"
        yield from in_rows([floor.survey(caption, main if level else ALONE), level])


def predicted(subject: Subject, maps: Sequence[FloorMaps], progress: Progress) -> Iterator[Block]:
    progress(Step(0, "Predicting the error"))
    project, plain = subject.project, subject.out.aliases.text
    bearings = has_bearings(project)
    predictions = {each.floor: each for each in predict_floors(project, subject.requirements, bearings)}
    top = round_top(max(each.p90 or 0 for each in predictions.values()))
    yield Heading(SECTIONS["prediction"].title)
    yield Paragraph(plain(" ".join([prediction.CAUTION, prediction.assumption(bearings), *notes_on(project)])))
    for floor in maps:
        expected = predictions[floor.floor.id]
        words = f"{floor.floor.name}, {prediction.receivers_text(expected.receivers)}. "
        words += plain(" ".join(expected.details))
        yield Pictures([floor.prediction(expected.heatmap, top, words)]) if expected.heatmap else Paragraph(words)


def _floor(subject: Subject, maps: FloorMaps, shown: Evaluation, top: float) -> Iterator[Block]:
    floor = maps.floor
    errors = next(area for area in shown.floors if area.floor == floor.id)
    sentences = [
        f"{verdict.status}: {describe(verdict.requirement)}."
        for verdict in subject.verdicts
        if verdict.floor == floor.id and not verdict.room
    ]
    sentences.append(
        f"Fixes are {errors.mean:.2f} m off on average, at {counted(errors.places, 'place')}, "
        f"and nine in ten are within {errors.p90:.2f} m.{_unscaled(maps)}"
    )
    if errors.wrong_floor:
        sentences.append(f"{errors.wrong_floor:.1%} were put on another floor.")
    sentences += [
        f"In {verdict.name}, “{describe(verdict.requirement)}” is {verdict.status.lower()}."
        for verdict in subject.verdicts
        if verdict.floor == floor.id and verdict.room
    ]
    yield Heading(floor.name)
    yield Paragraph(" ".join(sentences))

    worst = worst_spots(shown, floor.id)
    passes = pass_or_fail(subject.requirements, shown, floor.id)
    main, lesser = maps.spaces_of_a_pair
    caption = f"{floor.name}: the error of {curve_label(shown)}. Where there is no colour, nothing was measured."
    pictures = [maps.errors(shown, top, caption, main if passes else ALONE, worst)]
    if passes:
        caption = f"{floor.name}: where a spot's own fixes do as required. A floor can pass with a few spots that fail."
        pictures.append(maps.pass_or_fail(passes, caption, lesser))
    yield from in_rows(pictures)

    # A table may begin a new page, away from its floor's heading.
    of_floor = f" ({inline_name(floor.name, LONGEST_IN_HEADING)})" if len(subject.site.floors) > 1 else ""
    rooms = distinct_rooms(subject.site, floor.id)
    if measured := [area for area in shown.rooms if area.floor == floor.id]:
        ids = {area.room for area in measured}
        yield errors_table(measured, f"Room{of_floor}", [room_name(room) for room in rooms if room.id not in ids])
    if worst:
        yield _worst_spots(worst, f"Worst spot{of_floor}")


def _worst_spots(spots: Sequence[WeakSpot], heading: str) -> Table:
    rows = [[heading, "Room", "x, m", "y, m", "Mean error, m", "Wrong floor"]]
    for number, spot in enumerate(spots):
        metres = [f"{value:.2f}" for value in (*spot.xy, spot.error)]
        rows.append([spot_letter(number), spot.room, *metres, f"{spot.wrong_floor:.0%}" if spot.wrong_floor else ""])
    return Table.of(rows, words=2)


def _unscaled(maps: FloorMaps) -> str:
    return " The plan's scale has not been set." if maps.plan and not maps.plan.scaled else ""
