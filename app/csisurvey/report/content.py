"""What the report says, from its title to its last section."""

from collections.abc import Iterator
from datetime import datetime

from csisurvey.progress import Progress, Step, portion
from csisurvey.radio.decoded import LATEST_WALL_CLOCK_S
from csisurvey.report import floors, models, records
from csisurvey.report.document import Block, Document, Heading, Paragraph, Signatures
from csisurvey.report.logo import placed_logo
from csisurvey.report.maps import FloorMaps
from csisurvey.report.sections import SECTIONS, chosen_sections
from csisurvey.report.subject import Subject
from csisurvey.report.text import inline_name, is_right_to_left
from csisurvey.report.verdict import opening
from csisurvey.survey.items import Capture, ReportDetails, packets_in
from csisurvey.wording import counted

LONGEST_RUNNING_NAME = 36  # letters: the title and the client share one line with the page's number


def compose(subject: Subject, details: ReportDetails, logo: bytes, progress: Progress) -> Document:
    progress(Step(0, "Drawing the plans"))
    plain = subject.out.aliases.text
    title = plain(details.title or subject.project.path.stem.encode(errors="replace").decode())
    client, author = inline_name(plain(details.client)), inline_name(plain(details.author))
    plans: dict[object, bytes] = {}
    maps = [each for floor in subject.site.floors if not (each := FloorMaps(subject, floor, plans)).empty]
    sections = {  # generators, so that those which are not chosen cost nothing
        "signatures": _signatures(client, author),
        "floors": floors.floor_by_floor(subject, maps, portion(progress, 0, 0.3)),
        "models": models.how_measured(subject, maps, portion(progress, 0.3, 0.45)),
        "prediction": floors.predicted(subject, maps, portion(progress, 0.45, 0.55)),
        "receivers": records.receivers_worth(subject, portion(progress, 0.55, 0.8)),
        "survey": floors.survey_maps(subject, maps, portion(progress, 0.8, 1)),
        "setup": records.setup(subject),
        "points": records.points_and_walks(subject),
        "costs": models.costs(subject),
    }
    blocks = [*opening(subject), *_notes(plain(details.notes))]
    for section in chosen_sections(details.sections):
        blocks += sections[section]
    facts = {
        "Client": client,
        "Author": author,
        "Surveyed": _dates(subject.captures),
        "Extent": _extent(subject.captures),
        "Report date": _day(datetime.now().timestamp()),
    }
    return Document(
        title=inline_name(title),
        subtitle="Wi-Fi positioning survey",
        logo=placed_logo(logo) if logo else None,
        facts=[(fact, value) for fact, value in facts.items() if value],
        warning="Simulated data: not a measurement of a real building." if subject.project.simulated else "",
        blocks=blocks,
        author=author,
        running_title="  ·  ".join(inline_name(text, LONGEST_RUNNING_NAME) for text in (title, client) if text),
        made_by=subject.out.about()["made_by"],
    )


def _notes(notes: str) -> Iterator[Block]:
    if notes:
        yield Heading("Notes", 2)
    for paragraph in filter(None, (text.strip() for text in notes.split("\n\n"))):
        yield Paragraph(paragraph, right_to_left=is_right_to_left(paragraph))


def _signatures(client: str, author: str) -> Iterator[Block]:
    yield Heading(SECTIONS["signatures"].title, 2)
    yield Signatures([("Prepared by", author), ("Accepted for", client) if client else ("Accepted by", "")])


def _extent(captures: list[Capture]) -> str:
    counts = {
        "point": len({capture.point for capture in captures} - {None}),
        "walk": sum(capture.point is None for capture in captures),
        "packet": packets_in(captures),
    }
    return ", ".join(counted(count, thing) for thing, count in counts.items() if count)


def _dates(captures: list[Capture]) -> str:
    times = sorted(
        capture.started for capture in captures if capture.started and 0 < capture.started < LATEST_WALL_CLOCK_S
    )
    return " to ".join(dict.fromkeys(map(_day, times[:1] + times[-1:])))


def _day(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s):%d %B %Y}".lstrip("0")
