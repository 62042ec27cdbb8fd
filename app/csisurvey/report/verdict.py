"""The opening of the report: the verdict and the errors, floor by floor."""

from collections.abc import Iterator, Sequence

from csisurvey.evaluate.areas import AreaErrors
from csisurvey.evaluate.intervals import percent
from csisurvey.evaluate.requirements import describe
from csisurvey.evaluate.table import AreaColumn, area_table, label
from csisurvey.evaluate.verdicts import Outcome, all_passed, headline, tone_of
from csisurvey.report.document import Banner, Block, Heading, Paragraph, Table
from csisurvey.report.subject import Subject

HOW_SURE = (
    "A fix is one estimate of the device's position. “Achieved” is the share of fixes that did as required, at places "
    "that the model was not trained on. Other places would give another share, so the true one is known only to lie in "
    "the “likely range”, with 95% confidence. A verdict is “not certain” where that range includes the requirement."
)
AREA_MEANINGS = {
    AreaColumn.MEAN: "An error is the distance on the plan from a fix to the true position, in metres.",
    AreaColumn.P90: "Half of the fixes are within the median, and nine in ten within “90% m”.",
    AreaColumn.PLACES: "Brackets give the likely range, with 95% confidence.",
    AreaColumn.RIGHT_ROOM: "“Right room” is the share of fixes in the room where the device was.",
    AreaColumn.WRONG_FLOOR: "“Wrong floor” is the share put on another floor, which the distances leave out.",
    AreaColumn.REVISITS: "“Revisits” are fixes where the model was trained, and flatter it.",
}


def opening(subject: Subject) -> Iterator[Block]:
    if subject.verdicts:
        yield from _verdicts(subject)
    else:
        yield Banner("No requirement was set", _span_of_errors(subject), "")
    if not (subject.headline and subject.shown):
        return
    if subject.verdicts:
        yield Heading("Errors by floor", 2)
    measured = {area.floor for area in subject.shown.floors}
    missing = [floor.name for floor in subject.site.floors if floor.id not in measured]
    table = errors_table(subject.shown.floors, "Floor", missing)
    yield table
    meanings = [meaning for column, meaning in AREA_MEANINGS.items() if column.heading in table.rows[0]]
    yield Paragraph(" ".join([f"The model is {label(subject.headline.trial)}.", *meanings]), small=True)
    if subject.headline.revisits and subject.headline.new_points:
        text = (
            "Each floor's figures and maps leave out revisits to where the model was trained, which would flatter it."
        )
        yield Paragraph(text, small=True)


def errors_table(areas: Sequence[AreaErrors], heading: str, not_measured: Sequence[str]) -> Table:
    rows = [[cell.strip() for cell in row] for row in area_table(areas)]
    rows[0][0] = heading
    rows += [[name, "0", "not measured", *[""] * (len(rows[0]) - 3)] for name in not_measured]
    return Table.of(rows)


def _verdicts(subject: Subject) -> Iterator[Block]:
    verdicts = subject.verdicts
    yield _banner(subject)
    rows = [["Where", "Requirement", "Places", "Achieved", "Likely range", "Verdict"]]
    for verdict in verdicts:
        share = verdict.share
        figures = [f"{share.places:,}", percent(share.value), share.interval] if share else ["0", "", ""]
        rows.append([verdict.name, describe(verdict.requirement), *figures, verdict.status])
    yield Table(rows, [2, 3, 4, 5], [tone_of([verdict]) for verdict in verdicts])
    if subject.headline:
        yield Paragraph(HOW_SURE, small=True)
        yield from (Paragraph(str(each), small=True) for each in verdicts if each.reason or each.unmeasured_rooms)


def _banner(subject: Subject) -> Banner:
    verdicts = subject.verdicts
    sentences = [headline(verdicts), subject.why_no_headline]
    missed = [verdict for verdict in verdicts if verdict.outcome == Outcome.MISSED]
    if missed and not any(verdict.certain for verdict in missed):
        sentences.append("Too few places were measured to be certain.")
    judged = {verdict.floor for verdict in verdicts if not verdict.room}
    if unjudged := [floor.name for floor in subject.site.floors if floor.id not in judged]:
        sentences.append(f"No requirement covers the whole of: {', '.join(unjudged)}.")
    tone = tone_of(verdicts)
    if all_passed(verdicts):
        title = "Met" if tone == "good" else "Met, but not certain"
    else:
        title = "Not met" if missed else "Not yet shown to be met"
    return Banner(title, " ".join(filter(None, sentences)), tone)


def _span_of_errors(subject: Subject) -> str:
    """Name the worst floor first, and never an average of several."""
    if not subject.shown:
        return subject.why_no_headline
    floors = sorted(subject.shown.floors, key=lambda area: area.mean)
    best, worst = floors[0], floors[-1]
    errors = f"fixes are {worst.mean:.2f} m off on average, and nine in ten are within {worst.p90:.2f} m."
    sentences = ["So nothing passes or fails."]
    if best is worst:
        sentences.append(f"On {worst.name}, {errors}")
    else:
        sentences += [f"On the worst floor, {worst.name}, {errors}", f"The best, {best.name}, has {best.mean:.2f} m."]
    if (confused := max(floors, key=lambda area: area.wrong_floor)).wrong_floor:
        sentences.append(f"{confused.wrong_floor:.1%} of the fixes on {confused.name} were put on another floor.")
    if subject.shown.revisits:
        sentences.append("These are revisits to where the model was trained: errors elsewhere will be larger.")
    return " ".join(sentences)
